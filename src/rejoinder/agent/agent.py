"""A trained policy in live conversations: acts in, acts out. See docs/agent.md."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from os import PathLike
from typing import Any, Self
from zoneinfo import ZoneInfo

import numpy as np

from rejoinder.agent.booking import AvailabilityHook, BookingHook, CancelHook, Hooks
from rejoinder.agent.conversation import Conversation, Reply, Setting, opening_state
from rejoinder.agent.policy.features import Decision
from rejoinder.agent.policy.live import LivePolicy
from rejoinder.agent.saved import restore
from rejoinder.agent.sources import Tables, open_sources
from rejoinder.runs.dialogue import task_of
from rejoinder.runs.folder import Run


class Agent:
    """Holds the policy once, for any number of conversations. `respond` carries on one of its own."""

    def __init__(self, run: Run, tables: Tables | None, hooks: Hooks, now: datetime | None) -> None:
        self.run, self.hooks, self._now = run, hooks, now
        self.task = task = task_of(run, with_dialogues=False)
        self._zone = ZoneInfo(task.schema.timezone) if task.schema.timezone else None
        self.sources = open_sources(task, tables)
        self.policy = LivePolicy.load(run, task)
        self._setting = Setting(task, self.sources, self.policy, self.now)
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
        if self._zone is None:
            return self._now
        return self._now.astimezone(self._zone) if self._now.tzinfo else self._now.replace(tzinfo=self._zone)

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

    def decision(self, reply: Reply) -> Decision | None:
        """What the policy saw and chose for `reply`. None if rules alone gave it."""
        return reply.decision

    def probabilities(self, reply: Reply) -> np.ndarray | None:
        """The policy's probability of each act when it gave `reply`; `act_names` names them."""
        return None if reply.decision is None else self.policy.probabilities(reply.decision)

    def reward(self, reply: Reply) -> float | None:
        """The learned reward of a turn, were the dialogue to end there. None if there is none."""
        return None if reply.decision is None else self.policy.reward(reply.decision)
