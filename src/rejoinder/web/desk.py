"""The rule that keeps a stored conversation in step with the owner's booking desk.

A turn is stored as unfinished before it writes a booking. Unless it ends well, it is taken again before any
other turn: when it is resent, when another arrives, or when it falls due. The state is as it was, so the
ledger and the hook get the same booking key.
"""

import secrets
from collections.abc import Callable
from functools import partial
from time import time
from typing import Any

import msgspec
from anyio import from_thread
from fastapi import HTTPException

from rejoinder.agent.booking import Booking, FreeTimesQuery, Hooks
from rejoinder.web.hooks import HookRunner
from rejoinder.web.store import Session, Store

MOST_FAILURES = 5
"""After these, only resending the turn tries the desk again."""
HOLD_SECONDS = 3.0
RETRY_SECONDS = 15.0
"""The wait after a first failure. It doubles."""


class OpenTurn(msgspec.Struct, omit_defaults=True):
    """A turn that has called the desk, and whose reply the user has not had."""

    message: bytes
    idempotency_keys: list[str] = []
    booking_keys: set[str] = set()
    failures: int = 0
    reply: bytes = b""
    asks_consent: bool = False


class DeskVisit:
    """What one attempt at a turn asks of the desk."""

    def __init__(
        self, runner: HookRunner, store: Store, session: Session, turn: OpenTurn, state: Callable[[], bytes]
    ) -> None:
        """`state` gives the session's state with `turn` unfinished."""
        self._runner, self._store, self._session = runner, store, session
        self._turn, self._state = turn, state
        self._asked: set[str] = set()

    def wrap(self, hooks: Hooks) -> Hooks | None:
        if not any(hooks):
            return None
        return Hooks(*(hook and partial(self._ask, name, hook) for name, hook in hooks._asdict().items()))

    def before_write(self, booking: Booking) -> None:
        """In the turn's thread."""
        from_thread.run(self._hold, booking.key)

    def conclude(self) -> None:
        if self._turn.booking_keys - self._asked:  # as when a language model reads the message otherwise
            raise HTTPException(503, "the booking could not be settled with the desk. Try again.")
        self._session.due = None

    async def postpone(self) -> None:
        """After a failure, let go of the session, and say when to try again."""
        if self._session.due is not None:
            self._session.due = time() + RETRY_SECONDS * 2 ** min(self._turn.failures, MOST_FAILURES)
            self._session.rows = []
            self._turn.failures += 1
            await self._store.save(self._session, self._state())

    def _ask(self, name: str, hook: Callable[[Any], Any], subject: Booking | FreeTimesQuery) -> Any:
        """In the turn's thread. Each question about free times is one of its own."""
        key = subject.key if isinstance(subject, Booking) else secrets.token_hex()
        hold = partial(self._hold, key) if name in ("book", "cancel") else None
        return from_thread.run(self._runner.call, name, key, partial(hook, subject), hold)

    async def _hold(self, key: str) -> None:
        self._asked.add(key)
        self._turn.booking_keys.add(key)
        self._session.due = time() + HOLD_SECONDS
        await self._store.save(self._session, self._state(), held_until=self._session.due)
