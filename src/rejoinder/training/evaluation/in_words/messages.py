"""Messages that were written to other businesses, and that no reader learned from, refilled for a task."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from random import Random
from typing import NamedTuple

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.tokens import FUNCTION_WORDS, content_stems, related_words, stems
from rejoinder.english.values import amount_of, read_value
from rejoinder.english.words import is_short_for
from rejoinder.talk.understanding.labels import Mention
from rejoinder.talk.understanding.lexicon import Slot
from rejoinder.talk.understanding.written import Business, WrittenMessage, businesses
from rejoinder.tasks.task import Domain, Field
from rejoinder.tasks.values import InvalidValueError, loose, parse_truth, spaced, split_list, words_of

NOW = datetime(2027, 1, 4)
"""A Monday's first minute, so that no time has passed and every run meets the same dates."""
_BOUNDS = {"is not": "!=", "at least": ">", "above": ">", "at most": "<", "below": "<"}
_VALUELESS = {"ask", "max", "min"}
_ROLES = {"=", "!=", "<", ">", *_VALUELESS}
_MOVES = {"book", "greet", "thanks"}
_OWN_KINDS = "date", "weekday", "time", "person", "phone", "email"
"""A booking slot of such a kind needs no name to be told from others."""


class Frame(NamedTuple):
    """A written message with one domain, and with no word that only its own business would hear."""

    message: WrittenMessage
    slots: list[Slot]
    """Those of its mentions."""
    noun: str
    """What it calls its domain."""

    @property
    def mentions(self) -> list[Mention]:
        return self.message.reading.mentions

    @property
    def is_question(self) -> bool:
        return any(mention.role == "ask" for mention in self.mentions)

    @property
    def only_asks(self) -> bool:
        return {mention.role for mention in self.mentions} == {"ask"}

    @property
    def is_answer(self) -> bool:
        return bool(self.mentions) and self.mentions[0].key in self.message.situation.asked


class Meant(NamedTuple):
    field: Field
    role: str
    value: str = ""

    def holds(self, cell: str) -> bool:
        """Whether a row's cell or a booking's value is what was meant."""
        each = self.field
        if self.role == "!=":
            return not self._replace(role="=").holds(cell)
        if each.kind == "yes or no":
            return parse_truth(cell) == parse_truth(self.value)
        wanted, actual = amount_of(each, self.value), amount_of(each, cell)
        if wanted is None or actual is None or each.kind == "text":
            return loose(self.value) in (loose(cell), *map(loose, split_list(cell)))
        return {"<": actual <= wanted, ">": actual >= wanted}.get(self._direction(), actual == wanted)

    def is_heard_in(self, act: UserAct) -> bool:
        if (act.domain, getattr(act, "slot", "")) != (self.field.domain.name, self.field.slot):
            return False
        if isinstance(act, user.Sort | user.Step):
            return self.role == ("max" if act.descending else "min")
        if isinstance(act, user.Inform):
            return self._is_given_by(act)
        return self.role == "ask" and isinstance(act, user.Request | user.Verify | user.Total)

    def _is_given_by(self, act: user.Inform) -> bool:
        if len(act.values) != 1 or not self.value:
            return False
        heard = Meant(self.field, _BOUNDS.get(act.operator or "", "="), value_of(self.field, act.values[0]))
        is_alike = heard.holds(self.value) == self.holds(heard.value) == (self.role != "!=")
        return is_alike and heard._direction() == self._direction()

    def _direction(self) -> str:
        compared = self.field.domain.schema.compare.get(self.field.slot, "")
        return _BOUNDS.get(compared, "=") if self.role == "=" else self.role


class Filled(NamedTuple):
    text: str
    meant: list[Meant]

    def is_read_as(self, acts: Sequence[UserAct]) -> bool:
        """All that was meant was heard, and no other value."""
        informs = [act for act in acts if isinstance(act, user.Inform)]
        is_whole = all(any(map(each.is_heard_in, acts)) for each in self.meant)
        return is_whole and all(any(each.is_heard_in(act) for each in self.meant) for act in informs)


