"""From the network's outputs for a message to a reading of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

import numpy as np

from rejoinder.english.values import read_value
from rejoinder.talk.understanding.features import FLAGS, Inputs
from rejoinder.talk.understanding.labels import MARKS, MOVES, ROLES, SLOTLESS, Key, Mention, Reading
from rejoinder.talk.understanding.lexicon import RELATIONS
from rejoinder.talk.understanding.network import BEGINS, INSIDE, OUTSIDE, Outputs, softmax
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import WEEKDAYS, InvalidValueError

_NOTABLE = 0.2
"""Moves and marks with a smaller chance are left out of a reading."""
_RIVAL = 0.03
"""A slot with this chance is put to the parser of values."""
_VALUE_ODDS = 4
"""A value of the table is sooner checked than dropped in silence."""
_FRINGE = 0.1
"""A word with this chance of lying in a time or date belongs to it, if the parser of values agrees."""
_LINKS = {"of", "the", "in", "at"}
"""Words that may lie between two parts of one time or date."""
_SEPARATORS = {"or", "and", ",", "/", "nor", "not"}
_ASKING_YES = 0.7
"""The most that a yes can be sure of when the whole message is a question. It books nothing."""
_LIKELY_NAME = 0.7
"""Less sure than this, words in lower case that spell no name are not taken for one."""
_DAYS = {"today", "tonight", "tomorrow", *WEEKDAYS}


class Decoder:
    """Places count words from 1, as in the network's arrays."""

    def __init__(
        self, task: Task, words: list[re.Match[str]], keys: list[Key], inputs: Inputs, logits: Outputs
    ) -> None:
        self._task, self._words, self._keys, self._inputs = task, words, keys, inputs
        self._moves, self._marks = (0.5 + 0.5 * np.tanh(part / 2) for part in (logits.moves, logits.marks))
        self._domains, self._tags, self._slots, self._roles = map(
            softmax, (logits.domain, logits.tags, logits.slots, logits.roles)
        )
        self._inside = 1 - self._tags[:, OUTSIDE]
        self._spelt = self._related("longest value") + self._related("misspelt value")
        self._domain = self._likeliest_domain()
        self._named = self._related("like a name")[1:].max(0) > 0.7
        unraised = (inputs.domains != self._domain) & ~self._named[inputs.domains]
        self._marks[unraised] = self._slots[:, :-1][:, unraised] = 0
        is_value = np.take_along_axis(self._spelt, self._slots[:, :-1].argmax(1)[:, None], 1)[:, 0] > 0
        odds = self._inside * np.where(is_value, _VALUE_ODDS, 1)
        self._inside = odds / (odds + self._tags[:, OUTSIDE])

    def reading(self) -> Reading:
        moves = {move: float(chance) for move, chance in zip(MOVES, self._moves, strict=True)}
        asks = self._marks[:, MARKS.index("request")].max() >= 0.5
        if not asks:  # a yes must hide no change
            moves["affirm"] *= 1 - float(self._inside[1:][self._inside[1:] <= 0.5].max(initial=0))
        is_question = re.fullmatch(r"[^,.!?]+\?+", self._words[0].string.strip())
        if is_question and not (asks and self._word(1) in ("yes", "yeah", "yep", "yup")):
            moves["affirm"] = min(moves["affirm"], _ASKING_YES)
        marks = np.argwhere(self._marks > _NOTABLE)
        return Reading(
            self._keys[self._domain][0] if self._domains[self._domain] > 0.5 else "",
            {move: chance for move, chance in moves.items() if chance > _NOTABLE},
            {(self._keys[slot], MARKS[mark]): float(self._marks[slot, mark]) for slot, mark in marks},
            self._with_ranges(list(self._mentions())),
            named=bool(
                self._named[self._domain] or self._related("in the description")[:, self._domain].any()
            ),
        )

    def _likeliest_domain(self) -> int:
        """Where the network is in doubt, a name that the message spells out decides."""
        names = self._spelt[self._inside > 0.5].any(0) & (self._inputs.flags[:, FLAGS.index("label")] > 0)
        if self._domains.max() > 0.5 or not names.any():
            return int(self._domains.argmax())
        return int(max(self._inputs.domains[names], key=self._domains.__getitem__))

    def _mentions(self) -> Iterator[Mention]:
        stretches, reached = list(self._stretches()), 0
        chances = [self._slot_chances(places) for places in stretches]
        self._settle_claims(stretches, chances)
        for places, slots in zip(stretches, chances, strict=True):
            roles, slot = self._roles[places].mean(0), int(slots.argmax())
            role, key = ROLES[roles.argmax()], None
            confidence = self._inside[places].max() * roles.max()
            if role not in SLOTLESS and (slot == len(self._keys) or self._is_day_for_name(places, slot)):
                role = "unknown"
            elif role not in SLOTLESS:
                key, places = self._keys[slot], self._whole_value(self._whole_moment(places, slot), slot)
                confidence *= slots[slot] / slots.sum()
                role = "is" if role == "refer" and self._spells(places, slot) else role
                if self._has(slot, "label") and not self._spells(places, slot):
                    places = self._whole_name(places, slot)
                    if confidence < _LIKELY_NAME and self._text(places[0], places[-1]).islower():
                        continue
            if places[0] > reached:
                reached = places[-1]
                start, end = self._words[places[0] - 1].start(), self._words[reached - 1].end()
                yield Mention(start, end, key, role, float(confidence))

    def _with_ranges(self, mentions: list[Mention]) -> list[Mention]:
        """The two ends of "between 2 and 5" belong to one column, even where another has such values."""
        text = self._words[0].string.lower()
        for number, (low, high) in enumerate(pairwise(list(mentions))):
            is_range = text[: low.start].endswith("between ") and text[low.end : high.start] == " and "
            slots = [self._keys.index(end.key) for end in (low, high) if end.key and is_range]
            if slots[1:] and all(
                self._has(s, "time", "number") and not self._has(s, "detail") for s in slots
            ):
                mentions[number : number + 2] = [m._replace(key=low.key, role="between") for m in (low, high)]
        return mentions

    def _stretches(self) -> Iterator[list[int]]:
        """The places of each mention's words."""
        stretches: list[list[int]] = []
        for place in (np.flatnonzero(self._inside[1:] > 0.5) + 1).tolist():
            if stretches and self._continues(stretches[-1][-1], place):
                stretches[-1] += range(stretches[-1][-1] + 1, place + 1)
            else:
                stretches.append([place])
        for places in stretches:
            while places and (self._word(places[-1]) in ",?!.;:-" or self._word(places[-1]) in _LINKS):
                places.pop()
            if any(self._word(p)[0].isalnum() and self._word(p) not in _LINKS | {"and"} for p in places):
                yield places

    def _continues(self, last: int, place: int) -> bool:
        """Two slots that are both clear divide a mention, as in a full name."""
        before, after = self._slots[[last, place]].argmax(1)
        if before == after and self._is_moment(after):
            return {self._word(between) for between in range(last + 1, place)} <= _LINKS
        if place > last + 1:
            return False
        differs = before != after and self._slots[[last, place]].max(1).min() > 0.7
        return not differs and self._tags[place, INSIDE] > self._tags[place, BEGINS]

    def _slot_chances(self, places: list[int]) -> np.ndarray:
        """The parser of values has a say between likely slots."""
        chances = self._slots[places].mean(0)
        if len(rivals := np.flatnonzero(chances[:-1] > _RIVAL).tolist()) > 1:
            chances[rivals] *= [1 if self._parses(slot, places[0], places[-1]) else 0.05 for slot in rivals]
        return chances

    def _settle_claims(self, stretches: list[list[int]], chances: list[np.ndarray]) -> None:
        """Two plain values with no "or" between them seldom fill one slot, so the less sure yields it."""
        plain = [
            n for n, places in enumerate(stretches) if ROLES[self._roles[places].sum(0).argmax()] == "is"
        ]
        for one, other in ((one, other) for one in plain for other in plain if one < other):
            between = {self._word(place) for place in range(stretches[one][-1] + 1, stretches[other][0])}
            are_listed = "or" in between or between <= _SEPARATORS
            if (slot := chances[one].argmax()) == chances[other].argmax() and not are_listed:
                weaker = min(chances[one], chances[other], key=lambda slots: slots[slot] / slots.sum())
                weaker[slot] *= 0.05

    def _whole_moment(self, places: list[int], slot: int) -> list[int]:
        first, last = places[0], places[-1]
        fringe = (self._inside > _FRINGE) & (self._inside <= 0.5) & self._is_moment(slot)
        while first > 1 and fringe[first - 1]:
            first -= 1
        while last + 1 < len(fringe) and fringe[last + 1]:
            last += 1
        is_longer = last - first >= len(places) and self._word(last) not in _LINKS
        return list(range(first, last + 1)) if is_longer and self._parses(slot, first, last) else places

    def _whole_value(self, places: list[int], slot: int) -> list[int]:
        """A mention that lies within a value of its slot grows to all of it."""
        within, starts = (self._related(name)[:, slot] > 0 for name in ("longest value", "value's start"))
        first, last = places[0], places[-1]
        while within[first] and not starts[first]:
            first -= 1
        while last + 1 < len(within) and within[last + 1] and not starts[last + 1]:
            last += 1
        return list(range(first, last + 1))

    def _whole_name(self, places: list[int], slot: int) -> list[int]:
        """Part of a name grows over the capitalised words beside it that some name has."""
        is_capital = [False, *(word[0][0].isupper() for word in self._words)]
        joins = (self._related("in a value")[:, slot] > 0) & is_capital
        first, last = places[0], places[-1]
        while first > 2 and joins[first - 1] and self._word(first - 2) not in ".?!":
            first -= 1
        while last + 1 < len(joins) and joins[last + 1]:
            last += 1
        return list(range(first, last + 1))

    def _spells(self, places: list[int], slot: int) -> bool:
        return bool(self._spelt[places, slot].all())

    def _is_day_for_name(self, places: list[int], slot: int) -> bool:
        """In "a film for tomorrow", the day is no title, even if some film has it."""
        follows = self._word(places[0] - 1) if places[0] > 1 else ""
        is_day = self._text(places[0], places[-1]) in _DAYS
        return is_day and follows in ("for", "on") and self._has(slot, "label")

    def _parses(self, slot: int, first: int, last: int) -> bool:
        text, (name, slot_name) = self._text(first, last), self._keys[slot]
        with suppress(InvalidValueError):
            return bool(read_value(self._task.require(name, "slot").fields[slot_name], text, datetime.now()))
        return False

    def _related(self, relation: str) -> np.ndarray:
        return self._inputs.relations[..., RELATIONS.index(relation)]

    def _is_moment(self, slot: int) -> bool:
        return self._has(slot, "time", "date", "weekday")

    def _has(self, slot: int, *flags: str) -> bool:
        return slot < len(self._keys) and any(self._inputs.flags[slot, FLAGS.index(flag)] for flag in flags)

    def _text(self, first: int, last: int) -> str:
        return self._words[0].string[self._words[first - 1].start() : self._words[last - 1].end()]

    def _word(self, place: int) -> str:
        return self._words[place - 1][0].lower()
