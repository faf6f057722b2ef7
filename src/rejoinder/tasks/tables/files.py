"""Tables from CSV files, JSON files and workbooks, with every cell as the text that was written."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.errors import RejoinderError, unknown
from rejoinder.files import read_bytes
from rejoinder.tasks.problems import MOST_ROWS, Problems, small_file, some
from rejoinder.tasks.tables.layout import TOP, find_header, header_row, no_entities
from rejoinder.tasks.tables.workbooks import WORKBOOKS, read_sheets
from rejoinder.tasks.tables.workbooks.sheet import Sheet
from rejoinder.tasks.tables.workbooks.visible import visible_part
from rejoinder.tasks.values import as_text, loose

SUFFIXES = (".csv", ".tsv", ".json")
_SEPARATORS = ",;\t|"
_WHOLE_FLOATS = re.compile(r"\|(?:(?:-?\d+\.0)?\|)*+")
"""A column of whole numbers with a blank, as pandas writes it: 1981.0."""
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'([+(0][\d ()./+-]{3,}|\d[\d ()./-]{4,})""")
"""How exports stop a spreadsheet from taking a phone for a number: ="0163" or '0163."""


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
    hidden: Sequence[str] = ()
    """The columns that a workbook hides, and that were left out."""

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def number(self, row: int) -> int:
        return self.numbers[row] if self.numbers else row + 1

    def where(self, row: int) -> str:
        return f"{self.place}, row {self.number(row)}"


def read_table(
    path: Path, slots: Sequence[str] | None = None, problems: Problems | None = None, sheet: str | None = None
) -> Table:
    """The columns that `slots` name in any letter case, or all of them.

    Given `problems`, what can be read around is added to them and not raised.
    """
    if path.suffix.lower() not in WORKBOOKS:
        return parse_table(read_bytes(small_file(path, "table")), str(path), slots, problems)
    found = Problems() if problems is None else problems
    first = _first_table(read_sheets(path, sheet), slots or ())
    table = from_sheet(first, f"{path}, {sheet}" if sheet else str(path), slots, found)
    if problems is None:
        found.raise_any()
    return table


def parse_table(
    text: str | bytes, place: str, slots: Sequence[str] | None = None, problems: Problems | None = None
) -> Table:
    """`place` is the name of the file, whose ending tells JSON from CSV."""
    try:
        text = text if isinstance(text, str) else text.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RejoinderError(
            f'{place}: not UTF-8. In your spreadsheet choose Save As, then "CSV UTF-8", '
            "or give the .xlsx or .ods workbook itself."
        ) from None
    found = Problems() if problems is None else problems
    table = (_from_json if place.lower().endswith(".json") else _from_csv)(text, place, slots, found)
    if problems is None:
        found.raise_any()
    return table


def _first_table(sheets: Iterable[tuple[str, Sheet]], slots: Sequence[str]) -> Sheet:
    """A cover sheet, which has only some lines to read, is passed over if a table follows it."""
    covers = []
    for _, sheet in sheets:
        if sheet.may_be_table or header_row(list(islice(sheet.rows.values(), TOP)), slots)[0]:
            return sheet
        covers.append(sheet)
    return covers[0] if covers else Sheet()


def from_sheet(sheet: Sheet, place: str, slots: Sequence[str] | None, problems: Problems) -> Table:
    part = visible_part(sheet, slots or ())
    table = _from_records(chain([(part.top, part.header)], part.rows.items()), "", place, slots, problems)
    read, entities = set(map(loose, table.columns)), set(table.numbers)
    uncalculated = defaultdict(list)
    for number, at in sheet.uncalculated:
        if number in entities and at < len(part.header) and loose(part.header[at]) in read:
            uncalculated[part.header[at]].append(number)
    problems.extend(
        f"{place}, row {some(numbers)}: {name} is a formula whose value is not stored. "
        "Open the workbook in a spreadsheet, let it calculate, and save it."
        for name, numbers in uncalculated.items()
    )
    notes = [f"{place}, {note}" for note in part.notes]
    return table._replace(decimal=sheet.decimal, notes=[*notes, *table.notes], hidden=part.hidden)


def table_from_rows(rows: Iterable[Mapping[str, Any]], slots: Sequence[str], place: str) -> Table:
    """Keep the columns that `slots` name. A row may lack some, and have others."""
    problems = Problems()
    table = _from_objects(list(rows) if isinstance(rows, Iterable) else rows, place, slots, problems)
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
    keys = _keys_of(rows)
    named = _flat_keys(rows, keys) if slots is None else slots
    cells = {slot: _cells_under(slot, rows, keys, place, problems) for slot in named}
    has_fractions = any(isinstance(cell, _Number | float) for cell in chain(*cells.values()))
    columns = {slot: list(map(as_text, column)) for slot, column in cells.items()}
    return Table(columns, place, decimal="." if has_fractions else None)


def _keys_of(rows: list[Mapping[str, Any]]) -> list[str]:
    return [key for key in dict.fromkeys(chain.from_iterable(rows)) if isinstance(key, str)]


def _flat_keys(rows: list[Mapping[str, Any]], keys: list[str]) -> list[str]:
    """One spelling of each key whose cells hold no objects."""
    nested = {key for row in rows for key, cell in row.items() if _is_nested(cell)}
    return list({loose(key): as_text(key) for key in keys if key not in nested and loose(key)}.values())


