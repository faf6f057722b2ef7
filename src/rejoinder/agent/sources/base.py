"""The contract between the live agent and wherever a domain's rows are kept."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

import msgspec

from rejoinder.errors import RejoinderError
from rejoinder.tasks.constraints import Constraint, Order


class Row(msgspec.Struct, frozen=True, omit_defaults=True):
    key: str
    """Names this row for as long as it exists, however the rest of the table changes."""
    cells: dict[str, str]
    """By slot, as written; empty where unknown."""
    number: int | None = None
    """Its place in a table in memory, from 0."""
    links: dict[str, str] = {}
    """For each slot under `links`, the key of the row that it names, if there is one."""


class Found(NamedTuple):
    count: int  # type: ignore[assignment]
    rows: list[Row]


class Amounts(NamedTuple):
    """Of a column of numbers: how many are known, and their sum."""

    count: int  # type: ignore[assignment]
    total: float


Tally = dict[str, int]
"""How many rows hold each value (each item, for list cells), the commonest first."""


class SourceDownError(RejoinderError):
    """The rows cannot be reached now. The message holds no credential."""


class Source(Protocol):
    def search(
        self, constraints: Sequence[Constraint], order: Order | None = None, limit: int = 1, offset: int = 0
    ) -> Found:
        """How many rows meet all the constraints, and `limit` of them. Any column may be constrained.

        With no order, words that are sought in a description put the most relevant rows first.
        """

    def get(self, key: str, constraints: Sequence[Constraint] = ()) -> Row | None:
        """The row as it is now, if it exists and meets the constraints."""

    def values(self, slot: str, limit: int) -> list[str]:
        """Up to `limit` of a column's distinct values (items, for list cells), the commonest first."""

    def tally(self, slot: str, constraints: Sequence[Constraint]) -> Tally:
        """Over all the rows that meet the constraints. Blank cells are left out."""

    def amounts(self, slot: str, constraints: Sequence[Constraint]) -> Amounts:
        """Likewise."""

    def version(self) -> Hashable | None:
        """Equal for as long as the rows are unchanged. None if they may change at any time."""


class WholeSource(Source, Protocol):
    """All of a table, whoever owns its rows."""

    def owned_by(self, owner: str) -> Source | None:
        """The rows whose `owner` cell is exactly this. None if there are known to be none."""
