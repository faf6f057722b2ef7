"""What can happen in a turn. Handlers and flows return these, and only these change the state."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from rejoinder.agent.booking import Booking
from rejoinder.agent.replies import InDoubt, SystemAct
from rejoinder.agent.sources.base import Row
from rejoinder.agent.state import ConversationState, DomainState, Draft
from rejoinder.dialogue.acts import UserAct
from rejoinder.tasks.constraints import Constraint, Order

MOST_REMEMBERED = 100
"""Rows listed or offered, that a user can go back to."""
_MOST_DEFERRED, _MOST_SUSPENDED, _MOST_DISCUSSED = 50, 5, 5


class Event(msgspec.Struct, frozen=True):
    """Some change nothing, and only tell later steps of the turn what has happened."""

    domain: str

    def apply(self, state: ConversationState) -> None:
        if part := state.domains.get(self.domain):
            self.change(part)

    def change(self, part: DomainState) -> None:
        """What the event does to its own domain."""


Events = Iterator[Event]
"""Each is applied as it is yielded, so the code after a `yield` reads the new state."""


class Owed(Event, frozen=True):
    """An answer or a question for the planner to put in the reply."""

    act: SystemAct


def owe(act: SystemAct) -> Owed:
    return Owed(act.domain, act)


# The turn's acts


class Used(Event, frozen=True):
    """These acts have done their work as part of another, and need no handler."""

    acts: tuple[UserAct, ...]


class Postponed(Used, frozen=True):
    """These acts wait for the user to say which booking they are for."""

    def apply(self, state: ConversationState) -> None:
        state.waiting = self.acts[-_MOST_DEFERRED:]


class Deferred(Event, frozen=True):
    """The domain's source is down. It is as it was, and these acts are taken with the next turn."""

    acts: tuple[UserAct, ...]
    before: DomainState

    def apply(self, state: ConversationState) -> None:
        state.domains[self.domain] = self.before
        state.deferred += self.acts[-_MOST_DEFERRED:]


class Requested(Event, frozen=True):
    """A question about no row in particular, which the policy answers once it has one."""

    slot: str


class Blocked(Event, frozen=True):
    """A constraint or a row was lost, so nothing is read back or booked in this turn."""


# The stack of flows


class Raised(Event, frozen=True):
    """The domain becomes the topic."""

    def apply(self, state: ConversationState) -> None:
        state.domains[self.domain] = state.domains.pop(self.domain, DomainState())


class Suspended(Event, frozen=True):
    """The domain's draft is set aside with its search, for another booking to go first."""

    def apply(self, state: ConversationState) -> None:
        state.suspended = (*state.suspended, (self.domain, state.domains[self.domain]))[-_MOST_SUSPENDED:]
        state.domains[self.domain] = DomainState()


class Resumed(Event, frozen=True):
    def apply(self, state: ConversationState) -> None:
        state.domains[self.domain] = replace(state.suspended[-1][1])
        state.suspended = state.suspended[:-1]


class Restarted(Event, frozen=True):
    def apply(self, state: ConversationState) -> None:
        state.domains, state.suspended, state.questions = {}, (), ()


# A search


class Moved(Event, frozen=True):
    """The user changed their constraints, or went to another row."""

    def change(self, part: DomainState) -> None:
        part.browsing, part.compared = True, ()


class Constrained(Event, frozen=True):
    """All of a slot's constraints, after the user gave one."""

    slot: str
    constraints: tuple[Constraint, ...]

    def change(self, part: DomainState) -> None:
        part.constraints = part.constraints | {self.slot: self.constraints}
        part.given_up = tuple(old for old in part.given_up if old.slot != self.slot)


class Confirmed(Event, frozen=True):
    slot: str

    def change(self, part: DomainState) -> None:
        sure = tuple(replace(each, confidence=1.0) for each in part.constraints[self.slot])
        part.constraints = part.constraints | {self.slot: sure}


