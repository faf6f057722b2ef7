"""Model-written and model-labelled messages to made-up businesses. messages/FORMAT.md has their notation."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.english.headers import names_of
from rejoinder.english.tokens import content_stems
from rejoinder.errors import RejoinderError
from rejoinder.files import parse_json, read_text
from rejoinder.talk.understanding.labels import (
    MOVES,
    ROLES,
    SLOTLESS,
    Key,
    Mention,
    Reading,
    Situation,
)
from rejoinder.talk.understanding.lexicon import Slot, domain_slot
from rejoinder.tasks.values import WEEKDAYS, spaced

MESSAGES = Path(__file__).with_name("messages")
_MARKED = re.compile(r"\[([^\]]*)\]\(((?:[^()]|\([^()]*\))*)\)")
_ASKS = re.compile(r"\b(what|which|when|where|how|whose?|do you need|should it)\b.*\?")
_ASKS_FOR_NO_SLOT = re.compile(r"help|change|you mean|looking for|else|for you|which one")
_ASKS_FOR_KIND = {
    "time": r"what time", "date": r"\b(day|date)\b", "weekday": r"\bday\b", "person": r"name",
    "phone": r"phone", "email": r"email",
}  # fmt: skip
_ONE_IN = 14
"""Of the businesses, one in so many is held out."""


class WrittenMessage(NamedTuple):
    text: str
    situation: Situation
    reading: Reading


class Business(NamedTuple):
    name: str
    domains: dict[str, list[Slot]]
    """Each domain's first slot stands for the domain itself."""
    messages: list[WrittenMessage]


def businesses(*, held_out: bool) -> list[Business]:
    """Those that the reader learned from, or those that it never did."""
    paths = sorted(MESSAGES.glob("*.txt"))
    return [read_business(p) for p in paths if (zlib.crc32(p.stem.encode()) % _ONE_IN == 0) == held_out]


def read_business(path: Path) -> Business:
    head, *lines = read_text(path).strip().splitlines()
    domains = {name: slots_of(name, parts) for name, parts in parse_json(head, path).items()}
    messages = [
        _message(line, domains, f"{path}, line {n}") for n, line in enumerate(lines, 2) if line.strip()
    ]
    return Business(path.stem, domains, messages)


def slots_of(domain: str, parts: dict[str, dict[str, Any]]) -> list[Slot]:
    """From a domain's schema, as the first line of a file has it."""
    columns, details = parts.get("search", {}), parts.get("book", {})
    return [
        domain_slot(domain, [spaced(domain)]),
        *(_slot(name, form, not number, False) for number, (name, form) in enumerate(columns.items())),
        *(_slot(name, form, False, True) for name, form in details.items() if name not in columns),
    ]


def _slot(name: str, form: str | list[Any], is_first: bool, is_detail: bool) -> Slot:
    parts: dict[str, Any] = {"name": name, "names": names_of(name), "is_detail": is_detail}
    if isinstance(form, list):
        return Slot(kind="text", values=list(map(str, form)), is_label=is_first, **parts)
    if form.startswith("number"):
        least, most = map(float, form.split()[1:])
        return Slot(kind="number", extent=(least, most), **parts)
    if form == "free text":
        return Slot(kind="text" if is_detail else "prose", **parts)
    return Slot(kind=form, values=WEEKDAYS if form == "weekday" else (), **parts)


def _message(line: str, domains: dict[str, list[Slot]], place: str) -> WrittenMessage:
    fields = [field.strip() for field in line.split("|")]
    if len(fields) != 4 or fields[0] not in ("-", *domains):
        raise RejoinderError(f"{place}: give a topic, the agent's words, the message and its moves.")
    topic, reply = "" if fields[0] == "-" else fields[0], fields[1]
    text, mentions = _unmarked(fields[2], domains, place)
    moves = dict(move.partition(":")[::2] for move in fields[3].split())
    if not set(moves) <= set(MOVES) or ("open" in moves and moves["open"] not in domains):
        raise RejoinderError(f"{place}: {fields[3]!r} has an unknown move.")
    about = next(filter(None, (mention.key[0] for mention in mentions)), moves.get("open", topic))
    reading = Reading(about, dict.fromkeys(moves, 1.0), mentions)
    return WrittenMessage(text, situation_in(topic, reply, domains.get(topic, []), reading), reading)


def _unmarked(marked: str, domains: dict[str, list[Slot]], place: str) -> tuple[str, list[Mention]]:
    keys = {(domain, slot.name) for domain, slots in domains.items() for slot in slots[1:]}
    text, mentions, at = "", [], 0
    for found in _MARKED.finditer(marked):
        text += marked[at : found.start()]
        column, _, role = found[2].rpartition(" ")
        key = column.partition(".")[::2]
        if not (found[2] in SLOTLESS or (key in keys and role in ROLES)) or not found[1].strip():
            raise RejoinderError(f"{place}: {found[0]} is no label.")
        mentions.append(Mention(len(text), len(text) + len(found[1]), key, role))
        text, at = text + found[1], found.end()
    return text + marked[at:], mentions


def situation_in(topic: str, reply: str, slots: Sequence[Slot], reading: Reading) -> Situation:
    """With the slot that the reply asks for. Where its words fit several or none, the answer shows which."""
    question = re.split(r"[.!?]\s", reply)[-1].lower()
    if not (topic and _ASKS.search(question)) or _ASKS_FOR_NO_SLOT.search(question):
        return Situation(topic, reply)
    fitting = [(topic, slot.name) for slot in _fitting(question, slots)]
    answered = _answered(topic, reading)
    asked = list(filter(answered.__contains__, fitting)) or fitting or answered
    return Situation(topic, reply, frozenset(asked[:1]))


def _answered(topic: str, reading: Reading) -> list[Key]:
    return [each.key for each in reading.mentions if each.key[0] == topic and each.role != "ask"]


def _fitting(question: str, slots: Sequence[Slot]) -> list[Slot]:
    words = set(content_stems(question)) - set(content_stems(slots[0].name))
    kinds = [kind for kind, cue in _ASKS_FOR_KIND.items() if re.search(cue, question)]
    named = [slot for slot in slots[1:] if words.intersection(content_stems(slot.names[0]))]
    return named + [slot for slot in slots[1:] if slot.kind in kinds]
