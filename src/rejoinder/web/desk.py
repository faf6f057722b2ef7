"""The rule that keeps a stored conversation in step with the owner's booking desk.

A turn is stored as unfinished before it calls a hook that writes. Unless it ends well, it is taken again
before any other turn: when it is resent, when another arrives, or when it falls due. The state is as it was,
so the hook gets the same booking key.
"""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from time import time
from typing import Any, Literal

import msgspec
import sqlalchemy as sql
from anyio import from_thread
from fastapi import HTTPException

from rejoinder.agent.booking import Booking, Hooks
from rejoinder.store.tables import bookings
from rejoinder.web.hooks import HookRunner
from rejoinder.web.store import Session, Store

MOST_FAILURES = 5
"""After these, only resending the turn tries the desk again."""
HOLD_SECONDS = 3.0
RETRY_SECONDS = 15.0
"""The wait after a first failure. It doubles."""

Status = Literal["unsettled", "standing", "refused", "replaced", "cancelling", "cancelled"]


class OpenTurn(msgspec.Struct, omit_defaults=True):
    """A turn that has called the desk, and whose reply the user has not had."""

    message: bytes
    idempotency_keys: list[str] = []
    booking_keys: set[str] = set()
    failures: int = 0
    reply: bytes = b""
    asks_consent: bool = False


class DeskVisit:
    """What one attempt at a turn asks of the desk. Its entries in the ledger go with the session's saves."""

    def __init__(
        self, runner: HookRunner, store: Store, session: Session, turn: OpenTurn, state: Callable[[], bytes]
    ) -> None:
        """`state` gives the session's state with `turn` unfinished."""
        self._runner, self._store, self._session, self._turn, self._state = (
            runner,
            store,
            session,
            turn,
            state,
        )
        self._asked: set[str] = set()
        self._answered: list[Booking] = []

    def wrap(self, hooks: Hooks) -> Hooks:
        return Hooks(*(hook and partial(self._ask, name, hook) for name, hook in hooks._asdict().items()))

    def conclude(self, before: list[Booking], after: list[Booking]) -> None:
        """Enter what became of the bookings, from those that stood before and after the turn."""
        if self._turn.booking_keys - self._asked:  # as when a language model reads the message otherwise
            raise HTTPException(503, "the booking could not be settled with the desk. Try again.")
        stood, stands = ({booking.key: booking for booking in part} for part in (before, after))
        for booking in self._answered:
            ended: Status = "cancelled" if stood.pop(booking.key, None) else "refused"
            self._enter(stands.get(booking.key, booking), "standing" if booking.key in stands else ended)
        for key, booking in stood.items():
            if key not in stands and not booking.simulated:
                self._enter(booking, "replaced")
        self._session.due = None

    async def postpone(self) -> None:
        """After a failure, let go of the session, and say when to try again."""
        if self._session.due is not None:
            self._session.due = time() + RETRY_SECONDS * 2 ** min(self._turn.failures, MOST_FAILURES)
            self._session.rows = []
            self._turn.failures += 1
            await self._store.save(self._session, self._state())

    def _ask(self, name: str, hook: Callable[[Booking], Any], booking: Booking) -> Any:
        """In the turn's thread."""
        call = partial(self._runner.call, name, booking.key, partial(hook, booking))
        if name == "available":
            return from_thread.run(call)
        answer = from_thread.run(
            call, partial(self._hold, booking, "unsettled" if name == "book" else "cancelling")
        )
        self._answered.append(booking)
        return answer

    async def _hold(self, booking: Booking, status: Status) -> None:
        self._enter(booking, status)
        self._asked.add(booking.key)
        self._turn.booking_keys.add(booking.key)
        self._session.due = time() + HOLD_SECONDS
        await self._store.save(self._session, self._state(), held_until=self._session.due)

    def _enter(self, booking: Booking, status: Status) -> None:
        row = {"key": booking.key, "bot": self._session.bot, "status": status, "changed": time()}
        self._session.rows.append((bookings, row | {"booking": msgspec.json.encode(booking)}))


def read_ledger(engine: sql.Engine, bot: str) -> Iterator[dict[str, Any]]:
    """Every booking that was put to the desk. The ledger outlasts the conversations."""
    query = bookings.select().where(bookings.c.bot == bot).order_by(bookings.c.changed)
    with engine.connect() as connection:
        for row in connection.execute(query.execution_options(yield_per=1000)):
            changed = datetime.fromtimestamp(row.changed, UTC).isoformat(timespec="seconds")
            yield {"status": row.status, "changed": changed} | msgspec.json.decode(row.booking)
