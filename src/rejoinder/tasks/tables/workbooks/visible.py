"""The table that a sheet shows: merged cells are filled in, and headings and hidden parts are left out."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from rejoinder.tasks.problems import some
from rejoinder.tasks.tables.layout import TOP, find_header
from rejoinder.tasks.tables.workbooks.sheet import Merge, Sheet, put
from rejoinder.tasks.values import loose

_HOURS = re.compile(r"(\d+) h (\d+) min")
_CLOCK = re.compile(r"\d\d:\d\d")


class Visible(NamedTuple):
    top: int
    """The number of the header's last row."""
    header: list[str]
    rows: dict[int, list[str]]
    """By number, each as wide as the header."""
    hidden: list[str]
    """The names of the columns that were left out."""
    notes: list[str]


def visible_part(sheet: Sheet, slots: Sequence[str]) -> Visible:
    """A hidden column stays only if `slots` name it."""
    _fill_down(sheet)
    rows = {number: cells for number, cells in sheet.rows.items() if number not in sheet.hidden_rows}
    first = min(rows, default=1)
    header, end = find_header([rows.get(number, []) for number in range(first, first + TOP)], slots)
    top, width = first + end - 1, len(header)
    rows = {
        n: cells if len(cells) == width else _fitted(cells, width) for n, cells in rows.items() if n > top
    }
    header, hidden, notes = _without_hidden(header, sheet.hidden_columns, slots)
    if numbers := sorted(sheet.hidden_rows.intersection(sheet.rows)):
        notes.append(f"row {some(numbers)}: left out, as hidden or filtered out. Show a row to offer it.")
    if numbers := _fill_across(rows, sheet.merges, header):
        notes.append(f"row {some(numbers)}: left out, as a heading that is merged across the table.")
    _mend_late_hours(rows, width)
    return Visible(top, header, rows, hidden, notes)


def _fitted(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def _without_hidden(
    header: list[str], columns: set[int], slots: Sequence[str]
) -> tuple[list[str], list[str], list[str]]:
    """The header with no name for what is left out, those names, and a note on each hidden one that stays."""
    shown = {loose(name) for at, name in enumerate(header) if at not in columns}
    wanted = set(map(loose, slots)) - shown
    header, hidden, notes = header.copy(), [], []
    for at in sorted(columns.intersection(range(len(header)))):
        if loose(header[at]) in wanted:
            notes.append(f"column {header[at]!r}: hidden, but read, as the task file names it.")
        elif header[at]:
            hidden.append(header[at])
            header[at] = ""
    return header, hidden, notes


def _fill_down(sheet: Sheet) -> None:
    """A merged cell holds for all its rows."""
    numbers = list(sheet.rows)
    for rows, columns in sheet.merges:
        if text := "".join(sheet.rows.get(rows.start, [])[columns.start : columns.start + 1]):
            for number in numbers[bisect_left(numbers, rows.start) : bisect_left(numbers, rows.stop)]:
                put(sheet.rows[number], columns.start, text)


def _fill_across(rows: dict[int, list[str]], merges: list[Merge], header: list[str]) -> list[int]:
    """A merged cell holds for all its columns, unless it is a heading. Those rows go, and are returned."""
    headings = []
    for merge in merges:
        named = [at for at in range(len(header))[merge.columns.start : merge.columns.stop] if header[at]]
        if len(named) < 2:
            continue
        for number in filter(rows.__contains__, merge.rows):
            cells, text = rows[number], rows[number][merge.columns.start]
            if text and cells.count("") == len(cells) - 1:
                headings.append(number)
                del rows[number]
            else:
                for at in named:
                    cells[at] = text
    return sorted(headings)


def _mend_late_hours(rows: dict[int, list[str]], width: int) -> None:
    """A spreadsheet takes a typed 24:00 or 25:30 for a duration. Among clock times it is a clock time."""
    sample = list(islice(rows.values(), TOP))
    for at in range(width):
        if any(_CLOCK.fullmatch(cells[at]) for cells in sample):
            for cells in rows.values():
                if found := _HOURS.fullmatch(cells[at]):
                    cells[at] = f"{found[1]:0>2}:{found[2]:0>2}"
