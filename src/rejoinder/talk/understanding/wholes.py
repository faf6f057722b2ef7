"""The typed parsers claim the words beside a value that change what it means."""

import re
from contextlib import suppress
from datetime import datetime

from rejoinder.english import cues, time_cues
from rejoinder.english.dates import read_date
from rejoinder.english.quantities import in_digits
from rejoinder.english.values import read_value
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import InvalidValueError

_BESIDE = 20
"""In characters."""
_ANY_DAY = datetime(2027, 1, 1)


def whole_value(each: Field, before: str, said: str, after: str) -> str:
    """`before` and `after` are the words on either side that no other mention has."""
    if each.kind == "number":
        said, after = _whole_number(said, after)
        return _with_unit(each, _or_the_number(each, before, said, after), after)
    if each.kind in ("date", "weekday"):
        return _whole_date(before, said, after)
    is_a_part_of_the_day = each.kind == "time" and time_cues.part_of_day(said)
    with_its_hour = time_cues.hour_before(before) + said if is_a_part_of_the_day else said
    return with_its_hour if " in the " in with_its_hour else said


def _whole_number(said: str, after: str) -> tuple[str, str]:
    """With the words that go on with it, as "one" does after "twenty", and the text after those."""
    while (
        (word := re.match(r"[ -][A-Za-z]+", after))
        and said[-1].isalpha()
        and in_digits(said + word[0]).isdigit()
    ):
        said, after = said + word[0], after[word.end() :]
    return said, after


def _or_the_number(each: Field, before: str, said: str, after: str) -> str:
    """Where the marked words hold no amount, the one number beside them is meant."""
    numbers = re.findall(r"\b\d+\b", f"{before[-_BESIDE:]} {after[:_BESIDE]}")
    is_lost = len(numbers) == 1 and not re.search(r"\d", in_digits(said)) and meaning(each, said) is None
    return numbers[0] if is_lost and each.detail else said


def _with_unit(each: Field, said: str, after: str) -> str:
    """As "hours" changes a number in a column of minutes."""
    unit = re.match(r"[ -]?([A-Za-z]+)", after)
    if not (unit and cues.is_unit(unit[1].lower())):
        return said
    whole = f"{said} {unit[1]}"
    return said if meaning(each, whole) in (None, meaning(each, said)) else whole


def _whole_date(before: str, said: str, after: str) -> str:
    wider = [
        start + said + end for start in time_cues.date_starts(before) for end in time_cues.date_ends(after)
    ]
    return next((text for text in wider[:-1] if _day(text) not in (None, _day(said))), said)


def meaning(each: Field, text: str) -> str | None:
    """Equal for two wordings of one value. None for one that cannot be read."""
    with suppress(InvalidValueError):
        return read_value(each, text, _ANY_DAY)
    return None


def _day(text: str) -> str | None:
    with suppress(InvalidValueError):
        return read_date(text, _ANY_DAY, "day first")
    return None
