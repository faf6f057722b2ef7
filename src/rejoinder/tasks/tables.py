"""Tables from CSV and JSON files, with every cell as the text that was written."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.errors import RejoinderError, unknown
from rejoinder.files import read_text
from rejoinder.tasks.problems import MOST_ROWS, Problems, small_file
from rejoinder.tasks.values import as_text, loose

SUFFIXES = (".csv", ".tsv", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_SEPARATORS = ",;\t|"
_TOP = 50
"""The header is among so many first rows."""
_TOTALS = {"total", "totals", "grandtotal", "sum", "summe", "gesamt", "totale", "totaal"}


class Table(NamedTuple):
    columns: dict[str, list[str]]
    place: str
    """The file, for messages."""
    numbers: Sequence[int] = ()
    """Each row's number as a spreadsheet shows it. Without them, rows count from 1."""
    decimal: str | None = None
    """The decimal mark, where the format fixes it."""
    notes: Sequence[str] = ()
    """What was left out."""

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def number(self, row: int) -> int:
        return self.numbers[row] if self.numbers else row + 1

    def where(self, row: int) -> str:
        return f"{self.place}, row {self.number(row)}"


def read_table(path: Path, slots: Sequence[str] | None = None, problems: Problems | None = None) -> Table:
    """The columns that `slots` name in any letter case, or all of them.

    Given `problems`, what can be read around is added to them and not raised.
    """
    if path.suffix.lower() in WORKBOOKS:
        raise RejoinderError(f'{path}: a workbook. Save its sheet as "CSV UTF-8", and name that file.')
    return parse_table(read_text(small_file(path, "table")), str(path), slots, problems)


def parse_table(
    text: str, place: str, slots: Sequence[str] | None = None, problems: Problems | None = None
) -> Table:
    """`place` is the name of the file, whose ending tells JSON from CSV."""
    found = Problems() if problems is None else problems
    table = (_from_json if place.lower().endswith(".json") else _from_csv)(text, place, slots, found)
    if problems is None:
        found.raise_any()
    return table


def table_from_rows(rows: Iterable[Mapping[str, Any]], slots: Sequence[str], place: str) -> Table:
    """Keep the columns that `slots` name. A row may lack some, and have others."""
    problems = Problems()
    table = _from_objects(list(rows), place, slots, problems)
    problems.raise_any()
    return table


class _Number(str):
    """A JSON number with a fraction, as it was written."""


def _from_json(text: str, place: str, slots: Sequence[str] | None, problems: Problems) -> Table:
    try:
        rows = json.loads(text, parse_float=_Number, parse_int=str)
    except (ValueError, RecursionError) as error:
        raise RejoinderError(f"{place}: not valid JSON ({error}). Mend or restore it.") from None
    if isinstance(rows, dict) and len(rows) == 1:
        (rows,) = rows.values()
    return _from_objects(rows, place, slots, problems)


def _from_objects(rows: Any, place: str, slots: Sequence[str] | None, problems: Problems) -> Table:
    if not isinstance(rows, list) or not all(isinstance(row, Mapping) for row in rows):
        raise RejoinderError(f'{place}: expected a list of rows, such as [{{"name": "Ada"}}].')
    _require_rows(len(rows), place)
    keys = dict.fromkeys(key for row in rows for key in row if isinstance(key, str))
    nested = {key for row in rows for key, cell in row.items() if isinstance(cell, list | dict)}
    if slots is None:
        slots = list({loose(key): as_text(key) for key in keys if key not in nested and loose(key)}.values())
    columns, has_fractions = {}, False
    for slot in slots:
        spellings = [key for key in keys if loose(key) == loose(slot)]
        if not spellings:
            problems.append(f"{place}: {unknown('column', slot, keys)}")
        cells = [None] * len(rows)
        for number, row in enumerate(rows):
            given = [row[key] for key in spellings if key in row]
            if len(given) > 1 or (given and isinstance(given[0], list | dict)):
                problems.append(f"{place}, row {number + 1}: {slot} has several values. Give it one.")
            elif given:
                cells[number] = given[0]
        has_fractions |= any(isinstance(cell, _Number | float) for cell in cells)
        columns[slot] = list(map(as_text, cells))
    return Table(columns, place, decimal="." if has_fractions else None)


