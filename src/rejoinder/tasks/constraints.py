"""What a user asks of a table's rows."""

from typing import Literal

import msgspec

Operator = Literal[
    "is", "is not", "any of", "at least", "at most", "above", "below", "between", "contains", "lacks"
]
EXCLUDING = ("is not", "lacks")
BY_WORDS = ("contains", "lacks")
"""A cell has all the words of one of the values, or of none of them."""


class Constraint(msgspec.Struct, frozen=True):
    """A blank cell meets no constraint. A list cell meets one if an item does, and "is not" if none is."""

    slot: str
    operator: Operator
    values: tuple[str, ...]
    """Two for "between", which includes both; one for "is" and the bounds; otherwise one or more."""
    confidence: float = 1.0


class Order(msgspec.Struct, frozen=True, omit_defaults=True):
    """Blank cells come last, and ties keep the table's order."""

    slot: str
    descending: bool = False
    also: tuple["Order", ...] = ()
    """Orders that weigh as much. The best row then has the least sum of its places among the matches."""

    @property
    def parts(self) -> tuple["Order", ...]:
        return Order(self.slot, self.descending), *self.also
