"""A column of a SQL table: constraints on it as conditions, its order, and its figures.

The database compares numbers and dates itself. Other cells match in any spelling, which SQL cannot say, so
the column's distinct cells are matched as a table in memory would be, and the query lists those that do.
That is exact, and a plain index serves it. A column with too many distinct cells is left to SQL's
`lower` and regular expressions.
"""

import math
import os
import re
import time
import unicodedata
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import CITEXT, INTERVAL

from rejoinder.agent.sources.base import Amounts, Tally
from rejoinder.agent.sources.words import Phrase, meeting, phrases_of
from rejoinder.tasks.constraints import BY_WORDS, EXCLUDING, Constraint, Order
from rejoinder.tasks.tables.columns import Column
from rejoinder.tasks.tables.database import SNAPSHOT_ROWS, SqlTable
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import BLANKS, as_text, words_of

MOST_CELLS = 10_000
"""Distinct cells of a column that are matched here."""
KEPT_SECONDS = 60
"""How long those of a table with more than SNAPSHOT_ROWS are kept. A smaller table's are read each time."""
_COMPARABLE = sa.String, sa.Boolean, sa.Integer
"""Cells of these types can be sent back to the database as they came."""
_HUGE = 9e18
_ROUNDING = 1e-14
"""A fraction is told to 15 digits, and must equal what is told."""
_ACCENTED = [chr(code) for code in range(0xC0, 0x180) if unicodedata.decomposition(chr(code))]

Condition = sa.ColumnElement[bool]


class Cells(NamedTuple):
    """Distinct cells, as the database gave them and as the rows of a column."""

    stored: list[Any]
    counts: list[int]
    column: Column


Stage = tuple[Condition, list[Any]]
"""Some of the matches, and how to order them. Stages follow each other."""


