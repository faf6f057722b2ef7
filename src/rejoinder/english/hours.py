"""Questions about opening hours, and a calendar's hours in words."""

import re

from rejoinder.tasks.values import WEEKDAYS

OPENING_HOURS = "opening hours"
_QUESTION = re.compile(
    r"\b(?:(?:opening|closing|business|working|your) (?:hours|times?)|hours of (?:business|operation)"
    r"|(?:when|(?:what|which) (?:times?|hours|days)|how (?:late|early))"
    r" (?:do|are) you (?:open|close|shut))\b",
    re.IGNORECASE,
)
_DAYS = {day[:2].title(): day.title() for day in WEEKDAYS}


def asks_for_hours(text: str) -> bool:
    return bool(_QUESTION.search(text))


def is_about_hours(words: str) -> bool:
    return bool(re.search(r"\b(?:open|clos|shut|hour|time)", words, re.IGNORECASE))


def hours_in_words(hours: str) -> str:
    """ "Mo-Fr 09:00-17:00" is "Monday to Friday 09:00 to 17:00"."""
    words = re.sub(r"\b[A-Z][a-z]\b", lambda day: _DAYS.get(day[0], day[0]), hours)
    words = re.sub(r"\s*,\s*", " and ", re.sub(r"\s*-\s*", " to ", words))
    return re.sub(r"\boff\b", "closed", words).replace("24/7", "all day, every day")
