"""The trained networks of a run."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from rejoinder.arrays.compilation import brief_program, resident
from rejoinder.learn import chance
from rejoinder.learn.environment import Spec, Turns
from rejoinder.learn.method import Method
from rejoinder.learn.methods import make_method
from rejoinder.learn.networks import Policy
from rejoinder.learn.weights import load_tree
from rejoinder.runs.folder import ESTIMATOR, Run
from rejoinder.runs.migration import migration_of


def method_of(run: Run) -> Method:
    return make_method(run.record.method, run.record.settings)


def load_policy(run: Run, spec: Spec) -> Policy:
    like = jax.eval_shape(lambda seed: method_of(run).blank_policy(spec, seed), chance.root(0))
    return load_tree(run.policy_file(), like, migration_of(run))[0]


def load_reward(run: Run, spec: Spec) -> Callable[[Turns], np.ndarray] | None:
    """The learned reward of turns, log D, or None if the run's method learns none."""
    method = method_of(run)
    like = jax.eval_shape(lambda seed: method.blank_estimator(spec, seed), chance.root(0))
    if like is None:
        return None
    estimator = load_tree(run.path / ESTIMATOR, like, migration_of(run))[0]
    models = resident((method, estimator, load_policy(run, spec)))
    return lambda turns: np.asarray(_log_d(*models, turns))


@brief_program
def _log_d(method: Any, estimator: Any, policy: Policy, turns: Turns) -> jax.Array:
    return method.log_d(estimator, policy, turns)
