"""Workbooks, read as their owner sees them.

The fast libraries give neither a cell's format nor what is hidden, and fill memory up to the last cell in
use. So the two XML formats are read here, row by row.
"""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from rejoinder.errors import RejoinderError, unknown
from rejoinder.tasks.problems import require_size, small_file
from rejoinder.tasks.tables.workbooks import ods, xls, xlsx
from rejoinder.tasks.tables.workbooks.sheet import Sheet, Tab

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DAMAGE = (BadZipFile, zlib.error, struct.error, ParseError, LookupError, ValueError, OSError, EOFError)


def read_sheets(path: Path, only: str | None = None) -> Iterator[tuple[str, Sheet]]:
    """The visible sheets that hold anything, with their names, or `only` one. Each is read in its turn."""
    if small_file(path, "table").suffix.lower() == ".xlsb":
        raise RejoinderError(f"{path}: what an .xlsb file hides cannot be told apart. Save it as .xlsx.")
    names = []
    try:
        for tab in _tabs(path):
            names.append(tab.name)
            is_wanted = tab.name == only if only else not tab.hidden
            if is_wanted and (sheet := tab.read()).rows:
                yield tab.name, sheet
    except _DAMAGE as error:
        raise RejoinderError(f'{path}: cannot be read ({error}). Save its sheet as "CSV UTF-8".') from None
    if only and only not in names:
        raise RejoinderError(f"{path}: {unknown('sheet', only, names)}")


def _tabs(path: Path) -> Iterator[Tab]:
    if not is_zipfile(path) or xls.is_xls(path):  # an .xls file may hold a zipped theme
        yield from xls.tabs(path)
        return
    with ZipFile(path) as archive:
        require_size(sum(part.file_size for part in archive.infolist()), "table", path)
        yield from ods.tabs(archive) if "content.xml" in archive.namelist() else xlsx.tabs(archive)
