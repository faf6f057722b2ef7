"""Opening a store, on SQLite or PostgreSQL."""

import hashlib
import os
from os import PathLike
from pathlib import Path
from typing import Any

import platformdirs
import sqlalchemy as sql

from rejoinder.errors import RejoinderError, missing_extra
from rejoinder.store.migration import bring_up_to_date
from rejoinder.store.tables import FORMAT, metadata

BUSY_MS = 30_000
"""How long a statement waits for a lock or for the network."""


def default_store(run: str | PathLike[str]) -> Path:
    """A file for each run in the user's data folder, which `REJOINDER_DATA` moves."""
    folder = Path(os.environ.get("REJOINDER_DATA") or platformdirs.user_data_dir("rejoinder"))
    path = Path(run).resolve()
    return folder / "stores" / f"{path.stem[:40]}-{hashlib.sha256(bytes(path)).hexdigest()[:12]}.sqlite"


def connect(store: str | PathLike[str], create: bool = True) -> sql.Engine:
    """`store` is a URL or a SQLite file. Errors show neither its password nor what users wrote."""
    url = _url(os.fspath(store))
    name = url.database if url.drivername == "sqlite" else url.set(query={}).render_as_string()
    try:
        engine = _sqlite(url, create) if url.drivername == "sqlite" else _postgres(url)
        with engine.begin() as connection:
            # Servers that start together take turns at making the tables.
            lock = "BEGIN IMMEDIATE" if url.drivername == "sqlite" else "SELECT pg_advisory_xact_lock(7265)"
            connection.exec_driver_sql(lock)
            found = bring_up_to_date(connection)
    except (sql.exc.DBAPIError, OSError) as error:
        reason = str(getattr(error, "orig", error)).partition("\n")[0]
        raise RejoinderError(f"{name}: cannot open the store ({reason}). Check --store.") from None
    except ModuleNotFoundError:
        raise missing_extra("a store on PostgreSQL", "postgres") from None
    if found > FORMAT:
        raise RejoinderError(f"{name}: in format {found}; this release reads {FORMAT}. Upgrade Rejoinder.")
    return engine


def in_memory() -> sql.Engine:
    """A store that ends with its process. Threads take turns at its one connection."""
    engine = sql.create_engine(
        "sqlite://",
        poolclass=sql.QueuePool,
        pool_size=1,
        max_overflow=0,
        hide_parameters=True,
        connect_args={"check_same_thread": False},
    )
    metadata.create_all(engine)
    return engine


def _url(store: str) -> sql.URL:
    scheme = store.partition("://")[0].partition("+")[0]
    try:
        url = sql.make_url(store) if "://" in store else sql.URL.create("sqlite", database=store)
    except (sql.exc.ArgumentError, ValueError):
        raise RejoinderError("--store is no URL. Write it as postgresql://USER:PASSWORD@HOST/NAME.") from None
    if scheme in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise RejoinderError("--store takes a SQLite file, or postgresql://USER:PASSWORD@HOST/NAME.")
    return url.set(drivername="sqlite")


def _postgres(url: sql.URL) -> sql.Engine:
    defaults = {"connect_timeout": "10", "tcp_user_timeout": str(BUSY_MS), "client_encoding": "utf8"}
    # No prepared statements: behind PgBouncer, each transaction may get another connection.
    return sql.create_engine(
        url.set(query={**defaults, **url.query}),
        hide_parameters=True,
        connect_args={"prepare_threshold": None},
    )


def _sqlite(url: sql.URL, create: bool) -> sql.Engine:
    path = Path(url.database or "")
    if not path.exists():
        if not create:
            raise RejoinderError(f"{path}: no such store. Serve this run first, or name one with --store.")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    engine = sql.create_engine(url, hide_parameters=True, connect_args={"timeout": BUSY_MS / 1000})

    @sql.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for setting in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {setting}")

    return engine
