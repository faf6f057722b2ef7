"""A person's age in a message, and the ranges of ages that a table's cells give."""

import re

from rejoinder.english.quantities import in_digits

_OLDEST = 120
_NAMED = {
    "toddlers": range(1, 4), "children": range(4, 13), "kids": range(4, 13), "teens": range(13, 18),
    "adults": range(18, _OLDEST), "all ages": range(_OLDEST),
}  # fmt: skip
_OF_AGE = re.compile(r"(?i)\b(?:age[ds]?|years?|yrs?)\b")
_BAND = re.compile(r"(?i)(?:age[ds]? )?(\d\d?)(?: ?(?:[-\u2013]|to) ?(\d\d?)|\+)(?: ?(?:years?|yrs?))?")
_AGE = re.compile(r"(?:aged? )?(\d\d?)(?:[ -]?(?:years?|yrs?|yo)(?:[ -]olds?)?)?")
_LEADS_TO_AN_AGE = re.compile(
    r"(?i)\b(?:is|s|am|im|m|re|theyre|shes|hes|aged?|turns?|turning|turned|nearly|only|just) $"
)


def age_band(cell: str, column: str) -> range | None:
    """Of "Age 3-5", or of "8+" or "Toddlers" in a column of ages."""
    if _OF_AGE.search(column) and cell.lower() in _NAMED:
        return _NAMED[cell.lower()]
    found = _BAND.fullmatch(cell.strip())
    if not (found and _OF_AGE.search(f"{cell} {column}")):
        return None
    return range(int(found[1]), int(found[2] or _OLDEST) + 1)


def age_in(words: str) -> int | None:
    found = _AGE.fullmatch(in_digits(words))
    return int(found[1]) if found else None


def is_an_age(before: str, said: str, after: str) -> bool:
    """Whether a number is somebody's age: "my 4 year old", "he is 10"."""
    is_in_years = re.search(r"(?i)(?:years?|yrs?)[ -]old|\d ?yo\b", said + after[:12])
    return bool(is_in_years or _LEADS_TO_AN_AGE.search(before))
