"""The controls in a live agent, where they meet words in the policy's place."""

from functools import partial

import jax
import numpy as np

from rejoinder.agent.agent import Agent
from rejoinder.agent.policy.live import LivePolicy
from rejoinder.dialogue.controls import Echo, Zeros
from rejoinder.dialogue.expert import SCRIPT_FOR_READER, expert_action
from rejoinder.dialogue.ontology import Ontology
from rejoinder.dialogue.rules.registry import GUIDED, rules_named
from rejoinder.dialogue.world import World
from rejoinder.errors import RejoinderError, unknown
from rejoinder.learn.observation import Observation
from rejoinder.runs.dialogue import rules_of
from rejoinder.training.evaluation.policies import CONTROLS


class _CoinFlips:
    """Says each allowed act with a chance of a half."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)

    def act(self, seen: Observation) -> np.ndarray:
        return seen.mask & (self._rng.random(seen.mask.shape) < 0.5)

    def probabilities(self, seen: Observation) -> np.ndarray:
        return seen.mask / 2


class _Echo:
    def __init__(self, echo: Echo) -> None:
        self._act = jax.jit(echo.act)

    def act(self, seen: Observation) -> np.ndarray:
        return np.asarray(self._act(seen))

    def probabilities(self, seen: Observation) -> np.ndarray:
        return self.act(seen).astype(np.float32)


def with_control(agent: Agent, name: str) -> Agent:
    if name not in CONTROLS:
        raise RejoinderError(unknown("control", name, CONTROLS))
    world, rules = Ontology.of(agent.task), rules_named(rules_of(agent.run))
    if name == "script" and rules is not GUIDED:
        raise RejoinderError("in words, the script plays only under the guided rules.")
    rule = Zeros if name == "zeros" else Echo
    player = _CoinFlips() if name == "random" else _Echo(rule(World.of(agent.task).spec(rules)))
    script = partial(expert_action, world, manner=SCRIPT_FOR_READER) if name == "script" else None
    return agent.with_policy(LivePolicy(agent.task, world, rules, player, lambda: None, script))
