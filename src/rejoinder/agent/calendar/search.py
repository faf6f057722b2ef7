"""One search for free times, among some rows and for one need."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, reduce
from itertools import islice
from operator import or_
from typing import NamedTuple

from rejoinder.agent.calendar.diary import Diary, Need
from rejoinder.agent.sources.base import Row
from rejoinder.tasks.calendar.holds import moment_of
from rejoinder.tasks.calendar.hours import minutes_between
from rejoinder.tasks.calendar.rules import Rules
from rejoinder.tasks.values import DAY

HORIZON = 90
"""The most days that one search looks at."""
ALL_DAY = minutes_between(0, DAY)
_DAYS_BACK = 7
"""How far before a wanted day the nearest times are looked for."""

Listed = Callable[[Sequence[Row], date, date], Iterable[tuple[str, datetime]]]
"""The owner's own free times, each with its row's key, from one day to another."""


class Opening(NamedTuple):
    start: int
    row: Row


@dataclass
class Search:
    diary: Diary
    rows: Sequence[Row]
    need: Need
    now: datetime
    ignored: Collection[str] = ()
    """The keys of the user's own bookings that would give way."""
    listed: Listed | None = None

    def openings(self, days: Iterable[int], minutes: int = ALL_DAY) -> Iterator[Opening]:
        """Each free time in order, with the first row that has it."""
        for start, rows in self._starts(days, minutes):
            yield Opening(start, next(rows))

    def at(self, start: int) -> Iterator[Opening]:
        """Every row that is free then."""
        for _, rows in self._starts([start // DAY], 1 << start % DAY):
            yield from (Opening(start, row) for row in rows)

    def nearest(self, start: int, count: int) -> list[Opening]:
        """On either side, in order."""
        found: list[Opening] = []
        first = start // DAY - _DAYS_BACK
        for each in self.openings(range(first, first + HORIZON)):
            found.append(each)
            if len(found) >= count and found[-count].start > start:
                break
        found.sort(key=lambda each: abs(each.start - start))
        return sorted(found[:count], key=lambda each: each.start)

    def is_open(self, days: Iterable[int], minutes: int) -> bool:
        """Whether some row would be free if nothing were booked."""
        need = self.need._replace(any_minute=True)
        return any(self.diary.opening(each, day, need) & minutes for day in days for each in self._rules)

    def exceeded(self) -> tuple[str, int] | None:
        """A detail whose number is too large for every row, with the most that any takes."""
        limits = [self.diary.exceeded(rules, self.need) for rules in self._rules]
        return max(filter(None, limits), key=lambda limit: limit[1], default=None) if all(limits) else None

    def shortest(self) -> int:
        """The fewest minutes that any row is booked for."""
        return min((rules.length for rules in self._rules if rules.capacity), default=0)

    @cached_property
    def _rules(self) -> set[Rules]:
        return {self.diary.rules(row.cells) for row in self.rows}

    def _starts(self, days: Iterable[int], minutes: int) -> Iterator[tuple[int, Iterator[Row]]]:
        days = self.bookable(days)
        need = self.need._replace(any_minute=bool(self.listed))
        listed = self._listed_minutes(self.listed, days) if self.listed and days else None
        for day in days:
            wanted = minutes & self._bookable_minutes(day)
            free = self.diary.free(self.rows, day, need, wanted, self.ignored)
            if free and listed is not None:
                free = [own & listed[row.key, day] for row, own in zip(self.rows, free, strict=True)]
            for minute in _bits(reduce(or_, filter(None, free), 0) & wanted):
                yield day * DAY + minute, _rows_free_at(minute, self.rows, free)

    def bookable(self, days: Iterable[int]) -> list[int]:
        """Those that are neither past nor outside the task's `ranges`."""
        today, (least, most) = self.now.toordinal(), self.diary.domain.fields[self.diary.timing.day].range
        return list(islice((day for day in days if max(least, 0) <= day - today <= most), HORIZON))

    def _bookable_minutes(self, day: int) -> int:
        if self.diary.timing.is_stay:
            return ALL_DAY
        least, most = self.diary.domain.fields[self.diary.timing.time].range
        return minutes_between(max(int(least), moment_of(self.now) + 1 - day * DAY), int(most) + 1)

    def _listed_minutes(self, listed: Listed, days: list[int]) -> dict[tuple[str, int], int]:
        minutes = defaultdict[tuple[str, int], int](int)
        for key, start in listed(self.rows, date.fromordinal(min(days)), date.fromordinal(max(days))):
            day, minute = divmod(moment_of(start.astimezone(self.diary.zone) if start.tzinfo else start), DAY)
            minutes[key, day] |= 1 << (0 if self.diary.timing.is_stay else minute)
        return minutes


def _rows_free_at(minute: int, rows: Sequence[Row], free: Sequence[int]) -> Iterator[Row]:
    return (row for row, own in zip(rows, free, strict=True) if own and own >> minute & 1)


def _bits(mask: int) -> Iterator[int]:
    """The places of those that are set, from the lowest."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
