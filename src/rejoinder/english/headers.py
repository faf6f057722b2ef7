"""Column names, with their usual abbreviations spelled out."""

import re

from rejoinder.english.quantities import rewritten
from rejoinder.tasks.values import spaced

_ABBREVIATIONS = [
    (r"\bp/m\b|(?<=[a-z] )(?:/ ?|per )(?:mo|mth)\b|/ ?month\b|(?<=rent )pm$", "per month"),
    (r"\bp/?w$|/ ?(?:wk|week)\b|\bper wk\b", "per week"),
    (r"\bp/d\b|/ ?day\b", "per day"),
    (r"\bp/n\b|/ ?night\b", "per night"),
    (r"\bp/hr?\b|/ ?(?:hr|hour)\b", "per hour"),
    (r"\bp/p\b|/ ?person\b", "per person"),
    (r"(?<=[^\s(])per (?=month|week|day|night|hour|person)", " per "),
    (r"\b(years|yrs)(?: of)? exp\b\.?", r"\1 experience"),
    (r"^min\. ", "minimum "),
    (r"^max\. ", "maximum "),
]


def spelled_out(name: str) -> str:
    """Of a name in lower case with spaces: "rent p/m" is "rent per month"."""
    return rewritten(name, _ABBREVIATIONS)


def names_of(*names: str) -> list[str]:
    """What a slot's name and aliases are in words."""
    return [spelled_out(spaced(name)) for name in names]


def period_in(name: str) -> str:
    """The unit of time that a price is for, or nothing."""
    found = re.search(
        r"\bper (hour|day|week|month)\b|\b(hour|dai|week|month)ly\b|^(day|hour) rate|\b(p)cm\b",
        spelled_out(spaced(name)),
    )
    unit = found[found.lastindex or 0] if found else ""
    return {"dai": "day", "p": "month"}.get(unit, unit)
