"""Excel's .xls files, from before 2007."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from rejoinder.tasks.tables.workbooks.formats import BUILT_IN, number_format
from rejoinder.tasks.tables.workbooks.sheet import Merge, Sheet, Tab, put
from rejoinder.tasks.values import as_text

_SIGNATURE = b"\xd0\xcf\x11\xe0"


def is_xls(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def tabs(path: Path) -> Iterator[Tab]:
    import xlrd

    try:
        book = xlrd.open_workbook(path, logfile=io.StringIO(), formatting_info=True, ragged_rows=True)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError) as error:
        raise ValueError("it is damaged, has a password or is no workbook") from error
    for sheet in book.sheets():
        yield Tab(sheet.name, bool(sheet.visibility), partial(_read, sheet))


def _read(source: Any) -> Sheet:
    from xlrd import XL_CELL_BOOLEAN, XL_CELL_DATE, XL_CELL_NUMBER, XL_CELL_TEXT

    book = source.book
    codes = {key: each.format_str or "" for key, each in book.format_map.items()} | BUILT_IN
    formats = [number_format(codes.get(style.format_key, ""), bool(book.datemode)) for style in book.xf_list]
    sheet = _layout(source)
    for number, row in enumerate(source.get_rows(), 1):
        cells: list[str] = []
        for column, cell in enumerate(row):
            if cell.ctype in (XL_CELL_NUMBER, XL_CELL_DATE):
                put(cells, column, sheet.number(formats[cell.xf_index](cell.value)))
            elif cell.ctype in (XL_CELL_TEXT, XL_CELL_BOOLEAN):
                put(cells, column, as_text(cell.value if cell.ctype == XL_CELL_TEXT else bool(cell.value)))
        if cells:
            sheet.rows[number] = cells
    return sheet


def _layout(source: Any) -> Sheet:
    return Sheet(
        hidden_rows={at + 1 for at, row in source.rowinfo_map.items() if row.hidden},
        hidden_columns={at for at, column in source.colinfo_map.items() if column.hidden},
        merges=[
            Merge(range(top + 1, end + 1), range(*columns)) for top, end, *columns in source.merged_cells
        ],
    )
