"""What every format of workbook is read into."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_COLUMNS = 1024
"""Cells further to the right are not read."""


class Merge(NamedTuple):
    rows: range
    columns: range


@dataclass
class Sheet:
    """Rows count from 1, as a spreadsheet numbers them, and columns from 0."""

    rows: dict[int, list[str]] = field(default_factory=dict)
    """The rows that hold anything, in order, with each cell as it is shown."""
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merges: list[Merge] = field(default_factory=list)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)
    """The row and column of each formula whose value is not stored."""
    decimal: str | None = None
    """The decimal mark, if a number is shown with a fraction or in groups."""

    @property
    def may_be_table(self) -> bool:
        """Unlike a sheet with only a title, or some lines to read."""
        return len(self.rows) > 1 and any(len(cells) - cells.count("") > 1 for cells in self.rows.values())

    def number(self, text: str) -> str:
        """`text` is a number that was spelled here, so its point or comma is meant as in English."""
        if "." in text or "," in text:
            self.decimal = "."
        return text


class Tab(NamedTuple):
    name: str
    hidden: bool
    read: Callable[[], Sheet]


def put(cells: list[str], column: int, text: str) -> None:
    """Set a cell of a row, which grows as needed."""
    if text and column < MOST_COLUMNS:
        cells.extend([""] * (column + 1 - len(cells)))
        cells[column] = text
