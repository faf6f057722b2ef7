"""Column names, with their usual abbreviations spelled out."""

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
    (r"\byrs\b", "years"),
    (r"\bwks\b", "weeks"),
    (r"\bwkly\b", "weekly"),
    (r"\b24 ?(?:hrs?|h)\b", "24 hour"),
    (r"^sq\.? ?(ft|m)\b", r"size (sq \1)"),
    (r"\byears(?: of)? exp\b\.?", "years experience"),
    (r"(?<=\w )incl?\.?(?=\??$)", "included"),
    (r"^min\. ", "minimum "),
    (r"^max\. ", "maximum "),
]


def spelled_out(name: str) -> str:
    """Of a name in lower case with spaces: "rent p/m" is "rent per month"."""
    return rewritten(name, _ABBREVIATIONS)


def names_of(*names: str) -> list[str]:
    """What a slot's name and aliases are in words."""
    return [spelled_out(spaced(name)) for name in names]
