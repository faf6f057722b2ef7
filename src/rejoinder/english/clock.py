"""Times of day, and lengths of time, as people say them."""

import re
from datetime import UTC, datetime

from dateutil.relativedelta import relativedelta

from rejoinder.english.quantities import NUMBER, in_digits, rewritten
from rejoinder.english.reasons import NEEDS_ONE_TIME
from rejoinder.tasks.values import DAY, InvalidValueError, clock_text

PARTS_OF_THE_DAY = {
    "morning": ("05:00", "12:00"),
    "afternoon": ("12:00", "18:00"),
    "evening": ("17:00", "24:00"),
    "night": ("20:00", "24:00"),
}
HALF_DAY = DAY // 2
_NEAR = 4 * 60
_MINUTES = {"min": 1, "minute": 1, "m": 1, "hour": 60, "hr": 60, "h": 60}
_DAYS = {"day": 1, "night": 1, "week": 7, "fortnight": 14}
_MONTHS = {"month": 1, "year": 12}
_LENGTH = re.compile(rf"(?:({NUMBER})|\ban?\b)? ?(?:more )?({'|'.join(_MINUTES | _DAYS | _MONTHS)})s?\b")
_UNIT = rf"(?:{NUMBER} ?|an? )(?:more )?(?:hours?|hrs?|minutes?|mins?)"
_SPAN = rf"{_UNIT}(?: (?:and )?{_UNIT})?"
_SHORTHAND = [
    (r"\b(in (?:about |around )?\d+) ?(?:h|hrs?|hours?) ?(\d\d?) ?m?(?![\w:]| min)", r"\1 hours \2 minutes"),
    (rf"\b(in (?:about |around )?{NUMBER}) ?h ?(?![a-z])", r"\1 hours "),
    (r"\b(\d+) ?h ?(\d\d?) ?(?:m|mins?)\b", r"\1 hours \2 minutes"),
    (r"(?<=\d) ?m\b", " minutes"),
]
_FROM_NOW = re.compile(rf"\bin (?:about |around )?({_SPAN})|({_SPAN})'? (?:from now|time)")
_WORDINGS = [
    (r"(?<=\d)[ -]?ish\b", ""),
    (r"(\d) (?:oh|o) (\d)\b", r"\1:0\2"),
    (r"(?<=\d);(?=\d\d)", ":"),
    (r"(?<=\d) (?:100|hundred)\b", ":00"),
    (r"(?:12(?::00)? ?)?(?<![a-z])(?:noon|mid-?day)", "12:00 pm"),
    (r"(?:12(?::00)? )?\bmid-?night", "24:00"),
]
_NOW = re.compile(
    r"(?:(?:right|for|just) )?(?:now|(?:straight )?away)|asap|as soon as (?:possible|you can)|immediately|rn"
)
_OFFSET = re.compile(
    rf"(?:({_SPAN})|(quarter|half|(?<![:.\d])\d\d?))[ -]"
    r"(past|after|to|till?|before|of|earlier than|later than) (?=\d)|\b(half)[ -](?=\d)"
)
_CLOCK = re.compile(
    r"(?<![\d:.-])(\d\d?)(?:(?:[:.h]| |-|)(\d\d)(?::\d\d)?)?(?![\d:]|st|nd|rd|th|\.\d)"
    r" ?(?:([ap])(?:\.? ?m)?\b)?"
)
_NO_CLOCK = re.compile(r"\d ?- ?\d(?!\d)|\d-1[0-2]\b|^in \d+$|^\d+ ?min|^\d ?(?:hours?|hrs?)$")
"""6-7pm, in 5, 20 minutes."""
_LATE = re.compile(r"afternoon|arvo|evening|\beve\b|night|tonite|dinner|supper|\bp\.?m\b")
_EARLY = re.compile(r"morning|breakfast|\ba\.m\b|clock am\b")
_ZONE = re.compile(
    r"\b(?:pacific|eastern|central|mountain|atlantic|zulu|utc|gmt|[ecmp][sd]t|[ecp]t|bst|ces?t|ees?t|[ijk]st"
    r"|a[ecw][sd]t|nz[sd]t|sast|sgt|hkt)\b|\b(?:[a-z]+ )?[a-z]+(?= time\b)"
)
_NO_ZONE = re.compile(
    r"\b(?:local|your|the|that|this|same|any|a|on|in|what|good|lunch|dinner|tea|supper|breakfast|night|day"
    r"|morning|afternoon|evening|start|starting|end|arrival|departure|pickup|up|closing|opening|military)$|^[ap]?m$"
)


def length_of(span: str) -> relativedelta:
    """Of a span such as "2 months", "a fortnight" or "an hour and 20 minutes"."""
    length = relativedelta()
    for count, unit in _LENGTH.findall(span):
        amount = float(count or 1)
        months, part_of_a_month = divmod(amount * _MONTHS.get(unit, 0), 1)
        days = amount * _DAYS.get(unit, 0) + 30 * part_of_a_month
        length += relativedelta(
            months=int(months), days=int(days), minutes=round(amount * _MINUTES.get(unit, 0))
        )
    return length


