"""The ledger as its owner reads it: a list, a day's diary and a workbook."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from io import BytesIO
from itertools import islice
from typing import Any, Literal

import msgspec
import sqlalchemy as sql
import xlsxwriter
from fastapi import HTTPException

from rejoinder.agent.agent import Agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.flows.form import booking_day
from rejoinder.store.ledger import HOLDING, Ledger, Status
from rejoinder.store.tables import bookings
from rejoinder.store.transcripts import searchable
from rejoinder.web.messages import Message
from rejoinder.web.transcripts import PAGE_SIZE

IN_DOUBT = "unsettled", "cancelling"
_COLUMNS = "status", "reference", "domain", "name", "starts", "ends"
_LAST_COLUMNS = "caller", "changed", "key at your desk"
_STATUSES = {"unsettled": "in doubt", "cancelling": "cancellation in doubt"}
_decode = msgspec.json.Decoder(Booking).decode


class Listed(Message):
    key: str
    status: Status
    changed: float
    hooked: bool
    """Your own desk has it too."""
    reference: str
    domain: str
    name: str
    starts: str
    ends: str
    entity: dict[str, str]
    """The row's cells."""
    details: dict[str, str]
    caller: dict[str, Any]
    conversation: str
    """Empty once the customer's data is erased."""


class Bookings:
    def __init__(self, ledger: Ledger, agent: Agent) -> None:
        self._ledger, self._now, self._zone = ledger, agent.now, agent.now().tzinfo
        self.undated = [each.name for each in agent.task.domains if each.details and not booking_day(each)]

    def counts(self) -> dict[str, int]:
        """By status."""
        query = sql.select(bookings.c.status, sql.func.count()).where(bookings.c.bot == self._ledger.bot)
        with self._ledger.engine.connect() as connection:
            return {row[0]: row[1] for row in connection.execute(query.group_by(bookings.c.status))}

    def cancellations(self) -> Counter[str]:
        """By the conversation that made the booking."""
        return Counter(booking.conversation for _, booking in self._each("cancelled"))

    def find(self, words: str, offset: int) -> list[Listed]:
        wanted = searchable(words).split()
        found = (pair for pair in self._in_order() if not wanted or _holds(pair[1], wanted))
        return [_listed(*pair) for pair in islice(found, offset, offset + PAGE_SIZE)]

    def diary(self, day: date) -> list[Listed]:
        """Those that may hold any of the day: the ones in doubt, and then by the clock."""
        text = day.isoformat()
        found = [_listed(*pair) for pair in self._each(*HOLDING) if self._touches(*pair, text)]
        return sorted(found, key=lambda each: (each.status not in IN_DOUBT, each.starts or "~", each.name))

    def settle(self, key: str, status: Literal["standing", "cancelled"]) -> None:
        """The owner's own word on a booking. No hook is called, and the customer is not told."""
        entry = self._ledger.get([key]).get(key)
        if not entry or entry.status not in HOLDING:
            raise HTTPException(404, "no open booking has this key.")
        if (entry.status, status) == ("unsettled", "standing"):  # which also ends the one that it amends
            self._ledger.settle(msgspec.structs.replace(entry, status=status))
        else:
            self._ledger.mark(key, status)

    def workbook(self) -> bytes:
        """Every cell is text, so a phone keeps its zero and no customer's words become a formula."""
        found = [_cells(row, each, each.domain in self.undated) for row, each in self._in_order()]
        names = dict.fromkeys([*_COLUMNS, *(name for cells in found for name in cells)])
        header = sorted(names, key=_LAST_COLUMNS.__contains__)
        lines = [header, *([cells.get(name, "") for name in header] for cells in found)]
        with xlsxwriter.Workbook(file := BytesIO(), {"in_memory": True}) as book:
            sheet, as_text = book.add_worksheet("Bookings"), book.add_format({"num_format": "@"})
            sheet.set_column(0, len(lines[0]) - 1, 18, as_text)
            sheet.freeze_panes(1, 0)
            for number, cells in enumerate(lines):
                for column, cell in enumerate(cells):
                    sheet.write_string(number, column, cell)
        return file.getvalue()

    def _in_order(self) -> list[tuple[sql.Row[Any], Booking]]:
        """Those in doubt, those that are due, the soonest first, and then the rest, the latest first."""
        today = self._now().date().isoformat()

        def place(pair: tuple[sql.Row[Any], Booking]) -> tuple[int, str]:
            status, booking = pair[0].status, pair[1]
            if status in IN_DOUBT:
                return 0, ""
            is_due = status == "standing" and self._days_of(*pair)[1] >= today
            return (1, booking.starts) if is_due else (2, "")

        return sorted(self._each(), key=place)

    def _touches(self, row: sql.Row[Any], booking: Booking, day: str) -> bool:
        first, last = self._days_of(row, booking)
        return first <= day <= last

    def _days_of(self, row: sql.Row[Any], booking: Booking) -> tuple[str, str]:
        """A stay counts on the day of leaving too. With no day, it counts when made and a day later."""
        if booking.starts:
            return booking.starts[:10], (booking.ends or booking.starts)[:10]
        made = datetime.fromtimestamp(row.changed, self._zone).date()
        return made.isoformat(), (made + timedelta(1)).isoformat()

    def _each(self, *statuses: str) -> Iterator[tuple[sql.Row[Any], Booking]]:
        each = bookings.c
        query = sql.select(*each["status", "changed", "hooked", "booking"]).filter_by(bot=self._ledger.bot)
        if statuses:
            query = query.where(each.status.in_(statuses))
        with self._ledger.engine.connect() as connection:
            rows = connection.execute(query.order_by(each.changed.desc())).all()
        return ((row, _decode(row.booking)) for row in rows)


def _holds(booking: Booking, words: list[str]) -> bool:
    parts = [booking.name, booking.reference, *booking.details.values(), *map(str, booking.caller.values())]
    text = searchable(" and ".join(parts))
    return all(word in text for word in words)


def _listed(row: sql.Row[Any], booking: Booking) -> Listed:
    parts = {name: getattr(booking, name) for name in Listed.model_fields if hasattr(booking, name)}
    return Listed(status=row.status, changed=row.changed, hooked=bool(row.hooked), **parts)


def _cells(row: sql.Row[Any], booking: Booking, with_its_row: bool) -> dict[str, str]:
    """By column. A booking's own slot keeps clear of the others: a customer's "name" is not the hotel's."""
    fixed = {"status": _STATUSES.get(row.status, row.status)}
    fixed |= {name: getattr(booking, name) for name in _COLUMNS[1:]}
    taken = *_COLUMNS, *_LAST_COLUMNS
    own = {f"given {slot}" if slot in taken else slot: value for slot, value in booking.details.items()}
    if with_its_row:
        own |= {f"{booking.domain}: {slot}": cell for slot, cell in booking.entity.items()}
    last = (
        msgspec.json.encode(booking.caller).decode() if booking.caller else "",
        datetime.fromtimestamp(row.changed, UTC).isoformat(timespec="seconds"),
        booking.key if row.hooked else "",
    )
    return fixed | own | {name: cell for name, cell in zip(_LAST_COLUMNS, last, strict=True) if cell}
