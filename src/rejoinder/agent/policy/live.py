"""A run's policy in live turns, between the simulator's own tracker and grounding."""

from collections.abc import Callable
from functools import cache, partial
from typing import Self

import numpy as np

from rejoinder.agent.policy.coding import Heard, choices_in, encode
from rejoinder.agent.policy.features import Decision, Memory, TurnFeatures
from rejoinder.dialogue.ontology import Ontology
from rejoinder.dialogue.rules.registry import GUIDED, Rules, rules_named
from rejoinder.dialogue.tracking.tracker import blank_tracker, note, take_in
from rejoinder.dialogue.turns import COURTESIES, SystemTurn, act_domains, pack, unpack
from rejoinder.learn.deployed import Deployed
from rejoinder.learn.observation import Observation
from rejoinder.runs.deployed import Reward, deploy_policy, deploy_reward
from rejoinder.runs.dialogue import rules_of
from rejoinder.runs.folder import Run
from rejoinder.tasks.task import Task


class LivePolicy:
    """It holds nothing of any conversation, so one serves them all."""

    def __init__(
        self, task: Task, world: Ontology, rules: Rules, policy: Deployed, reward: Callable[[], Reward | None]
    ) -> None:
        self.guided = rules is GUIDED
        self.blank: Memory = blank_tracker(world)
        self._task, self._world, self._policy, self._reward = task, world, policy, cache(reward)
        self._turn = partial(_turn, world, rules, policy)

    @classmethod
    def load(cls, run: Run, task: Task) -> Self:
        world, rules = Ontology.of(task), rules_named(rules_of(run))
        layout = rules.layout(world)
        reward = partial(deploy_reward, run, task, layout)
        return cls(task, world, rules, deploy_policy(run, task, layout), reward)

    def decide(self, memory: Memory, features: TurnFeatures) -> Decision:
        memory, reply, seen, action = self._turn(encode(self._world, memory, features))
        courtesies = [kind for kind, chosen in zip(COURTESIES, reply.acts.courtesy, strict=True) if chosen]
        return Decision(memory, choices_in(self._task, reply), courtesies, seen, action)

    def probabilities(self, decision: Decision) -> np.ndarray:
        """Of each act; `act_names` names them."""
        return self._policy.probabilities(decision.seen)

    def reward(self, decision: Decision) -> float | None:
        """The learned reward of the turn, were the dialogue to end there. None if there is none."""
        reward = self._reward()
        return reward(decision.seen, decision.action) if reward else None

    def save_memory(self, memory: Memory) -> dict[str, list[int]]:
        """By name, so that a later release, whose tracker has other parts, can read it."""
        parts = zip(memory._fields, map(_integers, memory), map(_integers, self.blank), strict=True)
        return {name: part for name, part, blank in parts if part != blank}

    def restore_memory(self, saved: dict[str, list[int]]) -> Memory:
        parts = {}
        for name, blank in self.blank._asdict().items():
            if len(saved.get(name, ())) == blank.size:
                part = np.array(saved[name], np.int32).reshape(blank.shape)
                parts[name] = part.view(np.float32) if blank.dtype == np.float32 else part.astype(blank.dtype)
        return self.blank._replace(**parts)


def _integers(part: np.ndarray) -> list[int]:
    """Floats keep their bits."""
    part = np.ravel(part)
    return (part.view(np.int32) if part.dtype == np.float32 else part.astype(np.int32)).tolist()


def _turn(
    world: Ontology, rules: Rules, policy: Deployed, heard: Heard
) -> tuple[Memory, SystemTurn, Observation, np.ndarray]:
    tracker = take_in(world, heard.tracker, heard.turn, heard.found)
    tracker = tracker._replace(declined=heard.declined, wants_booking=tracker.wants_booking & ~heard.declined)
    seen = rules.observe(world, tracker)
    action = policy.act(seen)
    said = action & ~np.append(heard.answered, False)[np.array(act_domains(world))]
    if rules is GUIDED:  # a person's question is always answered
        acts = unpack(world, said)
        show = acts.show & ~heard.answered[tracker.topic]
        said = pack(world, acts._replace(inform=acts.inform | tracker.pending, show=show))
    reply = rules.ground(world, tracker, said)
    return note(world, tracker, reply), reply, seen, action
