"""Acts from the English reply of an agent that gives none, by finding the tables' values in its words."""

import re
from collections.abc import Iterator

from rejoinder.dialogue.formats.writing import UNKNOWN
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.task import Domain, Field, Task, remembered
from rejoinder.tasks.values import loose, parse_truth, spaced

_WORD = re.compile(r"[\w£$€]+(?:[.:'@/-]\w+)*")
_SENTENCE = re.compile(r"(?<=[.?!])\s+|\n+")
_ITEM = re.compile(r"^\s*(?:\d+[.)]|[-*•])\s+", re.MULTILINE)
_LONGEST_VALUE = 10
_NO = r"(?:\bno|\bnot|n't|\bnothing|\bnone|\bwithout|\bunable|\bcannot)\b"
_DEEDS = {
    "Replaces": r"\breplaces\b",
    "NoBook": r"(?:cannot|can't|could not|couldn't|unable to) (?:book|reserve)|fully booked|no availability",
    "Remark": rf"{_NO}.*\b(?:booked|reserved|cancell?ed)\b",
    "Cancelled": r"\bcancell?ed\b",
    "Book": r"\b(?:booked|reserved|confirmed)\b",
    "NoOffer": rf"{_NO}.*\b(?:find|found|match\w*|fits?)\b|\b(?:found|find|have|there is|there are) no\b",
}
"""The first that a sentence fits is its intent."""
_OTHER_NAMES = {"people": ["person", "guest", "adult", "passenger", "ticket"], "stay": ["night"]}


def acts_in(task: Task, text: str, topic: Domain) -> list[Act]:
    acts: list[Act] = []
    for sentence in _SENTENCE.split(_ITEM.sub("• ", text.replace("\u2019", "'"))):
        words, lower = _WORD.findall(sentence), sentence.lower()
        found = list(_values(topic, words))
        for other in (other for other in task.domains if other is not topic):
            named = {value for each, value in _values(other, words) if each is other.label}
            if named and not named & {value for _, value in found} and topic.label not in dict(found):
                topic, found = other, list(_values(other, words))
        found += [(each, cell) for each in topic.fields.values() for cell in _truths(each, lower)]
        if re.search(rf"{_NO} (?:know|listed)|unknown", lower):
            found += [
                (f, UNKNOWN) for f in topic.fields.values() if f.requested and re.search(_names(f), lower)
            ]
        if lower.endswith("?"):
            acts = _with_question(acts, topic, lower, found)
            continue
        intent = next((intent for intent, sign in _DEEDS.items() if re.search(sign, lower)), "Inform")
        names = {value for each, value in found if each is topic.label}
        if len(names) > (0 if sentence.startswith("•") else 1) and intent == "Inform":
            intent, found = "List", [pair for pair in found if pair[0] is topic.label]
        acts += [(intent, topic.name, each.wire, value) for each, value in found]
        acts += [(intent, topic.name, "none", "none")] * (intent != "Inform")
    return acts


def topic_of(task: Task, text: str) -> Domain | None:
    """The domain that a user's message names last."""
    places = {text.lower().rfind(spaced(domain.name)): domain for domain in task.domains}
    return places[max(places)] if max(places) >= 0 else None


def _with_question(acts: list[Act], topic: Domain, lower: str, found: list[tuple[Field, str]]) -> list[Act]:
    """ "Shall I book it?" is a read-back if the reply gives the details, and otherwise an offer."""
    name, is_open = topic.name, re.search(r"\b(?:what|which|when|where|how)\b", lower)
    if not is_open and "cancel" in lower:
        return [*acts, ("ConfirmCancel", name, "none", "none")]
    if not is_open and re.search(r"\b(?:book|reserve|change|confirm|go ahead|correct)\b", lower):
        acts = acts + [("Inform", name, each.wire, value) for each, value in found]
        details = {each.wire for each in topic.details}
        if len(details & {act[2] for act in acts}) < max(len(details) - len(topic.schema.after), 1):
            return [*acts, ("OfferBook", name, "none", "none")]
        return [("Confirm", *act[1:]) if act[0] == "Inform" and act[2] in details else act for act in acts]
    fields = (*topic.searched, *topic.details)
    asked = [each for each in fields if re.search(_names(each), lower)] or [each for each, _ in found]
    asked = asked or [each for each in topic.details if each.kind in ("date", "time") and "when" in lower]
    return acts + [("Request", name, each.wire, "?") for each in dict.fromkeys(asked) if each in fields]


def _values(domain: Domain, words: list[str]) -> Iterator[tuple[Field, str]]:
    """The longest runs of words that are values. A value of several slots, or a bare number, needs a cue."""
    start, cells, openings = 0, _cells(domain), _openings(domain)
    while start < len(words):
        opens = loose(words[start])[:2] in openings or words[start].lower() == "the"
        ends = range(min(start + _LONGEST_VALUE, len(words)), start, -1) if opens else ()
        end = next((end for end in ends if loose(" ".join(words[start:end])) in cells), None)
        if end is None:
            start += 1
            continue
        yield from _meant(cells[loose(" ".join(words[start:end]))], words, start, end)
        start = end


def _meant(meanings: dict[Field, str], words: list[str], start: int, end: int) -> list[tuple[Field, str]]:
    """Of the slots that a value could be of, the one with the nearest cue."""
    is_number = bool(re.fullmatch(r"\d{1,2}", " ".join(words[start:end])))
    if len(meanings) == 1 and not is_number:
        return list(meanings.items())
    near = [words[end : end + is_number], *(words[max(start - n, 0) : start] for n in range(1, 8))]
    for some in near:
        for each, cell in meanings.items():
            if re.search(_cues(each), " ".join(some).lower()):
                return [(each, cell)]
    return []


def _truths(each: Field, lower: str) -> list[str]:
    """The cell of a yes-or-no column that the sentence names."""
    if each.kind != "yes or no" or each.detail or not (named := re.search(_names(each), lower)):
        return []
    holds = not re.search(rf"{_NO}(?: \w+){{0,3}} $", lower[: named.start()])
    holds &= not re.match(r"(?::| is) no\b", lower[named.end() :])
    return [text for text in set(each.texts) if parse_truth(text) == holds][:1]


@remembered
def _cells(domain: Domain) -> dict[str, dict[Field, str]]:
    cells: dict[str, dict[Field, str]] = {}
    for each in (each for each in domain.fields.values() if each.kind != "yes or no"):
        for text in map(each.vocabulary.text, each.choices.tolist()) if each.detail else set(each.texts):
            cells.setdefault(loose(" ".join(_WORD.findall(text))), {})[each] = text
    return cells


@remembered
def _openings(domain: Domain) -> set[str]:
    """How values begin. Most words begin none, and need no further look."""
    return {key[:size] for key in _cells(domain) for size in (0, 1, 2)}


@remembered
def _names(each: Field) -> str:
    """A pattern of the slot's names, cut to their stems."""
    names = [
        spaced(each.slot),
        *each.domain.schema.aliases.get(each.slot, []),
        *_OTHER_NAMES.get(each.slot, []),
    ]
    stems = [name.split()[0].removesuffix("s")[:5].removesuffix("e") for name in names]
    return "|".join(rf"\b{re.escape(stem)}" + r"\w?\b" * (len(stem) < 4) for stem in stems)


@remembered
def _cues(each: Field) -> str:
    """Also "from" for the first of two places that must differ, and "to" for the second."""
    ends = [("from", "to")[pair.index(each.slot)] for pair in each.domain.schema.differ if each.slot in pair]
    return "|".join([_names(each), *(rf"\b{end}$" for end in ends)])
