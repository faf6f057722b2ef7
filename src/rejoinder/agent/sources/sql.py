"""Rows in a SQL table or view, as they are now."""

import json
import logging
import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import sqlalchemy as sa

from rejoinder.agent.sources.base import Amounts, Found, Row, Source, SourceDownError, Tally
from rejoinder.agent.sources.ranking import Ranking
from rejoinder.agent.sources.sql_columns import Condition, Numbers, Texts, text_of
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.tables.database import DatabaseError, Reading, Result, SqlTable
from rejoinder.tasks.task import Domain

_OWNERS = 256
"""So many owners' sources are remembered."""

_log = logging.getLogger(__name__)


class SqlSource:
    def __init__(self, domain: Domain, table: SqlTable, owner: str | None = None) -> None:
        """With an `owner`, every query is of that owner's rows alone."""
        self._domain, self._table, self._owner = domain, table, owner
        self._fields = [domain.fields[slot] for slot in domain.schema.columns]
        self._part = lru_cache(_OWNERS)(lambda owner: SqlSource(domain, table, owner))
        self._was_down = False

    @classmethod
    def open(cls, domain: Domain, database: str, zone: str | None) -> Self:
        name = domain.schema.table or ""
        name = name if domain.schema.database else Path(name).stem
        return cls(domain, SqlTable(database, name, live=True, zone=zone))

    def search(
        self, constraints: Sequence[Constraint], order: Order | None = None, limit: int = 1, offset: int = 0
    ) -> Found:
        def find(connection: sa.Connection) -> Found:
            met = self._conditions(connection, constraints)
            if limit and (ranking := Ranking(self._domain, constraints, order)).slots:
                return self._ranked(connection, met, ranking, slice(offset, offset + limit))
            count = connection.scalar(self._count.where(*met)) or 0
            stop = min(offset + limit, count)
            return Found(count, self._first(connection, met, order, stop)[offset:] if stop > offset else [])

        return self._read(find)

    def get(self, key: str, constraints: Sequence[Constraint] = ()) -> Row | None:
        def find(connection: sa.Connection) -> Row | None:
            try:
                parts = json.loads(key) if len(self._keys) > 1 else [key]
                same = [self._has_key(*pair) for pair in zip(self._keys, parts, strict=True)]
            except (ValueError, TypeError):  # no key of this table
                return None
            row = connection.execute(
                self._select.where(*same, *self._conditions(connection, constraints))
            ).first()
            return row and self._row(row)

        return self._read(find)

    def values(self, slot: str, limit: int) -> list[str]:
        cells = self._read(lambda connection: self._column(slot).cells(connection))
        return list(cells.column.tally(np.array(cells.counts)))[:limit]

    def tally(self, slot: str, constraints: Sequence[Constraint]) -> Tally:
        def count(connection: sa.Connection) -> Tally:
            return self._column(slot).tally(connection, self._conditions(connection, constraints))

        return self._read(count)

    def amounts(self, slot: str, constraints: Sequence[Constraint]) -> Amounts:
        def add(connection: sa.Connection) -> Amounts:
            return self._column(slot).amounts(connection, self._conditions(connection, constraints))

        return self._read(add)

    def version(self) -> None:
        return None

    def owned_by(self, owner: str) -> Source:
        return self._part(owner)

    def _read(self, query: Callable[[sa.Connection], Result]) -> Result:
        try:
            self._select  # noqa: B018  # a first look at the table takes a connection of its own
            found, self._was_down = self._table.read(query), False
            return found
        except DatabaseError as error:
            if not self._was_down:
                _log.warning("%s", error)
            self._was_down = True
            raise SourceDownError(str(error)) from None

    def _first(
        self, connection: sa.Connection, met: list[Condition], order: Order | None, count: int
    ) -> list[Row]:
        rows: list[Row] = []
        stages = (
            self._column(order.slot).stages(connection, met, order, count) if order else [(sa.true(), [])]
        )
        for part, sorting in stages:
            if len(rows) < count:
                query = self._select.where(*met, part).order_by(*sorting, *self._keys)
                rows += map(self._row, connection.execute(query.limit(count - len(rows))))
        return rows

    def _ranked(
        self, connection: sa.Connection, met: list[Condition], ranking: Ranking, page: slice
    ) -> Found:
        """The keys of all matches are read with the cells that rank them, and then the page's rows."""
        columns = list(map(self._column, ranking.slots))
        query = sa.select(*(column.cell.label(None) for column in columns), *self._key_texts)
        matches = connection.execute(query.where(*met).order_by(*self._keys)).all()
        cells = {
            slot: column.column_of([match[place] for match in matches])
            for place, (slot, column) in enumerate(zip(ranking.slots, columns, strict=True))
        }
        rows: list[Row] = []
        for place in ranking.best_first(cells, np.arange(len(matches)))[page].tolist():
            same = map(self._has_key, self._keys, matches[place][len(columns) :])
            rows += map(self._row, connection.execute(self._select.where(*same, *met).limit(1)))
        return Found(len(matches), rows)

    def _conditions(self, connection: sa.Connection, constraints: Sequence[Constraint]) -> list[Condition]:
        return [*self._scope, *(self._column(each.slot).meeting(connection, each) for each in constraints)]

    def _column(self, slot: str) -> Texts:
        return self._columns[self._domain.require(slot, "search").slot]

    @cached_property
    def _columns(self) -> dict[str, Texts]:
        kinds = {each: Numbers if Numbers.suits(each, self._table) else Texts for each in self._fields}
        return {each.slot: kind(each, self._table, self._scope) for each, kind in kinds.items()}

    @cached_property
    def _scope(self) -> list[Condition]:
        """The first can use an index, but may take ann for Ann, or 07 for 7. The second is exact."""
        if self._owner is None:
            return []
        column = self._table.column(self._domain.schema.owner or "")
        exact = sa.cast(column, sa.Text)
        exact_text = exact.collate("BINARY") if self._table.is_sqlite else exact
        return [self._has_key(column, self._owner), exact_text == self._owner]

    @cached_property
    def _keys(self) -> list[sa.ColumnClause[Any]]:
        """The key column or the primary key. Failing those the label or, if that repeats, all the cells."""
        schema, label = self._domain.schema, self._domain.label
        names = [schema.key] if schema.key else self._table.primary_key
        if not names and label and len(label.column.written) == label.column.table.rows:
            names = [label.slot]
        return list(map(self._table.column, names or schema.columns))

    @cached_property
    def _count(self) -> sa.Select[Any]:
        return sa.select(sa.func.count()).select_from(self._table.clause)

    @cached_property
    def _select(self) -> sa.Select[Any]:
        return sa.select(*(each.cell.label(None) for each in self._readings), *self._key_texts)

    @cached_property
    def _readings(self) -> list[Reading]:
        return [self._table.reading(each.slot) for each in self._fields]

    @cached_property
    def _key_texts(self) -> list[sa.Label[str]]:
        return [sa.cast(key, sa.String).label(None) for key in self._keys]

    def _has_key(self, key: sa.ColumnClause[Any], text: str | None) -> Condition:
        """In the column's own type where it may have an index."""
        kind = self._table.types[key.name]
        if text is None:
            return key.is_(None)
        if isinstance(kind, sa.Integer) and re.fullmatch(r"-?[0-9]{1,18}", text):
            return key == sa.literal(int(text), sa.BigInteger)
        if isinstance(kind, sa.Uuid) and re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text):
            return key == sa.cast(sa.literal(text), kind)
        return text_of(key, kind) == text

    def _row(self, row: Sequence[Any]) -> Row:
        keys = list(row[len(self._fields) :])
        texts = [reading.text(cell) for reading, cell in zip(self._readings, row, strict=False)]
        cells = {each.slot: each.column.known(text) for each, text in zip(self._fields, texts, strict=True)}
        return Row(json.dumps(keys) if len(keys) > 1 else keys[0] or "", cells)
