"""The policy and the reward of a method of one's own, for live turns. Only its class can run them."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from rejoinder.arrays.compilation import brief_program, program, resident
from rejoinder.dialogue.rules.registry import rules_named
from rejoinder.dialogue.world import World
from rejoinder.learn.environment import Ending, Outcome, Spec, Turns
from rejoinder.learn.networks import Policy
from rejoinder.learn.observation import Observation
from rejoinder.runs.dialogue import rules_of
from rejoinder.runs.folder import Run
from rejoinder.runs.models import load_policy, load_reward
from rejoinder.tasks.task import Task


class CompiledPolicy:
    def __init__(self, run: Run, task: Task) -> None:
        self._policy = resident(load_policy(run, _spec(run, task)))

    def act(self, seen: Observation) -> np.ndarray:
        return np.asarray(_act(self._policy, seen))

    def probabilities(self, seen: Observation) -> np.ndarray:
        return np.asarray(_probabilities(self._policy, seen))


def compiled_reward(run: Run, task: Task) -> Callable[[Observation, np.ndarray], float] | None:
    if (log_d := load_reward(run, _spec(run, task))) is None:
        return None

    def reward(seen: Observation, action: Any) -> float:
        zero: Any = np.float32(0)
        outcome = Outcome(np.int32(Ending.COMPLETED), zero, zero, np.False_)  # type: ignore[arg-type]
        return float(log_d(Turns(seen, action, seen.features, outcome, zero, zero)))

    return reward


def _spec(run: Run, task: Task) -> Spec:
    return World.of(task).spec(rules_named(rules_of(run)))


@program
def _act(policy: Policy, seen: Observation) -> jax.Array:
    return policy.act(seen)


@brief_program
def _probabilities(policy: Policy, seen: Observation) -> jax.Array:
    return policy.probabilities(seen)
