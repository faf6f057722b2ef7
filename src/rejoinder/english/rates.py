"""The period that a price is for, as a column's name gives it and as a customer does."""

import re
from functools import lru_cache

from rejoinder.english.headers import spelled_out
from rejoinder.english.quantities import rewritten
from rejoinder.tasks.values import spaced

_PERIOD = r"half day|hour|day|night|weekend|week|month|year"
_WORDINGS = [
    (r"\bhalf[ -](?:an? |the )?day\b|\b1/2 day\b|½ ?day\b", "half day"),
    (r"\b(?:full|whole|all)[ -]day\b", "day"),
    (r"\bdaily\b", "per day"),
    (r"\bpcm\b", "per month"),
    (r"\b(?:annual(?:ly)?|per annum)\b", "per year"),
    (r"\b(hour|night|week|month|year)ly\b", r"per \1"),
    (r"(?<![a-z])hrs?\b", "hour"),
    (r"(?<![a-z])wks?\b", "week"),
    (r"\b(?:1|one)[ -]?(?=hour|day|night|week|month|year)", "per "),
    (r"\b(\d+)[ -]?(hour|day|night|week|month|year)s?\b", r"\1 \2"),
]
_MONEY = r"(?:rate|price|hire|fee|cost|rent|charge|ticket|[£$€])"
_COUNTED = rf"(?:\d+ )?(?:{_PERIOD})"
_IN_A_NAME = re.compile(rf"\bper ({_COUNTED})\b|\b({_COUNTED}) \(?{_MONEY}|{_MONEY} \(?({_COUNTED})\b")
_IN_A_MESSAGE = re.compile(rf"\b(not (?:per |an? |the |by the )?|(?:next|this|last) )?(\d+ )?({_PERIOD})s?\b")
_BARE = re.compile(rf"(?:(?:for|per|an?|the|full) )*({_COUNTED}|half|full|whole|\d+)")


@lru_cache(maxsize=4096)
def period_in(name: str) -> str:
    """Of a column such as "Rent p/m", "Half day £" or "4-wk rate". Empty for any other."""
    found = _IN_A_NAME.search(_plain(spelled_out(spaced(name))))
    return found[found.lastindex or 0] if found else ""


def periods_said(text: str) -> set[str]:
    """Without those that are refused ("not per day") or that only say when ("next week")."""
    found = [(count, period) for aside, count, period in _IN_A_MESSAGE.findall(_plain(text)) if not aside]
    return {each for count, period in found for each in (period, count + period)}


def is_the_period(words: str, period: str) -> bool:
    """As "half a day" is, or the 24 of a price for 24 hours. Such words are no amount of money."""
    found = _BARE.fullmatch(_plain(words)) if period else None
    if not found or not found[1][0].isdigit():
        return bool(found)
    return found[1] in (period, period.partition(" ")[0])


def _plain(text: str) -> str:
    return rewritten(text.lower(), _WORDINGS)
