"""Cheap variations of examples, so that no message is seen twice in quite the same form."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from rejoinder.english.stock_replies import CLOSINGS, GREETING, OFFERS, PROMPTS, QUESTIONS
from rejoinder.talk.understanding.labels import NO_SLOT, Key, Situation
from rejoinder.talk.understanding.lexicon import Lexicon, Slot, SlotIndex, value_key
from rejoinder.talk.understanding.written import Business
from rejoinder.training.reader.examples import Example
from rejoinder.training.reader.large_tables import enlarge_tables
from rejoinder.training.reader.lessons import Lesson, lesson_of, narrowed

_POOLED = ("person", "phone", "email", "date", "time", "weekday")
"""Kinds whose values are much the same in any business."""
_NAMESAKES = 5
_MAY_ANSWER = re.compile(r"(?i)\W*(ye|yup|no\b|nope|nah|sure|go |do it|please do|fine)")
_BESIDE_WISHES = frozenset({"yes", "no", "book", "greet", "list"})
_VALUES = ("=", "!=", ">", "<", "was")


def examples_of(business: Business) -> list[Example]:
    lexicons = [Lexicon.of(slots) for slots in business.domains.values()]
    return [Example(text, lexicons, situation, reading) for text, situation, reading in business.messages]


class Variations:
    def __init__(self, written: Sequence[Example], rng: random.Random) -> None:
        """The written messages lend their domains, their columns' names, their values and their replies."""
        self._rng, self._values = rng, _values_by_kind(written)
        self._by_domain: dict[Lexicon, list[Example]] = defaultdict(list)
        for example in written:
            if topic := example.lexicon(example.situation.topic):
                self._by_domain[topic].append(example)
        self._domains = list(self._by_domain)
        indexes = (index for lexicon in self._domains for index in lexicon.indexes)
        by_name = {(index.slot.names[0], index.slot.kind, index.slot.is_detail): index for index in indexes}
        self._slots = [index.slot for index in by_name.values()]
        self._meanings = np.array([index.meaning[0] for index in by_name.values()])
        self._renamed = cache(self._rename)

    def lesson(self, example: Example, is_written: bool = True) -> Lesson:
        """Each change has its chance. Other examples than the written keep their schemas and replies."""
        changes = [(0.35, self._with_other_domain), (0.75, self._with_other_values)]
        if is_written:
            changes = [(0.14, self._joined), (0.07, self._without_column), *changes]
            changes += [(0.3, self._with_other_topic), (0.75, self._with_other_reply)]
            changes += [(0.5, self._with_other_names)]
        changes += [(0.06, self._with_typo), (0.35, self._in_other_case), (0.15, self._unasked)]
        for chance, change in changes:
            if self._rng.random() < chance:
                example = change(example)
        example = narrowed(example, self._rng)
        lesson = lesson_of(example)
        enlarge_tables(lesson.inputs, example, np.random.default_rng(self._rng.getrandbits(32)))
        return lesson

    def _joined(self, example: Example) -> Example:
        """With the words of another message to the same domain, which needs no question before it."""
        topic = example.lexicon(example.reading.domain)
        if topic not in self._by_domain or not example.reading.moves.keys() <= _BESIDE_WISHES:
            return example
        other = self._rng.choice(self._by_domain[topic])
        if not _are_apart(example, other) or other.reading.moves or other.situation.asked:
            return example
        joint = " " if example.text[-1] in ".?!" else self._rng.choice([", ", ". ", " ", " and "])
        shift = len(example.text + joint)
        moved = [m._replace(start=m.start + shift, end=m.end + shift) for m in other.reading.mentions]
        joined = example._replace(text=example.text + joint + other.text)
        return joined.with_mentions([*example.reading.mentions, *moved])

    def _without_column(self, example: Example) -> Example:
        """What was said of the column then fits none."""
        key = self._rng.choice(example.slot_keys() or [NO_SLOT])
        if not _can_go(example, key) or (example.slot(key).kind == "text" and self._rng.random() < 0.6):
            return example
        lexicons = [
            Lexicon([index for index, own in zip(each.indexes, each.keys, strict=True) if own != key])
            for each in example.lexicons
        ]
        mentions = [
            m._replace(key=NO_SLOT, role="?") if m.key == key else m for m in example.reading.mentions
        ]
        return example._replace(lexicons=lexicons).with_mentions(mentions)

    def _with_other_domain(self, example: Example) -> Example:
        other = self._rng.choice(self._domains)
        likeness = max(each.indexes[0].meaning[0] @ other.indexes[0].meaning[0] for each in example.lexicons)
        is_new = likeness < 0.45 and other.domain not in [each.domain for each in example.lexicons]
        return example._replace(lexicons=[*example.lexicons, other]) if is_new else example

    def _with_other_topic(self, example: Example) -> Example:
        """A search that shows its own domain is said as an opening, or in the middle of another matter."""
        if not _stands_alone(example):
            return example
        domain = example.reading.domain
        others = [each for each in example.lexicons if each in self._by_domain and each.domain != domain]
        if not others:
            return example._replace(situation=Situation(reply=GREETING))
        elsewhere = self._rng.choice(self._by_domain[self._rng.choice(others)]).situation
        return example if "?" in elsewhere.reply else example._replace(situation=elsewhere)

    def _with_other_reply(self, example: Example) -> Example:
        """A live agent says more than the written one does, and asks questions that the customer ignores."""
        topic, reply, asked = example.situation
        if not topic:
            reply = GREETING + self._rng.choice(["", f" I can find and book {example.lexicons[0].domain}."])
        elif asked and self._rng.random() < 0.4:
            earlier = self._rng.choice(self._by_domain[self._rng.choice(self._domains)]).situation.reply
            reply = reply if "?" in earlier else f"{earlier} {reply}"
        elif "?" not in reply:
            question, asked = self._ignored_question(example)
            reply = f"{reply} {question}" if self._rng.random() < 0.95 else ""
        return example._replace(situation=Situation(topic, reply, asked))

    def _ignored_question(self, example: Example) -> tuple[str, frozenset[Key]]:
        """With the slot that it asks for. The message must not seem to answer it."""
        topic, chance = example.lexicon(example.situation.topic), self._rng.random()
        may_answer = _MAY_ANSWER.match(example.text) or example.reading.moves.keys() & {"yes", "no"}
        if not topic or chance < 0.2 or may_answer:
            return self._rng.choice(CLOSINGS), frozenset()
        slot = self._rng.choice(topic.slots[1:])
        if chance < 0.55 and not _may_fill(example, slot):
            question = QUESTIONS.get(slot.kind, PROMPTS["request"]).format(slot=slot.names[0])
            return question, frozenset({(topic.domain, slot.name)})
        return self._rng.choice(OFFERS).format(value=self._rng.choice([*slot.values, "that"])), frozenset()

    def _unasked(self, example: Example) -> Example:
        return example._replace(situation=example.situation._replace(asked=frozenset()))

    def _with_other_names(self, example: Example) -> Example:
        lexicons = [
            Lexicon([self._renamed(index, self._rng.randrange(2 * _NAMESAKES)) for index in each.indexes])
            for each in example.lexicons
        ]
        return example._replace(lexicons=lexicons)

    def _rename(self, index: SlotIndex, choice: int) -> SlotIndex:
        """With a like column's name in place of its own or as an alias; or a detail, without its range."""
        slot = index.slot
        if slot.is_detail and slot.kind == "number" and choice:
            return SlotIndex(Slot(slot.name, slot.kind, slot.names, is_detail=True), {})
        if choice >= _NAMESAKES or slot.kind in ("domain", "date", "time", "weekday", "yes or no"):
            return index
        likeness = self._meanings @ index.meaning[0]
        number = np.argsort(-likeness)[1 + choice]
        other = self._slots[number]
        if likeness[number] < 0.68 or other.kind != slot.kind:
            return index
        names = other.names if likeness[number] > 0.8 and choice % 2 else [*slot.names, *other.names]
        return SlotIndex(replace(slot, names=names), {})

    def _with_other_values(self, example: Example) -> Example:
        for number in range(len(example.reading.mentions)):
            start, end, key, role, _ = example.reading.mentions[number]
            said, is_value = example.text[start:end], role.partition(" ")[0] in _VALUES
            if is_value and said.lower() not in example.situation.reply.lower() and self._rng.random() < 0.6:
                example = _rewritten(example, start, end, self._other_value(example, key, said))
        return example

    def _other_value(self, example: Example, key: Key, said: str) -> str:
        slot = example.slot(key)
        if _is_telling(slot, said) and self._values[slot.kind]:
            return self._rng.choice(self._values[slot.kind])
        if slot.kind == "text" and value_key(said) in map(value_key, slot.values[:50]):
            value = self._rng.choice(slot.values[:50])
            return value.lower() if said.islower() else value
        is_alone = example.slot_keys().count(key) == 1
        return self._other_number(slot, said) if slot.kind == "number" and is_alone else said

    def _other_number(self, slot: Slot, said: str) -> str:
        """Years stay as they are."""
        if not (said.isascii() and said.isdigit() and 1 < int(said) < 1900):
            return said
        number = max(2, round(int(said) * self._rng.uniform(0.7, 1.4)))
        return str(number) if number <= slot.extent[1] else said

    def _with_typo(self, example: Example) -> Example:
        if not (words := list(re.finditer(r"\b[a-zA-Z]{5,}\b", example.text))):
            return example
        word = self._rng.choice(words)
        at = self._rng.randrange(word.start() + 1, word.end() - 2)
        first, second = example.text[at], example.text[at + 1]
        typo = self._rng.choice([second + first, second, first + first + second])
        return _rewritten(example, at, at + 2, typo)

    def _in_other_case(self, example: Example) -> Example:
        text = example.text
        if not text.isascii():
            return example
        text = self._rng.choices([text.lower(), text[0].upper() + text[1:], text.upper()], [12, 6, 1])[0]
        if self._rng.random() < 0.4:
            text = re.sub(r"(?<=[a-zA-Z]{3})[,.?!](?= |$)", " ", text)
        return example._replace(text=text)


