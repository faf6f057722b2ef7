"""A SQL table or view, read-only. No message holds a credential."""

import json
import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from rejoinder.errors import RejoinderError, missing_extra, unknown
from rejoinder.tasks.schema.definition import DomainSchema
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.values import as_text, loose

SNAPSHOT_ROWS = 20_000
_PATIENCE = 10
"""Seconds that PostgreSQL gets to connect, and to answer a live query."""
_PLAIN = sa.String, sa.Boolean, sa.Integer, sa.Numeric, sa.Float
_BINARY = sa.LargeBinary, sa.BINARY, sa.VARBINARY

Result = TypeVar("Result")


class DatabaseError(RejoinderError):
    """The database cannot be reached, or refuses a query."""


def anchored(database: str, folder: Path) -> str:
    """With a SQLite file's path made absolute, so that a run finds it from anywhere."""
    scheme, _, path = database.partition(":///")
    return f"{scheme}:///{(folder / path).resolve()}" if scheme.startswith("sqlite") and path else database


def _cell_text(cell: object) -> str:
    """A time may come as text, down to its microseconds. What is infinite is unknown."""
    text = as_text(cell)
    if isinstance(cell, float | Decimal) and not math.isfinite(cell):
        return ""
    return re.sub(r"(?<=\d\d:\d\d):\d\d(\.\d+)?$", "", text).removesuffix(" 00:00") if ":" in text else text


def _moment_text(cell: object) -> str:
    """PostgreSQL gives it in the connection's time zone, so its offset says nothing more."""
    text = as_text(cell)
    return "" if text.endswith("infinity") else _cell_text(re.sub(r"(?<=:\d\d)(\.\d+)?[+-][\d:]+$", "", text))


def _duration_text(seconds: Any) -> str:
    return f"{float(seconds) / 60:g} minutes" if _cell_text(seconds) else ""


def _json_text(cell: Any) -> str:
    """An array gives its items, and an object its pairs."""
    value = None if cell is None else json.loads(cell)
    if isinstance(value, dict):
        value = [f"{key}: {as_text(part)}" for key, part in value.items()]
    return as_text([item for item in value if item is not None] if isinstance(value, list) else value)


class Reading(NamedTuple):
    """How a column's cells are read, for a snapshot and for live rows alike."""

    cell: sa.ColumnElement[Any]
    """It can be grouped by, and compared with what it gave."""
    text: Callable[[Any], str] = _cell_text


