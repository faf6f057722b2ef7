"""All that a live conversation knows. This is also the form in which it is saved."""

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from rejoinder.agent.booking import Booking
from rejoinder.agent.replies import InDoubt, SystemAct
from rejoinder.agent.sources.base import Row
from rejoinder.dialogue.acts import UserAct
from rejoinder.tasks.constraints import Constraint, Order

FORMAT = 3

Stage = Literal["choosing", "filling", "confirming", "on hold"]
"""A draft lacks its row; lacks a booking slot; has been read back; or got a no, and waits for a change."""


class Draft(msgspec.Struct, frozen=True, omit_defaults=True):
    """A booking in the making. It is of the row in focus, with the domain's details."""

    stage: Stage = "choosing"
    replaces: str = ""
    """The key of the booking that it amends, whose details it starts from."""
    asked: bool = False
    """The user asked for it, and did not merely give details."""
    guessed: tuple[str, ...] = ()
    """Booking slots whose values the user did not give outright."""


class DomainState(msgspec.Struct, omit_defaults=True):
    """A turn works on a shallow copy, so its dicts are replaced and never changed."""

    constraints: dict[str, tuple[Constraint, ...]] = {}
    """By slot. None at all means that any value will do."""
    given_up: tuple[Constraint, ...] = ()
    """Those that had to go. A read-back tells which of them its row misses."""
    order: Order | None = None
    count: int = 0
    focus: Row | None = None
    """The row under discussion."""
    named: bool = False
    """The user knows which row that is."""
    pinned: bool = False
    """They chose it, so it stays until their constraints change, whether or not it meets them."""
    browsing: bool = False
    """They have searched since their last booking."""
    listed: tuple[str, ...] = ()
    """The keys of the rows in the numbered list, as `offered` has those named one by one."""
    offered: tuple[str, ...] = ()
    discussed: tuple[str, ...] = ()
    """The keys of the last few rows that either side has named, since the last search or list."""
    rejected: tuple[str, ...] = ()
    """The keys of rows that the user has turned down. A later search offers them last."""
    compared: tuple[str, ...] = ()
    """The keys of rows that were asked about together, and that the next question is about too."""
    details: dict[str, str] = {}
    """By booking slot. An empty one means that any value will do."""
    bounds: dict[str, tuple[Constraint, ...]] = {}
    """In a calendar, what narrows a day or a time that is left open: "afternoon"."""
    means_today: bool = False
    """The weekday among the details was given as "today", and so is not next week's."""
    declined: bool = False
    draft: Draft | None = None

    @property
    def query(self) -> tuple[Constraint, ...]:
        return sum(self.constraints.values(), ())


class ConversationState(msgspec.Struct, omit_defaults=True):
    format: int
    id: str
    caller: dict[str, Any] = {}
    secret: str = ""
    """Makes keys and references random where bookings outlive the conversation, whatever its id."""
    turns: int = 0
    reads_back: bool = False
    """Bookings need consent. Once so, always so."""
    domains: dict[str, DomainState] = {}
    """The stack of open flows: each domain that was raised, the latest last."""
    suspended: tuple[tuple[str, DomainState], ...] = ()
    """Drafts that another booking in their domain has interrupted, the latest last."""
    bookings: tuple[Booking, ...] = ()
    doubts: tuple[InDoubt, ...] = ()
    """Writes that the backend was asked for and has not answered."""
    answered: dict[str, int] = {}
    """How often the backend has answered each request for a booking. Keys follow from it."""
    heard: tuple[UserAct, ...] = ()
    last: tuple[SystemAct, ...] = ()
    questions: tuple[SystemAct, ...] = ()
    """What a yes, a no or a bare value would answer."""
    repeats: int = 0
    """How many replies in a row have put those questions again."""
    paused: bool = False
    """Those questions are not in the last reply."""
    waiting: tuple[UserAct, ...] = ()
    """Acts that take effect once the user has said which booking they are for."""
    deferred: tuple[UserAct, ...] = ()
    """Constraints that came while a source was down."""
    tracker: dict[str, list[int]] = {}
    """The policy's memory, by name, in a saved conversation."""

    @property
    def topic(self) -> str:
        return next(reversed(self.domains), "")

    def standing(self, domain: str = "") -> list[Booking]:
        return [booking for booking in self.bookings if domain in ("", booking.domain)]

    def booking_with(self, key: str) -> Booking | None:
        return next((booking for booking in self.bookings if booking.key == key), None)

    def doubt_about(self, booking: Booking) -> InDoubt | None:
        return next((doubt for doubt in self.doubts if doubt.booking.key == booking.key), None)

    def open_drafts(self) -> list[str]:
        """The domains whose draft is not on hold, the latest last."""
        return [name for name, part in self.domains.items() if part.draft and part.draft.stage != "on hold"]

    def next(self) -> "ConversationState":
        """A copy for a turn to work on, so that a turn that fails changes nothing."""
        domains = {name: replace(part) for name, part in self.domains.items()}
        return replace(self, domains=domains, turns=self.turns + 1, waiting=(), deferred=())