class Fitted(NamedTuple):
    frame: Frame
    fields: list[Field]
    """The task's, for each of its mentions."""

    def fill(self, domain: Domain, row: int, rng: Random) -> Filled | None:
        """With values that a row meets. A booking slot keeps the writer's words. None if they do not suit."""
        text, parts, meant, at = self.frame.message.text, [], [], 0
        for mention, each in zip(self.frame.mentions, self.fields, strict=True):
            words, value = _in_place_of(text[mention.start : mention.end], each, mention.role, row, rng)
            if not words:
                return None
            parts += [self._about(domain, text[at : mention.start]), words]
            meant.append(Meant(each, "=" if each.kind == "yes or no" and value else mention.role, value))
            at = mention.end
        return Filled("".join(parts) + self._about(domain, text[at:]), meant)

    def _about(self, domain: Domain, text: str) -> str:
        return re.sub(rf"(?i)\b{re.escape(self.frame.noun)}(?=s?\b)", noun_of(domain), text)


def fitted_frames(domain: Domain) -> list[Fitted]:
    """The frames whose every mention has a slot of its own in this domain."""
    fitted = []
    for frame in _frames():
        roles = [mention.role for mention in frame.mentions]
        fields = [_counterpart(domain, *pair) for pair in zip(frame.slots, roles, strict=True)]
        if len(set(fields) - {None}) == len(fields):
            fitted.append(Fitted(frame, list(filter(None, fields))))
    return fitted


def answers_for(each: Field) -> list[Fitted]:
    """Replies to a question for one value of this kind. The question says which slot is meant."""
    return [
        Fitted(frame, [each])
        for frame in _frames()
        if frame.is_answer and [mention.role for mention in frame.mentions] == ["="]
        and _is_same_kind(frame.slots[0], each)
        and (each.kind in _OWN_KINDS or _is_category(frame.slots[0], each) or _likeness(frame.slots[0], each))
    ]  # fmt: skip


def noun_of(domain: Domain) -> str:
    return spaced(domain.name).rstrip("0123456789 ") or domain.name


def names_of(each: Field) -> list[str]:
    return [spaced(name) for name in (each.slot, *each.domain.schema.aliases.get(each.slot, []))]


def value_of(each: Field, words: str) -> str:
    """Empty if the words are no value of this slot."""
    with suppress(InvalidValueError):
        return read_value(each, words, NOW)
    return ""


@cache
def _frames() -> list[Frame]:
    held_out = businesses(held_out=True)
    general = _general_words(held_out)
    return [frame for each in held_out for frame in _general_frames(each.messages, each.domains, general)]


def _general_words(held_out: list[Business]) -> set[str]:
    """The stems that the customers of several businesses use, and that name no domain."""
    users: Counter[str] = Counter()
    for each in held_out:
        users.update(set().union(*map(_other_words, each.messages)))
    nouns = content_stems(" ".join(spaced(name) for each in held_out for name in each.domains))
    return {word for word, count in users.items() if count > 1}.difference(nouns)


def _general_frames(
    messages: Sequence[WrittenMessage], domains: dict[str, list[Slot]], general: set[str]
) -> Iterator[Frame]:
    for message in filter(_is_simple, messages):
        name = message.reading.domain
        slots = {slot.name: slot for slot in domains[name][1:]}
        frame = Frame(message, [slots[mention.key[1]] for mention in message.reading.mentions], spaced(name))
        own = content_stems(" ".join([frame.noun, *(slot.names[0] for slot in frame.slots)]))
        if set(_other_words(message)) <= general.union(own):
            yield frame


def _is_simple(message: WrittenMessage) -> bool:
    """It searches, gives values, asks for facts or asks to book, in one domain, and at no read-back."""
    reading = message.reading
    is_plain = all(m.role in _ROLES and m.key[0] == reading.domain for m in reading.mentions)
    has_a_point = bool(reading.domain and (reading.mentions or "book" in reading.moves))
    return (
        is_plain and has_a_point and set(reading.moves) <= _MOVES and "Shall I" not in message.situation.reply
    )


