"""The trained networks of a run."""

from typing import Any

import jax

from rejoinder.errors import RejoinderError
from rejoinder.learn import chance
from rejoinder.learn.environment import Spec
from rejoinder.learn.method import Method
from rejoinder.learn.methods import make_method
from rejoinder.learn.networks import Policy
from rejoinder.runs.folder import ESTIMATOR, POLICY, Run
from rejoinder.runs.weights import load_tree


def method_of(run: Run) -> Method:
    return make_method(run.record.method, run.record.settings)


def load_policy(run: Run, spec: Spec) -> Policy:
    if not (run.path / POLICY).exists():
        raise RejoinderError(f"{run.path / POLICY}: missing. If training was cut short, go on with --resume.")
    like = jax.eval_shape(lambda seed: method_of(run).blank_policy(spec, seed), chance.root(0))
    return load_tree(run.path / POLICY, like)[0]


def load_estimator(run: Run, spec: Spec) -> Any:
    """The learned reward's estimator, or None if the run's method has none."""
    like = jax.eval_shape(lambda seed: method_of(run).blank_estimator(spec, seed), chance.root(0))
    return None if like is None else load_tree(run.path / ESTIMATOR, like)[0]
