"""Ranges, whose two ends may share a month, a unit or an am or pm: "12th to 15th feb", "90-150k"."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from rejoinder.english.clock import length_of, possible_times
from rejoinder.english.dates import read_date
from rejoinder.english.quantities import MULTIPLES, NUMBER, UNITS, in_digits
from rejoinder.english.reasons import ENDS_ANOTHER_DAY, NEEDS_A_DAY
from rejoinder.english.values import amount_of, read_value
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import (
    DAY,
    MONTHS,
    WEEKDAYS,
    InvalidValueError,
    clock_text,
    parse_time,
    place_in,
    plain,
)

_RANGE = re.compile(
    r"between (.+?) (?:and|&) (.+)"
    r"|(?:from |between )?(.+?)(?: (?:to|till?|until|through|thru) | ?[-\u2013\u2014] ?)(.+)"
)
_OPEN_DAY = re.compile(
    r"(?:(?:on|the|that|following) )*(\d\d?(?:st|nd|rd|th)?|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)"
    r"(?: after| morning| afternoon| evening| night)?\.?"
)
"""A day that only the other end can place in a week or a month."""
_NEXT_DAY = re.compile(r"(?:the )?(?:(?:next|following) (?:day|morning)|(?:day|morning) after)")
_DURATION = re.compile(
    rf"(?:for |about |only )*((?:(?:{NUMBER}|an?)[ -]?"
    r"(?:hour|hr|minute|min|day|night|week|fortnight)s?(?: and | )?)+)(?:long|later)?"
)
_A_CLOCK = re.compile(r"\d ?[ap]\.?m\b|\d:\d\d|\b(?:noon|midday|midnight|o'?clock)\b|\bat \d\d?$")
_A_DAY = re.compile(rf"\b(?:{'|'.join(WEEKDAYS + MONTHS)}|today|tonight|tomorrow)\b|\d(?:st|nd|rd|th)\b")
_MOST_DAYS = 36_500
_YEAR = re.compile(r"\b\d{4}\b")


def split_range(field: Field, text: str, now: datetime) -> tuple[str, str] | None:
    """The ends of a range that came as one value. None for any text that is not both ends of one."""
    found = _RANGE.fullmatch(plain(text)) if field.kind in ("number", "time", "date", "weekday") else None
    if not found or _reads(field, text, now):
        return None
    ends = whole_ends(field, found[1] or found[3], found[2] or found[4], now)
    return ends if all(_reads(field, end, now) for end in ends) else None


def also_gives(field: Field, text: str, now: datetime) -> bool:
    """Whether a time's words hold a day too, or a day's words a time: "Sunday at 10:15"."""
    cue = _A_CLOCK if field.kind == "time" else _A_DAY
    return bool(cue.search(in_digits(text))) and _reads(field, text, now)


def whole_ends(field: Field, first: str, last: str, now: datetime) -> tuple[str, str]:
    """Each end with what only the other says. Ends that cannot be read are left as they are."""
    complete = {"number": _whole_numbers, "time": _whole_times, "date": _whole_dates}.get(field.kind)
    with suppress(InvalidValueError, OverflowError):
        if complete:
            return complete(field, first, last, now)
    return first, last


def read_end(field: Field, text: str, start: str, now: datetime) -> str:
    """The end of a stay or a period. "Sunday", "the 22nd" and "at 9" are the first such after its start."""
    if field.kind == "time":
        text = _time_after(parse_time(start) or 0, text, now)
    elif field.kind == "date":
        text = _day_after(date.fromisoformat(start), text)
    return read_value(field, text, now)


def _reads(field: Field, text: str, now: datetime) -> bool:
    try:
        read_value(field, text, now)
    except InvalidValueError:
        return False
    return True


def _whole_numbers(field: Field, first: str, last: str, now: datetime) -> tuple[str, str]:
    def is_ascending(*ends: str) -> bool:
        low, high = (amount_of(field, read_value(field, end, now)) or 0 for end in ends)
        return low <= high

    if _YEAR.fullmatch(first) and re.fullmatch(r"\d\d", last) and last > first[2:]:  # 2015-18
        return first, first[:2] + last
    low, high = _unit_words(first), _unit_words(last)
    if high and not low and is_ascending(f"{first} {high}", last):
        return f"{first} {high}", last
    if low and not high and not is_ascending(first, last):
        return first, f"{last} {low}"
    return first, last


def _unit_words(text: str) -> str:
    """The "k" of 150k, or the "thousand miles" of "ninety thousand miles"."""
    words = re.findall(r"[a-z]+", text.lower())
    return " ".join(word for word in words if word.removesuffix("s") in MULTIPLES.keys() | UNITS.keys())


def _whole_times(field: Field, first: str, last: str, now: datetime) -> tuple[str, str]:
    starts = possible_times(first, now)
    if len(starts) > 1 and not _duration(last) and len(ends := possible_times(last, now)) == 1:
        start = min(starts, key=lambda start: (ends[0] - start - 1) % DAY)
        return _in_so_many_words(start), last
    start = parse_time(read_value(field, first, now)) or 0
    return first, _time_after(start, last, now)


def _time_after(start: int, text: str, now: datetime) -> str:
    if length := _duration(text):
        if length.days:
            raise InvalidValueError(ENDS_ANOTHER_DAY)
        return _in_so_many_words((start + 60 * length.hours + length.minutes) % DAY)
    ends = possible_times(text, now)
    return _in_so_many_words(min(ends, key=lambda end: (end - start - 1) % DAY)) if ends[1:] else text


def _duration(text: str) -> relativedelta | None:
    """An end may be given as a length: "two hours", "3 nights"."""
    found = _DURATION.fullmatch(in_digits(text))
    is_a_clock = re.fullmatch(r"\d{3,} ?h.*", in_digits(text))  # 1900 hours
    return length_of(found[1].replace("-", " ")) if found and not is_a_clock else None


def _in_so_many_words(minutes: int) -> str:
    """10:00 could still be taken for the evening."""
    return f"{clock_text(minutes)} am" if 600 <= minutes < 720 else clock_text(minutes)


def _whole_dates(field: Field, first: str, last: str, now: datetime) -> tuple[str, str]:
    if _OPEN_DAY.fullmatch(in_digits(last)) or _NEXT_DAY.fullmatch(plain(last)) or _duration(last):
        return first, _day_after(_day(field, first, now), last)
    if (year := _YEAR.search(last)) and place_in(MONTHS, first) is not None:  # March to May 2020
        return f"{first} {year[0]}", last
    if not _depends_on_the_end(first, last):
        return first, last
    eve = datetime.combine(_day(field, last, now) - timedelta(1), time())
    return read_date(first, eve, field.domain.schema.dates, past=True), last


def _depends_on_the_end(first: str, last: str) -> bool:
    """Whether only the end has a month, or a year."""
    if open_day := _OPEN_DAY.fullmatch(in_digits(first)):
        return open_day[1][0].isdigit()
    return bool(_YEAR.search(last) and re.search(r"\d", in_digits(first)) and not _YEAR.search(first))


def _day(field: Field, text: str, now: datetime) -> date:
    try:
        return date.fromisoformat(read_value(field, text, now))
    except ValueError:  # a month or a year
        raise InvalidValueError(NEEDS_A_DAY) from None


def _day_after(start: date, text: str) -> str:
    """The date that an open day is, or else the text as it was."""
    if length := _duration(text):
        return (start + relativedelta(days=min(length.days, _MOST_DAYS))).isoformat()
    if _NEXT_DAY.fullmatch(plain(text)):
        return (start + timedelta(1)).isoformat()
    if not (found := _OPEN_DAY.fullmatch(in_digits(text))):
        return text
    earliest = start + timedelta(1) if found[1][0].isdigit() else start  # a weekday is never today
    return read_date(found[1], datetime.combine(earliest, time()))
