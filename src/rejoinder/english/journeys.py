"""Which end of a journey a slot holds, and which end some words lead up to."""

import re

from rejoinder.english.cues import is_excluded
from rejoinder.tasks.task import Domain, Field, remembered
from rejoinder.tasks.values import spaced

_NAMES = {"origin": ("from", "origin", "departure"), "destination": ("to", "destination")}
_LEADS = {
    "origin": r"from|out of|departing|leaving|start(?:s|ing) (?:in|at)",
    "destination": r"(?<!back )(?<!close )(?<!next )to|into|towards|(?:headed|heading|leaving) for"
    r"|(?:stop|end|arriv|call)(?:s|es|p?ing)? (?:at|in)",
}
_CHANGES = re.compile(r"(?i)\b(?:chang|switch|swap|set\b|mov|updat|correct\b|prefer\b)[^.!?,]*$")


@remembered
def journey_ends(domain: Domain) -> dict[str, Field]:
    """Its origin and its destination, if it has both."""
    places = [each for each in domain.fields.values() if each.kind == "text"]
    ends = {end: each for end, names in _NAMES.items() for each in places if spaced(each.slot) in names}
    return ends if len(ends) == len(_NAMES) else {}


def end_after(before: str) -> str | None:
    """That of a place after these words. "Change it to" and "not from" tell neither."""
    for end, names in _NAMES.items():
        if re.search(rf"(?i)\bthe (?:{'|'.join(names)}) (?:to|is|should be) $", before):
            return end
    if _CHANGES.search(before) or is_excluded(before):
        return None
    found = (end for end, lead in _LEADS.items() if re.search(rf"(?i)\b(?:{lead}) (?:the )?$", before))
    return next(found, None)
