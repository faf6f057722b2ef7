"""Sessions, each a conversation or a game, which outlive their server and can be shared by many."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from time import time
from typing import Any

import sqlalchemy as sql
from fastapi import HTTPException
from sqlalchemy import bindparam

from rejoinder.store.database import BUSY_MS
from rejoinder.store.tables import exchanges, replies, sessions
from rejoinder.store.transcripts import add_exchanges

_LOAD = (
    sql.select(sessions, replies.c.request, replies.c.reply)
    .outerjoin(replies, (replies.c.session == sessions.c.id) & replies.c.key.in_(bindparam("keys")))
    .where(sessions.c.id.in_(bindparam("ids")))
)
_SAVE = sessions.update().where(sessions.c.id == bindparam("of"), sessions.c.version == bindparam("read"))
_FAILED = object()
FAILING_SECONDS = 10
"""For so long a failure counts, unless the same work succeeds. A server that gets no callers must recover."""

Rows = list[tuple[sql.Table, dict[str, Any]]]


class OvertakenError(Exception):
    """Another server has changed the session since it was read."""


@dataclass
class Session:
    id: str
    bot: str
    version: int
    expires: float
    held_until: float
    """Until then a server is waiting on a hook, and others leave the session alone."""
    due: float | None
    """When to finish an unfinished turn, if nobody has by then."""
    state: bytes
    request: str | None = None
    reply: bytes | None = None
    """What the idempotency key asked and was answered before."""
    rows: Rows = field(default_factory=list)
    """Written with the next save, in its transaction."""


class Store:
    """One thread speaks to the database. Requests that gather meanwhile share a statement and a commit."""

    def __init__(self, engine: sql.Engine, bot: str) -> None:
        """`bot` keeps apart the tasks and cases that share a database."""
        self.engine, self.bot = engine, bot
        self._thread = ThreadPoolExecutor(1, "store")
        batched = partial(_Batched, engine, self._thread)
        self._add, self._load, self._save, self._remove = map(batched, (_add, _load, _save, _remove))
        self._count = batched(_count)

    @property
    def is_failing(self) -> bool:
        """As when its disk is full, or its database is down."""
        failed_at = max(self._add.failed_at, self._save.failed_at, self._count.failed_at)
        return time() - failed_at < FAILING_SECONDS

    async def add(self, id: str, state: bytes, expires: float) -> None:
        await self._add(
            {"id": id, "bot": self.bot, "version": 0, "expires": expires, "held_until": 0, "state": state}
        )

    async def load(self, id: str, key: str = "") -> Session | None:
        """`key` is of this session alone. With it comes any reply that it has had."""
        session = await self._load((id, key))
        return session if session and session.bot == self.bot else None

    async def save(self, session: Session, state: bytes, held_until: float = 0, delay: float = 0) -> None:
        """It may wait for `delay` seconds, so that later saves share its commit."""
        change = {"of": session.id, "read": session.version, "version": session.version + 1, "state": state}
        change |= {"expires": session.expires, "held_until": held_until, "due": session.due}
        if not await self._save((change, session.rows), delay):
            raise OvertakenError
        session.version, session.state, session.rows = session.version + 1, state, []

    async def remove(self, id: str) -> None:
        """An unfinished turn goes with it: nobody would hear of its booking, so it is not taken again."""
        await self._remove(id)

    async def count(self) -> int:
        return await self._count(self.bot)

    async def sweep(self) -> list[str]:
        """Delete what has expired. Returns the sessions whose unfinished turns are due."""
        ids = sql.select(sessions.c.id)
        expired = ids.where(sessions.c.expires < time(), sessions.c.due.is_(None))
        delete = sessions.delete().where(sessions.c.id.in_(expired.with_for_update(skip_locked=True)))
        due = ids.where(sessions.c.due < time(), sessions.c.bot == self.bot)

        def sweep() -> list[str]:
            with self.engine.connect() as connection:
                connection.execute(delete)
                connection.commit()
                if self.engine.name == "sqlite":  # its write-ahead log still holds the deleted words
                    # A reader may take minutes, so wait for none, and leave that to a later sweep.
                    for pragma in ("busy_timeout=0", "wal_checkpoint(TRUNCATE)", f"busy_timeout={BUSY_MS}"):
                        connection.exec_driver_sql(f"PRAGMA {pragma}").close()
                return list(connection.scalars(due))

        return await asyncio.wrap_future(self._thread.submit(sweep))


class _Batched:
    """Hands `work` all the items that are waiting, in one transaction. It returns a result for each."""

    def __init__(
        self, engine: sql.Engine, thread: Executor, work: Callable[[sql.Connection, list[Any]], list[Any]]
    ) -> None:
        self._engine, self._thread, self._work = engine, thread, work
        self._waiting: deque[tuple[Any, asyncio.Future[Any]]] = deque()
        self._summoned = False
        self._timer: asyncio.TimerHandle | None = None
        self.failed_at = 0.0

    async def __call__(self, item: Any, delay: float = 0) -> Any:
        loop = asyncio.get_running_loop()
        self._waiting.append((item, future := loop.create_future()))
        if not delay:
            self._summon(loop)
        elif not self._timer:
            self._timer = loop.call_later(delay, self._summon, loop)
        result = await future
        self.failed_at = time() if result is _FAILED else 0.0
        if result is _FAILED:
            raise HTTPException(503, "the store cannot be reached. Try again.")
        return result

    def _summon(self, loop: asyncio.AbstractEventLoop) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if not self._summoned:
            self._summoned = True
            loop.call_soon(self._thread.submit, self._commit)  # after others that are ready

    def _commit(self) -> None:
        self._summoned = False
        batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
        try:
            with self._engine.connect() as connection:
                results = self._work(connection, [item for item, _ in batch]) if batch else []
                connection.commit()
        except Exception as error:
            logging.getLogger("rejoinder").error("The store failed: %s", getattr(error, "orig", error))
            results = [_FAILED] * len(batch)
        for (_, future), result in zip(batch, results, strict=True):
            with suppress(RuntimeError):  # its server has stopped
                future.get_loop().call_soon_threadsafe(_resolve, future, result)


def _resolve(future: asyncio.Future[Any], result: Any) -> None:
    if not future.cancelled():
        future.set_result(result)


def _add(connection: sql.Connection, rows: list[dict[str, Any]]) -> list[None]:
    connection.execute(sessions.insert(), rows)
    return [None] * len(rows)


def _load(connection: sql.Connection, wanted: list[tuple[str, str]]) -> list[Session | None]:
    ids, keys = zip(*wanted, strict=True)
    found = {row[0]: row for row in connection.execute(_LOAD, {"ids": ids, "keys": keys}).all()}
    return [Session(*found[id]) if id in found else None for id in ids]


def _save(connection: sql.Connection, saves: list[tuple[dict[str, Any], Rows]]) -> list[bool]:
    """Whether each session was as it had been read, and so was saved."""
    # Servers that lock rows in one order cannot deadlock.
    changes, overtaken = sorted((change for change, _ in saves), key=lambda change: change["of"]), set()
    if connection.execute(_SAVE, changes).rowcount < len(changes):
        connection.rollback()
        overtaken = {change["of"] for change in changes if not connection.execute(_SAVE, change).rowcount}
    _add_rows(connection, [row for change, rows in saves if change["of"] not in overtaken for row in rows])
    return [change["of"] not in overtaken for change, _ in saves]


def _add_rows(connection: sql.Connection, added: Rows) -> None:
    if rows := [row for table, row in added if table is replies]:
        connection.execute(replies.insert(), rows)
    if rows := [row for table, row in added if table is exchanges]:
        add_exchanges(connection, rows)


def _remove(connection: sql.Connection, ids: list[str]) -> list[None]:
    connection.execute(sessions.delete().where(sessions.c.id.in_(ids)))
    return [None] * len(ids)


def _count(connection: sql.Connection, bots: list[str]) -> list[int]:
    query = sql.select(sql.func.count()).where(sessions.c.bot == bots[0], sessions.c.expires > time())
    return [connection.execute(query).scalar_one()] * len(bots)
