"""Tables from CSV files, JSON files and workbooks, with every cell as the text that was written."""

import csv
import io
import json
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from rejoinder.errors import RejoinderError, unknown
from rejoinder.files import read_bytes
from rejoinder.tasks.problems import MOST_ROWS, Problems, require_size, small_file
from rejoinder.tasks.values import as_text, date_readings, is_blank, loose, readings

SUFFIXES = (".csv", ".tsv", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SEPARATORS = ",;\t|"
_TOP = 50
"""The header is among so many first rows."""
_SUMMARY = re.compile(
    r"(?:(?:grand |sub ?-?)?totals?|sum|average|avg|mean|median|count"
    r"|summe|gesamt|durchschnitt|totale|totaal)\b",
    re.IGNORECASE,
)
_WHOLE_FLOATS = re.compile(r"\|(?:(?:-?\d+\.0)?\|)*+")
"""A column of whole numbers with a blank, as pandas writes it: 1981.0."""
_REMARK = re.compile(r"^[*#(©]|[:©]| [a-z]+ |\d{4}|\d \w{3}|^\w+ (?:[a-z]+ ?)+\.?$")
"""Tells "Prices include VAT" or "Exported 1 Jan" from a name."""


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


def read_table(
    path: Path, slots: Sequence[str] | None = None, problems: Problems | None = None, sheet: str | None = None
) -> Table:
    """The columns that `slots` name in any letter case, or all of them.

    Given `problems`, what can be read around is added to them and not raised.
    """
    if path.suffix.lower() not in WORKBOOKS:
        return parse_table(read_bytes(small_file(path, "table")), str(path), slots, problems)
    found = Problems() if problems is None else problems
    sheets = read_sheets(path, sheet)
    table = from_sheet(
        next(iter(sheets.values()), []), f"{path}, {sheet}" if sheet else str(path), slots, found
    )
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


def read_sheets(path: Path, only: str | None = None) -> dict[str, list[list[Any]]]:
    """A workbook's visible sheets that hold anything, or only one. A merged cell fills all its rows."""
    sheets, has_merges = {}, path.suffix.lower() != ".ods"
    try:
        if zipfile.is_zipfile(small_file(path, "table")):
            with zipfile.ZipFile(path) as archive:
                require_size(sum(part.file_size for part in archive.infolist()), "table", path)
        with CalamineWorkbook.from_path(path) as workbook:
            shown = [
                each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible
            ]
            if only and only not in workbook.sheet_names:
                raise RejoinderError(f"{path}: {unknown('sheet', only, workbook.sheet_names)}")
            for name in [only] if only else shown:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merges)
                sheets[name] = rows = sheet.to_python(skip_empty_area=False)
                for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
                    for row in rows[top + 1 : bottom + 1]:
                        row[left : left + 1] = rows[top][left : left + 1]
    except (CalamineError, zipfile.BadZipFile, OSError) as error:
        raise RejoinderError(f'{path}: cannot be read ({error}). Save its sheet as "CSV UTF-8".') from None
    return {name: rows for name, rows in sheets.items() if rows}


def from_sheet(cells: list[list[Any]], place: str, slots: Sequence[str] | None, problems: Problems) -> Table:
    rows = [list(map(as_text, row)) for row in cells]
    above = _header_row(rows[:_TOP], slots or ())[1]
    table = _from_records(islice(enumerate(rows, 1), above, None), "", place, slots, problems)
    has_fractions = any(isinstance(cell, float) and cell % 1 for row in cells for cell in row)
    return table._replace(decimal="." if has_fractions else None)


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
    keys = dict.fromkeys(key for row in rows for key in row if isinstance(key, str))
    nested = {key for row in rows for key, cell in row.items() if _is_nested(cell)}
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
            if len(given) > 1 or (given and _is_nested(given[0])):
                problems.append(f"{place}, row {number + 1}: {slot} has several values. Give it one.")
            elif given:
                cells[number] = given[0]
        has_fractions |= any(isinstance(cell, _Number | float) for cell in cells)
        columns[slot] = list(map(as_text, cells))
    return Table(columns, place, decimal="." if has_fractions else None)


def _is_nested(cell: Any) -> bool:
    return isinstance(cell, dict) or (
        isinstance(cell, list) and any(isinstance(c, list | dict) for c in cell)
    )


