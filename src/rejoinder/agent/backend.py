"""Where bookings become real: the only place that calls the owner's hooks, or writes to the store."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from rejoinder.agent.booking import Booking, FreeTimesQuery, Hooks, Refusal
from rejoinder.agent.sources.base import Row
from rejoinder.agent.state import ConversationState
from rejoinder.english import reasons
from rejoinder.errors import RejoinderError
from rejoinder.tasks.task import Domain

if TYPE_CHECKING:
    from rejoinder.agent.calendar.records import Records


class Backend:
    """`book` and `cancel` write, and are called only through the gate of approval.py."""

    def __init__(self, hooks: Hooks, records: "Records | None" = None) -> None:
        self.hooks, self.records = hooks, records
        self.before_write: Callable[[Booking], None] = lambda _: None
        """A server stores the turn here, so that it can finish one that a crash cuts off."""

    @property
    def is_simulated(self) -> bool:
        return not (self.hooks.book or (self.records and self.records.are_kept))

    def is_free(self, booking: Booking) -> bool | Refusal | None:
        """None if there is no way to tell."""
        if not self.hooks.available:
            return None
        return _call(self.hooks.available, booking, bool | Refusal, "True, False or a Refusal")

    def free_times(
        self,
        domain: Domain,
        details: Mapping[str, str],
        state: ConversationState,
        rows: Sequence[Row],
        first: date,
        last: date,
    ) -> list[tuple[str, datetime]]:
        assert self.hooks.free_times
        cells = {row.key: dict(row.cells) for row in rows}
        query = FreeTimesQuery(
            domain.name, cells, first, last, dict(details), state.id, deepcopy(state.caller)
        )
        answer: Any = self.hooks.free_times(query)
        if not (isinstance(answer, list) and all(map(_is_free_time, answer))):
            raise RejoinderError(
                "the hook free_times must return a list of pairs: a row's key and a datetime."
            )
        return answer

    def book(
        self, booking: Booking, replaces: Booking | None, is_secret: bool = False
    ) -> str | bool | Refusal:
        """As the hook answers. If this raises, the booking is in doubt. `is_secret` is of its reference."""
        if self.records:
            self.before_write(booking)
            return self.records.book(booking, replaces, self._book if self.hooks.book else None, is_secret)
        if self.hooks.book:
            return self._book(booking)
        if replaces and not replaces.simulated:
            return Refusal(reasons.NOT_CONNECTED)
        return True

    def can_cancel(self, booking: Booking) -> bool:
        if booking.simulated or self.hooks.cancel:
            return True
        return self.records is not None and self.records.is_ours_alone(booking)

    def cancel(self, booking: Booking) -> bool:
        if self.records:
            self.before_write(booking)
            if (is_done := self.records.cancel(booking, self._cancel)) is not None:
                return is_done
        return booking.simulated or self._cancel(booking)

    def _book(self, booking: Booking) -> str | bool | Refusal:
        assert self.hooks.book
        return _call(self.hooks.book, booking, str | bool | Refusal, "a reference, True or False")

    def _cancel(self, booking: Booking) -> bool:
        return self.hooks.cancel is not None and _call(self.hooks.cancel, booking, bool, "True or False")


def _call(hook: Callable[[Booking], Any], booking: Booking, kinds: Any, expected: str) -> Any:
    if not isinstance(answer := hook(deepcopy(booking)), kinds):
        raise RejoinderError(f"the booking hook returned {answer!r}. Return {expected}.")
    return answer


def _is_free_time(pair: Any) -> bool:
    match pair:
        case (str(), datetime()):
            return True
    return False
