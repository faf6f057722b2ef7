"""Rows in memory: a run's own table, a list of rows, or a file that is read again when it changes."""

import logging
import threading
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cache, cached_property, lru_cache, reduce
from pathlib import Path

import numpy as np

from rejoinder.agent.sources.base import Amounts, Found, Row, Source, SourceDownError, Tally
from rejoinder.agent.sources.ranking import Ranking
from rejoinder.agent.sources.words import meeting
from rejoinder.errors import RejoinderError
from rejoinder.files import read_bytes
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.problems import Problems, small_file
from rejoinder.tasks.tables.columns import Column
from rejoinder.tasks.tables.files import Table, parse_table, read_table
from rejoinder.tasks.task import Domain

_MASK_BYTES = 2**25
"""The most that a table's remembered constraints take."""
_REMEMBERED = 4096
"""Searches, and rows."""
_MANY = 1000
"""With more matches than this, the first few are found without listing them all."""
_OWNERS, _RANKINGS = 256, 8
"""So many owners' rows, and rankings of matches, are remembered."""

_log = logging.getLogger(__name__)


class TableSource:
    """A constraint becomes a mask over the rows when it is first met. Recent masks and searches are kept."""

    def __init__(self, domain: Domain, table: Table | None = None) -> None:
        self._domain, self._table = domain, table or domain.table
        self._column, self._sorted = cache(self._read_column), cache(self._sort)
        self._mask = lru_cache(min(_REMEMBERED, _MASK_BYTES // self._table.rows))(self._meeting)
        self._search, self._row = lru_cache(_REMEMBERED)(self._find), lru_cache(_REMEMBERED)(self._read_row)
        self._ranked, self._part = lru_cache(_RANKINGS)(self._rank), lru_cache(_OWNERS)(self._read_part)

    def problems(self) -> Problems:
        """Cells under `compare` that can meet no bound."""
        bounds = [self._column(each.slot) for each in self._domain.searched if each.ordered]
        return Problems(problem for column in bounds for problem in column.problems())

    def search(
        self, constraints: Sequence[Constraint], order: Order | None = None, limit: int = 1, offset: int = 0
    ) -> Found:
        count, rows = self._search(tuple(constraints), order, offset, offset + limit)
        return Found(count, list(rows))

    def get(self, key: str, constraints: Sequence[Constraint] = ()) -> Row | None:
        number = self._numbers.get(key)
        if number is None and key.rpartition(" #")[0] in self._numbers:  # its namesakes are gone
            number = self._numbers[key.rpartition(" #")[0]]
            number = number if self._long_key(number) == key else None
        if number is None or not all(self._mask(each)[number] for each in constraints):
            return None
        row = self._row(number)
        return row if row.key == key else Row(key, row.cells, row.number)

    def values(self, slot: str, limit: int) -> list[str]:
        return self._column(slot).commonest[:limit]

    def tally(self, slot: str, constraints: Sequence[Constraint]) -> Tally:
        return self._column(slot).tally(self._matches(constraints))

    def amounts(self, slot: str, constraints: Sequence[Constraint]) -> Amounts:
        amounts = self._column(slot).amounts[self._matches(constraints)]
        return Amounts(int(np.count_nonzero(~np.isnan(amounts))), float(np.nansum(amounts)))

    def version(self) -> Hashable:
        return 0

    def owned_by(self, owner: str) -> Source | None:
        return self._part(owner) if owner in self._by_owner else None

    def _matches(self, constraints: Sequence[Constraint]) -> np.ndarray:
        return reduce(np.logical_and, map(self._mask, constraints)) if constraints else self._all

    def _find(
        self, constraints: tuple[Constraint, ...], order: Order | None, start: int, stop: int
    ) -> tuple[int, tuple[Row, ...]]:
        mask = self._matches(constraints)
        count = int(np.count_nonzero(mask))
        if stop and Ranking(self._domain, constraints, order).slots:
            return count, tuple(map(self._row, self._ranked(constraints, order)[start:stop].tolist()))
        rows, places = self._sorted(order)
        found = rows[: 8 * stop * len(rows) // count if count > _MANY else 0]
        found = found[mask[found]]
        if len(found) < min(stop, count):
            found = np.flatnonzero(mask)
            found = rows[np.sort(places[found])] if order else found
        return count, tuple(map(self._row, found[start:stop].tolist()))

    def _rank(self, constraints: tuple[Constraint, ...], order: Order | None) -> np.ndarray:
        ranking = Ranking(self._domain, constraints, order)
        columns = {slot: self._column(slot) for slot in ranking.slots}
        return ranking.best_first(columns, np.flatnonzero(self._matches(constraints)))

    def _meeting(self, constraint: Constraint) -> np.ndarray:
        return meeting(self._column(constraint.slot), constraint)

    def _sort(self, order: Order | None) -> tuple[np.ndarray, np.ndarray]:
        """The rows in this order, and the place of each row in it."""
        rows = np.arange(self._table.rows, dtype=np.int32)
        if order is None:
            return rows, rows
        ranks, places = self._column(order.slot).ranks, np.empty_like(rows)
        ordered = np.argsort(-ranks if order.descending else ranks, kind="stable")
        places[ordered] = rows
        return ordered, places

    def _read_column(self, slot: str) -> Column:
        domain = self._domain
        own = domain.require(slot, "search").column
        return (
            own
            if self._table is domain.table
            else Column(self._table, own.slot, domain.schema, own.synonyms, own)
        )

    def _read_row(self, number: int) -> Row:
        columns = map(self._column, self._domain.schema.columns)
        cells = {column.slot: column.texts[column.rows[number]] for column in columns}
        return Row(self._keys[number], cells, number)

    def _read_part(self, owner: str) -> "_Part":
        return _Part(self, self._by_owner[owner])

    @cached_property
    def _by_owner(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, owner in enumerate(self._table.columns[self._domain.schema.owner or ""]):
            numbers[owner].append(number)
        return dict(numbers)

    @cached_property
    def _all(self) -> np.ndarray:
        return np.ones(self._table.rows, bool)

    @cached_property
    def _keys(self) -> list[str]:
        """The key column or the label. Rows that share one are told apart by all their cells."""
        keys, seen = list(self._names), Counter[str]()
        uses = Counter(keys)
        for number in (number for number, key in enumerate(self._names) if uses[key] > 1):
            key = self._long_key(number)
            keys[number] = f"{key}.{seen[key]}" if seen[key] else key
            seen[key] += 1
        return keys

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self._keys, range(self._table.rows), strict=True))

    @cached_property
    def _names(self) -> list[str]:
        schema = self._domain.schema
        return self._table.columns[schema.key or schema.label_slot or schema.columns[0]]

    def _long_key(self, number: int) -> str:
        cells = "\t".join([column[number] for column in self._table.columns.values()])
        return f"{self._names[number]} #{zlib.crc32(cells.encode()):08x}"


class _Part(TableSource):
    """Some rows as a table of their own, so that no other has a say in any spelling. They keep their keys."""

    def __init__(self, whole: TableSource, numbers: list[int]) -> None:
        columns = {slot: [cells[n] for n in numbers] for slot, cells in whole._table.columns.items()}
        super().__init__(whole._domain, Table(columns, whole._table.place, decimal=whole._table.decimal))
        self._keys = [whole._keys[number] for number in numbers]
        self._row = lru_cache(_REMEMBERED)(lambda place: whole._row(numbers[place]))


class FileSource:
    """While its file is cut in mid-row, as when it is being written, the last whole table serves.

    While it cannot be read at all it is down, as the rows of before may be gone.
    """

    def __init__(self, domain: Domain, path: Path) -> None:
        self._domain, self._path, self._lock = domain, path, threading.Lock()
        self._stamp = self.version()
        self._whole: TableSource
        self._text = b""
        """The last whole table, and its text if it is a CSV file."""
        self._rows: TableSource | None = self._read()
        self._rows.problems().raise_any()

    def search(
        self, constraints: Sequence[Constraint], order: Order | None = None, limit: int = 1, offset: int = 0
    ) -> Found:
        return self._present().search(constraints, order, limit, offset)

    def get(self, key: str, constraints: Sequence[Constraint] = ()) -> Row | None:
        return self._present().get(key, constraints)

    def values(self, slot: str, limit: int) -> list[str]:
        return self._present().values(slot, limit)

    def tally(self, slot: str, constraints: Sequence[Constraint]) -> Tally:
        return self._present().tally(slot, constraints)

    def amounts(self, slot: str, constraints: Sequence[Constraint]) -> Amounts:
        return self._present().amounts(slot, constraints)

    def owned_by(self, owner: str) -> Source | None:
        return self._present().owned_by(owner)

    def version(self) -> Hashable:
        try:
            status = self._path.stat()
        except OSError:
            return "missing"
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _read(self) -> TableSource:
        schema, path = self._domain.schema, self._path
        if path.suffix.lower() not in (".csv", ".tsv"):
            self._whole = TableSource(
                self._domain, read_table(path, schema.stored_columns, sheet=schema.sheet)
            )
        elif _is_cut(text := read_bytes(small_file(path, "table")), self._text):
            _log.warning(
                "%s ends in mid-row, so its earlier rows serve. If it is whole, add a line break.", path
            )
        else:
            self._whole = TableSource(self._domain, parse_table(text, str(path), schema.stored_columns))
            self._text = text
        return self._whole

    def _present(self) -> TableSource:
        with self._lock:
            if (stamp := self.version()) != self._stamp:
                self._stamp, self._rows = stamp, None
                try:
                    self._rows = self._read()
                    self._rows.problems().raise_any()  # logged, as one odd cell should not stop an agent
                except RejoinderError as error:
                    _log.warning("%s", error)
            if self._rows is None:
                raise SourceDownError(f"{self._path} cannot be read.")
            return self._rows


def _is_cut(text: bytes, earlier: bytes) -> bool:
    """Some programs end a whole file with no line break, so the earlier file has to tell."""
    last = text.rpartition(b"\n")[2]
    if not (earlier and last) or last.endswith(b"\r") or last in (lines := earlier.splitlines()):
        return False
    separator = max((b",", b";", b"\t", b"|"), key=earlier.count)
    is_short = last.count(separator) < min(line.count(separator) for line in lines if line)
    return earlier.endswith(b"\n") or is_short or any(line.startswith(last) for line in lines)
