"""General knowledge of English, from english.toml, and how it attaches to a task's slots."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rejoinder.files import read_toml
from rejoinder.tasks import values
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import Scale, is_blank, looks_like_time, loose

_DATA = read_toml(Path(__file__).with_name("english.toml"))


def _entries(text: str) -> list[str]:
    return [" ".join(entry.split()) for entry in text.split(",") if entry.strip()]


NUMBERS = {word: number for number, word in enumerate(_DATA["numbers"].split())}
NUMBERS |= {word: 10 * number for number, word in enumerate(_DATA["tens"].split(), 2)}
COMMON = frozenset([*_DATA["common"].split(), *NUMBERS])
DAYS: list[str] = _DATA["days"].split()
STREETS = _entries(_DATA["streets"])
EVENING = _entries(_DATA["evening"])
SYNONYMS = {word: _entries(others) for word, others in _DATA["synonyms"].items()}
MOVES = {name: re.compile(rf"(?<!\w)(?:{pattern})(?!\w)") for name, pattern in _DATA["moves"].items()}
BOUNDS = {phrase: word for word, phrases in _DATA["bounds"].items() for phrase in _entries(phrases)}
PHRASES: dict[str, str] = _DATA["phrases"]

_AT_LEAST = ["at least", "over", "above", "more than", "minimum", "after", "from"]
_AT_MOST = [
    "at most",
    "under",
    "below",
    "less than",
    "up to",
    "maximum",
    "max",
    "by",
    "before",
]


@dataclass(frozen=True)
class Sense:
    """What a slot is, in words."""

    kind: str
    """The name of its entry in english.toml, or empty."""
    holds: str
    """time, number, yes or no, text (anything the user says) or names (one of a list)."""
    own_names: list[str]
    other_names: list[str]
    units: list[str]
    strong: list[str]
    weak: list[str]
    templates: dict[str, str]


def spaced(name: str) -> str:
    """A column's name as words: leaveAt and leave_at give "leave at"."""
    return values.spaced(name).replace("_", " ")


def known_values(each: Field) -> list[str]:
    """The values that the task's tables and schema give a field. Logged goals add none."""
    listed = each.domain.schema.book[each.slot] if each.detail else each.texts
    return [] if isinstance(listed, str) else [text for text in dict.fromkeys(listed) if not is_blank(text)]


def sense_of(each: Field) -> Sense:
    own = [spaced(name) for name in (each.slot, *each.domain.schema.aliases.get(each.slot, []))]
    kind = next((_kinds()[loose(name)] for name in own if loose(name) in _kinds()), "")
    entry, holds = _DATA["slots"].get(kind, {}), _holds(each)
    lists = {key: _entries(entry.get(key, "")) for key in ("names", "called", "units", "strong", "weak")}
    bound = {"at least": _AT_LEAST, "at most": _AT_MOST}.get(
        each.domain.schema.compare.get(each.slot, ""), []
    )
    return Sense(
        kind=kind,
        holds=holds,
        own_names=own,
        other_names=lists["names"] + lists["called"],
        units=lists["units"],
        strong=lists["strong"],
        weak=lists["weak"] + bound,
        templates={
            key: template
            for key in ("noun", "ask", "tell", "wish")
            if (template := (each.searched and entry.get(f"{key}_{holds}")) or entry.get(key))
        },
    )


@cache
def _kinds() -> dict[str, str]:
    return {loose(name): kind for kind, entry in _DATA["slots"].items() for name in _entries(entry["names"])}


def _holds(each: Field) -> str:
    if isinstance(each.vocabulary, Scale):
        return "time" if each.vocabulary.is_time else "number"
    if isinstance(open_kind := each.domain.schema.book.get(each.slot), str):
        return open_kind
    texts = known_values(each)
    if texts and {loose(value) for value in texts} <= {"yes", "no", "true", "false"}:
        return "yes or no"
    if texts and all(map(looks_like_time, texts)):
        return "time"
    is_count = texts and each is not each.domain.label and all(value.isdecimal() for value in texts)
    return "number" if is_count else "names"
