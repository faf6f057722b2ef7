"""The ledger: every booking, what became of it, and the time that it holds in a calendar.

Each write first raises its bot's revision. That row's lock makes the writers of all servers take turns,
so a check of capacity and the booking that follows it are one step. It also orders the changes for readers.
"""

import hashlib
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from time import time
from typing import Any, Literal, NamedTuple

import msgspec
import sqlalchemy as sql
from sqlalchemy import bindparam

from rejoinder.errors import StoreDownError
from rejoinder.store.tables import bookings, guesses, insert_into, revisions
from rejoinder.store.transcripts import searchable
from rejoinder.tasks.calendar.holds import Hold, peak_load
from rejoinder.tasks.values import loose

Status = Literal["unsettled", "standing", "refused", "replaced", "cancelling", "cancelled"]
STANDING = ("standing", "cancelling")
HOLDING = (*STANDING, "unsettled")
"""Until a hook has answered, nobody knows whether it acted, so the time stays taken."""
GUESS_SECONDS = 3600
"""How long a wrong guess counts."""

_HOLD = bookings.c.resource, bookings.c.starts, bookings.c.ends, bookings.c.units
_CHANGES = sql.select(bookings.c.revision, bookings.c.key, bookings.c.status, *_HOLD).where(
    bookings.c.bot == bindparam("bot"),
    bookings.c.revision > bindparam("since"),
    bookings.c.ends > bindparam("now"),
)


class Entry(msgspec.Struct, frozen=True):
    key: str
    status: Status
    booking: bytes
    """As JSON."""
    domain: str
    reference: str
    """A `reference_digest`, as `caller` is a `caller_digest`."""
    caller: str | None = None
    hooked: bool = False
    """It was put to the owner's hook, so only a hook can change it."""
    unguessable: bool = False
    """Its reference is random, and so proves whose it is."""
    replaces: str | None = None
    """The key of the booking that ends when this one stands."""
    hold: Hold | None = None


class _Listed(msgspec.Struct):
    name: str = ""
    reference: str = ""
    details: dict[str, str] = {}
    caller: dict[str, Any] = {}
    starts: str = ""
    ends: str = ""


class Change(NamedTuple):
    revision: int
    key: str
    hold: Hold | None
    """None once the time is given up."""


class FullError(Exception):
    """The booking would exceed a capacity."""


class ChangedError(Exception):
    """The booking to be replaced has ended, or another conversation is changing it."""


def reference_digest(reference: str) -> str:
    return _digest(loose(reference))


def caller_digest(caller: Mapping[str, Any]) -> str | None:
    """Equal for equal data. None for data that names nobody."""
    return _digest(caller) if any(value not in (None, "", [], {}) for value in caller.values()) else None


def listing_of(booking: bytes) -> dict[str, str]:
    """The columns by which the owner's page orders and finds a booking. Its days may be empty."""
    each = msgspec.json.decode(booking, type=_Listed)
    words = [each.name, each.reference, *each.details.values(), *map(str, each.caller.values())]
    last_day = (each.ends or each.starts)[:10] if each.starts else ""
    return {"begins": each.starts, "last_day": last_day, "search": searchable(" and ".join(words))}


