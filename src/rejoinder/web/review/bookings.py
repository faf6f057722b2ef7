"""The ledger as its owner reads it: a list, a day's diary and a workbook."""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from io import BytesIO
from itertools import islice
from typing import Any, Literal

import msgspec
import sqlalchemy as sql
import xlsxwriter
from fastapi import HTTPException

from rejoinder.agent.booking import Booking
from rejoinder.store.ledger import HOLDING, Ledger, Status
from rejoinder.store.tables import bookings
from rejoinder.store.transcripts import searchable
from rejoinder.web.messages import Message
from rejoinder.web.transcripts import PAGE_SIZE

IN_DOUBT = "unsettled", "cancelling"
_COLUMNS = "status", "reference", "domain", "name", "starts", "ends"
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
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def counts(self) -> dict[str, int]:
        """By status."""
        query = sql.select(bookings.c.status, sql.func.count()).where(bookings.c.bot == self._ledger.bot)
        with self._ledger.engine.connect() as connection:
            return {row[0]: row[1] for row in connection.execute(query.group_by(bookings.c.status))}

    def find(self, words: str, offset: int) -> list[Listed]:
        """Those in doubt first, and then the latest changed."""
        wanted = searchable(words).split()
        found = (pair for pair in self._each() if not wanted or _holds(pair[1], wanted))
        return [_listed(*pair) for pair in islice(found, offset, offset + PAGE_SIZE)]

    def diary(self, day: date) -> list[Listed]:
        """Those that hold any of the day: the ones in doubt, and then by the clock."""
        found = [_listed(row, each) for row, each in self._each(*HOLDING) if _touches(each, day.isoformat())]
        return sorted(found, key=lambda each: (each.status not in IN_DOUBT, each.starts, each.name))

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
        found = list(self._each())
        slots = list(dict.fromkeys(slot for _, booking in found for slot in booking.details))
        lines = [[*_COLUMNS, *slots, "caller", "changed", "key"], *(_cells(*pair, slots) for pair in found)]
        with xlsxwriter.Workbook(file := BytesIO(), {"in_memory": True}) as book:
            sheet, as_text = book.add_worksheet("Bookings"), book.add_format({"num_format": "@"})
            sheet.set_column(0, len(lines[0]) - 1, 18, as_text)
            sheet.freeze_panes(1, 0)
            for number, cells in enumerate(lines):
                for column, cell in enumerate(cells):
                    sheet.write_string(number, column, cell)
        return file.getvalue()

    def _each(self, *statuses: str) -> Iterator[tuple[sql.Row[Any], Booking]]:
        each = bookings.c
        query = sql.select(*each["status", "changed", "hooked", "booking"]).filter_by(bot=self._ledger.bot)
        if statuses:
            query = query.where(each.status.in_(statuses))
        with self._ledger.engine.connect() as connection:
            rows = connection.execute(query.order_by(each.status.not_in(IN_DOUBT), each.changed.desc())).all()
        return ((row, _decode(row.booking)) for row in rows)


def _holds(booking: Booking, words: list[str]) -> bool:
    parts = [booking.name, booking.reference, *booking.details.values(), *map(str, booking.caller.values())]
    text = searchable(" and ".join(parts))
    return all(word in text for word in words)


def _touches(booking: Booking, day: str) -> bool:
    """A stay counts on the day of leaving too."""
    return bool(booking.starts) and booking.starts[:10] <= day <= (booking.ends or booking.starts)[:10]


def _listed(row: sql.Row[Any], booking: Booking) -> Listed:
    parts = {name: getattr(booking, name) for name in Listed.model_fields if hasattr(booking, name)}
    return Listed(status=row.status, changed=row.changed, hooked=bool(row.hooked), **parts)


def _cells(row: sql.Row[Any], booking: Booking, slots: list[str]) -> list[str]:
    return [
        row.status,
        *(getattr(booking, name) for name in _COLUMNS[1:]),
        *(booking.details.get(slot, "") for slot in slots),
        msgspec.json.encode(booking.caller).decode() if booking.caller else "",
        datetime.fromtimestamp(row.changed, UTC).isoformat(timespec="seconds"),
        booking.key,
    ]
