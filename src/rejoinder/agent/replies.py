"""What the agent can say, as typed acts. Each holds all that is needed to put it into words.

`entity` is a row's label, and is empty in a domain without a table. An empty cell is unknown.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Literal

import msgspec

from rejoinder.agent.booking import Booking
from rejoinder.dialogue.acts import Statistic
from rejoinder.tasks.constraints import Constraint


class _Act(msgspec.Struct, frozen=True, tag=str.lower, tag_field="act", omit_defaults=True):
    domain: str


class Shown(msgspec.Struct, frozen=True):
    entity: str
    cells: dict[str, str]
    """Those that matter here."""
    misses: tuple[Constraint, ...] = ()
    """The wishes that this row does not meet."""


class Offer(_Act, frozen=True):
    """Names the entity under discussion: as a suggestion, or else because facts of it follow."""

    entity: str
    suggested: bool = True


class Tell(_Act, frozen=True):
    entity: str
    slot: str
    value: str
    asked: bool = False
    """The user asked for it."""


class Noted(_Act, frozen=True):
    """Repeats wishes or booking details, so that the user can correct them. With none, all rows count."""

    wishes: tuple[Constraint, ...]


class Withdrawn(_Act, frozen=True):
    """These earlier wishes no longer count."""

    wishes: tuple[Constraint, ...]


class Count(_Act, frozen=True):
    count: int
    wishes: tuple[Constraint, ...]


class Listing(_Act, frozen=True):
    """A numbered list. Rows with `misses` are the nearest to wishes that nothing meets."""

    rows: tuple[Shown, ...]
    first: int
    """The number of the first row."""
    count: int
    """Of all matches."""


class Verdict(_Act, frozen=True):
    """Answers a yes-or-no question, with the cell."""

    entity: str
    slot: str
    value: str
    holds: bool


class Comparison(_Act, frozen=True):
    slot: str
    descending: bool
    rows: tuple[Shown, ...]
    winners: tuple[str, ...]
    """Several in a tie, and none if the cells cannot be compared."""


class Sum(_Act, frozen=True):
    entity: str
    slot: str
    value: str
    quantity: int
    total: str


class Values(_Act, frozen=True):
    """The values that a slot has, among the rows that meet `wishes`."""

    slot: str
    values: tuple[str, ...]
    more: bool = False
    wishes: tuple[Constraint, ...] = ()


class Figure(_Act, frozen=True):
    """A statistic of one column, over the `count` rows that meet `wishes`."""

    slot: str
    statistic: Statistic | Literal["range"]
    values: tuple[str, ...]
    """The figure; the commonest values, if they tie; or the two ends."""
    rows: int
    """How many have the commonest value, or else how many have any."""
    count: int
    wishes: tuple[Constraint, ...]
    more: bool = False
    """Yet more values tie."""


class NoMatch(_Act, frozen=True):
    wishes: tuple[Constraint, ...]


class NoMore(_Act, frozen=True):
    """There is no other match or, with a slot, none that is higher (lower, if `descending`)."""

    slot: str = ""
    descending: bool = False


class UnknownName(_Act, frozen=True):
    """No row has this name, or none has it any longer."""

    name: str
    similar: tuple[str, ...] = ()
    gone: bool = False


class CannotTell(_Act, frozen=True):
    """No column speaks of this wish or question."""

    words: str
    question: bool = False


class Invalid(_Act, frozen=True):
    """A value that was not taken. `reason` is a whole sentence for the user."""

    slot: str
    value: str
    reason: str


class SourceDown(_Act, frozen=True):
    """The rows cannot be reached. The wishes are kept."""


class Ask(_Act, frozen=True):
    slot: str


class Check(_Act, frozen=True):
    """Asks whether a doubtful wish or detail was heard right."""

    wish: Constraint


class AskToRelax(_Act, frozen=True):
    """Asks whether this wish may be given up."""

    wish: Constraint


class OfferBooking(_Act, frozen=True):
    """Asks whether the user would like to book. A yes leads to the details, and books nothing."""

    entity: str


class ReadBack(_Act, frozen=True):
    """The whole booking, which a yes makes."""

    booking: Booking
    gives_up: Booking | None = None
    proposed: tuple[str, ...] = ()
    """Details that the agent chose, as the user did not mind."""
    facts: dict[str, str] = {}
    """The cells of its row that matter, such as the price."""
    misses: tuple[Constraint, ...] = ()
    """What the user wanted, and this row is not."""
    again: bool = False
    """The user has heard it, and their answer fell short of a plain yes."""
    total: Sum | None = None
    """Where the price is plainly that of one night, place or item."""


class ReadBackCancel(_Act, frozen=True):
    """The booking that a yes cancels."""

    booking: Booking
    differs: bool = False
    """The user described another, which does not stand."""
    again: bool = False


class Booked(_Act, frozen=True):
    booking: Booking
    gave_up: Booking | None = None


class Cancelled(_Act, frozen=True):
    booking: Booking


class Standing(_Act, frozen=True):
    """The bookings that stand, perhaps none."""

    bookings: tuple[Booking, ...]
    which: Literal["", "cancel", "amend"] = ""
    """Asks which one this should be done to. `Select` answers."""


class Free(_Act, frozen=True):
    """Answers whether there is room. None means that the agent cannot tell without booking."""

    entity: str
    details: dict[str, str]
    free: bool | None


class FreeTime(msgspec.Struct, frozen=True, omit_defaults=True):
    entity: str
    row_key: str
    details: dict[str, str]
    """Those that say when."""
    facts: dict[str, str] = {}
    """The row's prices."""


class FreeTimes(_Act, frozen=True):
    """A numbered list from a calendar. `Select` answers, as does one of its times, or a yes if it has one."""

    times: tuple[FreeTime, ...]
    more: bool = False


