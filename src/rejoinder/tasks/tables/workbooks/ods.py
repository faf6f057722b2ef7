"""OpenDocument's .ods files. They store each cell's shown text beside its value."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from rejoinder.tasks.problems import MOST_ROWS
from rejoinder.tasks.tables.workbooks.formats import duration_text, time_text
from rejoinder.tasks.tables.workbooks.sheet import MOST_COLUMNS, Merge, Sheet, Tab, put
from rejoinder.tasks.values import DAY, as_text, readings

_OFFICE, _TABLE, _TEXT, _STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "style", "datastyle")
)
_ROW, _COLUMN, _SHEET = (_TABLE + name for name in ("table-row", "table-column", "table"))
_TIME = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")


def tabs(archive: ZipFile) -> Iterator[Tab]:
    styles = _Styles()
    if "styles.xml" in archive.namelist():
        for _, element in iterparse(archive.open("styles.xml")):
            styles.add(element)
    reader = _SheetReader(styles)
    for _, element in iterparse(archive.open("content.xml")):
        tag = element.tag
        if tag == _ROW:
            reader.add_rows(element)
            element.clear()
        elif tag == _COLUMN:
            reader.add_columns(element)
        elif tag == _SHEET:
            is_hidden = element.get(_TABLE + "style-name") in styles.hidden
            yield Tab(element.attrib[_TABLE + "name"], is_hidden, partial(lambda done: done, reader.sheet))
            reader = _SheetReader(styles)
        elif tag.endswith("style"):
            styles.add(element)


class _Styles:
    """The names of the styles that hide a sheet, and of those that show a time as a duration."""

    def __init__(self) -> None:
        self.hidden: set[str] = set()
        self.durations: set[str] = set()

    def add(self, style: Element) -> None:
        name = style.get(_STYLE + "name", "")
        if style.tag == _NUMBER + "time-style":
            if (
                style.get(_NUMBER + "truncate-on-overflow") == "false"
                or style.find(_NUMBER + "hours") is None
            ):
                self.durations.add(name)
        elif style.tag == _STYLE + "style":
            if any(part.get(_TABLE + "display") == "false" for part in style):
                self.hidden.add(name)
            if (
                style.get(_STYLE + "data-style-name", style.get(_STYLE + "parent-style-name"))
                in self.durations
            ):
                self.durations.add(name)


class _SheetReader:
    def __init__(self, styles: _Styles) -> None:
        self.sheet, self.styles, self.next_row = Sheet(), styles, 1
        self.column_styles: dict[int, str] = {}

    def add_columns(self, element: Element) -> None:
        first = len(self.column_styles)
        columns = range(first, min(first + _count(element, "columns-repeated"), MOST_COLUMNS))
        self.column_styles |= dict.fromkeys(columns, element.get(_TABLE + "default-cell-style-name", ""))
        if _is_hidden(element):
            self.sheet.hidden_columns.update(columns)

    def add_rows(self, row: Element) -> None:
        cells = self._cells(row)
        numbers = range(self.next_row, self.next_row + _count(row, "rows-repeated"))
        self.next_row = numbers.stop
        for number in numbers[: 2 * MOST_ROWS - len(self.sheet.rows)] if cells else ():
            self.sheet.rows[number] = cells.copy()
            if _is_hidden(row):
                self.sheet.hidden_rows.add(number)

    def _cells(self, row: Element) -> list[str]:
        cells: list[str] = []
        column, number = 0, self.next_row
        for cell in row:
            repeats = _count(cell, "columns-repeated")
            if cell.tag == _TABLE + "table-cell":  # and not one that a merged cell covers
                text = self._shown(cell, column)
                for at in range(column, min(column + repeats, MOST_COLUMNS)) if text else ():
                    put(cells, at, text)
                height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                if height * width > 1:
                    self.sheet.merges.append(
                        Merge(range(number, number + height), range(column, column + width))
                    )
                if not len(cell) and not text and cell.get(_TABLE + "formula"):
                    self.sheet.uncalculated.append((number, column))
            column += repeats
        return cells

    def _shown(self, cell: Element, column: int) -> str:
        kind = cell.get(_OFFICE + "value-type")
        if kind == "date":
            return as_text(datetime.fromisoformat(cell.attrib[_OFFICE + "date-value"]))
        if kind == "boolean":
            return as_text(cell.get(_OFFICE + "boolean-value") == "true")
        if kind == "time":
            style = cell.get(_TABLE + "style-name", self.column_styles.get(column))
            days = _days(cell.attrib[_OFFICE + "time-value"])
            return duration_text(days) if style in self.styles.durations else time_text(days)
        text = as_text(" ".join(map(_text, cell.findall(_TEXT + "p"))))
        stored = cell.get(_OFFICE + "value")
        return self._number(text, float(stored)) if stored and kind != "string" else text

    def _number(self, text: str, value: float) -> str:
        """The text is in its author's locale. Where it has two readings, the value tells the decimal mark."""
        if not text or text.startswith("##") or (value < 0 and not re.search("[-\u2212]", text)):
            return self.sheet.number(as_text(value))
        if not self.sheet.decimal and len(set((both := readings(text)).values())) > 1:
            self.sheet.decimal = min(both, key=lambda mark: abs(both[mark] - value))
        return text


def _text(element: Element) -> str:
    text = element.text or ""
    for part in element:
        is_space = part.tag in (_TEXT + "s", _TEXT + "tab", _TEXT + "line-break")
        text += (" " if is_space else _text(part)) + (part.tail or "")
    return text


def _days(duration: str) -> float:
    """From ISO 8601, as in PT09H05M00S."""
    found = _TIME.fullmatch(duration)
    if not found:
        raise ValueError(f"{duration!r} is no time")
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
    total = days + (60 * hours + minutes + seconds / 60) / DAY
    return -total if found[1] else total


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _is_hidden(element: Element) -> bool:
    return element.get(_TABLE + "visibility", "visible") != "visible"