def _values_by_kind(examples: Sequence[Example]) -> dict[str, list[str]]:
    values = defaultdict(list)
    for example in examples:
        for mention in example.having("="):
            slot, said = example.slot(mention.key), example.text[mention.start : mention.end]
            if _is_telling(slot, said):
                values[slot.kind].append(said)
    return values


def _are_apart(one: Example, other: Example) -> bool:
    """Whether both have mentions, and share no slot."""
    own, others = ({mention.key for mention in each.reading.mentions} for each in (one, other))
    return bool(own and others) and own.isdisjoint(others)


def _can_go(example: Example, key: Key) -> bool:
    """Whether the words about a column would still make sense as a wish that fits none."""
    if key == NO_SLOT or key in example.situation.asked:
        return False
    slot, roles = example.slot(key), {m.role for m in example.reading.mentions if m.key == key}
    is_worded = slot.kind in ("yes or no", "text") and roles <= {"=", "!="}
    return (is_worded or roles <= {"ask", "max", "min"}) and not (slot.is_label or slot.is_detail)


def _may_fill(example: Example, slot: Slot) -> bool:
    kinds = {example.slot(key).kind for key in example.slot_keys()} | {"prose"}
    return slot.kind in kinds or bool(example.having("any") or (slot.kind == "text" and example.having("?")))


