"""The time that a booking takes up. A moment is the minutes on the task's wall clock since the year 1."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from rejoinder.tasks.values import DAY


class Hold(NamedTuple):
    resource: str
    """The domain and the row's key."""
    starts: int
    ends: int
    """The first moment that is free again. A stay runs from midnight to midnight, a day for each night."""
    units: int = 1
    """Of the row's capacity."""

    @property
    def days(self) -> range:
        """Those that it touches, as ordinals."""
        return range(self.starts // DAY, (self.ends - 1) // DAY + 1)

    def overlaps(self, other: "Hold") -> bool:
        return self.starts < other.ends and other.starts < self.ends


def moment_of(when: datetime) -> int:
    return when.toordinal() * DAY + when.hour * 60 + when.minute


def datetime_of(moment: int) -> datetime:
    return datetime.fromordinal(moment // DAY) + timedelta(minutes=moment % DAY)


def loads(holds: Iterable[Hold]) -> Iterator[tuple[int, int, int]]:
    """Each stretch of time in which the same number of units are held: its start, its end and that number."""
    steps = Counter[int]()
    for hold in holds:
        steps[hold.starts] += hold.units
        steps[hold.ends] -= hold.units
    load, since = 0, 0
    for moment in sorted(steps):
        if load:
            yield since, moment, load
        load, since = load + steps[moment], moment


def peak_load(holds: Iterable[Hold], starts: int, ends: int) -> int:
    """The most units that are held at once between two moments."""
    return max((load for since, until, load in loads(holds) if since < ends and starts < until), default=0)