class Ledger:
    def __init__(self, engine: sql.Engine, bot: str) -> None:
        """`bot` keeps apart the tasks that share a database."""
        self.engine, self.bot = engine, bot
        # A lone query needs no transaction, which would cost two more trips to the server.
        self._reader = (
            engine if engine.name == "sqlite" else engine.execution_options(isolation_level="AUTOCOMMIT")
        )
        self._entries = bookings.select().where(bookings.c.bot == bot)

    def get(self, keys: Collection[str]) -> dict[str, Entry]:
        with _connected(self._reader) as connection:
            return {entry.key: entry for entry in self._find(connection, bookings.c.key.in_(keys))}

    def of_caller(self, caller: str) -> list[Entry]:
        """Those that stand, the latest last."""
        with _connected(self._reader) as connection:
            return self._find(connection, bookings.c.caller == caller, bookings.c.status.in_(STANDING))

    def with_reference(self, reference: str) -> list[Entry]:
        """Those that stand."""
        wanted = bookings.c.reference == reference_digest(reference)
        with _connected(self._reader) as connection:
            return self._find(connection, wanted, bookings.c.status.in_(STANDING))

    def without_holds(self, domain: str) -> list[Entry]:
        """Bookings from before their domain had a calendar."""
        unplaced = bookings.c.domain == domain, bookings.c.resource.is_(None)
        with _connected(self._reader) as connection:
            return self._find(connection, *unplaced, bookings.c.status.in_(HOLDING))

    def changes(self, since: int, now: int) -> list[Change]:
        """What has happened after a revision to the holds that end after `now`."""
        with _connected(self._reader) as connection:
            rows = connection.execute(_CHANGES, {"bot": self.bot, "since": since, "now": now}).all()
        return [
            Change(revision, key, Hold(*hold) if status in HOLDING else None)
            for revision, key, status, *hold in rows
        ]

    def history(self) -> Iterator[dict[str, Any]]:
        """Every booking as plain data, with what became of it."""
        query = self._entries.order_by(bookings.c.changed).execution_options(yield_per=1000)
        with _connected(self.engine) as connection:
            for row in connection.execute(query):
                changed = datetime.fromtimestamp(row.changed, UTC).isoformat(timespec="seconds")
                yield {"status": row.status, "changed": changed} | msgspec.json.decode(row.booking)

    def reserve(self, entry: Entry, capacity: int) -> Entry:
        """Enter a booking if there is room. A key that is entered already gives its entry, unchanged."""
        with self._writing() as (connection, revision):
            for earlier in self._find(connection, bookings.c.key == entry.key):
                if earlier.status in HOLDING:
                    return earlier
                if earlier.status != "refused":
                    raise ChangedError
            if entry.replaces:
                self._require_unchanged(connection, entry.replaces)
            if (
                entry.hold
                and self._load(connection, entry.hold, entry.replaces) + entry.hold.units > capacity
            ):
                raise FullError
            self._write(connection, revision, entry)
        return entry

    def settle(self, entry: Entry) -> None:
        """Enter a hook's answer about a booking that was reserved."""
        with self._writing() as (connection, revision):
            if self._find(connection, bookings.c.key == entry.key, bookings.c.status == "unsettled"):
                self._write(connection, revision, entry)

    def mark(self, key: str, status: Status) -> bool:
        """Change the status of a booking that has not ended. False if there is none."""
        with self._writing() as (connection, revision):
            return self._mark(connection, revision, key, status)

    def place(self, holds: Mapping[str, Hold]) -> None:
        """Give bookings their holds, by key. They are promised already, so no capacity is checked."""
        with self._writing() as (connection, revision):
            changes = [{"of": key, "revision": revision} | hold._asdict() for key, hold in holds.items()]
            connection.execute(bookings.update().where(bookings.c.key == bindparam("of")), changes)

    def anonymise(self, anonymous: Mapping[str, bytes]) -> None:
        """Replace bookings' data, by key. No caller or reference finds them after that."""
        with self._writing() as (connection, _):
            for key, data in anonymous.items():
                update = bookings.update().where(bookings.c.bot == self.bot, bookings.c.key == key)
                connection.execute(update.values(booking=data, caller=None, reference="", **listing_of(data)))

    def count_guess(self, limits: Mapping[str, int]) -> float | None:
        """Count a guess against each subject, and return its time. None if one has reached its limit.

        It is counted before it is tried, so that guesses sent at once cannot pass a limit together.
        """
        now, subjects = time(), {_digest(subject): limit for subject, limit in limits.items()}
        counts = sql.select(guesses.c.subject, sql.func.count()).group_by(guesses.c.subject)
        counts = counts.where(guesses.c.bot == self.bot, guesses.c.subject.in_(subjects))
        expired = guesses.delete().where(guesses.c.bot == self.bot, guesses.c.time < now - GUESS_SECONDS)
        with self._writing() as (connection, _):
            connection.execute(expired)
            if any(count >= subjects[subject] for subject, count in connection.execute(counts).all()):
                return None
            rows = [{"bot": self.bot, "subject": subject, "time": now} for subject in subjects]
            connection.execute(guesses.insert(), rows)
        return now

    def forgive_guess(self, counted: float) -> None:
        with self._writing() as (connection, _):
            connection.execute(guesses.delete().where(guesses.c.bot == self.bot, guesses.c.time == counted))

    def _find(self, connection: sql.Connection, *conditions: sql.ColumnElement[bool]) -> list[Entry]:
        rows = connection.execute(self._entries.where(*conditions).order_by(bookings.c.changed))
        return [_entry(row) for row in rows]

    def _require_unchanged(self, connection: sql.Connection, key: str) -> None:
        stands = self._find(connection, bookings.c.key == key, bookings.c.status == "standing")
        rivals = self._find(connection, bookings.c.replaces == key, bookings.c.status == "unsettled")
        if rivals or not stands:
            raise ChangedError

    def _load(self, connection: sql.Connection, wanted: Hold, ignored: str | None) -> int:
        overlapping = sql.select(*_HOLD).where(
            bookings.c.bot == self.bot,
            bookings.c.resource == wanted.resource,
            bookings.c.ends > wanted.starts,
            bookings.c.starts < wanted.ends,
            bookings.c.status.in_(HOLDING),
            bookings.c.key != (ignored or ""),
        )
        holds: Iterable[Hold] = (Hold(*row) for row in connection.execute(overlapping))
        return peak_load(holds, wanted.starts, wanted.ends)

    def _write(self, connection: sql.Connection, revision: int, entry: Entry) -> None:
        row = msgspec.structs.asdict(entry) | {"bot": self.bot, "changed": time(), "revision": revision}
        del row["hold"]
        row |= listing_of(entry.booking)
        if entry.hold:
            row |= entry.hold._asdict()
        connection.execute(bookings.delete().where(bookings.c.key == entry.key, bookings.c.bot == self.bot))
        connection.execute(bookings.insert(), row)
        if entry.replaces and entry.status == "standing":
            self._mark(connection, revision, entry.replaces, "replaced")

    def _mark(self, connection: sql.Connection, revision: int, key: str, status: Status) -> bool:
        living = bookings.c.bot == self.bot, bookings.c.key == key, bookings.c.status.in_(HOLDING)
        update = bookings.update().where(*living).values(status=status, changed=time(), revision=revision)
        return bool(connection.execute(update).rowcount)

    @contextmanager
    def _writing(self) -> Iterator[tuple[sql.Connection, int]]:
        with _connected(self.engine) as connection, connection.begin():
            first = insert_into(connection, revisions).values(bot=self.bot, revision=1)
            raised = first.on_conflict_do_update(
                index_elements=["bot"], set_={"revision": revisions.c.revision + 1}
            )
            yield connection, connection.execute(raised.returning(revisions.c.revision)).scalar_one()


@contextmanager
def _connected(engine: sql.Engine) -> Iterator[sql.Connection]:
    try:
        with engine.connect() as connection:
            yield connection
    except sql.exc.SQLAlchemyError as error:
        logging.getLogger("rejoinder").error("The store failed: %s", getattr(error, "orig", error))
        raise StoreDownError("the store cannot be reached. Try again.") from None


def _entry(row: sql.Row[Any]) -> Entry:
    hold = Hold(row.resource, row.starts, row.ends, row.units) if row.resource else None
    fields = {name: getattr(row, name) for name in Entry.__struct_fields__ if name != "hold"}
    return Entry(**fields, hold=hold)


def _digest(value: Any) -> str:
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=16).hexdigest()
