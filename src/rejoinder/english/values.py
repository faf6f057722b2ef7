"""The one reader of values that users give: for a booking's details, and for wishes on typed columns."""

import math
import re
from datetime import date, datetime, timedelta

from rejoinder.english.clock import read_time
from rejoinder.english.contacts import read_email, read_person, read_phone
from rejoinder.english.dates import in_full, read_date
from rejoinder.english.headers import spelled_out
from rejoinder.english.quantities import UNITS, in_digits, is_party, read_number, read_party
from rejoinder.english.reasons import NEEDS_A_DAY
from rejoinder.tasks.problems import some
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import (
    DAY,
    MONTHS,
    WEEKDAYS,
    InvalidValueError,
    amount_text,
    number_text,
    parse_time,
    place_in,
    spaced,
)

LONGEST_VALUE = 1000
_LONGEST_WORDING = 200
"""Of a number, a time or a date."""
_PARTY = re.compile(
    r"people|person|party|guest|seat|passenger|travell?er|ticket|diner|cover|pax|rider|adult|child|kid|attendee"
)
_STAY = re.compile(r"night|days|stay")
_EVENINGS = re.compile(r"restaurant|dinner|dining|\b(?:table|bar|pub|cinema|movie|film|theat(?:re|er))s?\b")
_ROOM_FOR = re.compile(r"sleeps|capacity|accommodates|occupancy|berths")
_RANKS = re.compile(r"floor|storey|level|grade|class|edition|tier")
_CLOCK = re.compile(r"(?:[01]\d|2[0-3]):[0-5]\d")


def read_value(field: Field, text: str, now: datetime, near: int | None = None) -> str:
    """A date as 2027-02-09, a time as 16:00, a number in digits, a listed value as listed, or else as typed.

    `near` is a time given earlier, in minutes, which settles an hour with no am or pm. A wish on a column
    of dates may also be a year or a month, 2027-02.
    """
    text = text.strip()
    if text in field.listed:
        return text
    if not text:
        raise InvalidValueError("I did not get a value for that.")
    if len(text) > (LONGEST_VALUE if field.kind in ("text", "list") else _LONGEST_WORDING):
        raise InvalidValueError("That is too long.")
    if field.listed:
        return _listed(field, text, now, near)
    if field.detail:
        return _within_range(field, _of_kind(field, text, now, near), now)
    return _for_a_column(field, text, now, near)


def amount_of(field: Field, text: str) -> float | None:
    """What a cell or a wish amounts to: a number, minutes, a day's number, or a place among ordered words."""
    first = field.column.span(text)[0]
    return None if math.isnan(first) else first


def proposal(field: Field, now: datetime) -> str | None:
    """A detail for a user who does not mind. None where only the user can know."""
    least, most = field.range
    if field.kind == "weekday":
        coming = (WEEKDAYS[(now.weekday() + ahead) % 7] for ahead in range(1, 8))
        return next(filter(None, map(field.column.spelling, coming)))
    if field.listed:
        return field.listed[0]
    if field.kind == "date" and most >= 0:
        return (now.date() + timedelta(min(max(1, least), most))).isoformat()
    if field.kind == "time":
        return amount_text("time", min(max(60 * (19 if _of_evenings(field) else 12), least), most))
    return number_text(least) if field.kind == "number" else None


def _for_a_column(field: Field, text: str, now: datetime, near: int | None) -> str:
    if field.kind not in ("number", "time", "date", "weekday"):
        return text
    try:
        return _of_kind(field, text, now, near)
    except InvalidValueError:
        if not field.domain.schema.owner and (spelled := field.column.spelling(text)):  # "free" among prices
            return spelled
        raise


def _of_kind(field: Field, text: str, now: datetime, near: int | None) -> str:
    match field.kind:
        case "number":
            return _number(field, text)
        case "time":
            return _time(field, text, now, near)
        case "date":
            return _date(field, text, now)
        case "weekday":
            return _weekday(field, text, now)
        case "email":
            return read_email(text)
        case "phone":
            return read_phone(text)
        case "person":
            return read_person(text)
    return text


def _listed(field: Field, text: str, now: datetime, near: int | None) -> str:
    spelling = field.column.spelling
    if found := (field.kind != "time" and spelling(text)) or spelling(_of_kind(field, text, now, near)):
        return found
    raise InvalidValueError(f"That is not on offer. The choices are {some(field.listed, 12)}.")


def _within_range(field: Field, value: str, now: datetime) -> str:
    if field.kind == "date":
        _check_day(date.fromisoformat(value), now.date(), *field.range)
    elif field.kind == "time":
        _check_amount(field, parse_time(value) or 0, "from", "by")
    elif field.kind == "number":
        _check_amount(field, float(value), "at least", "at most")
    return value


def _check_day(day: date, today: date, least: float, most: float) -> None:
    if least == 0 and day < today:
        raise InvalidValueError(f"{in_full(day)} is in the past.")
    if not least <= (day - today).days <= most:
        ends = (in_full(today + timedelta(days)) for days in (least, most))
        raise InvalidValueError(f"It must be from {' to '.join(ends)}.")


