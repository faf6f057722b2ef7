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
    (r"\bhrs?\b", "hour"),
    (r"\bwks?\b", "week"),
]
_MONEY = r"(?:rate|price|hire|fee|cost|rent|charge|[£$€])"
_IN_A_NAME = re.compile(rf"\bper ({_PERIOD})\b|\b({_PERIOD}) \(?{_MONEY}|{_MONEY} \(?({_PERIOD})\b")
_IN_A_MESSAGE = re.compile(rf"\b(not (?:per |an? |the |by the )?|(?:next|this|last) )?({_PERIOD})s?\b")
_BARE = re.compile(rf"(?:(?:for|per|an?|the) )*(?:{_PERIOD}|half|full|whole)")


@lru_cache(maxsize=4096)
def period_in(name: str) -> str:
    """Of a column such as "Rent p/m" or "Half day £". Empty for any other."""
    found = _IN_A_NAME.search(_plain(spelled_out(spaced(name))))
    return found[found.lastindex or 0] if found else ""


def periods_said(text: str) -> set[str]:
    """Without those that are refused ("not per day") or that only say when ("next week")."""
    return {period for aside, period in _IN_A_MESSAGE.findall(_plain(text)) if not aside}


def is_a_period(words: str) -> bool:
    """As "half a day" is, which is no amount of money."""
    return bool(_BARE.fullmatch(_plain(words)))


def _plain(text: str) -> str:
    return rewritten(text.lower(), _WORDINGS)
