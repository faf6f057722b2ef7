"""Times of day as people say them."""

import re
from datetime import datetime, timedelta

from rejoinder.english.quantities import NUMBER, in_digits
from rejoinder.tasks.values import DAY, InvalidValueError, clock_text

PARTS_OF_THE_DAY = {
    "morning": ("05:00", "12:00"),
    "afternoon": ("12:00", "18:00"),
    "evening": ("17:00", "24:00"),
    "night": ("20:00", "24:00"),
}
_HALF_DAY = DAY // 2
_NEAR = 4 * 60
_UNIT = rf"(?:{NUMBER}|an?) ?(?:more )?(?:hours?|hrs?|minutes?|mins?)"
_SPAN = rf"{_UNIT}(?: (?:and )?{_UNIT})?"
_FROM_NOW = re.compile(rf"\bin (?:about |around )?({_SPAN})|({_SPAN}) from now")
_OFFSET = re.compile(
    rf"(?:({_SPAN})|(quarter|half|(?<![:.\d])\d\d?))[ -]"
    r"(past|after|to|till?|before|of|earlier than|later than) (?=\d)|\b(half)[ -](?=\d)"
)
_CLOCK = re.compile(
    r"(?<![\d:.-])(\d\d?)(?:(?:[:.h]| |-|)(\d\d)(?::\d\d)?)?(?![\d:]|st|nd|rd|th|\.\d)"
    r" ?(?:([ap])(?:\.? ?m)?\b)?"
)
_LATE = re.compile(r"afternoon|evening|night|dinner|supper|\bp\.?m\b")
_EARLY = re.compile(r"morning|breakfast|\ba\.m\b|clock am\b")


def after(start: datetime, span: str) -> datetime:
    """The moment that a span such as "2 months" or "an hour and 20 minutes" leads to."""
    import dateparser

    settings = {"RELATIVE_BASE": start.replace(tzinfo=None), "PARSERS": ["relative-time"]}
    end = dateparser.parse(f"in {span.replace('more ', '')}", languages=["en"], settings=settings)
    if end is None:
        raise InvalidValueError("I cannot work out when that is.")
    return end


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
    said = in_digits(text)
    said = re.sub(r"(\d) (?:oh|o) (\d)\b", r"\1:0\2", re.sub(r"(?<=\d)[ -]?ish\b", "", said))
    said = re.sub(r"(?:12(?::00)? )?\b(?:noon|mid-?day)", "12:00 pm", said)
    said = re.sub(r"(?:12(?::00)? )?\bmid-?night", "24:00", said)
    if re.fullmatch(r"(?:right |for )?(?:now|away)|asap|as soon as possible|immediately", said):
        return clock_text(now.hour * 60 + now.minute)
    if ahead := _FROM_NOW.search(said):
        return f"{after(now, ahead[1] or ahead[2]):%H:%M}"
    shift = 0
    if offset := _OFFSET.search(said):
        shift, said = _minutes(offset, now), f"{said[: offset.start()]} {said[offset.end() :]}"
    found = list(_CLOCK.finditer(said))
    if len(found) != 1 or re.search(r"\d ?- ?\d(?!\d)|\d-1[0-2]\b", said):  # 6-7pm
        raise InvalidValueError("I need one time of day, such as 7:30 pm.")
    hour, minute, half = int(found[0][1]), int(found[0][2] or 0), found[0][3]
    if minute > 59 or hour > 24 or (hour > 12 and (half == "a" or _EARLY.search(said))):
        raise InvalidValueError("There is no such time of day.")
    if hour > 12 or not hour or (found[0][1][0] == "0" and not half and not _LATE.search(said)):
        return _written(60 * hour + minute + shift)
    early = 60 * (hour % 12) + minute
    if not half and hour == 12 and ("evening" in said or (shift < 0 and "morning" in said)):
        half = "a" if "evening" in said else "p"
    if not half and "night" in said and (hour == 12 or (hour < 5 and "tonight" not in said)):
        half = "a"
    half = half or ("a" if _EARLY.search(said) else "p" if _LATE.search(said) else "")
    if half:
        return _written(early + _HALF_DAY * (half == "p") + shift)

    usual = early + _HALF_DAY * (hour == 12 or hour < mornings_from)
    both = [(time + shift) % DAY for time in (usual, usual + _HALF_DAY)]
    open_then = [time for time in both if hours[0] <= time <= hours[1]] or both
    close = [time for time in open_then if near is not None and abs(time - near) <= _NEAR]
    return clock_text((close or open_then)[0])


def _minutes(offset: re.Match[str], now: datetime) -> int:
    """What "quarter to", "20 minutes after" or the "half" of "half eight" adds."""
    span, word, direction, _ = offset.groups()
    if span:
        minutes = (after(now, span) - now.replace(tzinfo=None)) // timedelta(minutes=1)
    else:
        minutes = int(word) if word and word.isdigit() else 15 if word == "quarter" else 30
        if direction in ("to", "til", "till") and minutes < 13 and minutes % 5:  # from 7 to 9
            raise InvalidValueError("I need one time of day, such as 7:30 pm.")
    return minutes if direction in (None, "past", "after", "later than") else -minutes


def _written(minutes: int) -> str:
    return clock_text(minutes if DAY <= minutes < DAY + 60 else minutes % DAY)
