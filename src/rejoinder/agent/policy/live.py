"""A run's policy in live turns."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Self

import numpy as np

from rejoinder.agent.policy.coding import Coder, GeneralFlags
from rejoinder.agent.policy.features import Decision, Memory, TurnFeatures
from rejoinder.agent.policy.step import Script, specialised_step
from rejoinder.arrays.compact import compact, expand, flag
from rejoinder.dialogue.expert import expert_action
from rejoinder.dialogue.ontology import Ontology
from rejoinder.dialogue.rules.registry import GUIDED, Rules, rules_named
from rejoinder.dialogue.tracking.tracker import blank_tracker
from rejoinder.dialogue.turns import COURTESIES
from rejoinder.learn.deployed import Deployed
from rejoinder.learn.observation import Observation
from rejoinder.runs.deployed import Reward, deploy_policy, deploy_reward
from rejoinder.runs.dialogue import rules_of, stand_in_of
from rejoinder.runs.folder import Run
from rejoinder.tasks.task import Task

_COURTESY_FLAGS = {kind: flag(place) for place, kind in enumerate(COURTESIES)}


class LivePolicy:
    """It holds nothing of any conversation, so one serves them all."""

    def __init__(
        self,
        task: Task,
        world: Ontology,
        rules: Rules,
        policy: Deployed,
        reward: Callable[[], Reward | None],
        script: Script | None = None,
    ) -> None:
        """`reward` is loaded when it is first asked for."""
        self.guided, self._is_scripted = rules is GUIDED, script is not None
        self._policy, self._reward = policy, cache(reward)
        self._coder, self._step = Coder(task), specialised_step(world, rules, policy, script)
        self._blank_tracker = blank_tracker(world)
        self._blank_seen = rules.observe(world, self._blank_tracker)
        self.blank = Memory(*map(compact, self._blank_tracker))

    @classmethod
    def load(cls, run: Run, task: Task) -> Self:
        world, rules = Ontology.of(task), rules_named(rules_of(run))
        layout = rules.layout(world)
        reward = partial(deploy_reward, run, task, layout)
        stand_in = stand_in_of(run)
        script = partial(expert_action, world, manner=stand_in) if stand_in else None
        return cls(task, world, rules, deploy_policy(run, task, layout), reward, script)

    def decide(self, memory: Memory, features: TurnFeatures) -> Decision:
        values, flags = self._coder.encode(memory, features)
        closes, affirms, negates = bool(features.closes), bool(features.affirms), bool(features.negates)
        general = GeneralFlags(closes, affirms, negates, features.unclear)
        if memory.in_chat != features.in_chat:
            memory = memory._replace(in_chat=compact(np.asarray(features.in_chat)))
        step = self._step(memory, values, flags, general, features.in_words)
        like = self._blank_seen
        return Decision(
            step.tracker,
            self._coder.decode(step.choices, step.speaks_of),
            [kind for kind, its_flag in _COURTESY_FLAGS.items() if step.courtesies & its_flag],
            Observation(expand(step.seen.features, like.features), expand(step.seen.mask, like.mask)),
            expand(step.action, like.mask),
        )

    def probabilities(self, decision: Decision) -> np.ndarray:
        """Of each act; `act_names` names them."""
        if self._is_scripted:
            return decision.action.astype(np.float32)
        return self._policy.probabilities(decision.seen)

    def reward(self, decision: Decision) -> float | None:
        """The learned reward of the turn, were the dialogue to end there. None if there is none."""
        reward = self._reward()
        return reward(decision.seen, decision.action) if reward else None

    def save_memory(self, memory: Memory) -> dict[str, list[int]]:
        """By name, so that a later release, whose tracker has other parts, can read it."""
        parts = zip(Memory._fields, memory, self.blank, self._blank_tracker, strict=True)
        return {
            name: _integers(expand(part, like)) for name, part, blank, like in parts if _differ(part, blank)
        }

    def restore_memory(self, saved: dict[str, list[int]]) -> Memory:
        parts = {}
        for name, integers in saved.items():
            if name in Memory._fields and len(integers) == (like := getattr(self._blank_tracker, name)).size:
                parts[name] = compact(_from_integers(integers, like))
        return self.blank._replace(**parts)


def _differ(part: Any, other: Any) -> bool:
    return part != other if isinstance(part, int | bytes) else part.tobytes() != other.tobytes()


def _integers(array: np.ndarray) -> list[int]:
    """Floats keep their bits."""
    array = array.ravel()
    return (array.view(np.int32) if array.dtype == np.float32 else array.astype(np.int32)).tolist()


def _from_integers(integers: list[int], like: np.ndarray) -> np.ndarray:
    array = np.array(integers, np.int32).reshape(like.shape)
    return array.view(np.float32) if like.dtype == np.float32 else array.astype(like.dtype)
