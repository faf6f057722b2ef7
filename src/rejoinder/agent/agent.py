"""A trained policy in live conversations: acts in, acts out. See docs/agent.md."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cached_property
from os import PathLike
from typing import Any, Self
from zoneinfo import ZoneInfo

import jax
import numpy as np

from rejoinder.agent.booking import AvailabilityHook, BookingHook, CancelHook, Hooks
from rejoinder.agent.conversation import Conversation, Reply, Setting, opening_state
from rejoinder.agent.engine import Engine, Outputs
from rejoinder.agent.saved import restore
from rejoinder.agent.sources import Tables, open_sources
from rejoinder.arrays.compilation import brief_program, resident
from rejoinder.dialogue.rules.registry import rules_named
from rejoinder.dialogue.world import World
from rejoinder.learn.environment import Ending, Observation, Outcome, Turns
from rejoinder.runs.dialogue import task_of
from rejoinder.runs.folder import Run
from rejoinder.runs.models import load_policy, load_reward, rules_of


class Agent:
    """Holds the policy once, for any number of conversations. `respond` carries on one of its own."""

    def __init__(self, run: Run, tables: Tables | None, hooks: Hooks, now: datetime | None) -> None:
        self.run, self.hooks, self._now = run, hooks, now
        self.task = task = task_of(run, with_dialogues=False)
        self._zone = ZoneInfo(task.schema.timezone) if task.schema.timezone else None
        self.sources = open_sources(task, tables)
        self.world, rules = World.of(task), rules_named(rules_of(run))
        self.spec = rules.spec(self.world)
        self.policy = resident(load_policy(run, self.spec))
        engine = Engine(self.world, rules, self.policy, self.spec)
        self._setting = Setting(task, self.sources, engine, self.now)
        self._own = self.conversation()

    @classmethod
    def load(
        cls,
        run: str | PathLike[str],
        *,
        tables: Tables | None = None,
        book: BookingHook | None = None,
        cancel: CancelHook | None = None,
        available: AvailabilityHook | None = None,
        now: datetime | None = None,
    ) -> Self:
        """`tables` replaces some domains' rows, by a file or a list of rows, with no retraining.

        The hooks are called with a `Booking`. `now` stops the clock that "tomorrow" is read by.
        """
        return cls(Run.open(run, "dialogue"), tables, Hooks(book, cancel, available), now)

    def now(self) -> datetime:
        """In the task's time zone, if it has one. A given time without a zone is taken to be in it."""
        if self._now is None:
            return datetime.now(self._zone)
        return self._now.astimezone(self._zone) if self._zone and self._now.tzinfo else self._now

    def conversation(
        self, id: str | None = None, caller: Mapping[str, Any] | None = None, hooks: Hooks | None = None
    ) -> Conversation:
        """Every booking carries `id` and `caller`. `hooks` take the place of the agent's."""
        return Conversation(self._setting, self.hooks if hooks is None else hooks, opening_state(id, caller))

    def restore(self, saved: str | bytes, hooks: Hooks | None = None) -> Conversation:
        """The conversation whose `save` gave this JSON. No hook is called. The tables may have changed."""
        return restore(self._setting, self.hooks if hooks is None else hooks, saved)

    def respond(self, acts: Iterable[Any]) -> Reply:
        return self._own.respond(acts)

    def reset(self) -> None:
        self._own = self.conversation()

    def decision(self, reply: Reply) -> Outputs | None:
        """What the policy saw and chose for `reply`. None if rules alone gave it."""
        return None if reply.output is None else self._setting.engine.outputs.unpack(reply.output)

    def probabilities(self, reply: Reply) -> np.ndarray | None:
        """The policy's probability of each act when it gave `reply`; `act_names` names them."""
        decision = self.decision(reply)
        return decision and np.asarray(_probabilities(self.policy, decision.seen))

    def reward(self, reply: Reply) -> float | None:
        """The learned reward of a turn, were the dialogue to end there. None if there is none."""
        if self._reward is None or (decision := self.decision(reply)) is None:
            return None
        zero, seen = np.float32(0), decision.seen
        outcome = Outcome(np.int32(Ending.COMPLETED), zero, zero, np.False_)  # type: ignore[arg-type]
        return float(self._reward(Turns(seen, decision.action, seen.features, outcome, zero, zero)))  # type: ignore[arg-type]

    @cached_property
    def _reward(self) -> Callable[[Turns], np.ndarray] | None:
        return load_reward(self.run, self.spec)


@brief_program
def _probabilities(policy: Any, seen: Observation) -> jax.Array:
    return policy.probabilities(seen)