class Unavailable(_Act, frozen=True):
    """The calendar has nothing then: for this entity or, with none, for any match."""

    entity: str
    when: tuple[Constraint, ...]
    why: Literal["taken", "closed", "too short", "too long", "too many", "no other"]
    slot: str = ""
    """That there are too many of."""
    limit: int = 0
    """The most of those, or the nights or minutes that a booking must keep to."""


class Hours(_Act, frozen=True):
    """A calendar's opening hours, in its own notation: those of an entity or, with none, of all."""

    entity: str
    hours: str


class Clash(_Act, frozen=True):
    """The user's own booking, which overlaps the one that is read back."""

    booking: Booking


class Caution(_Act, frozen=True):
    """A row's cell stands against booking it: too few are left, or it is on another day."""

    entity: str
    slot: str
    value: str
    detail: str = ""
    """The booking slot that the cell bears on."""
    wanted: str = ""
    """Its value. Empty where none are left at all."""


class Lapsed(_Act, frozen=True):
    """This booking was changed or cancelled in another conversation."""

    booking: Booking


class Refused(_Act, frozen=True):
    """The desk has no room. `Select` chooses among the alternatives."""

    booking: Booking
    reason: str = ""
    alternatives: tuple[dict[str, str], ...] = ()


class DeskFailed(_Act, frozen=True):
    """The desk failed, so the booking (or its cancellation) is not confirmed. A yes tries again."""

    booking: Booking
    cancelling: bool = False


class InDoubt(_Act, frozen=True):
    """The desk never answered, so this booking (or its cancellation) may or may not have been made."""

    booking: Booking
    cancelling: bool = False


class Dependent(_Act, frozen=True):
    """This booking still stands, and names an entity whose own booking does not."""

    booking: Booking
    entity: str


class Resumption(_Act, frozen=True):
    """The agent goes back to a booking that was half done."""

    entity: str = ""


class UnknownReference(_Act, frozen=True):
    """No booking has this reference, or none that this user may see. It is empty if they gave none."""

    reference: str
    contacts: tuple[str, ...] = ()
    """Booking slots whose value would prove that a booking is theirs."""
    asks: bool = False
    """For the reference again, or for such a value. What they wanted done waits for it."""


class NotCancelled(_Act, frozen=True):
    """The desk would not cancel, or takes no cancellations. The booking stands."""

    booking: Booking


class Remark(_Act, frozen=True):
    """A line that holds no value."""

    kind: Literal[
        "reqmore",  # anything else?
        "greet",
        "welcome",
        "bye",
        "waiting",
        "help",  # what the agent can do, in `domain` if there is one
        "restarted",
        "off_topic",
        "handoff",  # a person was asked for
        "not_understood",
        "not_booked",  # as the user wishes, nothing is booked
        "once_booked",  # only the backend's answer to a booking has that fact
        "left_there",  # as the user wishes, a search goes no further
        "kept",  # as the user wishes, the booking stays as it is
        "ask_change",  # what is wrong, or what should change?
        "ask_which",  # which entity is meant?
        "ask_domain",
        "cannot_change",  # the domain's rows can only be looked up
        "sign_in",  # the domain's rows are private, and the caller is unknown
        "cannot_book",  # the domain takes no bookings
        "no_rows",  # the domain has no table to choose from
        "too_many_guesses",  # at references, so none is looked up for now
        "stuck",  # the question has been put twice, and now comes as a choice
    ]


SystemAct = (
    Offer | Tell | Noted | Withdrawn | Count | Listing | Verdict | Comparison | Sum | Values | Figure
    | NoMatch | NoMore | UnknownName | CannotTell | Invalid | SourceDown
    | Ask | Check | AskToRelax | OfferBooking
    | ReadBack | ReadBackCancel | Booked | Cancelled | Standing | Free | Refused | DeskFailed | NotCancelled
    | FreeTimes | Unavailable | Hours | Clash | Caution | Lapsed
    | InDoubt | Dependent | Resumption | UnknownReference | Remark
)  # fmt: skip

ENDINGS = ("kept", "not_booked", "left_there")
"""The remarks that end a flow."""
Write = ReadBack | ReadBackCancel | DeskFailed
"""The questions that a yes writes on."""
WRITES = (ReadBack, ReadBackCancel, DeskFailed)


class Urgency(IntEnum):
    """A reply ends with its most urgent question, and asks no other."""

    NONE = 0
    ANYTHING_ELSE = 1
    OFFER = 2
    SLOT = 3
    WISH = 4
    CHOICE = 5
    CONSENT = 6


_URGENCIES: dict[type | str, Urgency] = {
    "reqmore": Urgency.ANYTHING_ELSE,
    OfferBooking: Urgency.OFFER,
    Ask: Urgency.SLOT,
    **dict.fromkeys((Check, AskToRelax), Urgency.WISH),
    FreeTimes: Urgency.CHOICE,
    **dict.fromkeys(("ask_change", "ask_which", "ask_domain"), Urgency.CHOICE),
    **dict.fromkeys(WRITES, Urgency.CONSENT),
}


def urgency(act: SystemAct) -> Urgency:
    if getattr(act, "which", None) or getattr(act, "alternatives", None) or getattr(act, "asks", None):
        return Urgency.CHOICE
    return _URGENCIES.get(getattr(act, "kind", None) or type(act), Urgency.NONE)


def bookings_made(acts: Iterable[SystemAct]) -> list[Booking]:
    return [act.booking for act in acts if isinstance(act, Booked)]


def is_cancelling(question: SystemAct) -> bool:
    return isinstance(question, ReadBackCancel) or (isinstance(question, DeskFailed) and question.cancelling)