class Unconstrained(Event, frozen=True):
    slots: tuple[str, ...]

    def change(self, part: DomainState) -> None:
        part.constraints = {slot: held for slot, held in part.constraints.items() if slot not in self.slots}


class GivenUp(Event, frozen=True):
    constraints: tuple[Constraint, ...]

    def change(self, part: DomainState) -> None:
        part.given_up = tuple(dict.fromkeys((*part.given_up, *self.constraints)))[-MOST_REMEMBERED:]


class Ordered(Event, frozen=True):
    order: Order

    def change(self, part: DomainState) -> None:
        part.order, part.listed = self.order, ()


class Unordered(Event, frozen=True):
    def change(self, part: DomainState) -> None:
        part.order, part.listed = None, ()


class Searched(Event, frozen=True):
    """New constraints void the last list, and the user's choice from it."""

    def change(self, part: DomainState) -> None:
        part.pinned, part.listed = False, ()


class Counted(Event, frozen=True):
    count: int

    def change(self, part: DomainState) -> None:
        part.count = self.count


class Refreshed(Event, frozen=True):
    """The row in focus stays, with its cells as they are now."""

    row: Row

    def change(self, part: DomainState) -> None:
        part.focus = self.row


class Refocused(Event, frozen=True):
    """The first match, if there is one, takes the place of the row in focus."""

    row: Row | None
    named: bool = False
    forgets_offers: bool = False

    def change(self, part: DomainState) -> None:
        part.focus, part.named, part.pinned = self.row, self.named, False
        part.offered = () if self.forgets_offers else part.offered
        part.discussed = _discussed(part, self.row) if self.row and self.named else ()


class Named(Event, frozen=True):
    """The user has heard which row is in focus."""

    def change(self, part: DomainState) -> None:
        part.named = True


class Chosen(Event, frozen=True):
    row: Row

    def change(self, part: DomainState) -> None:
        part.focus, part.named, part.pinned, part.compared = self.row, True, True, ()
        part.discussed = _discussed(part, self.row)


class Offered(Event, frozen=True):
    row: Row

    def change(self, part: DomainState) -> None:
        part.pinned &= part.focus is not None and part.focus.key == self.row.key
        part.focus, part.named, part.discussed = self.row, True, _discussed(part, self.row)
        if self.row.key not in part.offered:
            part.offered = (*part.offered, self.row.key)[-MOST_REMEMBERED:]


def _discussed(part: DomainState, row: Row) -> tuple[str, ...]:
    return (*(key for key in part.discussed if key != row.key), row.key)[-_MOST_DISCUSSED:]


class Rejected(Event, frozen=True):
    key: str

    def change(self, part: DomainState) -> None:
        part.rejected = tuple(dict.fromkeys((*part.rejected, self.key)))[-MOST_REMEMBERED:]


class Listed(Event, frozen=True):
    keys: tuple[str, ...]

    def change(self, part: DomainState) -> None:
        part.listed, part.browsing, part.compared = self.keys, True, ()


class Compared(Event, frozen=True):
    keys: tuple[str, ...]

    def change(self, part: DomainState) -> None:
        part.compared = self.keys


# A draft


class DetailMentioned(Event, frozen=True):
    """A booking slot's value as part of a question: "is it free on Friday?"."""

    slot: str
    value: str


class DetailGiven(DetailMentioned, frozen=True):
    guessed: bool = False
    means_today: bool | None = None

    def change(self, part: DomainState) -> None:
        part.details = part.details | {self.slot: self.value}
        part.means_today = part.means_today if self.means_today is None else self.means_today
        part.bounds = {slot: held for slot, held in part.bounds.items() if slot != self.slot}


class Bounded(DetailGiven, frozen=True):
    """A day or a time is left open, within bounds."""

    bounds: tuple[Constraint, ...] = ()

    def change(self, part: DomainState) -> None:
        super().change(part)
        part.bounds = part.bounds | {self.slot: self.bounds}


