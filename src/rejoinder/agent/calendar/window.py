"""The days and the times of day that a user's bounds leave open."""

from collections.abc import Sequence
from datetime import date

from rejoinder.agent.calendar.search import ALL_DAY, HORIZON
from rejoinder.tasks.calendar.hours import minutes_between
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.values import DAY, parse_time

_LAST_DAY = date.max.toordinal() - 2 * 366
"""So that a stay that starts then still ends within the calendar."""


def days_within(bounds: Sequence[Constraint], first: int) -> list[int]:
    """As ordinals, from `first`, and as many as one search looks at."""
    each_bound = [
        _ranges(bound, [date.fromisoformat(v).toordinal() for v in bound.values], _LAST_DAY)
        for bound in bounds
    ]
    starts = [first, *(min(each.start for each in ranges) for ranges in each_bound if ranges)]
    days: Sequence[int] = range(max(starts), min(max(starts) + HORIZON, _LAST_DAY))
    for ranges in each_bound:
        days = [day for day in days if any(day in each for each in ranges)]
    return list(days)


def minutes_within(bounds: Sequence[Constraint]) -> int:
    """Nothing that starts at six is "between twelve and six"."""
    minutes = ALL_DAY
    for bound in bounds:
        values, allowed = [parse_time(value) or 0 for value in bound.values], 0
        if bound.operator == "between":
            values[-1] = (values[-1] or DAY) - 1
        for each in _ranges(bound, values, DAY):
            allowed |= minutes_between(each.start, each.stop)
        minutes &= allowed
    return minutes


def _ranges(bound: Constraint, values: list[int], end: int) -> list[range]:
    low, high = min(values), max(values)
    if bound.operator == "is not":
        ordered = sorted(values)
        return [range(after + 1, until) for after, until in zip([-1, *ordered], [*ordered, end], strict=True)]
    one_range = {
        "at least": range(low, end),
        "above": range(low + 1, end),
        "at most": range(high + 1),
        "below": range(high),
        "between": range(low, high + 1),
    }.get(bound.operator)
    return [range(value, value + 1) for value in values] if one_range is None else [one_range]
