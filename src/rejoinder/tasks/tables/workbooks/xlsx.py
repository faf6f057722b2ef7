"""Excel's .xlsx and .xlsm files: zipped XML, as ECMA-376 lays it out."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, lru_cache, partial
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, fromstring
from zipfile import ZipFile

from rejoinder.tasks.tables.workbooks.formats import BUILT_IN, Format, number_format
from rejoinder.tasks.tables.workbooks.sheet import MOST_COLUMNS, Merge, Sheet, Tab, put
from rejoinder.tasks.values import as_text

_TRUE = ("1", "true")
_CHUNK = 4096
_DIGITS = "0123456789"
_ESCAPE = re.compile(r"_x([0-9A-F]{4})_")


def tabs(archive: ZipFile) -> Iterator[Tab]:
    book = _Workbook(archive)
    for sheet in book.root.iterfind("{*}sheets/{*}sheet"):
        link = {name.rpartition("}")[2]: value for name, value in sheet.items()}["id"]
        is_hidden = sheet.get("state", "visible") != "visible"
        yield Tab(sheet.attrib["name"], is_hidden, partial(book.read, book.parts[link]))


class _Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        main = _links(archive, "")["officeDocument"]
        self.root, self.parts = fromstring(archive.read(main)), _links(archive, main)
        self.namespace = self.root.tag.removesuffix("workbook")
        self.row, self.value, self.formula, self.text = (self.namespace + tag for tag in ("row", *"vft"))
        self.strings, self.formats = self._strings(), self._formats()
        self.awaits_calculation = self._has("calcPr", "fullCalcOnLoad")

    def read(self, part: str) -> Sheet:
        sheet, number = Sheet(), 0
        column, merge = self.namespace + "col", self.namespace + "mergeCell"
        for element in self._elements(part, depth=2):
            tag = element.tag
            if tag == self.row:
                number = int(element.get("r") or number + 1)
                self._read_row(element, number, sheet)
            elif tag == column and _is_hidden(element, "width"):
                last = min(int(element.attrib["max"]), MOST_COLUMNS)
                sheet.hidden_columns.update(range(int(element.attrib["min"]) - 1, last))
            elif tag == merge:
                sheet.merges.append(_merge(element.attrib["ref"]))
        return sheet

    def _read_row(self, row: Element, number: int, sheet: Sheet) -> None:
        cells: list[str] = []
        column, has_formulas = -1, next(row.iter(self.formula), None) is not None
        for cell in row:
            address = cell.get("r")
            column = _column(address.rstrip(_DIGITS)) if address else column + 1
            if has_formulas and self._is_uncalculated(cell):
                sheet.uncalculated.append((number, column))
            elif (text := self._shown(cell, sheet)) and column == len(cells):
                cells.append(text)
            else:
                put(cells, column, text)
        if cells:
            sheet.rows[number] = cells
        if _is_hidden(row, "ht"):
            sheet.hidden_rows.add(number)

    def _shown(self, cell: Element, sheet: Sheet) -> str:
        kind, stored = cell.get("t", "n"), cell.findtext(self.value)
        if not stored:
            return self._string(cell[-1]) if kind == "inlineStr" and len(cell) else ""
        if kind == "s":
            return self.strings[int(stored)]
        if kind == "n":
            return sheet.number(self.formats[cell.get("s", "0")](stored))
        if kind == "b":
            return as_text(stored in _TRUE)
        return as_text(datetime.fromisoformat(stored) if kind == "d" and "-" in stored else stored)

    def _is_uncalculated(self, cell: Element) -> bool:
        """Programs that cannot calculate store nothing, or store 0 and ask the spreadsheet to do it."""
        if cell.find(self.formula) is None:
            return False
        stored = cell.findtext(self.value)
        return self.awaits_calculation if stored == "0" else not stored and cell.get("t") != "str"

    def _strings(self) -> list[str]:
        part = self.parts.get("sharedStrings")
        return list(map(self._string, self._elements(part, depth=1))) if part else []

    def _string(self, item: Element) -> str:
        """Plain text, or runs of it in several fonts."""
        text = item.findtext(self.text) or "".join(run.text or "" for run in item.iterfind("{*}r/{*}t"))
        if "_x" in text:
            text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
        return as_text(text)

    def _formats(self) -> dict[str, Callable[[str], str]]:
        """For each style, what shows a stored number. Most columns repeat their numbers."""
        styles = fromstring(self.archive.read(self.parts["styles"]) if "styles" in self.parts else "<none/>")
        own = styles.iterfind("{*}numFmts/{*}numFmt")
        codes = BUILT_IN | {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in own}
        used = [int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/{*}xf")]
        from_1904 = self._has("workbookPr", "date1904")
        shows = {id: _remembering(number_format(codes.get(id, ""), from_1904)) for id in set(used)}
        general = _remembering(number_format(""))
        return defaultdict(lambda: general, {str(style): shows[id] for style, id in enumerate(used)})

    def _elements(self, part: str, depth: int) -> Iterator[Element]:
        """Those so far below the root, each once it is whole. None is kept, unlike with `iterparse`."""
        builder = TreeBuilder()
        holder, parser = builder.start("holder", {}), XMLParser(target=builder)
        with self.archive.open(part) as file:
            while chunk := file.read(_CHUNK):
                parser.feed(chunk)
                parents = holder.findall("/".join("*" * depth))
                for parent in parents:
                    whole = slice(-1 if parent is parents[-1] else None)
                    yield from parent[whole]
                    del parent[whole]
        builder.end("holder")
        parser.close()
        yield from holder.findall("/".join("*" * (depth + 1)))

    def _has(self, tag: str, flag: str) -> bool:
        return any(element.get(flag) in _TRUE for element in self.root.iterfind(self.namespace + tag))


def _remembering(show: Format) -> Callable[[str], str]:
    return lru_cache(maxsize=20_000)(lambda stored: show(float(stored)))


def _links(archive: ZipFile, part: str) -> dict[str, str]:
    """The parts that one links to, by the link's id and also by its type."""
    folder, name = posixpath.split(part)
    links, present = {}, set(archive.namelist())
    for link in fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels"))):
        target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        if target in present:  # some programs link to strings that they never write
            links[link.attrib["Id"]] = links[link.attrib["Type"].rpartition("/")[2]] = target
    return links


def _is_hidden(element: Element, size: str) -> bool:
    return element.get("hidden") in _TRUE or element.get(size) == "0"


@cache
def _column(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _merge(reference: str) -> Merge:
    """From a range such as B1:C2."""
    corners = re.findall(r"([A-Z]+)\$?(\d+)", reference)
    (left, top), (right, bottom) = corners[0], corners[-1]
    return Merge(range(int(top), int(bottom) + 1), range(_column(left), _column(right) + 1))
