"""What a user can say, as typed acts. `wire.py` has their form as four strings.

An empty `domain` means the one under discussion. Values are text, as the user typed it.
"""

from typing import Any, Literal

import msgspec

from rejoinder.tasks.constraints import Operator


class _Act(
    msgspec.Struct,
    frozen=True,
    tag=str.lower,
    tag_field="act",
    omit_defaults=True,
    forbid_unknown_fields=True,
):
    domain: str = ""


class _Heard(_Act, kw_only=True, frozen=True):
    confidence: float = 1.0


Entity = str | int
"""A name; a place in the last list or among the offers so far, from 1; or -1 for the last of those."""


class Inform(_Heard, frozen=True):
    """A wish, or a detail of a booking. With no operator it is "is", or the column's `compare`."""

    slot: str = ""
    values: tuple[str, ...] = ()
    operator: Operator | None = None


class DontCare(_Act, frozen=True):
    """Any value will do. This also withdraws a wish."""

    slot: str = ""


class Refer(_Act, frozen=True):
    """A value from another domain: "the same day", "near the hotel", a taxi "to the restaurant"."""

    slot: str = ""
    to: str = ""
    """That domain, or empty for the latest that has such a value."""


class Until(_Act, frozen=True):
    """The end of a stay or a period whose start is `slot`, where no slot holds its end: "until Sunday"."""

    slot: str = ""
    value: str = ""


class Identify(_Act, frozen=True):
    """A value that picks out a standing booking, and is no wish: "move the Friday one"."""

    slot: str = ""
    value: str = ""


class Adjust(_Act, frozen=True):
    """Add to a number, minutes to a time or days to a day: "one more person", "an hour earlier"."""

    slot: str = ""
    by: int = 0


class Unmatched(_Act, frozen=True):
    """A wish or a question that fits no column."""

    words: str = ""
    question: bool = False


class Request(_Act, frozen=True):
    """A question about the entity under discussion, or about those in `of`."""

    slot: str = ""
    of: tuple[Entity, ...] = ()


class Verify(_Act, frozen=True):
    """A yes-or-no question about an entity: "is it cheap?"."""

    slot: str = ""
    values: tuple[str, ...] = ()
    operator: Operator | None = None
    of: tuple[Entity, ...] = ()


class Compare(_Act, frozen=True):
    """Which of these entities, or of the listed ones, has the lowest value (or the highest)?"""

    slot: str = ""
    descending: bool = False
    of: tuple[Entity, ...] = ()


class Total(_Act, frozen=True):
    """A price times a quantity: "how much for 4 people?"."""

    slot: str = ""
    quantity: int = 1
    of: tuple[Entity, ...] = ()


class Options(_Act, frozen=True):
    """Which values does a slot have among the matches?"""

    slot: str = ""


Statistic = Literal["count", "average", "total", "commonest"]


class Aggregate(_Act, frozen=True):
    """A figure over the matches: how many there are, or a column's average, total or commonest value."""

    slot: str = ""
    statistic: Statistic = "count"


class Describe(_Act, frozen=True):
    """Tell me about the entity under discussion, or about those in `of`."""

    of: tuple[Entity, ...] = ()


class Sort(_Act, frozen=True):
    """Order the matches, and offer the first: "the cheapest". Several in one turn weigh together."""

    slot: str = ""
    descending: bool = False


class Step(_Act, frozen=True):
    """The next match above the one under discussion ("a later one"), or below it ("a cheaper one")."""

    slot: str = ""
    descending: bool = False


class Show(_Act, frozen=True):
    """List some matches, or with `more` the next ones."""

    more: bool = False
    count: int = 0
    """How many, as in "the top three". By default five."""


class Select(_Act, frozen=True):
    """Choose a listed or offered entity by its place, from 1; -1 is the last."""

    place: int = 1


class Open(_Act, frozen=True):
    """Names the domain and no more."""


class Suggest(_Act, frozen=True):
    """Pick one for me."""


class Another(_Act, frozen=True):
    """Not this one; another, please."""


class Nearest(_Act, frozen=True):
    """What comes closest to wishes that nothing meets?"""


class Book(_Heard, frozen=True):
    """Asks for a booking."""

    additional: bool = False
    """Beside those that stand ("also book"), where it might be taken for a change to one."""
    back: bool = False
    """The way back: a second booking with the ends of the last one swapped."""


class Amend(_Act, frozen=True):
    """Change a standing booking. The turn's other acts say how."""

    reference: str = ""


class Availability(_Act, frozen=True):
    """Is there room, or when? The turn's details, which may be bounds, belong to the question."""


class Decline(_Act, frozen=True):
    """No booking: "do not book", "abort". Those that stand are left alone."""


class Cancel(_Heard, frozen=True):
    """Cancel a standing booking. The turn's names and details say which."""

    reference: str = ""
    all: bool = False
    """Every one that fits: "cancel both"."""


class Recall(_Act, frozen=True):
    """What have I booked? A reference may be of an earlier conversation."""

    reference: str = ""


class Affirm(_Heard, frozen=True):
    """Yes, to what the agent has just asked."""


class Negate(_Heard, frozen=True):
    """No, to what the agent has just asked or said."""


class Greet(_Act, frozen=True):
    """Hello."""


class Thank(_Act, frozen=True):
    """Thanks, and nothing more is needed."""


class Bye(_Act, frozen=True):
    """Goodbye."""


class Pause(_Act, frozen=True):
    """Wait a moment."""


class Help(_Act, frozen=True):
    """What can the agent do?"""


class Repeat(_Act, frozen=True):
    """Say that again."""


class Restart(_Act, frozen=True):
    """Forget all wishes. Bookings stand."""


class Handoff(_Act, frozen=True):
    """A person, please."""


class OffTopic(_Act, frozen=True):
    """Nothing to do with the task."""


UserAct = (
    Inform | DontCare | Refer | Until | Identify | Adjust | Unmatched
    | Request | Verify | Compare | Total | Options | Aggregate | Describe
    | Sort | Step | Show | Select | Open | Suggest | Another | Nearest
    | Book | Amend | Availability | Decline | Cancel | Recall | Affirm | Negate
    | Greet | Thank | Bye | Pause | Help | Repeat | Restart | Handoff | OffTopic
)  # fmt: skip


def json_schema() -> dict[str, Any]:
    """The JSON schema of a turn: a list of acts."""
    return msgspec.json.schema(list[UserAct])