def _other_words(message: WrittenMessage) -> list[str]:
    """The stems outside its mentions."""
    text = message.text
    for mention in reversed(message.reading.mentions):
        text = f"{text[: mention.start]} {text[mention.end :]}"
    return content_stems(text)


def _counterpart(domain: Domain, slot: Slot, role: str) -> Field | None:
    """The one slot of a domain that people would speak of as they do of this one."""
    fields = [each for each in domain.fields.values() if _is_same_kind(slot, each) and _takes(each, role)]
    if slot.is_label or (slot.is_detail and slot.kind in _OWN_KINDS and len(fields) == 1):
        return fields[0] if fields else None
    return _most_alike(slot, fields)


def _most_alike(slot: Slot, fields: list[Field]) -> Field | None:
    likeness = {each: _likeness(slot, each) for each in fields}
    best = [each for each in fields if likeness[each] == max(likeness.values()) > 0]
    return best[0] if len(best) == 1 else None


def _takes(each: Field, role: str) -> bool:
    if each.detail:
        return role == "="
    if role in _VALUELESS:
        return role == "ask" or each.column.has_order
    is_category = each.kind in ("text", "list", "yes or no")
    return each.searched and role in (("=", "!=") if is_category else ("=", "<", ">"))


def _is_same_kind(slot: Slot, each: Field) -> bool:
    kind = "text" if each.kind == "list" else each.kind
    days = {slot.kind, kind} <= {"date", "weekday"} and each.detail
    is_label = each is each.domain.label
    return (slot.kind == kind or days) and (slot.is_detail, slot.is_label) == (each.detail, is_label)


def _is_category(slot: Slot, each: Field) -> bool:
    return slot.kind == "text" and bool(slot.values) and bool(each.listed or not each.detail)


def _likeness(slot: Slot, each: Field) -> float:
    """0, unless each word of the slot's name is the field's or is akin to one. Shorter names are nearer."""
    words, ours = words_of(slot.names[0]), words_of(" ".join(names_of(each)))
    theirs = [word for word in words if len(word) > 2 and word not in FUNCTION_WORDS] or words
    kinship = min((max((_kinship(word, other) for other in ours), default=0) for word in theirs), default=0)
    if kinship < 1 and len(words) > 1:  # charge_kw is no price
        return 0
    return kinship - 0.01 * spaced(each.slot).count(" ") if kinship else 0


@cache
def _kinship(word: str, other: str) -> float:
    one, two = stems([word, other])
    if one == two or is_short_for(word, other) or is_short_for(other, word):
        return 1
    related = related_words()
    return 0.5 if one in related and related[one] == related.get(two) else 0


def _in_place_of(words: str, each: Field, role: str, row: int, rng: Random) -> tuple[str, str]:
    """What is typed in place of a mention's words, and the value that it means."""
    if role in _VALUELESS:
        return words, ""
    if each.detail:
        return _booking_value(words, each, rng)
    cell = each.column.known(each.texts[row])
    if each.kind == "yes or no":
        is_met = parse_truth(cell) == (role == "=") and parse_truth(words) is None
        return (words, "yes" if role == "=" else "no") if is_met else ("", "")
    value = rng.choice(items_of(each, cell)) if role == "=" else _other_value(each, cell, role, rng)
    return value.lower() if rng.random() < 0.5 else value, value


def _booking_value(words: str, each: Field, rng: Random) -> tuple[str, str]:
    if each.listed and not value_of(each, words):
        words = rng.choice(each.listed)
    value = value_of(each, words)
    return (words, value) if value else ("", "")


def items_of(each: Field, cell: str) -> list[str]:
    return split_list(cell) or [""] if each.kind == "list" else [cell]


def _other_value(each: Field, cell: str, role: str, rng: Random) -> str:
    """Another row's value, which this cell meets as an exclusion or as a strict bound."""
    for other in rng.choices(each.texts, k=8):
        value = value_of(each, items_of(each, each.column.known(other))[0])
        is_level = role != "!=" and amount_of(each, value) == amount_of(each, cell)
        if value and not is_level and Meant(each, role, value).holds(cell):
            return value
    return ""
