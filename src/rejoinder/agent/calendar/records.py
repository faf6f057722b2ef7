"""The bookings of all conversations: in a store, or else in memory. A time is taken before any hook."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace
from sqlalchemy import Engine

from rejoinder.agent.booking import Booking, Refusal
from rejoinder.agent.calendar.diary import Diary
from rejoinder.agent.refitting import described_by
from rejoinder.agent.sources.owned import owner_named
from rejoinder.english import reasons
from rejoinder.errors import StoreDownError
from rejoinder.store.database import in_memory
from rejoinder.store.ledger import (
    STANDING,
    ChangedError,
    Entry,
    FullError,
    Ledger,
    caller_digest,
    reference_digest,
)
from rejoinder.tasks.task import Task

GUESSES = {"reference": 5, "contact": 5, "conversation": 10, "caller": 10, "all": 1000}
"""The wrong guesses that each may have in an hour."""
_PHONE_DIGITS = 9
"""The last of a number. They are the same with a country code and without."""

Answer = str | bool | Refusal
_decode = msgspec.json.Decoder(Booking).decode


class Records:
    def __init__(self, task: Task, engine: Engine | None) -> None:
        self.task, self.are_kept = task, engine is not None
        self.ledger = Ledger(engine or in_memory(), task.name)
        zone = ZoneInfo(task.schema.timezone) if task.schema.timezone else None
        self.diaries = {d.name: Diary(d, self.ledger, zone) for d in task.domains if d.schema.calendar}
        for diary in self.diaries.values():
            self._place_older_bookings(diary)

    # Writing

    def book(
        self,
        booking: Booking,
        replaces: Booking | None,
        hook: Callable[[Booking], Answer] | None,
        secret: bool,
    ) -> Answer:
        """Its time is taken first. If the hook raises, it stays taken. `secret` is for a random reference."""
        old = self._entry(replaces.key) if replaces else None
        if replaces and not hook and (old.hooked if old else not replaces.simulated):
            return Refusal(reasons.NOT_CONNECTED)
        booking = _with_owner(booking, old)
        try:
            entry = self._reserve(booking, old, bool(hook), secret)
        except FullError:
            return Refusal(reasons.JUST_TAKEN)
        except ChangedError:
            return Refusal(reasons.CHANGED_ELSEWHERE)
        if entry.status != "unsettled":
            return _decode(entry.booking).reference
        if not hook:
            raise StoreDownError("the booking could not be settled with the desk. Try again.")
        self._settle(entry, booking, answer := hook(booking))
        return answer

    def is_ours_alone(self, booking: Booking) -> bool:
        """It is in the ledger, and no hook has had it."""
        entry = self._entry(booking.key)
        return entry is not None and not entry.hooked

    def cancel(self, booking: Booking, hook: Callable[[Booking], bool]) -> bool | None:
        """None for a booking that is not in the ledger."""
        if not (entry := self._entry(booking.key)):
            return None
        if entry.status not in (*STANDING, "unsettled"):
            return entry.status != "replaced"
        if entry.hooked:
            if entry.status == "standing":
                self.ledger.mark(entry.key, "cancelling")
            if not hook(_decode(entry.booking)):
                self.ledger.mark(entry.key, "standing" if entry.status in STANDING else "unsettled")
                return False
        return self.ledger.mark(entry.key, "cancelled") or bool(self.cancel(booking, hook))

    # Reading

    def ended(self, bookings: Sequence[Booking]) -> list[Booking]:
        """Those of a conversation that have been cancelled or replaced in another."""
        entries = self.ledger.get([booking.key for booking in bookings]) if bookings else {}
        return [each for each in bookings if each.key in entries and entries[each.key].status not in STANDING]

    def of_caller(self, caller: Mapping[str, Any], now: datetime) -> list[Booking]:
        digest = caller_digest(caller)
        return self._current(self.ledger.of_caller(digest), now) if digest else []

    def look_up(
        self,
        reference: str,
        contacts: Collection[str],
        conversation: str,
        caller: Mapping[str, Any],
        now: datetime,
    ) -> tuple[Booking, str] | bool:
        """The booking, and the contact detail that proved it if one had to. Else whether it was tried."""
        asker = {"conversation": conversation, "caller": caller_digest(caller)}
        limits = {f"{kind} {name}": GUESSES[kind] for kind, name in asker.items() if name} | {
            "": GUESSES["all"]
        }
        for contact in contacts:
            limits[f"contact {contact_key(contact)}"] = GUESSES["contact"]
            limits[f"reference {reference_digest(reference)}"] = GUESSES["reference"]
        if (counted := self.ledger.count_guess(limits)) is None:
            return False
        for entry in reversed(self.ledger.with_reference(reference)):
            for booking in self._current([entry], now):
                proofs = [""] if entry.unguessable else self._held(booking, contacts)
                if proofs and self._is_open_to(caller, booking):
                    self.ledger.forgive_guess(counted)
                    return booking, proofs[0]
        return True

    def _is_open_to(self, caller: Mapping[str, Any], booking: Booking) -> bool:
        """A booking that shows an owned row is for that row's owner alone, whoever knows its reference."""
        keys = self.task.schema.caller_keys(booking.domain)
        return all(owner_named(caller, key) == owner_named(booking.caller, key) for key in keys)

    def _held(self, booking: Booking, contacts: Collection[str]) -> list[str]:
        fields = self.task.require(booking.domain, "booking").fields
        own = [value for slot, value in booking.details.items() if fields[slot].kind in ("phone", "email")]
        return [contact for contact in contacts if contact_key(contact) in map(contact_key, own)]

    def _current(self, entries: Sequence[Entry], now: datetime) -> list[Booking]:
        """Those that are not over, as far as the task can still describe them."""
        found = []
        for booking in (_decode(entry.booking) for entry in entries):
            domain, last = self.task.find(booking.domain), booking.ends or booking.starts
            is_over = bool(last) and last < now.isoformat()[: len(last)]
            if domain and not is_over:
                found.append(described_by(domain, booking))
        return found

    def _entry(self, key: str) -> Entry | None:
        return self.ledger.get([key]).get(key)

    def _reserve(self, booking: Booking, old: Entry | None, hooked: bool, secret: bool) -> Entry:
        diary = self.diaries.get(booking.domain)
        entry = Entry(
            booking.key,
            "unsettled" if hooked else "standing",
            msgspec.json.encode(booking),
            booking.domain,
            reference_digest(booking.reference),
            caller_digest(booking.caller),
            hooked,
            secret,
            old.key if old else None,
            diary.hold(booking.row_key, booking.entity, booking.details) if diary else None,
        )
        return self.ledger.reserve(entry, diary.rules(booking.entity).capacity if diary else 0)

    def _settle(self, entry: Entry, booking: Booking, answer: Answer) -> None:
        if not answer or isinstance(answer, Refusal):
            self.ledger.settle(replace(entry, status="refused"))
            return
        if isinstance(answer, str) and answer != booking.reference:
            data = msgspec.json.encode(replace(booking, reference=answer))
            entry = replace(entry, booking=data, reference=reference_digest(answer), unguessable=False)
        self.ledger.settle(replace(entry, status="standing"))

    def _place_older_bookings(self, diary: Diary) -> None:
        """Those from before the domain had a calendar take up their time too."""
        holds = {}
        for entry in self.ledger.without_holds(diary.domain.name):
            booking = _decode(entry.booking)
            try:
                hold = diary.hold(booking.row_key, booking.entity, booking.details)
            except ValueError:  # its day is no date
                continue
            if hold:
                holds[entry.key] = hold
        if holds:
            self.ledger.place(holds)


def _with_owner(booking: Booking, old: Entry | None) -> Booking:
    """It stays its caller's, whoever moves it by its reference."""
    return replace(booking, caller=_decode(old.booking).caller) if old and old.caller else booking


def contact_key(contact: str) -> str:
    return contact.casefold() if "@" in contact else re.sub(r"\D", "", contact)[-_PHONE_DIGITS:]
