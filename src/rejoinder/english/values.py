"""The one reader of values that users give: for a booking's details, and for wishes on typed columns."""

import math
import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from rejoinder.english.clock import read_time
from rejoinder.english.dates import in_full, read_date
from rejoinder.english.quantities import UNITS, in_digits, read_number, read_party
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
_INTRODUCTION = r"(?:(?:my|the) (?:\w+ )?name is|it'?s|(?:it|this) is|i am|i'm|under(?: the name(?: of)?)?) "
_OPEN_DAY = re.compile(r"(?:on )?(?:the )?(?:\d\d?(?:st|nd|rd|th)?|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)")
_CLOCK = re.compile(r"(?:[01]\d|2[0-3]):[0-5]\d")


def read_value(field: Field, text: str, now: datetime, near: int | None = None) -> str:
    """A date as 2027-02-09, a time as 16:00, a number in digits, a listed value as listed, or else as typed.

    `near` is a time given earlier, in minutes, which settles an hour with no am or pm. A wish on a column
    of dates may also be a year or a month, 2027-02.
    """
    kind, listed, text = field.kind, field.listed, text.strip()
    if text in listed:
        return text
    if not text or len(text) > (LONGEST_VALUE if kind in ("text", "list") else _LONGEST_WORDING):
        raise InvalidValueError("That is too long." if text else "I did not get a value for that.")
    if listed:
        return _listed(field, text, now, near)
    if field.detail:
        return _within_range(field, _of_kind(field, text, now, near), now)
    if kind not in ("number", "time", "date", "weekday"):
        return text
    try:
        return _of_kind(field, text, now, near)
    except InvalidValueError:
        if spelled := field.column.spelling(text):  # such as "free" among prices
            return spelled
        raise


def read_end(field: Field, text: str, start: str, now: datetime) -> str:
    """The last day of a stay. "Sunday" and "the 22nd" are the first such day after its start."""
    if field.kind == "date" and _OPEN_DAY.fullmatch(in_digits(text)):
        day_after = datetime.fromisoformat(start) + timedelta(1)
        is_weekday = not re.search(r"\d", in_digits(text))
        return read_value(field, read_date(text, day_after - timedelta(is_weekday)), now)
    return read_value(field, text, now)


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


def read_email(text: str) -> str:
    from email_validator import EmailNotValidError, validate_email

    if "@" not in text:  # as it is spoken
        text = re.sub(r" at ", "@", re.sub(r" dot ", ".", text, flags=re.I), flags=re.I)
    found = re.findall(r"[^\s<>(),;:\"]+@[^\s<>(),;:\"]*[^\s<>(),;:\".!?']", text)
    with suppress(EmailNotValidError):
        if len(found) == text.count("@") == 1 and validate_email(found[0], check_deliverability=False):
            return str(found[0])
    raise InvalidValueError("That does not look like an email address.")


def read_phone(text: str) -> str:
    """As typed, or in digits if it was said in words. With a country code it must suit that country."""
    import phonenumbers
    from phonenumbers import is_possible_number_with_reason

    said = re.sub(r"\b(?:oh|o)\b", "0", in_digits(text)).replace("plus ", "+")
    said = re.sub(r"(double|triple) (\d)", lambda n: n[2] * (2 if n[1] == "double" else 3), said)
    number = r"\(?\+?\d[\d ()./-]*\d(?: ?(?:x|ext\.?) ?\d+)?"
    in_words = len(re.findall(r"\d", said)) > len(re.findall(r"\d", text))
    found = re.findall(number, said.replace(" ", "") if in_words else text)
    if len(found) == 1 and 6 <= len(re.sub(r"\D|x.*", "", found[0])) <= 15:
        with suppress(phonenumbers.NumberParseException):
            whole = phonenumbers.ValidationResult.IS_POSSIBLE
            if "+" not in found[0] or is_possible_number_with_reason(phonenumbers.parse(found[0])) == whole:
                return str(found[0])
    raise InvalidValueError("That does not look like a phone number.")


def read_person(text: str) -> str:
    name = re.sub(f"^(?:{_INTRODUCTION})+|,? (?:thanks|please)$", "", text.strip(), flags=re.I).strip()
    if len(name) > 100 or not re.search(r"[^\W\d_]", name) or re.search(r"[\d@<>{}=?!/\\]", name):
        raise InvalidValueError("That does not look like a name.")
    return name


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
    least, most = field.range
    if field.kind == "date":
        day, today = date.fromisoformat(value), now.date()
        if least == 0 and day < today:
            raise InvalidValueError(f"{in_full(day)} is in the past.")
        if not least <= (day - today).days <= most:
            ends = (in_full(today + timedelta(days)) for days in (least, most))
            raise InvalidValueError(f"It must be from {' to '.join(ends)}.")
    elif field.kind in ("number", "time"):
        amount = float(value) if field.kind == "number" else parse_time(value) or 0
        if not least <= amount <= most:
            side, end = ("least", least) if amount < least else ("most", most)
            said = f"at {side}" if field.kind == "number" else "from" if amount < least else "by"
            raise InvalidValueError(f"It must be {said} {amount_text(field.kind, end)}.")
        if amount % 1 and isinstance(least + most, int):
            raise InvalidValueError("It must be a whole number.")
    return value


def _number(field: Field, text: str) -> str:
    words = field.words
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    if field.detail and _PARTY.search(words) and not _STAY.search(words):
        return read_party(text)
    named = (word for word in (each.removesuffix("s") for each in words.split()) if word in UNITS)
    unit = field.column.unit or ("day" if _STAY.search(words) else next(named, ""))
    number = read_number(text, unit, field.column.amount)
    scale = 1e6 if "million" in words else 1e3 if "thousand" in words else 1  # Revenue (Millions)
    return number_text(float(number) / scale) if abs(float(number)) >= scale > 1 else number


def _time(field: Field, text: str, now: datetime, near: int | None) -> str:
    if _CLOCK.fullmatch(text) and (near is None or text[:2] not in ("10", "11")):
        return text
    hours = field.range if field.detail and not field.listed else field.column.extent or (0, DAY)
    if field.detail:
        found = read_time(text, now, near, hours, 10 if _of_evenings(field) else 8)
        return found.replace("24:", "00:")
    if re.fullmatch(r"(?:2[4-9]|[34]\d):[0-5]\d", text) and (parse_time(text) or 0) <= hours[1] + 60:
        return text  # timetables count on past midnight
    return read_time(text, now, near, hours, 1 if re.fullmatch(r"\d:\d\d", text) else 7)


def _date(field: Field, text: str, now: datetime) -> str:
    order = field.domain.schema.dates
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
    day = date.fromisoformat(read_date(text, now, field.domain.schema.dates))
    is_dated = re.search(r"\d|week|fortnight|after next|last|christmas|year|yesterday", in_digits(text))
    if field.domain.details and is_dated and not 0 <= (day - now.date()).days < 7:
        raise InvalidValueError(
            f"I can only go by the day of the week, within the coming seven days, and that is {in_full(day)}."
        )
    return WEEKDAYS[day.weekday()]


def _of_evenings(field: Field) -> bool:
    return bool(_EVENINGS.search(f"{spaced(field.domain.name)} {field.domain.schema.description.lower()}"))