class Texts:
    """A column whose cells are read here."""

    def __init__(self, field: Field, table: SqlTable, scope: list[Condition]) -> None:
        """No row outside `scope` is ever read."""
        self._field, self._table, self._scope = field, table, scope
        self._sql = table.column(field.slot)
        self._type = table.types[self._sql.name]
        self._readings = {field.slot: table.reading(field.slot)}
        self.cell = self._readings[field.slot].cell
        self._text = text_of(self.cell, self._type)
        if self.cell is self._sql and not isinstance(self._type, _COMPARABLE):
            self.cell = self._text
        if field.kind == "time" and (earlier := field.domain.schema.after.get(field.slot)):
            self._readings[earlier] = table.reading(earlier)  # whether it is past midnight depends on both
            own, other = (
                sa.func.coalesce(sa.cast(each.cell, sa.String), "") for each in self._readings.values()
            )
            self.cell = own + "\t" + other
        self._kept: Cells | None = None
        self._until = 0.0
        self._too_many = not scope and len(field.column.written) > MOST_CELLS

    def cells(self, connection: sa.Connection) -> Cells:
        """The commonest. Where they are too many to match, they only suggest names, and may be older."""
        if self._kept is None or time.monotonic() >= self._until:
            self._kept = self._read(connection, self._scope, MOST_CELLS + 1, self._kept)
            self._too_many = len(self._kept.stored) > MOST_CELLS
            is_large = sum(self._kept.counts) > SNAPSHOT_ROWS
            self._until = time.monotonic() + KEPT_SECONDS * (60 if self._too_many else is_large)
        return self._kept

    def meeting(self, connection: sa.Connection, constraint: Constraint) -> Condition:
        if self._too_many or len((cells := self.cells(connection)).stored) > MOST_CELLS:
            return self._roughly(constraint)
        met = meeting(cells.column, constraint)
        may_be_stale = self._until > time.monotonic()
        if may_be_stale and constraint.operator in EXCLUDING:
            refused = [cell for cell in compress(cells.stored, ~met) if cell is not None]
            return self.cell.is_not(None) & ~self._among(refused)
        if may_be_stale and not met.any() and not self._field.column.has_order:
            return self._roughly(constraint)
        return self._among(list(compress(cells.stored, met)))

    def stages(self, connection: sa.Connection, met: list[Condition], order: Order, stop: int) -> list[Stage]:
        """Only the cells that the first `stop` rows can have are ranked in SQL."""
        if self._too_many and not self._field.column.has_order:
            known, lower = self._known, sa.func.lower(self._text)
            return [(known, [lower.desc() if order.descending else lower]), (~known, [])]
        cells = self._read(connection, met)
        ranks = -cells.column.ranks if order.descending else cells.column.ranks
        ranked = np.argsort(ranks, kind="stable")
        last = ranks[ranked[: np.searchsorted(np.cumsum(np.take(cells.counts, ranked)), stop) + 1]]
        first = {cells.stored[n]: float(ranks[n]) for n in np.flatnonzero(np.isin(ranks, last))}
        among = self._among(list(first))
        rest: Stage = (self.cell.is_(None) | ~among, [])
        branches = [(self._among([cell]), rank) for cell, rank in first.items()]
        return [(among, [sa.case(*branches)]), rest] if first else [rest]

    def tally(self, connection: sa.Connection, met: list[Condition]) -> Tally:
        cells = self._read(connection, met)
        return cells.column.tally(np.array(cells.counts))

    def amounts(self, connection: sa.Connection, met: list[Condition]) -> Amounts:
        cells = self._read(connection, met)
        amounts, counts = cells.column.amounts, np.array(cells.counts, int)
        return Amounts(int(counts[~np.isnan(amounts)].sum()), float(np.nansum(amounts * counts)))

    def column_of(self, stored: Sequence[Any]) -> Column:
        """Some values of `cell` as the rows of a column in memory."""
        parts = [stored]
        if len(self._readings) > 1:
            parts = [[cell.split("\t", 1)[place] for cell in stored] for place in range(2)]
        columns = {
            slot: list(map(cache(reading.text), cells))
            for (slot, reading), cells in zip(self._readings.items(), parts, strict=True)
        }
        own, schema = self._field.column, self._field.domain.schema
        return Column(Table(columns, self._table.name), own.slot, schema, own.synonyms, own)

    def _among(self, cells: list[Any]) -> Condition:
        """Cells go in the column's own type, as an enumeration and citext need."""
        kind = self._type if isinstance(self._type, sa.Enum | CITEXT) and self.cell is self._sql else None
        if len(cells) > 1:
            return self.cell.in_(sa.bindparam(None, cells, kind, expanding=True))
        return self.cell == sa.bindparam(None, cells[0], kind) if cells else sa.false()

    def _read(
        self,
        connection: sa.Connection,
        met: list[Condition],
        most: int | None = None,
        kept: Cells | None = None,
    ) -> Cells:
        count, cell = sa.func.count(), self.cell.label("cell")
        query = sa.select(cell, count).select_from(self._table.clause).where(*met).group_by(cell)
        rows = connection.execute(query.order_by(count.desc(), cell).limit(most)).all()
        stored, counts = [row[0] for row in rows], [row[1] for row in rows]
        if kept and kept.stored == stored:
            return kept._replace(counts=counts)
        return Cells(stored, counts, self.column_of(stored))

    @cached_property
    def _known(self) -> Condition:
        return self._sql.is_not(None) & sa.func.lower(self._text).not_in(sorted(BLANKS))

    @cached_property
    def _number(self) -> sa.ColumnElement[Any]:
        is_duration = isinstance(self._type, INTERVAL)
        return sa.cast(self.cell / 60 if is_duration else self._text, sa.Double)

    def _roughly(self, constraint: Constraint) -> Condition:
        """As well as SQL can tell."""
        if constraint.operator in BY_WORDS:
            return self._by_words(constraint)
        if constraint.operator in ("is", "is not", "any of"):
            equal = self._equal_to_any(constraint.values)
            return self._known & (~equal if constraint.operator == "is not" else equal)
        least, most = self._field.column.interval(constraint)
        if self._field.kind != "number" or math.isnan(least):
            return sa.false()
        return self._known & self._number.between(max(least, -1e300), min(most, 1e300))

    def _equal_to_any(self, values: Sequence[str]) -> Condition:
        own, lower = self._field.column, sa.func.lower(self._text)
        texts = [as_text(text) for value in values for text in (value, own.spelling(value)) if text]
        if own.kind != "list":
            return lower.in_([*texts, *map(str.lower, texts)])
        items = "|".join("[^a-z0-9,;|]*".join(map(_pattern, words_of(text))) or "$^" for text in texts)
        return lower.regexp_match(f"(^|[,;|/])[^a-z0-9]*({items})[^a-z0-9]*([,;|/]|$)")

    def _by_words(self, constraint: Constraint) -> Condition:
        found = sa.or_(sa.false(), *map(self._with_phrase, phrases_of(self._field.column, constraint)))
        return found if constraint.operator == "contains" else self._known & ~found

    def _with_phrase(self, phrase: Phrase) -> Condition:
        """Regular expressions are slow, so they see only cells with each word's start, or with accents."""
        lower, bare = sa.func.lower(self._text), sa.func.replace(self._text, "'", "")
        starts = [os.path.commonprefix(list(forms)) for forms in phrase]  # noqa: RUF071  # no paths
        has_starts = sa.and_(*(bare.ilike(f"%{start}%") for start in starts))
        if self._table.is_sqlite:
            size = sa.func.length(sa.cast(self._text, sa.LargeBinary))
        else:
            size = sa.func.octet_length(self._text)
        either = ["|".join(map(_pattern, sorted(forms))) for forms in phrase]
        exactly = sa.and_(*(lower.regexp_match(f"(^|[^a-z0-9])({word})([^a-z0-9]|$)") for word in either))
        may_hold = has_starts | (size != sa.func.char_length(self._text))
        return sa.case((may_hold, exactly), else_=sa.false())