class LatestWanted(Event, frozen=True):
    """Free times are listed from the end of the day."""


class DetailRefused(Event, frozen=True):
    """The user ruled a value out, or gave one that could not be taken."""

    slot: str

    def change(self, part: DomainState) -> None:
        part.details = {slot: value for slot, value in part.details.items() if slot != self.slot}


class DetailsReplaced(Event, frozen=True):
    details: dict[str, str]

    def change(self, part: DomainState) -> None:
        part.details, part.means_today = self.details, part.means_today and bool(self.details)


class Drafted(Event, frozen=True):
    """The domain's draft is now this one, or none."""

    draft: Draft | None

    def change(self, part: DomainState) -> None:
        part.draft = self.draft


class Declined(Event, frozen=True):
    declined: bool = True

    def change(self, part: DomainState) -> None:
        part.declined = self.declined


# The ledger


class BackendAnswered(Event, frozen=True):
    """A request for a booking has had its answer, so the same request would now be a new one."""

    request: str
    key: str

    def apply(self, state: ConversationState) -> None:
        state.answered = state.answered | {self.request: state.answered.get(self.request, 0) + 1}
        _settle_doubt(state, self.key)


class BookingMade(Event, frozen=True):
    booking: Booking
    replaces: Booking | None

    def apply(self, state: ConversationState) -> None:
        state.bookings = (*(other for other in state.bookings if other != self.replaces), self.booking)
        super().apply(state)

    def change(self, part: DomainState) -> None:
        part.details, part.means_today, part.given_up, part.compared = {}, False, (), ()
        part.draft, part.named, part.browsing = None, True, False


class BookingEnded(Event, frozen=True):
    key: str

    def apply(self, state: ConversationState) -> None:
        state.bookings = tuple(other for other in state.bookings if other.key != self.key)
        _settle_doubt(state, self.key)
        super().apply(state)

    def change(self, part: DomainState) -> None:
        if not part.draft or part.draft.replaces == self.key:
            part.details, part.draft, part.declined = {}, None, True


class BookingRecalled(Event, frozen=True):
    """A booking of an earlier conversation is now one of this one's, and comes before them."""

    booking: Booking

    def apply(self, state: ConversationState) -> None:
        state.bookings = (self.booking, *state.bookings)


class BookingLapsed(Event, frozen=True):
    """Another conversation has ended it, so neither a change to it nor a question about it is open."""

    key: str

    def apply(self, state: ConversationState) -> None:
        state.bookings = tuple(other for other in state.bookings if other.key != self.key)
        state.suspended = tuple(each for each in state.suspended if not self._is_changed_by(each[1]))
        state.questions = ()
        _settle_doubt(state, self.key)
        super().apply(state)

    def change(self, part: DomainState) -> None:
        if self._is_changed_by(part):
            part.details, part.draft, part.declined = {}, None, True

    def _is_changed_by(self, part: DomainState) -> bool:
        return part.draft is not None and part.draft.replaces == self.key


class Doubted(Event, frozen=True):
    """A hook that writes gave no answer, and may have acted all the same."""

    doubt: InDoubt

    def apply(self, state: ConversationState) -> None:
        _settle_doubt(state, self.doubt.booking.key)
        state.doubts = (*state.doubts, self.doubt)


class HookFailed(Event, frozen=True):
    error: Exception


def _settle_doubt(state: ConversationState, key: str) -> None:
    state.doubts = tuple(doubt for doubt in state.doubts if doubt.booking.key != key)


# The reply


class QuestionsDropped(Event, frozen=True):
    def apply(self, state: ConversationState) -> None:
        state.questions = ()


class Replied(Event, frozen=True):
    acts: tuple[SystemAct, ...]
    questions: tuple[SystemAct, ...]
    repeats: int
    paused: bool = False

    def apply(self, state: ConversationState) -> None:
        state.last, state.questions = self.acts, self.questions
        state.repeats, state.paused = self.repeats, self.paused
