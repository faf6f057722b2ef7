"""The ledger as its owner reads it: a list, a day's diary and a workbook."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from io import BytesIO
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
        columns = bookings.c["status", "changed", "hooked", "booking"]
        self._rows = sql.select(*columns).filter_by(bot=ledger.bot)
        self.undated = [each.name for each in agent.task.domains if each.details and not booking_day(each)]

    def counts(self) -> dict[str, int]:
        """By status."""
        query = sql.select(bookings.c.status, sql.func.count()).where(bookings.c.bot == self._ledger.bot)
        with self._ledger.engine.connect() as connection:
            return {row[0]: row[1] for row in connection.execute(query.group_by(bookings.c.status))}

    def cancellations(self) -> Counter[str]:
        """By the conversation that made the booking."""
        cancelled = self._rows.where(bookings.c.status == "cancelled")
        return Counter(booking.conversation for _, booking in self._each(cancelled))

    def find(self, words: str, offset: int) -> list[Listed]:
        wanted = [bookings.c.search.contains(word, autoescape=True) for word in searchable(words).split()]
        page = self._in_order().where(*wanted).offset(offset).limit(PAGE_SIZE)
        return [_listed(*pair) for pair in self._each(page)]

    def diary(self, day: date) -> list[Listed]:
        """Those that may hold any of the day: the ones in doubt, and then by the clock."""
        holding = self._rows.where(bookings.c.status.in_(HOLDING)).order_by(bookings.c.changed.desc())
        that_day = holding.where(self._lasts_until(day), self._begins_by(day))
        found = [_listed(*pair) for pair in self._each(that_day)]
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
        found = [_cells(row, each, each.domain in self.undated) for row, each in self._each(self._in_order())]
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

    def _in_order(self) -> sql.Select[Any]:
        """Those in doubt, those that are due, the soonest first, and then the rest, the latest first."""
        each = bookings.c
        is_due = (each.status == "standing") & self._lasts_until(self._now().date())
        group = sql.case((each.status.in_(IN_DOUBT), 0), (is_due, 1), else_=2)
        return self._rows.order_by(group, sql.case((is_due, each.begins), else_=""), each.changed.desc())

    def _lasts_until(self, day: date) -> sql.ColumnElement[bool]:
        """A stay counts on the day of leaving too. With no day, it counts when made and a day later."""
        is_recent = (bookings.c.begins == "") & (bookings.c.changed >= self._midnight(day, -1))
        return (bookings.c.last_day >= day.isoformat()) | is_recent

    def _begins_by(self, day: date) -> sql.ColumnElement[bool]:
        first_day = sql.func.substr(bookings.c.begins, 1, 10)
        was_made = bookings.c.changed < self._midnight(day, 1)
        return sql.case((first_day == "", was_made), else_=first_day <= day.isoformat())

    def _midnight(self, day: date, days_later: int) -> float:
        """In Unix time. No booking was made outside the years that every system's clock can tell."""
        day = min(max(day, date(1971, 1, 1)), date(2999, 1, 1)) + timedelta(days_later)
        return datetime.combine(day, time(), self._zone).timestamp()

    def _each(self, query: sql.Select[Any]) -> Iterator[tuple[sql.Row[Any], Booking]]:
        with self._ledger.engine.connect() as connection:
            rows = connection.execute(query).all()
        return ((row, _decode(row.booking)) for row in rows)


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