def _from_csv(text: str, place: str, slots: Sequence[str] | None, problems: Problems) -> Table:
    separator, above = _layout(text[:200_000], slots or ())
    records = islice(_records(text, separator, place), above, None)
    header = [as_text(cell) for cell in next(records, (0, []))[1]]
    if not any(map(loose, header)):
        raise RejoinderError(f"{place}: empty. It needs a row of column names, and rows below that.")
    places = _find_columns(header, slots, f"{place}, row {above + 1}", problems)

    rows, numbers, notes, kept = [], [], [], itemgetter(0, *places.values())
    overlong: list[tuple[int, list[str]]] = []
    for number, cells in records:
        repeats_header = cells and cells[0].strip() == header[0] and list(map(as_text, cells)) == header
        if repeats_header or not "".join(cells).strip():
            continue
        if len(cells) == 1 and len(header) > 2:
            notes.append(f"{place}, row {number}: left out, as it has no {separator!r} and is no table row.")
            continue
        if len(cells) > len(header):
            overlong.append((number, cells))
        rows.append(kept(cells[: len(header)] + [""] * max(len(header) + 1 - len(cells), 1)))
        numbers.append(number)
        _require_rows(len(rows), place)
    # A separator at the end of most rows is harmless. In a few, it shows that cells have shifted.
    problems.extend(
        f"{place}, row {number}: {len(cells)} cells under {len(header)} column names. "
        f"Put quotes around any value with {separator!r} in it."
        for number, cells in overlong
        if "".join(cells[len(header) :]).strip() or 2 * len(overlong) <= len(rows)
    )
    if len(rows) > 1 and loose(rows[-1][0]).rstrip(":") in _TOTALS and not all(rows[-1]):
        notes.append(f"{place}, row {numbers.pop()}: left out, as it is a row of totals.")
        rows.pop()
    _require_rows(len(rows), place)
    _, *columns = zip(*rows, strict=True)
    cleaned = {slot: list(map(as_text, cells)) for slot, cells in zip(places, columns, strict=True)}
    return Table(cleaned, place, numbers, notes=notes)


def _records(text: str, separator: str, place: str) -> Iterator[tuple[int, list[str]]]:
    """Rows with the numbers that a spreadsheet gives them: a line break inside quotes starts no new one."""
    number = 0
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise RejoinderError(
            f"{place}, row {number + 1}: cannot be read ({error}). Close its quotes, and write a quote "
            'inside a quoted value as "".'
        ) from None


def _layout(start: str, slots: Sequence[str]) -> tuple[str, int]:
    """The separator, and the number of rows above the header.

    The header is the row that names most of `slots`. Failing that, it is the first that is about as
    full as any, under the separator that gives most rows one width.
    """
    wanted, best = set(map(loose, slots)), []
    for separator in _SEPARATORS:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            lines = io.StringIO(start, newline="")
            rows.extend(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), _TOP))
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        merits = [
            (len(wanted.intersection(map(loose, row))), count > 0.7 * max(filled))
            for row, count in zip(rows, filled, strict=True)
        ]
        if merits:
            above = merits.index(max(merits))
            width = len(rows[above])
            regular = Counter(map(len, rows[above:]))[width] * (width > 1)
            best.append(((merits[above][0], regular, width), separator, above))
    return max(best, key=lambda each: each[0])[1:] if best else (",", 0)


def _find_columns(
    header: list[str], slots: Sequence[str] | None, place: str, problems: Problems
) -> dict[str, int]:
    """Each slot's place in a row. One that is missing gets the blank cell after the last."""
    places, keys = {}, list(map(loose, header))
    for slot in filter(loose, header) if slots is None else slots:
        found = [number for number, key in enumerate(keys) if key == loose(slot)]
        if not found:
            problems.append(f"{place}: {unknown('column', slot, filter(None, header))}")
        elif len(found) > 1:
            both = " and ".join(f"{number + 1} ({header[number]!r})" for number in found[:2])
            problems.append(f"{place}: columns {both} have one name. Rename one.")
        places[slot] = found[0] if found else len(header)
    return places


def _require_rows(count: int, place: str) -> None:
    if not count:
        raise RejoinderError(f"{place}: no rows. A table needs at least one below its column names.")
    if count > MOST_ROWS + 1:  # one may be a row of totals; the task counts exactly
        raise RejoinderError(f"{place}: more than {MOST_ROWS:,} rows, which is the limit. Split the task.")
