"""Opening hours, in OpenStreetMap's notation. A day's minutes are the bits of an integer, from midnight."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from rejoinder.errors import RejoinderError
from rejoinder.tasks.calendar.holds import datetime_of, moment_of
from rejoinder.tasks.values import DAY, MONTHS, WEEKDAYS, place_in

NEVER = "off"
_UNSUPPORTED = re.compile(r'\b(?:PH|SH|sunrise|sunset|dawn|dusk|unknown)\b|["|]|\d\+')
"""The library takes these, but knows no place here, or leaves the hours in doubt."""
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_QUARTER = 15


def minutes_between(first: int, stop: int) -> int:
    """The day's minutes from `first` up to `stop`, which is left out."""
    first, stop = max(first, 0), min(stop, DAY)
    return (1 << stop) - (1 << first) if first < stop else 0


def is_written_out(text: str) -> bool:
    """Hours or closed days themselves, and not the name of a column that holds them."""
    return bool(re.search(r"\d", text)) or _parsed(_in_notation(text)) is not None


def read_hours(text: str) -> str:
    hours = _in_notation(text)
    if _parsed(hours) is None:
        raise RejoinderError(f'{text!r} is no opening hours. Write "Mo-Fr 09:00-17:00; Sa 09:00-12:00".')
    return hours


def read_closed(texts: Iterable[str]) -> str:
    """Closed days, as rules to put after opening hours."""
    rules = ""
    for text in filter(None, (part.strip() for each in texts for part in re.split("[;,]", each))):
        rule = f"; {_ISO_DATE.sub(_date_in_notation, _in_notation(text)).replace(' to ', '-')} off"
        if _parsed(f"24/7{rule}") is None:
            raise RejoinderError(
                f'{text!r} is no closed day. Write "2027-12-24", "2027-08-02 to 2027-08-13" or "Dec 25".'
            )
        rules += rule
    return rules


@lru_cache(maxsize=2**16)
def openings(hours: str, day: int) -> tuple[tuple[int, int], ...]:
    """When it opens and closes, in minutes from this day's midnight. An opening may run into another day."""
    from opening_hours import State

    midnight, found = day * DAY, []
    around = datetime_of(midnight - DAY), datetime_of(midnight + 2 * DAY)
    for since, until, state, _ in _parsed(hours).intervals(*around):
        opens, closes = moment_of(since) - midnight, moment_of(until) - midnight
        if state == State.OPEN and opens < DAY and closes > 0:
            found.append((0 if opens == -DAY else opens, closes))  # open round the clock: count from midnight
    return tuple(found)


@lru_cache(maxsize=2**16)
def start_minutes(hours: str, day: int, length: int, every: int, zone: ZoneInfo | None) -> int:
    """When a booking of this length may start. None touches a time that the clocks skip."""
    starts = 0
    for opens, closes in openings(hours, day):
        for start in range(opens, closes - length + 1, every):
            starts |= minutes_between(start, start + 1)
    for skipped in (*_skipped(day, zone), *(DAY + minute for minute in _skipped(day + 1, zone))):
        starts &= ~minutes_between(skipped - length + 1, skipped + _QUARTER)
    return starts


@lru_cache(maxsize=2**12)
def _skipped(day: int, zone: ZoneInfo | None) -> tuple[int, ...]:
    """The quarter hours that this day lacks."""

    def exists(minute: int) -> bool:
        when = datetime_of(day * DAY + minute)
        return (
            datetime.fromtimestamp(when.replace(tzinfo=zone).timestamp(), zone).replace(tzinfo=None) == when
        )

    return tuple(minute for minute in range(0, DAY, _QUARTER) if not exists(minute))


@lru_cache(maxsize=2**12)
def _parsed(hours: str) -> Any:
    from opening_hours import OpeningHours, validate

    return OpeningHours(hours) if validate(hours) and not _UNSUPPORTED.search(hours) else None


def _in_notation(text: str) -> str:
    """The notation has only Mo and Dec, where people also write Monday and december."""

    def short(word: re.Match[str]) -> str:
        if place_in(WEEKDAYS, word[0]) is not None:
            return word[0][:2].title()
        return word[0] if place_in(MONTHS, word[0]) is None else word[0][:3].title()

    return re.sub(r"[A-Za-z]{3,}", short, text.replace("\u2013", "-"))


def _date_in_notation(found: re.Match[str]) -> str:
    try:
        day = date.fromisoformat(found[0])
    except ValueError:
        raise RejoinderError(f"there is no such day as {found[0]}. Correct it.") from None
    return f"{day.year} {MONTHS[day.month - 1][:3].title()} {day.day:02}"
