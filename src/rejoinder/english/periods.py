"""Stretches of time as people say them: "afternoon", "next week", "in March"."""

import re
from calendar import monthrange
from datetime import date, timedelta

from rejoinder.english.clock import PARTS_OF_THE_DAY
from rejoinder.english.quantities import in_digits
from rejoinder.tasks.values import MONTHS, place_in

_PARTS = PARTS_OF_THE_DAY | {"tonight": PARTS_OF_THE_DAY["evening"], "lunch": ("12:00", "14:00")}
_WEEKS_AHEAD = {"this week": 0, "later this week": 0, "next week": 1, "week after next": 2}
_WEEKENDS_AHEAD = {"weekend": 0, "this weekend": 0, "next weekend": 1}
_FILLER = re.compile(r"\b(?:in|on|at|for|the|of|during|(?:some|any) ?(?:time|day))\b")
_SATURDAY = 5
_STEP = re.compile(
    r"(?:no |ok |and )?"
    r"(?:(?:can|could) (?:i|we|you) (?:come|go|have|do|make it|move it) "
    r"|(?:is|are) there |(?:do you have|have you got) "
    r"|(?:what|how) about |i(?:'d| would)? (?:like|prefer|need|want) |make it |move it )?"
    r"(?:anything |something |any |an? )?(?:(?:a )?(?:bit|little) |slightly )?"
    r"(?P<way>later|earlier|sooner)"
    r"(?: (?P<day>da(?:y|te)s?)| (?:one|time|slot|appointment)s?| on| than that)?"
    r"(?: please)?"
)


def part_of_the_day(text: str, beside_a_date: bool = False) -> tuple[str, str] | None:
    """Its first time and its end. None if the text names none, or also has a clock time."""
    found = re.search(rf"\b({'|'.join(_PARTS)})(?:s|time)?\b", said := in_digits(text))
    has_clock = re.search(r"\d ?(?:[ap]\.?m|:)" if beside_a_date else r"\d", said)
    return _PARTS[found[1]] if found and not has_clock else None


def direction_in_time(text: str) -> tuple[bool, bool] | None:
    """For a whole message such as "anything later?": whether it means earlier, and whether on another day."""
    found = _STEP.fullmatch(" ".join(re.findall(r"[\w']+", text.lower().replace("\u2019", "'"))))
    return (found["way"] != "later", bool(found["day"])) if found else None


def means_anyone(text: str, noun: str) -> bool:
    return bool(re.search(rf"\b(?:any ?(?:one|body)|whoever|any {re.escape(noun)})\b", text, re.IGNORECASE))


def run_of_days(text: str, today: date) -> tuple[date, date] | None:
    """The first and the last day of a week, a weekend or a month. None for anything else."""
    said = " ".join(_FILLER.sub(" ", text.lower()).split())
    monday = today - timedelta(today.weekday())
    if said in _WEEKS_AHEAD:
        first = monday + timedelta(weeks=_WEEKS_AHEAD[said])
        return max(first, today), first + timedelta(6)
    if said in _WEEKENDS_AHEAD:
        first = monday + timedelta(_SATURDAY, weeks=_WEEKENDS_AHEAD[said])
        return max(first, today), first + timedelta(1)
    month = place_in(MONTHS, said)
    ahead = {"this month": 0, "next month": 1}.get(
        said, None if month is None else (month + 1 - today.month) % 12
    )
    if ahead is None:
        return None
    year, month = divmod(12 * today.year + today.month - 1 + ahead, 12)
    first = date(year, month + 1, 1)
    return max(first, today), first.replace(day=monthrange(year, month + 1)[1])