class SqlTable:
    def __init__(self, database: str, name: str, live: bool = False, zone: str | None = None) -> None:
        """`database` is a URL, or $NAME for the environment variable that holds one. Nothing connects yet.

        Times with a time zone are read in `zone`, or else in this machine's.
        """
        url = os.environ.get(database[1:].strip("{}")) if database.startswith("$") else database
        if not url:
            raise RejoinderError(f"database: {database} is not set. Set it to the database's URL.")
        self.name, self._engine = name, _engine(url, live, zone)
        self.is_sqlite = self._engine.name == "sqlite"
        schema, _, table = name.rpartition(".")
        self._path = table, schema or None

    def read(self, query: Callable[[sa.Connection], Result], again: bool = True) -> Result:
        """What `query` gives. It gets a second try if its connection was lost while it lay in the pool."""
        try:
            with self._engine.connect() as connection:
                return query(connection)
        except sa.exc.NoSuchTableError:
            raise DatabaseError(f"database: no table or view {self.name!r}. Check its name.") from None
        except sa.exc.SQLAlchemyError as error:
            if again and getattr(error, "connection_invalidated", False):
                return self.read(query, again=False)
            cause, url = str(getattr(error, "orig", None) or error).partition("\n")[0], self._engine.url
            for secret in filter(None, [url.password, url.username, *url.query.values()]):
                cause = cause.replace(str(secret), "...")
            raise DatabaseError(f"database: {self.name} cannot be read ({cause}).") from None

    @cached_property
    def types(self) -> dict[str, Any]:
        """Each column's SQL type."""
        columns = self.read(lambda connection: sa.inspect(connection).get_columns(*self._path))
        return {column["name"]: column["type"] for column in columns}

    @cached_property
    def primary_key(self) -> list[str]:
        key = self.read(lambda connection: sa.inspect(connection).get_pk_constraint(*self._path))
        return key["constrained_columns"]

    @cached_property
    def clause(self) -> sa.TableClause:
        """Its columns have no types, so that cells arrive as the driver gives them."""
        return sa.table(self._path[0], *map(sa.column, self.types), schema=self._path[1])

    def column(self, slot: str) -> sa.ColumnClause[Any]:
        for name in self.types:
            if loose(name) == loose(slot):
                return self.clause.c[name]
        raise DatabaseError(f"database: {self.name} has an {unknown('column', slot, self.types)}")

    def reading(self, slot: str) -> Reading:
        column = self.column(slot)
        kind = self.types[column.name]
        if self._engine.name != "postgresql" or isinstance(kind, _PLAIN):
            return Reading(column)
        if isinstance(kind, sa.ARRAY | sa.JSON):
            return Reading(sa.cast(sa.func.to_jsonb(column), sa.Text), _json_text)
        if isinstance(kind, postgresql.INTERVAL):
            return Reading(sa.extract("epoch", column), _duration_text)
        if isinstance(kind, sa.Time) and kind.timezone:
            local = sa.func.timezone(sa.literal_column("current_setting('TimeZone')"), column)
            return Reading(sa.cast(local, sa.Text), _moment_text)
        is_dated = isinstance(kind, sa.Date | sa.DateTime)
        return Reading(sa.cast(column, sa.Text), _moment_text if is_dated else _cell_text)

    def snapshot(self, schema: DomainSchema | None = None) -> Table:
        """The columns that a domain reads, or all of them. Of a large table, evenly spaced rows."""
        slots = schema.stored_columns if schema else self._readable
        count = self.read(
            lambda connection: connection.scalar(sa.select(sa.func.count()).select_from(self.clause))
        )
        if not count:
            raise DatabaseError(f"database: {self.name} has no rows. Training needs some.")
        keys = [schema.key] if schema and schema.key else self.primary_key
        numeric = any(isinstance(self.types[self.column(s).name], sa.Numeric | sa.Float) for s in slots)
        columns = self._every(-(-count // SNAPSHOT_ROWS), slots, keys)
        table = Table(columns, self.name, decimal="." if numeric else None)
        note = (
            f"{self.name}: training sees {table.rows:,} of its {count:,} rows. The live agent sees them all."
        )
        return table._replace(notes=[note] if count > SNAPSHOT_ROWS else [])

    @property
    def _readable(self) -> list[str]:
        return [name for name, kind in self.types.items() if not isinstance(kind, _BINARY)]

    def _every(self, step: int, slots: list[str], keys: list[str]) -> dict[str, list[str]]:
        """The cells of each so-manyth row, in the order of the keys."""
        readings = {slot: self.reading(slot) for slot in slots}
        place = sa.func.row_number().over(order_by=list(map(self.column, keys))).label(None)
        number, *cells = sa.select(place, *(each.cell.label(None) for each in readings.values())).subquery().c
        sample = sa.select(*cells).where(number % step == 0).order_by(number)
        rows = self.read(lambda connection: connection.execute(sample).all())
        return {slot: [readings[slot].text(row[at]) for row in rows] for at, slot in enumerate(readings)}


def table_names(database: str) -> list[str]:
    def names(connection: sa.Connection) -> list[str]:
        inspector = sa.inspect(connection)
        found = [*inspector.get_table_names(), *inspector.get_view_names()]
        with suppress(NotImplementedError):
            found += inspector.get_materialized_view_names()
        return found

    return SqlTable(database, "its list of tables").read(names)


def _time_settings(zone: str | None) -> str:
    """Where this machine's zone has no name, the server's holds."""
    import tzlocal

    with suppress(LookupError, ValueError):
        zone = zone or tzlocal.get_localzone_name()
    return f"-c datestyle=ISO -c timezone={zone}" if zone else "-c datestyle=ISO"


@lru_cache(maxsize=64)
def _engine(text: str, live: bool, zone: str | None) -> sa.Engine:
    """Domains in one database share its connections."""
    try:
        url, options = sa.make_url(text), dict[str, Any]()
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "postgresql":
            limits = f"-c default_transaction_read_only=on -c statement_timeout={_PATIENCE * 1000 * live}"
            options["connect_args"] = {
                "options": f"{url.query.get('options', '')} {limits} {_time_settings(zone)}",
                "client_encoding": "utf8",  # a database in SQL_ASCII would answer in bytes
                "connect_timeout": _PATIENCE,
                "tcp_user_timeout": _PATIENCE * 1000,
            }
        if url.drivername == "postgresql+psycopg":  # a prepared query is planned without its values
            options["connect_args"]["prepare_threshold"] = None
        if url.get_backend_name() == "sqlite":  # a new connection each time, as the file may be replaced
            url = url.set(database=f"file:{quote(url.database or '')}", query={"mode": "ro", "uri": "true"})
            options["poolclass"] = sa.NullPool
        return sa.create_engine(url, isolation_level="AUTOCOMMIT", hide_parameters=True, **options)
    except ImportError as error:
        if error.name == "psycopg":
            raise missing_extra("database: PostgreSQL", "postgres") from None
        raise RejoinderError(f"database: its driver, {error.name}, is missing. Install it.") from None
    except (sa.exc.ArgumentError, ValueError):
        raise RejoinderError("database: not a SQLAlchemy URL such as postgresql://host/shop.") from None