def moment_ahead(said: str, now: datetime) -> datetime | None:
    """When "in 2h15m" or "an hour from now" is. Hours are counted through a change of the clocks."""
    if not (ahead := _FROM_NOW.search(rewritten(said, _SHORTHAND))):
        return None
    try:
        length = length_of(ahead[1] or ahead[2])
        return (now.astimezone(UTC) + length).astimezone(now.tzinfo) if now.tzinfo else now + length
    except (OverflowError, ValueError):
        raise InvalidValueError("I cannot work out when that is.") from None


def read_time(
    text: str,
    now: datetime,
    near: int | None = None,
    hours: tuple[float, float] = (0, DAY - 1),
    mornings_from: int = 7,
) -> str:
    """A time as 16:00. Midnight is 24:00 if it is said so, or by name.

    An hour with no am or pm is the one within `hours`, or else the one close to `near` (both in minutes).
    Failing that, it is in the morning from `mornings_from` to 11, and otherwise after noon.
    """
    times = possible_times(text, now, mornings_from)
    open_then = [time for time in times if hours[0] <= time <= hours[1]] or times
    close = [time for time in open_then if near is not None and abs(time - near) <= _NEAR]
    return clock_text((close or open_then)[0])


def within_day(time: str, day: str) -> str:
    """A bare hour with the part of the day that its date names: "8" and "tonight" give "8 tonight"."""
    part = re.search(r"morning|afternoon|evening|\b(?:to)?night|tonite", day.lower())
    is_bare = re.fullmatch(
        r"(?:at |about |around |half (?:past )?)?[1-9]\d?(?:[:.]\d\d)?(?: ?ish| o'?clock)?", in_digits(time)
    )
    return f"{time} {part[0]}" if part and is_bare else time


def possible_times(text: str, now: datetime, mornings_from: int = 7) -> list[int]:
    """In minutes: one time or, where nothing tells am from pm, both, with the more usual first."""
    said = rewritten(in_digits(text), _WORDINGS)
    if moment := now if _NOW.fullmatch(said.strip(".!")) else moment_ahead(said, now):
        return [60 * moment.hour + moment.minute]
    _refuse_another_zone(said, now)
    shift = 0
    if offset := _OFFSET.search(said):
        shift, said = _minutes(offset), f"{said[: offset.start()]} {said[offset.end() :]}"
    digits, minute, half = _clock_in(said)
    half = half or _half_of_the_day(said, int(digits), shift)
    if minute > 59 or int(digits) > (12 if half == "a" else 24):
        raise InvalidValueError("There is no such time of day.")
    return _on_the_dial(digits, minute + shift, half, mornings_from)


def _clock_in(said: str) -> tuple[str, int, str]:
    """The hour as it was written, the minute, and the "a" or "p" after them."""
    found = _CLOCK.findall(said)
    if len(found) != 1 or _NO_CLOCK.search(said):
        raise InvalidValueError(NEEDS_ONE_TIME)
    digits, minute, half = found[0]
    return digits, int(minute or 0), half


def _on_the_dial(digits: str, minutes: int, half: str, mornings_from: int) -> list[int]:
    hour = int(digits)
    if not 0 < hour <= 12 or (digits.startswith("0") and not half):
        time = 60 * hour + minutes
        return [time if DAY <= time < DAY + 60 else time % DAY]
    early = 60 * (hour % 12) + minutes
    if half:
        return [(early + HALF_DAY if half == "p" else early) % DAY]
    both = [early % DAY, (early + HALF_DAY) % DAY]
    return both if mornings_from <= hour < 12 else both[::-1]


def _half_of_the_day(said: str, hour: int, shift: int) -> str:
    """The "a" or "p" that other words imply, if any do."""
    if hour == 12 and re.search("evening|night", said):
        return "a"
    if hour == 12 and shift < 0 and "morning" in said:  # quarter to 12
        return "p"
    if _EARLY.search(said) or (hour < 5 and re.search(r"\bnight", said)):
        return "a"
    return "p" if _LATE.search(said) else ""


def _minutes(offset: re.Match[str]) -> int:
    """What "quarter to", "20 minutes after" or the "half" of "half eight" adds."""
    span, word, direction, _ = offset.groups()
    if span:
        length = length_of(span)
        minutes = 60 * length.hours + length.minutes
    else:
        minutes = int(word) if word and word.isdigit() else 15 if word == "quarter" else 30
        if direction in ("to", "til", "till") and minutes < 13 and minutes % 5:  # from 7 to 9
            raise InvalidValueError(NEEDS_ONE_TIME)
    return minutes if direction in (None, "past", "after", "later than") else -minutes


def _refuse_another_zone(said: str, now: datetime) -> None:
    """A time in another zone may fall on another day here, so it is asked for again."""
    own = f"{now.tzinfo} {now.tzname()}".lower().replace("_", " ") if now.tzinfo else ""
    own += " uk british" if "london" in own else ""
    for zone in _ZONE.findall(said):
        if not _NO_ZONE.search(zone) and zone.split()[-1] not in re.split(r"[ /]", own):
            raise InvalidValueError(f"I can only go by our local time, where it is now {now:%H:%M}.")