def _cells_under(
    slot: str, rows: list[Mapping[str, Any]], keys: list[str], place: str, problems: Problems
) -> list[Any]:
    spellings = [key for key in keys if loose(key) == loose(slot)]
    if not spellings:
        problems.append(f"{place}: {unknown('column', slot, keys)}")
    cells = []
    for number, row in enumerate(rows, 1):
        given = [row[key] for key in spellings if key in row] or [None]
        if len(given) > 1 or _is_nested(given[0]):
            problems.append(f"{place}, row {number}: {slot} has several values. Give it one.")
            given = [None]
        cells.append(given[0])
    return cells


def _is_nested(cell: Any) -> bool:
    return isinstance(cell, dict) or (
        isinstance(cell, list) and any(isinstance(c, list | dict) for c in cell)
    )


def _from_csv(text: str, place: str, slots: Sequence[str] | None, problems: Problems) -> Table:
    separator = _separator(text[:200_000], slots or ())
    records = _records(text, separator, place)
    header, end = find_header(_first_rows(text[:200_000], separator), slots or ())
    return _from_records(
        chain([(end, header)], islice(records, end, None)), separator, place, slots, problems
    )


def _from_records(
    records: Iterator[tuple[int, list[str]]],
    separator: str,
    place: str,
    slots: Sequence[str] | None,
    problems: Problems,
) -> Table:
    """From numbered rows, of which the first is the header."""
    top, header = next(records, (1, []))
    header, width = list(map(as_text, header)), len(header)
    if not any(map(loose, header)):
        raise RejoinderError(f"{place}: empty. It needs a row of column names, and rows below that.")
    places = _find_columns(header, slots, f"{place}, row {top}", problems)

    rows = _filled_rows(records, header)
    notes = [
        f"{place}, row {number}: left out, as it has no {separator!r} and is no table row."
        for number in _drop_lone_cells(rows, width)
    ]
    problems.extend(
        f"{place}, row {number}: {count} cells under {width} column names. "
        f"Put quotes around any value with {separator!r} in it."
        for number, count in _fit_to_width(rows, width).items()
    )
    for number, what in sorted(no_entities(rows, header).items()):
        title = next(filter(str.strip, rows.pop(number)))
        notes.append(f"{place}, row {number}: left out, as {title!r} is {what}.")
    _require_rows(len(rows), place)
    columns = {
        slot: _tidied([row[at] for row in rows.values()]) if at < width else [""] * len(rows)
        for slot, at in places.items()
    }
    return Table(columns, place, list(rows), notes=notes)


def _filled_rows(records: Iterator[tuple[int, list[str]]], header: list[str]) -> dict[int, list[str]]:
    """Without empty rows and repeats of the header. It stops once there are surely too many."""
    rows = {}
    for number, cells in records:
        first = cells[0].strip() if cells else ""
        is_header = first == header[0] and list(map(as_text, cells)) == header
        if not is_header and (first or "".join(cells).strip()):
            rows[number] = cells
            if len(rows) > 2 * MOST_ROWS:
                break
    return rows


def _drop_lone_cells(rows: dict[int, list[str]], width: int) -> list[int]:
    """Lines with no separator. Returns their numbers."""
    numbers = [number for number, cells in rows.items() if len(cells) == 1] if width > 2 else []
    for number in numbers:
        del rows[number]
    return numbers


def _fit_to_width(rows: dict[int, list[str]], width: int) -> dict[int, int]:
    """Pad or cut each row. Returns how many cells there were in each row whose cells have shifted."""
    misfits = {number: cells for number, cells in rows.items() if len(cells) != width}
    overlong = {number: cells for number, cells in misfits.items() if len(cells) > width}
    rows.update((number, (cells + [""] * width)[:width]) for number, cells in misfits.items())
    # A separator at the end of most rows is harmless. In a few, it shows that cells have shifted.
    are_few = 2 * len(overlong) <= len(rows)
    return {n: len(cells) for n, cells in overlong.items() if are_few or "".join(cells[width:]).strip()}


def _tidied(cells: list[str]) -> list[str]:
    """Most columns need no tidying, which shows in all their cells at once."""
    whole = f"|{'|'.join(cells)}|"
    if "|'" in whole or '|="' in whole:
        return [as_text(_unwrapped(cell.strip())) for cell in cells]
    if "||" in whole and _WHOLE_FLOATS.fullmatch(whole):
        return [cell.removesuffix(".0") for cell in cells]
    return cells if _is_tidy(whole) else list(map(as_text, cells))


def _is_tidy(whole: str) -> bool:
    has_strays = any(stray in whole for stray in ("  ", " |", "| "))
    return not has_strays and whole.isprintable() and unicodedata.is_normalized("NFC", whole)


def _unwrapped(cell: str) -> str:
    found = _KEPT_AS_TEXT.fullmatch(cell)
    return found[1] or found[2] or "" if found else cell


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


def _separator(start: str, slots: Sequence[str]) -> str:
    """The one under which most `slots` are named and most rows have one width."""

    def merit(separator: str) -> tuple[int, ...]:
        rows = _first_rows(start, separator) or [[]]
        named, above = header_row(rows, slots)
        width = len(rows[above])
        regular = Counter(map(len, rows[above:]))[width] if width > 1 else 0
        return named, regular, width

    return max(_SEPARATORS, key=merit)


def _first_rows(start: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        lines = io.StringIO(start, newline="")
        rows.extend(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), TOP))
    return rows


def _find_columns(
    header: list[str], slots: Sequence[str] | None, place: str, problems: Problems
) -> dict[str, int]:
    """Each slot's place in a row. One that is missing gets the place after the last."""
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
    if count > MOST_ROWS:
        raise RejoinderError(f"{place}: more than {MOST_ROWS:,} rows, which is the limit. Split the task.")
