"""One domain's diary: when each row could start a booking. Only the ledger's own check is final."""

import logging
import math
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from rejoinder.agent.calendar.occupancy import Occupancy
from rejoinder.agent.sources.base import Row
from rejoinder.errors import RejoinderError
from rejoinder.tasks.calendar.holds import Hold, loads
from rejoinder.tasks.calendar.hours import minutes_between, openings, start_minutes
from rejoinder.tasks.calendar.rules import Rules, rules_of
from rejoinder.tasks.calendar.schema import LONGEST_STAY
from rejoinder.tasks.task import Domain
from rejoinder.tasks.values import DAY, clock_text, is_blank, parse_time

if TYPE_CHECKING:
    from rejoinder.store.ledger import Ledger

_MOST_REMEMBERED = 500
"""Days, each with one need."""
_MIDNIGHT = 1
"""The one minute at which a stay starts."""


class Need(NamedTuple):
    """What a booking asks of a row, whenever it starts."""

    length: int | None = None
    """In minutes. None for the row's own."""
    units: int = 1
    sizes: tuple[tuple[str, float], ...] = ()
    """Its numbers for the details under `fits`."""
    any_minute: bool = False
    """The owner's hook says when bookings start, and not `every`."""


class Diary:
    def __init__(self, domain: Domain, ledger: "Ledger", zone: ZoneInfo | None) -> None:
        assert domain.schema.calendar
        self.domain, self.schema, self.timing = domain, domain.schema.calendar, domain.schema.timing
        self._ledger, self.zone, self._lock = ledger, zone, Lock()
        self._fits = domain.schema.fits
        self._columns = [*self.schema.columns, *self._fits.values()]
        self._occupancy = Occupancy(ledger, 0)
        self._rows: Sequence[Row] = ()
        self._keys: list[str] = []
        self._distinct: set[Rules] = set()
        """The rows of the last search, with their keys and their distinct rules."""
        self._seen: dict[str, Row] = {}
        self._rules: dict[str, Rules] = {}
        self._free: dict[tuple[int, Need], dict[str, int]] = {}
        """By day and need, and then by a row's key, the minutes at which it is free."""
        self._read: dict[tuple[str, ...], Rules] = {}

    # From a booking's details to the time that it holds, and back

    def rules(self, cells: Mapping[str, str]) -> Rules:
        """A live row whose cells cannot be read is logged, and is never free."""
        own = tuple(cells.get(column, "") for column in self._columns)
        if own not in self._read:
            try:
                self._read[own] = rules_of(
                    self.schema, dict(zip(self._columns, own, strict=True)), self._fits
                )
            except RejoinderError as error:
                logging.getLogger("rejoinder").warning("%s: %s", self.domain.name, error)
                self._read[own] = Rules()
        return self._read[own]

    def need(self, details: Mapping[str, str]) -> Need:
        sizes = {slot: float(details[slot]) for slot in self.size_slots if slot in details}
        units = max(1, math.ceil(sizes.get(self.schema.counts or "", 1)))
        fitted = tuple((slot, size) for slot, size in sizes.items() if slot in self._fits)
        return Need(self._length(details), units, fitted)

    @property
    def size_slots(self) -> list[str]:
        return [slot for slot in self.domain.schema.book if slot in (self.schema.counts, *self._fits)]

    def start(self, details: Mapping[str, str]) -> int | None:
        """None while the day or the time is open."""
        day, clock = details.get(self.timing.day), details.get(self.timing.time)
        minutes = 0 if self.timing.is_stay else parse_time(clock or "")
        return date.fromisoformat(day).toordinal() * DAY + minutes if day and minutes is not None else None

    def hold(self, row_key: str, cells: Mapping[str, str], details: Mapping[str, str]) -> Hold | None:
        if (start := self.start(details)) is None:
            return None
        need = self.need(details)
        return Hold(
            self._resource(row_key), start, start + (need.length or self.rules(cells).length), need.units
        )

    def details_at(self, start: int, need: Need) -> dict[str, str]:
        """Those that say when, for a booking that starts then."""
        timing, details = self.timing, {self.timing.day: date.fromordinal(start // DAY).isoformat()}
        if timing.time:
            details[timing.time] = clock_text(start % DAY)
        if timing.end and need.length:
            details[timing.end] = self._end_text(start, need.length)
        return details

    # What is free

    def catch_up(self, today: int) -> None:
        """Take in what any conversation has booked. Each day starts from a new copy, without the past."""
        with self._lock:
            if self._occupancy.today != today:
                self._occupancy, self._free = Occupancy(self._ledger, today), {}
            for hold in self._occupancy.catch_up():
                reach = LONGEST_STAY if self.timing.is_stay else 1  # of a booking that starts before it
                self._forget(self._key_of(hold.resource), range(hold.days.start - reach, hold.days.stop))

    def free(
        self, rows: Sequence[Row], day: int, need: Need, wanted: int, ignored: Collection[str]
    ) -> list[int]:
        """For each row, the minutes of a day at which it is free. Empty if none is open at a `wanted` minute.

        The bookings with the `ignored` keys are the user's own, and give way.
        """
        with self._lock:
            self._take(rows)
            if not any(self.opening(rules, day, need) & wanted for rules in self._distinct):
                return []
            known = self._remembered(day, need)
            if own := set(map(self._key_of, self._occupancy.resources_of(ignored))) & self._rules.keys():
                known = known | {key: self._free_minutes(key, day, need, ignored) for key in own}
            return list(map(known.__getitem__, self._keys))

    def opening(self, rules: Rules, day: int, need: Need) -> int:
        """The minutes at which a row would be free if nothing were booked."""
        length = rules.length if need.length is None else need.length
        if not rules.length <= length <= DAY * LONGEST_STAY or self.exceeded(rules, need):
            return 0
        if self.timing.is_stay:
            nights = range(day, day + length // DAY)
            return _MIDNIGHT if all(openings(rules.hours, night) for night in nights) else 0
        return start_minutes(rules.hours, day, length, 1 if need.any_minute else rules.every, self.zone)

    def exceeded(self, rules: Rules, need: Need) -> tuple[str, int] | None:
        """A detail whose number the row can never take, with the most that it can."""
        if self.schema.counts and need.units > rules.capacity > 0:
            return self.schema.counts, rules.capacity
        sizes = dict(need.sizes)
        return next(((slot, most) for slot, most in rules.fits if sizes.get(slot, 0) > most), None)

    def _take(self, rows: Sequence[Row]) -> None:
        """A row's cells may have changed since it was last searched."""
        if rows is self._rows:
            return
        for row in [row for row in rows if self._seen.get(row.key) is not row]:
            self._seen[row.key] = row
            if self._rules.get(row.key) != (rules := self.rules(row.cells)):
                self._rules[row.key] = rules
                self._forget(row.key)
        self._rows, self._keys = rows, [row.key for row in rows]
        self._distinct = set(map(self._rules.__getitem__, self._keys))

    def _remembered(self, day: int, need: Need) -> dict[str, int]:
        if len(self._free) > _MOST_REMEMBERED:
            self._free = {}
        known = self._free.setdefault((day, need), {})
        if not all(map(known.__contains__, self._keys)):
            known |= {key: self._free_minutes(key, day, need, ()) for key in self._keys if key not in known}
        return known

    def _free_minutes(self, key: str, day: int, need: Need, ignored: Collection[str]) -> int:
        rules = self._rules[key]
        if not (minutes := self.opening(rules, day, need)):
            return 0
        length, midnight = need.length or rules.length, day * DAY
        holds = self._occupancy.holds(self._resource(key), range(day, day + length // DAY + 2), ignored)
        for since, until, load in loads(holds):
            if load + need.units > rules.capacity:
                minutes &= ~minutes_between(since - midnight - length + 1, until - midnight)
        return minutes

    def _forget(self, key: str, days: range | None = None) -> None:
        for (day, _), known in self._free.items():
            if days is None or day in days:
                known.pop(key, None)

    def _resource(self, row_key: str) -> str:
        """A domain without a table is one resource."""
        return f"{self.domain.name}/{row_key if self.domain.has_table else ''}"

    def _key_of(self, resource: str) -> str:
        return resource.removeprefix(f"{self.domain.name}/")

    def _length(self, details: Mapping[str, str]) -> int | None:
        """An end before its start is on the next day if it is a time, and makes no stay if it is a date."""
        timing = self.timing
        if is_blank(end := details.get(timing.end, "")):
            return None
        if self.domain.fields[timing.end].kind == "number":
            return DAY * int(float(end))
        if not (start := details.get(timing.time or timing.day)):
            return None
        if timing.is_stay:
            return DAY * max(0, (date.fromisoformat(end) - date.fromisoformat(start)).days)
        return ((parse_time(end) or 0) - (parse_time(start) or 0)) % DAY

    def _end_text(self, start: int, length: int) -> str:
        match self.domain.fields[self.timing.end].kind:
            case "number":
                return str(length // DAY)
            case "date":
                return date.fromordinal((start + length) // DAY).isoformat()
        return clock_text((start + length) % DAY)