def _stands_alone(example: Example) -> bool:
    """Whether the message needs no conversation before it, and has a value or a word of its domain."""
    moves, situation = example.reading.moves.keys(), example.situation
    has_value = any(slot.kind == "text" and slot.values for slot in map(example.slot, example.slot_keys()))
    is_search = example.having("=", "!=", "<", ">", "max", "min") == example.reading.mentions
    is_unprompted = not situation.topic or (is_search and "?" not in situation.reply)
    return (has_value or "open" in moves) and is_unprompted and moves <= {"open", "book", "list", "count"}


def _is_telling(slot: Slot, said: str) -> bool:
    """Whether the words show their kind without the sentence around them."""
    shows_kind = slot.kind == "person" or bool(re.search(r"[A-Za-z:@]|\d{5}", said))
    is_whole = said.count(" ") < 4 and not slot.name.startswith(("first_", "last_"))
    return slot.kind in _POOLED and shows_kind and is_whole


def _rewritten(example: Example, start: int, end: int, words: str) -> Example:
    growth = len(words) - (end - start)
    mentions = [
        m._replace(start=m.start + growth * (m.start >= end), end=m.end + growth * (m.end >= end))
        for m in example.reading.mentions
    ]
    return example._replace(text=example.text[:start] + words + example.text[end:]).with_mentions(mentions)
