"""A task's tables, laid out for compiled queries."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
from jaxtyping import Array, Int, UInt32

from rejoinder.tasks.tables.index import KNOWN, WORD, build_slices, rows_having
from rejoinder.tasks.task import Domain, Field

_TINY, _LONG = 4 * WORD, 32 * WORD
"""Rows."""
_VECTOR = 16
"""Words."""


class Shelf(NamedTuple):
    """Short tables of about one size, which are searched as one array. That keeps the program short.

    A table with fewer columns than the others is filled up with the field NONE, which holds no wish.
    """

    domains: Int[Array, " tables"]
    fields: Int[Array, "columns tables"]
    entries: UInt32[Array, "entries words"]
    """For each column in turn, the rows that have each code from KNOWN to `last_code`, which none has."""
    first_entry: Int[Array, "columns tables"]
    last_code: Int[Array, "columns tables"]
    every_row: UInt32[Array, "tables words"]
    slices: UInt32[Array, "bits tables words"]
    """Of all the columns under `compare`, and then empty ones."""
    sliced: Int[Array, "bits tables"]
    """Each slice's field."""
    cells: Int[Array, " cells"]
    """Each column in turn. A list cell is its first item."""
    first_cell: Int[Array, "columns tables"]


class LongTable(eqx.Module):
    """Its last five arrays are those of a shelf that holds it alone."""

    domains: tuple[int] = eqx.field(static=True)
    fields: tuple[int, ...] = eqx.field(static=True)
    ordered: tuple[bool, ...] = eqx.field(static=True)
    bitsets: list[UInt32[Array, "layers digits entries words"]]
    every_row: UInt32[Array, "1 words"]
    slices: UInt32[Array, "bits 1 words"]
    sliced: Int[Array, "bits 1"]
    cells: Int[Array, " cells"]
    first_cell: Int[Array, "columns 1"]


def arrange(domains: Sequence[Domain]) -> tuple[list[Shelf], list[LongTable]]:
    searched = sorted((domain for domain in domains if domain.searched), key=lambda domain: domain.table.rows)
    short = [domain for domain in searched if domain.table.rows <= _LONG]
    shelves = [_shelf(list(group)) for _, group in groupby(short, lambda domain: domain.table.rows <= _TINY)]
    return shelves, [_long_table(domain) for domain in searched[len(short) :]]


def _shelf(domains: list[Domain]) -> Shelf:
    width = max(len(domain.searched) for domain in domains)
    columns = [d.searched[min(place, len(d.searched) - 1)] for place in range(width) for d in domains]
    last_code = np.array([len(each.vocabulary) + 1 for each in columns], np.int32)
    entries = [
        _having(each, np.arange(KNOWN, last + 1)) for each, last in zip(columns, last_code, strict=True)
    ]
    fields = [[d.searched[at].number if at < len(d.searched) else -1 for d in domains] for at in range(width)]
    words, sizes = max(part.shape[1] for part in entries), last_code + 1 - KNOWN
    return Shelf(
        np.array([domain.number for domain in domains], np.int32),  # type: ignore[arg-type]
        np.array(fields, np.int32),  # type: ignore[arg-type]
        np.concatenate([np.pad(part, ((0, 0), (0, words - part.shape[1]))) for part in entries]),  # type: ignore[arg-type]
        (sizes.cumsum(dtype=np.int32) - sizes).reshape(width, -1),
        last_code.reshape(width, -1),  # type: ignore[arg-type]
        *_by_table(domains),
        *_cells(columns, len(domains)),
    )


def _long_table(domain: Domain) -> LongTable:
    fields, ordered, bitsets = zip(*((f.number, f.ordered, f.bitsets) for f in domain.searched), strict=True)
    every_row, slices, sliced = _by_table([domain])
    padded = list(map(_whole_vectors, bitsets)), _whole_vectors(every_row), _whole_vectors(slices)
    return LongTable((domain.number,), fields, ordered, *padded, sliced, *_cells(domain.searched, 1))


def _whole_vectors(words: Any) -> Any:
    """With empty words at the end. The processor takes the last few words of a loop one at a time."""
    return np.pad(words, [(0, 0)] * (words.ndim - 1) + [(0, -words.shape[-1] % _VECTOR)])


def _cells(columns: Sequence[Field], tables: int) -> tuple[Any, Any]:
    """`cells` and `first_cell`."""
    sizes = np.array([len(each.items) for each in columns], np.int32)
    cells = np.concatenate([each.items[:, 0] for each in columns])
    return cells, (sizes.cumsum(dtype=np.int32) - sizes).reshape(-1, tables)


def _by_table(domains: list[Domain]) -> tuple[Array, Array, Array]:
    """`every_row`, `slices` and `sliced`."""
    bits = [
        [(f.number, rows) for f in d.searched if f.ordered for rows in build_slices(f.cells)] for d in domains
    ]
    words = -(-max(domain.table.rows for domain in domains) // WORD)
    slices = np.zeros((max(map(len, bits)), len(domains), words), np.uint32)
    every_row, sliced = np.zeros((len(domains), words), np.uint32), np.zeros(slices.shape[:2], np.int32)
    for table, domain in enumerate(domains):
        rows = _having(domain.searched[0], np.zeros(1, int))[0]
        every_row[table, : len(rows)] = rows
        for bit, (field, rows) in enumerate(bits[table]):
            slices[bit, table, : len(rows)], sliced[bit, table] = rows, field
    return every_row, slices, sliced  # type: ignore[return-value]


def _having(each: Field, codes: np.ndarray) -> np.ndarray:
    return rows_having(each.bitsets, each.ordered, codes)