class Numbers(Texts):
    """A column of numbers or dates that the database can compare."""

    def __init__(self, field: Field, table: SqlTable, scope: list[Condition]) -> None:
        super().__init__(field, table, scope)
        self._within = lru_cache(1024)(self._between)

    @staticmethod
    def suits(field: Field, table: SqlTable) -> bool:
        column, kind = field.column, table.types[table.column(field.slot).name]
        if field.kind == "date":
            return all(re.match(r"\d{4}-\d\d-\d\d|$", text) for text in column.texts)
        return (
            field.kind == "number"
            and not column.unit
            and isinstance(kind, sa.Integer | sa.Numeric | sa.Float)
        )

    def meeting(self, connection: sa.Connection, constraint: Constraint) -> Condition:
        own, operator = self._field.column, constraint.operator
        if operator in BY_WORDS:
            return super().meeting(connection, constraint)
        if operator in ("is", "is not", "any of"):
            equal = sa.or_(sa.false(), *(self._within(*own.span(text)) for text in constraint.values))
            return self._known & ~equal if operator == "is not" else equal
        least, most = own.interval(constraint)
        if operator in ("above", "below") and own.kind == "number" and not isinstance(self._type, sa.Integer):
            return self._within(least, most) & ~self._within(*own.span(constraint.values[0]))
        return self._within(least, most)

    def stages(self, connection: sa.Connection, met: list[Condition], order: Order, stop: int) -> list[Stage]:
        return [(self._known, [self._sql.desc() if order.descending else self._sql]), (~self._known, [])]

    def amounts(self, connection: sa.Connection, met: list[Condition]) -> Amounts:
        figures = sa.select(sa.func.count(), sa.func.sum(sa.cast(self._sql, sa.Double)))
        count, total = connection.execute(figures.where(*met, self._known)).one()
        return Amounts(count, total or 0.0)

    @cached_property
    def _known(self) -> Condition:
        """SQLite lets a column of numbers hold text, which is above any number."""
        return self._sql.is_not(None) & self._within(-math.inf, math.inf)

    def _between(self, least: float, most: float) -> Condition:
        """Bounds go in the column's own type, or its index is of no use."""
        if math.isnan(least) or math.isnan(most):
            return sa.false()
        if self._field.kind == "date":
            return self._between_days(least, most)
        least, most = np.clip([least, most], -_HUGE, _HUGE).tolist()
        if isinstance(self._type, sa.Integer):
            return self._between_integers(least, most)
        least, most = least - abs(least) * _ROUNDING, most + abs(most) * _ROUNDING
        if isinstance(self._type, sa.Float):
            first, last = (sa.cast(0.0 if abs(end) < 1e-30 else end, self._type) for end in (least, most))
            return self._sql.between(first, last)
        return self._sql.between(Decimal(repr(least)), Decimal(repr(most)))

    def _between_days(self, least: float, most: float) -> Condition:
        start = date.fromordinal(math.ceil(max(least, 1)))
        end = date.fromordinal(math.floor(min(most + 1, date.max.toordinal())))
        if isinstance(self._type, sa.Date | sa.DateTime):
            return (self._sql >= start) & (self._sql < end)
        return (self._sql >= start.isoformat()) & (self._sql < end.isoformat())

    def _between_integers(self, least: float, most: float) -> Condition:
        """An end that says nothing would mislead the planner."""
        ends: list[Condition] = []
        if least > -_HUGE:
            ends.append(self._sql >= sa.literal(math.ceil(least), sa.BigInteger))
        if most < _HUGE or self._table.is_sqlite:
            ends.append(self._sql <= sa.literal(math.floor(most), sa.BigInteger))
        return sa.and_(sa.true(), *ends)


def text_of(column: sa.ColumnElement[Any], kind: Any) -> sa.ColumnElement[Any]:
    return (
        column
        if isinstance(kind, sa.String) and not isinstance(kind, sa.Enum)
        else sa.cast(column, sa.String)
    )


def _pattern(word: str) -> str:
    """For a word with any accents and apostrophes. It holds letters and digits alone."""
    forms = ("".join(each for each in _ACCENTED if words_of(each) == [letter]) for letter in word)
    return "'?".join(
        f"[{letter}{letter.upper()}{accented}]" for letter, accented in zip(word, forms, strict=True)
    )
