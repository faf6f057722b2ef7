"""The life of a session: its turns run in order, are stored before they are answered, and happen once."""

import asyncio
import hashlib
import logging
import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import time
from typing import Annotated, NamedTuple
from weakref import WeakValueDictionary

from fastapi import Header, HTTPException, Response

from rejoinder.store.tables import replies
from rejoinder.web.messages import Message, json_response
from rejoinder.web.monitoring import TURNS
from rejoinder.web.store import OvertakenError, Session, Store

LARGEST_STATE = 1024 * 1024
SWEEP_SECONDS = 2.0
_DELAY_A_TURN, _LONGEST_DELAY = 0.002, 0.1
"""Seconds. A commit costs a tenth of a turn of text, so turns that have queued up anyway share one."""
_ID = re.compile(r"[\w-]{32}", re.ASCII)

IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=255, description="A resent turn gets the first reply."),
]


class Step(NamedTuple):
    state: bytes
    reply: Message
    outcome: str = "answered"
    """For the metrics."""


def new_id() -> str:
    return secrets.token_urlsafe(24)


def keep_reply(session: Session, key: str | None, request: Message, reply: bytes) -> None:
    if key:
        row = {
            "session": session.id,
            "key": _digest(session.id + key),
            "request": _fingerprint(request),
            "reply": reply,
        }
        session.rows.append((replies, row))


class Sessions:
    """When the store is full it refuses newcomers, and never drops the living."""

    def __init__(self, store: Store, most: int, expiry: float) -> None:
        self.store, self._most, self._expiry = store, most, expiry
        self.finish: Callable[[Session], Awaitable[None]] | None = None
        """Finishes an unfinished turn that nobody has sent again."""
        self.backlog: Callable[[], int] = lambda: 0
        """How many turns are waiting for a thread."""
        self.refreshes: list[Callable[[], object]] = []
        """They take in what other servers have changed. Each runs in a thread, at every sweep."""
        self._locks = WeakValueDictionary[str, asyncio.Lock]()
        self._tidying: asyncio.Task[None] | None = None
        self._admitted = self._added = 0
        self._others = most
        """With those admitted here, an estimate of the open ones. Sweeps and a full store renew it."""

    async def open(self, id: str, state: bytes) -> None:
        self.keep_tidy()  # an application that is mounted in another hears of no start
        if await self.is_full():
            raise HTTPException(503, f"{self._most} conversations are open, which is the limit. Try later.")
        self._admitted += 1
        try:
            await self.store.add(id, state, time() + self._expiry)
        finally:
            self._added += 1

    async def is_full(self) -> bool:
        if self._admitted + self._others >= self._most:
            await self._count()
        return self._admitted + self._others >= self._most

    async def read(self, id: str) -> bytes:
        return (await self._living(id)).state

    async def remove(self, id: str) -> None:
        async with self._lock(id):
            session = await self._living(id)
            await self.store.remove(id)
        if session.due:
            logging.getLogger("rejoinder").error("A conversation was ended with a booking in doubt.")

    async def advance(
        self, id: str, key: str | None, request: Message, step: Callable[[Session], Awaitable[Step]]
    ) -> Response:
        """If another server changes the session meanwhile, `step` runs again on the new state."""
        async with self._lock(id):
            while (session := await self._living(id, key)).reply is None:
                if session.held_until > time():
                    await asyncio.sleep(0.1)
                    continue
                if len(session.state) > LARGEST_STATE:
                    raise HTTPException(409, "this conversation is too large to go on. Open a new one.")
                session.expires = time() + self._expiry
                with suppress(OvertakenError):
                    state, message, outcome = await step(session)
                    keep_reply(session, key, request, reply := message.encoded())
                    delay = min(_DELAY_A_TURN * self.backlog(), _LONGEST_DELAY)
                    await self.store.save(session, state, delay=delay)
                    TURNS.labels(outcome).inc()
                    return json_response(reply)
        if session.request != _fingerprint(request):
            raise HTTPException(422, "that Idempotency-Key came with another message. Give each its own.")
        return json_response(session.reply)

    def keep_tidy(self) -> asyncio.Task[None]:
        """For as long as the server runs, delete what expires and finish what is unfinished."""
        if not self._tidying or self._tidying.done():
            self._tidying = asyncio.create_task(self._tidy())
        return self._tidying

    async def _tidy(self) -> None:
        async with asyncio.TaskGroup() as finishing:
            while True:
                try:
                    for id in set(await self.store.sweep()).difference(self._locks):
                        finishing.create_task(self._finish(id))
                    await self._count()
                    for refresh in self.refreshes:
                        await asyncio.to_thread(refresh)
                except Exception as error:
                    logging.getLogger("rejoinder").error("A sweep failed: %s", getattr(error, "orig", error))
                await asyncio.sleep(SWEEP_SECONDS)

    async def _count(self) -> None:
        added = self._added  # those that are on their way to the store still count
        self._others = await self.store.count() - added

    async def _finish(self, id: str) -> None:
        try:
            async with self._lock(id):
                session = await self.store.load(id)
                if self.finish and session and session.due and session.due < time():
                    await self.finish(session)
        except (OvertakenError, HTTPException):
            pass  # another server has it, or it will be due again
        except Exception:
            logging.getLogger("rejoinder").exception("An unfinished turn could not be finished.")

    async def _living(self, id: str, key: str | None = None) -> Session:
        session = await self.store.load(id, _digest(id + key) if key else "") if _ID.fullmatch(id) else None
        if not session or session.expires < time():
            raise HTTPException(404, "no such conversation. It may have expired: open a new one.")
        return session

    def _lock(self, id: str) -> asyncio.Lock:
        return self._locks.setdefault(id, asyncio.Lock())


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def _fingerprint(request: Message) -> str:
    return _digest(request.encoded().decode())