def _from_csv(text: str, place: str, slots: Sequence[str] | None, problems: Problems) -> Table:
    separator, above = _layout(text[:200_000], slots or ())
    return _from_records(
        islice(_records(text, separator, place), above, None), separator, place, slots, problems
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

    rows: dict[int, list[str]] = {}
    notes, overlong = [], []
    for number, cells in records:
        first = cells[0].strip() if cells else ""
        if (first == header[0] and list(map(as_text, cells)) == header) or not (
            first or "".join(cells).strip()
        ):
            continue
        if len(cells) == 1 and width > 2:
            notes.append(f"{place}, row {number}: left out, as it has no {separator!r} and is no table row.")
            continue
        if len(cells) > width:
            overlong.append((number, cells))
        rows[number] = cells if len(cells) == width else (cells + [""] * width)[:width]
        if len(rows) > MOST_ROWS + _TOP:
            break
    # A separator at the end of most rows is harmless. In a few, it shows that cells have shifted.
    problems.extend(
        f"{place}, row {number}: {len(cells)} cells under {width} column names. "
        f"Put quotes around any value with {separator!r} in it."
        for number, cells in overlong
        if "".join(cells[width:]).strip() or 2 * len(overlong) <= len(rows)
    )
    for number, what in sorted(_no_entities(rows, [n for n, name in enumerate(header) if name]).items()):
        title = next(filter(str.strip, rows.pop(number)))
        notes.append(f"{place}, row {number}: left out, as {title!r} is {what}.")
    _require_rows(len(rows), place)
    columns = {
        slot: _tidied([row[at] for row in rows.values()]) if at < width else [""] * len(rows)
        for slot, at in places.items()
    }
    return Table(columns, place, list(rows), notes=notes)


def _tidied(cells: list[str]) -> list[str]:
    """Most columns need no tidying, which shows in all their cells at once."""
    whole = f"|{'|'.join(cells)}|"
    is_tidy = whole.isprintable() and not any(stray in whole for stray in ("  ", " |", "| "))
    if "||" in whole and _WHOLE_FLOATS.fullmatch(whole):
        return [cell.removesuffix(".0") for cell in cells]
    return cells if is_tidy and unicodedata.is_normalized("NFC", whole) else list(map(as_text, cells))


def _no_entities(rows: dict[int, list[str]], named: list[int]) -> dict[int, str]:
    """By number, a row of units below the header, rows of totals, and the remarks below a table."""

    def filled(number: int) -> list[str]:
        return [cell for cell in (rows[number][at].strip() for at in named) if cell]

    def sums_up(number: int) -> bool:
        title, *others = filled(number) or [""]
        if not (_SUMMARY.match(title) and all(map(readings, others))):
            return False
        return len(others) + 1 < len(named) or (
            number == last and bool(_SUMMARY.fullmatch(title.rstrip(":")))
        )

    last, found = max(rows, default=0), {}
    if len(rows) < 2 or len(named) < 2:
        return {}
    first, second = islice(rows, 2)
    under = [(rows[first][at].strip(), rows[second][at].strip()) for at in named]
    is_wordy = not under[0][0] and not any(readings(cell) for cell, _ in under)
    names_units = any(cell and not is_blank(cell) and readings(below) for cell, below in under)
    if is_wordy and (names_units or all(is_blank(cell) for cell, _ in under)):
        found[first] = "in a row of units"
    for number in islice(reversed(rows), min(len(rows) - 1, 10)):
        if sums_up(number):
            found[number] = "a row of totals"
        elif len(cells := filled(number)) == 1 and (_REMARK.search(cells[0]) or number - 1 not in rows):
            found[number], last = "a remark below the table", max(n for n in rows if n < number)
        else:
            break
    subtotals = (
        n for n, cells in rows.items() if "" in cells and _SUMMARY.fullmatch(cells[named[0]].strip(" :"))
    )
    return found | {number: "a row of totals" for number in subtotals if sums_up(number)}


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
    """The separator under which most `slots` are named and most rows have one width, and the header's row."""
    best = []
    for separator in _SEPARATORS:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            lines = io.StringIO(start, newline="")
            rows.extend(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), _TOP))
        if rows:
            named, above = _header_row(rows, slots)
            width = len(rows[above])
            regular = Counter(map(len, rows[above:]))[width] * (width > 1)
            best.append(((named, regular, width), separator, above))
    return max(best, key=lambda each: each[0])[1:] if best else (",", 0)


def _header_row(rows: list[list[str]], slots: Sequence[str]) -> tuple[int, int]:
    """How many of `slots` the header names, and the number of rows above it.

    It is the row that names most of them. Failing that, it is the first that is about as full as any or,
    where that already holds data, the words just above it: some columns have no name.
    """
    wanted = set(map(loose, slots))
    filled = [[at for at, cell in enumerate(row) if cell.strip()] for row in rows]
    most = max(map(len, filled), default=0)
    merits = [
        (len(wanted.intersection(map(loose, row))), len(places) > 0.7 * most)
        for row, places in zip(rows, filled, strict=True)
    ]
    named, full = max(merits, default=(0, False))[0], merits.index(max(merits)) if merits else 0
    if named or not full:
        return named, full
    has_data = [any(readings(cell.strip()) or date_readings(cell) for cell in row) for row in rows]
    for above, places in enumerate(filled[:full] if has_data[full] or not any(has_data[full:]) else ()):
        is_header = len(places) >= max(2, 0.4 * most) and not has_data[above] and all(filled[above:full])
        is_unbroken = is_header and places[-1] - places[0] < len(places) + has_data[full]
        if is_unbroken and not rows[above][places[0]].strip().endswith(":"):
            return 0, above
    return 0, full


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
