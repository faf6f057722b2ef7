"""Tables from CSV and JSON files, with every cell as the text that was written."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.errors import RejoinderError, unknown
from rejoinder.files import read_json, read_text
from rejoinder.tasks.values import loose


class Table(NamedTuple):
    columns: dict[str, list[str]]
    place: str
    """The file, for messages."""

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))


def read_table(path: Path, slots: Sequence[str]) -> Table:
    if path.suffix.lower() == ".json":
        return table_from_rows(read_json(path), slots, str(path))
    return table_from_rows(list(csv.DictReader(io.StringIO(read_text(path)))), slots, str(path))


def table_from_rows(rows: Iterable[Mapping[str, Any]], slots: Sequence[str], place: str) -> Table:
    """Keep the columns that `slots` name. A row may lack some, and have others."""
    if not isinstance(rows, list) or not rows or not all(isinstance(row, dict) for row in rows):
        raise RejoinderError(f"{place}: expected a list of rows, each an object, and at least one.")
    headers = {loose(header): header for row in rows for header in row}
    columns = {}
    for slot in slots:
        if loose(slot) not in headers:
            raise RejoinderError(f"{place}: {unknown('column', slot, headers.values())}")
        cells = (row.get(headers[loose(slot)]) for row in rows)
        columns[slot] = ["" if cell is None else str(cell).strip() for cell in cells]
    return Table(columns, place)
