"""A booking, and the owner's hooks that make it real. See docs/agent.md."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any, NamedTuple

import msgspec


class Booking(msgspec.Struct):
    domain: str
    row: int | None
    """Of a table in memory, from 0."""
    entity: dict[str, str]
    """The row's cells."""
    details: dict[str, str]
    replaces: str | None = None
    """The reference of the booking that this one amends, and that ends if this one is made."""
    reference: str = ""
    simulated: bool = True
    """Neither a hook nor a store has taken this booking."""
    key: str = ""
    """The same in every attempt at this booking, and in no other."""
    conversation: str = ""
    caller: dict[str, Any] = {}
    """The data that the conversation was opened with."""
    name: str = ""
    """The entity's label."""
    row_key: str = ""
    starts: str = ""
    ends: str = ""
    """On the task's clock, as 2027-02-09T16:00, or as 2027-02-09 with no time. Empty if no detail tells."""


class Refusal(msgspec.Struct):
    """A hook's no, with what the agent should pass on."""

    reason: str = ""
    alternatives: list[dict[str, str]] = []
    """Details that would be free, such as {"time": "20:00"}."""


class FreeTimesQuery(msgspec.Struct):
    """Asks the owner's own diary when some rows could start a booking, from one day to another."""

    domain: str
    rows: dict[str, dict[str, str]]
    """Each row's cells, by its key."""
    first_day: date
    last_day: date
    details: dict[str, str]
    """Those that the user has given so far."""
    conversation: str
    caller: dict[str, Any]


BookingHook = Callable[[Booking], str | bool | Refusal]
CancelHook = Callable[[Booking], bool]
AvailabilityHook = Callable[[Booking], bool | Refusal]
FreeTimesHook = Callable[[FreeTimesQuery], list[tuple[str, datetime]]]


class Hooks(NamedTuple):
    book: BookingHook | None = None
    cancel: CancelHook | None = None
    available: AvailabilityHook | None = None
    free_times: FreeTimesHook | None = None
