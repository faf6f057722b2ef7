"""Which end of a journey a slot holds, and which end some words lead up to."""

import re

from rejoinder.english.clauses import within_sentence
from rejoinder.english.cues import is_excluded
from rejoinder.tasks.task import Domain, Field, remembered
from rejoinder.tasks.values import spaced

_NAMES = {"origin": ("from", "origin", "departure"), "destination": ("to", "destination")}
_LEADS = {
    "origin": r"from|frm|out of|departing|leaving|start(?:s|ing) (?:in|at)",
    "destination": r"(?<!back )(?<!close )(?<!next )to|into|dest|towards|(?:headed|heading|leaving) for"
    r"|(?:stop|end|arriv|call)(?:s|es|p?ing)? (?:at|in)",
}
_VERBS = {
    "origin": r"leav(?:e|es|ing)|dep|depart\w*|set(?:s|ting)? off",
    "destination": r"arr|arriv\w*|get(?:s|ting)? (?:me |us )?(?:there|in)",
}
_NEAR = r"(?: (?!(?:and|but|from|for|to|in)\b)[a-z]+){0,4} ?"
"""A few words that stay with a verb's time, and do not turn to a place."""
_CHANGES = re.compile(r"(?i)\b(?:chang|switch|swap|set\b|mov|updat|correct\b|prefer\b)[^.!?,]*$")


@remembered
def journey_ends(domain: Domain) -> dict[str, Field]:
    """Its origin and its destination, if it has both."""
    places = [each for each in domain.fields.values() if each.kind == "text"]
    ends = {end: each for end, names in _NAMES.items() for each in places if spaced(each.slot) in names}
    return ends if len(ends) == len(_NAMES) else {}


@remembered
def journey_times(domain: Domain) -> dict[str, Field]:
    """The times of its departure and of its arrival, by their ends, if it has just one of each."""
    times = [each for each in domain.fields.values() if each.kind == "time"]
    named = [(end, each) for each in times if (end := moment_before(spaced(each.slot)))]
    return dict(named) if sorted(end for end, _ in named) == sorted(_VERBS) else {}


def moment_before(before: str) -> str:
    """The end whose time follows these words, as in "arriving no later than". Empty if they tell neither."""
    found = {end: re.search(rf"(?i)\b(?:{verbs}){_NEAR}$", before) for end, verbs in _VERBS.items()}
    return max(((match.start(), end) for end, match in found.items() if match), default=(0, ""))[1]


def moment_ranked(before: str, said: str, after: str) -> str:
    """The one end whose time is named in a ranking's sentence, as in "the highest time of departure"."""
    before, after = within_sentence(before, after)
    named = [
        end
        for end, verbs in _VERBS.items()
        if re.search(rf"(?i)\b(?:(?:{verbs}) time|time (?:of|it) (?:{verbs}))\b", before + said + after)
    ]
    return named[0] if len(named) == 1 else ""


def end_after(before: str) -> str | None:
    """That of a place after these words. "Change it to" and "not from" tell neither."""
    for end, names in _NAMES.items():
        if re.search(rf"(?i)\bthe (?:{'|'.join(names)}) (?:to|is|should be) $", before):
            return end
    if _CHANGES.search(before) or is_excluded(before):
        return None
    found = (end for end, lead in _LEADS.items() if re.search(rf"(?i)\b(?:{lead}) (?:the )?$", before))
    return next(found, None)