def _check_amount(field: Field, amount: float, lower_bound: str, upper_bound: str) -> None:
    least, most = field.range
    if amount < least:
        raise InvalidValueError(f"It must be {lower_bound} {amount_text(field.kind, least)}.")
    if amount > most:
        raise InvalidValueError(f"It must be {upper_bound} {amount_text(field.kind, most)}.")
    if amount % 1 and isinstance(least + most, int):
        raise InvalidValueError("It must be a whole number.")


def _number(field: Field, text: str) -> str:
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    if _counts_people(field, text):
        return read_party(text)
    if _RANKS.search(field.words):
        text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", in_digits(text))
    return _measured(field, text)


def _measured(field: Field, text: str) -> str:
    """Where amounts are large, "0.7m" is 700,000."""
    unit, scale = _unit(field), _scale(field)
    largest = (field.column.extent or (0, 0))[1]
    if largest * scale >= 100_000 and unit not in ("m", "metre", "meter", "km"):
        text = re.sub(r"(?i)(?<=\d) ?m\b", " million", text)
    number = read_number(text, unit, field.column.amount)
    is_in_full = scale > 1 and abs(float(number)) >= min(scale, 10 * largest or scale)
    return number_text(float(number) / scale) if is_in_full else number


def _counts_people(field: Field, text: str) -> bool:
    """A slot of another name takes a party too, if the text plainly is one."""
    if _STAY.search(field.words):
        return False
    if field.detail:
        return bool(_PARTY.search(field.words)) or is_party(text)
    return bool(_PARTY.search(field.words) or _ROOM_FOR.search(field.words)) and is_party(text)


def _unit(field: Field) -> str:
    """That of the cells, or the one in the slot's name."""
    words = [word.removesuffix("s") for word in spelled_out(field.words).removeprefix("min ").split()]
    named = next((word for word in words if word in UNITS), "")
    return field.column.unit or ("day" if _STAY.search(field.words) and named != "week" else named)


def _scale(field: Field) -> float:
    """Of a column such as Revenue (Millions)."""
    return 1e6 if "million" in field.words else 1e3 if "thousand" in field.words else 1


def _time(field: Field, text: str, now: datetime, near: int | None) -> str:
    if _CLOCK.fullmatch(text) and (near is None or text[:2] not in ("10", "11")):
        return text
    if not field.detail:
        return _time_in_a_column(field, text, now, near)
    hours = field.column.extent if field.listed else field.range
    return read_time(text, now, near, hours or (0, DAY), 10 if _of_evenings(field) else 8).replace(
        "24:", "00:"
    )


def _time_in_a_column(field: Field, text: str, now: datetime, near: int | None) -> str:
    hours = field.column.extent or (0, DAY)
    if re.fullmatch(r"(?:2[4-9]|[34]\d):[0-5]\d", text) and (parse_time(text) or 0) <= hours[1] + 60:
        return text  # timetables count on past midnight
    return read_time(text, now, near, hours, 1 if re.fullmatch(r"\d:\d\d", text) else 7)


def _date(field: Field, text: str, now: datetime) -> str:
    order = field.domain.schema.dates
    if text.isalpha() and in_digits(text).isdigit():  # the "two" of "two beds"
        raise InvalidValueError(NEEDS_A_DAY)
    if field.detail:
        return read_date(text, now, order, past=field.range[1] <= 0)
    past = (field.column.extent or (0, math.inf))[1] < now.toordinal()
    said = in_digits(text).removeprefix("in ")
    if re.fullmatch(r"\d{4}(?:-(?:0[1-9]|1[0-2]))?", said):
        return said
    if (found := re.fullmatch(r"([a-z]+)\.?(?:,? \d{4})?", said)) and place_in(MONTHS, found[1]) is not None:
        return read_date(f"1 {said}", now.replace(day=1), past=past)[:7]
    return read_date(text, now, order or field.column.convention, past)


def _weekday(field: Field, text: str, now: datetime) -> str:
    """A date stands for its weekday only within the coming week, or where nothing is booked."""
    place = place_in(WEEKDAYS, re.sub(r"^(?:on |this |next )+|(?<=day)s$", "", text.lower()))
    if place is not None:
        return WEEKDAYS[place]
    if re.fullmatch(r"\d+", in_digits(text)):  # the "two" of "for two days"
        raise InvalidValueError("I need a day of the week.")
    day = date.fromisoformat(read_date(text, now, field.domain.schema.dates))
    is_dated = re.search(r"\d|week|fortnight|after next|last|christmas|year|yesterday", in_digits(text))
    if field.domain.details and is_dated and not 0 <= (day - now.date()).days < 7:
        raise InvalidValueError(
            f"I can only go by the day of the week, within the coming seven days, and that is {in_full(day)}."
        )
    return WEEKDAYS[day.weekday()]


def _of_evenings(field: Field) -> bool:
    return bool(_EVENINGS.search(f"{spaced(field.domain.name)} {field.domain.schema.description.lower()}"))
