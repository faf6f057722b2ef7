"""Account: which runs of words are mentions. None is dropped unless it is confidently small talk."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rejoinder.english.cues import PARTY, PHONE, qualifies_a_region
from rejoinder.english.time_cues import DAY_AND_DATE, MOMENT, PART_PAST, time_tail
from rejoinder.english.tokens import find_words
from rejoinder.talk.understanding.labels import ROLES, SLOTLESS, Key
from rejoinder.talk.understanding.lexicon import Lexicon, Message, SlotIndex, value_key
from rejoinder.talk.understanding.network import Scores, chance, shares
from rejoinder.tasks.values import words_of

_SUSPECT, _SUSPECT_VALUE = 0.3, 0.1
"""Words this likely to be a mention are no small talk. Less suffices for a number or a table's value."""


class Span(NamedTuple):
    first: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.first < other.end and other.first < self.end


class Spans:
    def __init__(
        self, message: Message, lexicons: Sequence[Lexicon], scores: Scores, asked: Set[Key]
    ) -> None:
        self._message, self._labels = message, scores.labels[1:]
        self._mentioned, self._begins = chance(scores.mentioned[1:]), chance(scores.begins[1:])
        self._keys = [key for lexicon in lexicons for key in lexicon.keys]
        self._indexes = [index for lexicon in lexicons for index in lexicon.indexes]
        self.spelt: dict[Span, set[Key]] = defaultdict(set)
        """The slots that have these words as a whole value."""
        self._cells: set[Span] = set()
        """Words that are a value in the table's own spelling, and no synonym."""
        for lexicon in lexicons:
            for first, end, slot, value in lexicon.matches(message):
                self.spelt[Span(first, end)].add(lexicon.keys[slot])
                if value_key(value) == value_key(message.said(first, end)):
                    self._cells.add(Span(first, end))
        self._answers = [
            span for span, keys in self.spelt.items() if keys & asked and self._stands_alone(span)
        ]
        """Values of the slot that was asked for, each a sentence by itself."""

    def find(self) -> list[Span]:
        """The network's mentions, made whole by the index and the parsers, and then the suspects."""
        spans = list(self._runs(self._mentioned >= 0.5))
        for whole in self._wholes(spans):
            parts = [whole, *filter(whole.overlaps, spans)]
            spans = [span for span in spans if span not in parts]
            spans.append(Span(min(part.first for part in parts), max(part.end for part in parts)))
        spans = [part for span in spans for part in self._apart(span)]
        for whole in list(self._whole_regions(spans)):
            spans = [whole, *(span for span in spans if not whole.overlaps(span))]
        for suspect in self._suspects():
            if not any(suspect.overlaps(span) or self._is_edge(suspect, span) for span in spans):
                spans.append(suspect)
        return sorted([*spans, *(span for span in self._answers if not any(map(span.overlaps, spans)))])

    def chance(self, span: Span) -> float:
        """That the words are a mention at all."""
        return 1.0 if span in self._answers else float(self._mentioned[slice(*span)].max())

    def label_scores(self, span: Span) -> np.ndarray:
        """The mean of its words', in which those that carry meaning count for most."""
        words = slice(*span)
        weights = self._mentioned[words] * (0.3 + np.array(self._message.is_content[words])) + 1e-6
        return weights @ self._labels[words] / weights.sum()

    def _apart(self, span: Span) -> list[Span]:
        """ "French A level" is two mentions, as each part is a whole value of a slot of its own."""
        index = self._indexes[self._slot_chances(span).argmax()]
        if span in self.spelt or index.slot.is_detail or self._is_in_a_name(span, index):
            return [span]
        for middle in range(span.first + 1, span.end):
            parts = [Span(span.first, middle), Span(middle, span.end)]
            first, second = (self.spelt.get(part) for part in parts)
            if first and second and first.isdisjoint(second):
                return parts
            if second and not (first or index.slot.is_label) and self._is_misspelt(parts[0], index, second):
                return parts
        return [span]

    def _is_misspelt(self, span: Span, index: SlotIndex, beside: Set[Key]) -> bool:
        """Whether it is one word that misspells a value, of another slot than the word beside it."""
        is_apart = all(self._indexes[self._keys.index(key)] is not index for key in beside)
        return (
            is_apart and span.end - span.first == 1 and bool(index.respelt(self._message.plain[span.first]))
        )

    def _stands_alone(self, span: Span) -> bool:
        before, _, after = self._message.around(*span)
        return not before.strip() and after[:1] in ".,!" and any(self._message.is_content[slice(*span)])

    def _runs(self, inside: np.ndarray) -> Iterator[Span]:
        first = None
        for place, is_inside in enumerate([*inside, False]):
            if first is not None and (not is_inside or self._begins_anew(place)):
                if any(self._message.plain[first:place]):
                    yield Span(first, place)
                first = None
            if is_inside and first is None:
                first = place

    def _begins_anew(self, place: int) -> bool:
        """The more a word's label is like that of the one before, the more it takes to begin a mention."""
        shared = np.exp(np.minimum(self._labels[place - 1], self._labels[place])).sum()
        if shared > 0.5 and not self._message.is_content[place - 1]:
            return not self._message.plain[place - 1] and self._begins[place] > 0.5
        return bool(self._begins[place] > (0.5 if shared > 0.2 else 0.15))

    def _wholes(self, spans: list[Span]) -> list[Span]:
        parties = [party for party in self._claims(PARTY, "number", 0.5) if any(map(party.overlaps, spans))]
        clocks = list(self._claims(PART_PAST, "time", 0.5))
        contacts = [*self._claims(PHONE, "phone", 0.1), *self._emails()]
        values = [*self._whole_values(spans), *self._whole_names(spans)]
        days = [day for day in self._claims(DAY_AND_DATE, "date", 0.5) if any(map(day.overlaps, spans))]
        return [
            *parties,
            *contacts,
            *days,
            *clocks,
            *self._whole_times(spans),
            *values,
            *self._whole_lacks(spans),
        ]

    def _claims(self, pattern: re.Pattern[str], kind: str, least: float) -> Iterator[Span]:
        """A phone, a party or a date claims all its words, if any of them may be of a slot of its kind."""
        places = self._message.places
        for found in pattern.finditer(self._message.text):
            words = [n for n, word in enumerate(places) if found.start() <= word.start() < found.end()]
            if any(self._may_be(word, kind, least) for word in words):
                yield Span(words[0], words[-1] + 1)

    def _emails(self) -> Iterator[Span]:
        """With the start of one that has a stray space: "nora. quill@example.org"."""
        words = self._message.words
        for place, word in enumerate(words):
            if "@" in word[1:] and self._may_be(place, "email"):
                is_split = place > 1 and words[place - 1] in "._" and words[place - 2].islower()
                yield Span(place - 2 if is_split else place, place + 1)

    def _whole_times(self, spans: list[Span]) -> Iterator[Span]:
        """With a zone, so that the parser can ask about it; or with a unit, as an end may be "two hours"."""
        message = self._message
        for span in spans:
            tail = find_words(
                time_tail(message.said(*span), message.text[message.places[span.end - 1].end() :])
            )
            if tail and any(self._may_be(span.end - 1, kind, 0.5) for kind in ("time", "date")):
                yield Span(span.first, span.end + len(tail))

    def _whole_lacks(self, spans: list[Span]) -> Iterator[Span]:
        """A "no" that is marked by itself takes the word that it denies."""
        message = self._message
        for span in spans:
            denied = Span(span.end, span.end + 1)
            is_free = any(message.is_content[slice(*denied)]) and not any(map(denied.overlaps, spans))
            if is_free and message.plain[slice(*span)] in (["no"], ["without"]):
                yield Span(span.first, denied.end)

    def _whole_regions(self, spans: list[Span]) -> Iterator[Span]:
        """The "north" of "north african" is no area, though that of "in the north, african" is."""
        for point, value in pairwise(sorted(spans)):
            before, said, _ = self._message.around(*point)
            is_a_kind = point.end == value.first and any(key[1] for key in self.spelt.get(value, ()))
            if is_a_kind and qualifies_a_region(before, said, self._message.said(*value)):
                yield Span(point.first, value.end)

    def _may_be(self, place: int, kind: str, least: float = 0.1) -> bool:
        is_of_kind = [index.slot.kind == kind for index in self._indexes]
        return bool(self._slot_chances(Span(place, place + 1)) @ is_of_kind > least)

    def _whole_values(self, spans: list[Span]) -> Iterator[Span]:
        """Values of which the network marked only a part."""
        for whole, keys in self.spelt.items():
            parts, slots = list(filter(whole.overlaps, spans)), list(map(self._keys.index, keys))
            is_longer = all(part.end - part.first < whole.end - whole.first for part in parts)
            if is_longer and any(self._slot_chances(part)[slots].sum() > 0.3 for part in parts):
                yield whole

    def _whole_names(self, spans: list[Span]) -> Iterator[Span]:
        """The words beside a part of a name that the same row has, as the 25 of "tormaig 25"."""
        for span in spans:
            chances = self._slot_chances(span)
            index = self._indexes[chances.argmax()]
            if not (index.slot.is_label and chances.max() >= 0.5 and self._is_in_a_name(span, index)):
                continue
            first, end = span
            while self._may_join(end) and self._is_in_a_name(Span(first, end + 1), index):
                end += 1
            while self._may_join(first - 1) and self._is_in_a_name(Span(first - 1, end), index):
                first -= 1
            if (first, end) != span:
                yield Span(first, end)

    def _may_join(self, place: int) -> bool:
        is_content = self._message.is_content
        return 0 <= place < len(is_content) and is_content[place] and self._mentioned[place] > _SUSPECT_VALUE

    def _is_in_a_name(self, span: Span, index: SlotIndex) -> bool:
        return bool(index.holders(words_of(self._message.said(*span))))

    def _suspects(self) -> Iterator[Span]:
        """Words that the network leans to taking for small talk, but not firmly enough to drop them."""
        is_content = self._message.is_content
        for span in sorted(self._cells, key=lambda span: (span.first - span.end, span)):
            if any(is_content[slice(*span)]) and self._mentioned[slice(*span)].mean() > _SUSPECT_VALUE:
                yield span
        least = np.where(np.isnan(self._message.numbers), _SUSPECT, _SUSPECT_VALUE)
        least[[bool(MOMENT.fullmatch(word)) for word in self._message.words]] = _SUSPECT_VALUE
        for span in self._runs((self._mentioned > least) & (self._mentioned < 0.5)):
            if any(is_content[slice(*span)]) or self._may_matter(span):
                yield span

    def _may_matter(self, span: Span) -> bool:
        """Small words do where they are a number, or all that the message says."""
        is_number = not np.isnan(self._message.numbers[slice(*span)]).all()
        return self.chance(span) > _SUSPECT and (is_number or self._mentioned.max() < 0.5)

    def _is_edge(self, suspect: Span, span: Span) -> bool:
        """Whether the suspect is only the doubtful edge of a mention."""
        if suspect.first == span.end:
            return not self._begins_anew(suspect.first)
        return suspect.end == span.first and self._slot_chances(suspect) @ self._slot_chances(span) > 0.3

    def _slot_chances(self, span: Span) -> np.ndarray:
        return shares(self.label_scores(span))[len(SLOTLESS) :].reshape(-1, len(ROLES)).sum(1)
