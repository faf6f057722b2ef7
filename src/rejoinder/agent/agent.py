"""A trained policy in live conversations: acts in, acts out. See docs/agent.md."""

import secrets
from collections.abc import Iterable, Mapping
from copy import copy
from datetime import datetime
from os import PathLike
from typing import TYPE_CHECKING, Any, Self
from zoneinfo import ZoneInfo

import numpy as np

from rejoinder.agent.booking import AvailabilityHook, Booking, BookingHook, CancelHook, FreeTimesHook, Hooks
from rejoinder.agent.calendar.files import calendar_file
from rejoinder.agent.conversation import Conversation, Reply, Setting, opening_state
from rejoinder.agent.policy.features import Decision
from rejoinder.agent.policy.live import LivePolicy
from rejoinder.agent.saved import restore
from rejoinder.agent.sources import Tables, open_sources
from rejoinder.errors import RejoinderError
from rejoinder.runs.dialogue import task_of
from rejoinder.runs.folder import Run

if TYPE_CHECKING:
    from sqlalchemy import Engine


class Agent:
    """Holds the policy once, for any number of conversations. `respond` carries on one of its own."""

    def __init__(self, run: Run, tables: Tables | None, hooks: Hooks, now: datetime | None) -> None:
        self.run, self.hooks, self._now = run, hooks, now
        self.task = task = task_of(run, with_dialogues=False)
        self._zone = ZoneInfo(task.schema.timezone) if task.schema.timezone else None
        self.sources = open_sources(task, tables)
        self.policy = LivePolicy.load(run, task)
        self._setting = Setting(task, self.sources, self.policy, self.now)
        if hooks.free_times and not self.has_calendar:
            raise RejoinderError(
                "the hook free_times needs a domain with a `calendar`. Add one, and retrain."
            )
        self._keep_in(None)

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
        free_times: FreeTimesHook | None = None,
        store: str | PathLike[str] | None = None,
    ) -> Self:
        """`tables` replaces some domains' rows, by a file or a list of rows, with no retraining.

        The hooks are called with a `Booking`. `now` stops the clock that "tomorrow" is read by.
        `store`, a SQLite file or a PostgreSQL URL, keeps bookings beyond their conversations.
        """
        agent = cls(Run.open(run, "dialogue"), tables, Hooks(book, cancel, available, free_times), now)
        if store is None:
            return agent
        from rejoinder.store.database import connect

        return agent.with_store(connect(store))

    def with_store(self, store: "Engine | None") -> Self:
        """This agent with its bookings in an open store. With None, its calendars start empty, in memory."""
        other = copy(self)
        other._keep_in(store)
        return other

    def with_policy(self, policy: LivePolicy) -> Self:
        """This agent with another policy, such as a control."""
        other = copy(self)
        other.policy, other._setting = policy, self._setting._replace(policy=policy)
        other.reset()
        return other

    @property
    def has_calendar(self) -> bool:
        return any(domain.schema.calendar for domain in self.task.domains)

    def calendar_file(self, booking: Booking) -> bytes | None:
        """The booking as an .ics file. None if it has no day."""
        return calendar_file(self.task, booking)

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
        """Every booking carries `id` and `caller`. `hooks` take the place of the agent's.

        An empty `Hooks()` makes a rehearsal, which reaches no hook, no store and no calendar.
        """
        (setting, hooks), state = self._backed_by(hooks), opening_state(id, caller)
        state.secret = secrets.token_hex(16) if setting.records else ""
        return Conversation(setting, hooks, state)

    def restore(self, saved: str | bytes, hooks: Hooks | None = None) -> Conversation:
        """The conversation whose `save` gave this JSON. No hook is called. The tables may have changed."""
        return restore(*self._backed_by(hooks), saved)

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

    def _keep_in(self, store: "Engine | None") -> None:
        self.store, records = store, None
        if store or self.has_calendar:  # others start sooner without SQLAlchemy
            from rejoinder.agent.calendar.records import Records

            records = Records(self.task, store)
        self._setting = self._setting._replace(records=records)
        self.reset()

    def _backed_by(self, hooks: Hooks | None) -> tuple[Setting, Hooks]:
        if hooks is None:
            return self._setting, self.hooks
        return self._setting if any(hooks) else self._setting._replace(records=None), hooks
