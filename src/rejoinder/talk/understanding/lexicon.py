"""Propose: an index of a domain's names and values, and how each word of a message relates to each slot."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from rejoinder.english.ages import age_band, age_in
from rejoinder.english.headers import names_of
from rejoinder.english.tokens import (
    FUNCTION_WORDS,
    content_stems,
    equivalents,
    find_words,
    hinting_words,
    is_band,
    number_in,
    related_words,
    stems,
    synonyms,
    without_negation,
)
from rejoinder.talk.understanding.encoder import WIDTH, pieces_of, word_vector
from rejoinder.talk.understanding.glosses import cached_gloss_vectors, gloss_vectors
from rejoinder.tasks.task import Domain, Field
from rejoinder.tasks.values import WEEKDAYS, parse_number, spaced, words_of

MOST_VALUES = 100_000
"""Of a column, the commonest. Others are found by their place in the sentence alone."""
KINDS = (
    "domain", "text", "prose", "yes or no", "number", "time", "date", "weekday", "email", "phone", "person",
)  # fmt: skip
"""Prose is a column of descriptions, addresses and the like, which is searched by its words."""
OWN_FLAGS = (
    *KINDS, "label", "detail", "many values", "very many values", "has extent", "least", "most", "years",
)  # fmt: skip
"""What a slot is in any situation."""
MANY, VERY_MANY = 40, 600
"""Values. The more a column has, the less it says that a word is among them."""
RELATIONS = (
    "value", "longest value", "value's start", "long value", "in a value", "misspelt value", "starts a value",
    "name", "part of the name", "related", "in range", "near the range", "far out of range",
    "like the name", "like a value",
)  # fmt: skip
OF_VALUES = slice(0, 7)
"""The relations that come from a table's spellings."""
_LONGEST_VALUE = 14
"""In words."""
_MOST_CHARACTERS = 3_000_000
"""Of a column's values, so that long descriptions do not hold up the start."""
_FEW_VALUES, _SAMPLE, _PROBES = 300, 2000, 64
_SEARCHED_VALUES = 2000
"""Among more, the words of a value are left to the agent to find."""
_SENTENCE = 6
"""A column whose cells average this many words is prose."""
_NO_EXTENT = (np.nan, np.nan)
_REMEMBERED = 4096
"""Words whose relations a lexicon keeps."""


@dataclass(frozen=True)
class Slot:
    name: str
    kind: str
    names: Sequence[str]
    """What the task calls it, in words."""
    description: str = ""
    values: Sequence[str] = ()
    """Those that are words, the commonest first."""
    extent: tuple[float, float] = _NO_EXTENT
    """The least and the most of its numbers."""
    is_label: bool = False
    is_detail: bool = False

    @property
    def has_years(self) -> bool:
        return self.extent[0] >= 1500 and 1950 <= self.extent[1] <= 2040

    @property
    def is_dated(self) -> bool:
        """Whether "older" means less of it."""
        return self.kind == "date" or self.has_years

    @property
    def glosses(self) -> tuple[str, str]:
        """Its names, and a few of its values."""
        names = ", ".join(filter(None, [*self.names[:4], self.description[:200]]))
        return names, ", ".join(self.values[:6])[:120] if self.kind != "prose" else ""


class Message:
    """A text as words, in the forms that an index looks up."""

    def __init__(self, text: str) -> None:
        self.text, self.places = text, find_words(text)
        self.words = [place[0] for place in self.places]
        self.plain = [word if is_band(word) else "".join(words_of(word)) for word in self.words]
        self.stems = stems(self.plain)
        self.is_content = [bool(word) and word not in FUNCTION_WORDS for word in self.plain]

    def said(self, first: int, end: int) -> str:
        return self.text[self.places[first].start() : self.places[end - 1].end()]

    def around(self, first: int, end: int) -> tuple[str, str, str]:
        """The text before these words, the words, and the text after them."""
        start, stop = self.places[first].start(), self.places[end - 1].end()
        return self.text[:start], self.text[start:stop], self.text[stop:]

    def content_stems(self, first: int, end: int) -> list[str]:
        return [self.stems[word] for word in range(first, end) if self.is_content[word]]

    @cached_property
    def phrases(self) -> list[tuple[int, int, str]]:
        """Each run of words: its first, its end and its `value_key`."""
        ends = [place for place, word in enumerate(self.plain) if word]
        return [
            (first, last + 1, _singular("".join(self.plain[first : last + 1])))
            for number, first in enumerate(ends)
            for last in ends[number : number + _LONGEST_VALUE]
        ]

    @cached_property
    def numbers(self) -> np.ndarray:
        """NaN for a word that is none."""
        return np.array([number_in(*pair) for pair in zip(self.words, [*self.plain[1:], ""], strict=True)])

    @cached_property
    def vectors(self) -> np.ndarray:
        return np.array([word_vector(word.lower()) for word in self.words])

    @cached_property
    def phrase_keys(self) -> set[str]:
        return {key for _, _, key in self.phrases}


class Match(NamedTuple):
    """Words that spell a whole value, or a synonym of one."""

    first: int
    end: int
    slot: int
    value: str


class SlotIndex:
    def __init__(self, slot: Slot, own_synonyms: Mapping[str, list[str]]) -> None:
        self.slot = slot
        values = _within_budget(slot.values)
        lines = _plain_lines(values)
        self.words = set(" ".join(lines).split()) - FUNCTION_WORDS
        ordered = sorted(sorted(self.words), key=len, reverse=True)
        self.stems = dict(zip(stems(ordered), ordered, strict=True))
        """Each with the shortest word that has it."""
        self.values = {} if slot.kind == "prose" else _by_key(values, lines, own_synonyms)
        """By `value_key`."""
        few = self.words if len(values) <= _FEW_VALUES else ()
        self._starts = {word[:size] for word in few for size in range(3, len(word) - 1)}
        self.hints = _hints(self.stems) if few and slot.kind == "text" else {}
        """For the stem of a word that hints at some values, the words of theirs that it hints at."""
        common = dict.fromkeys(" ".join(lines[:_PROBES]).split())
        probes = [word for word in common if word in self.words][:_PROBES] if slot.kind != "prose" else []
        self.value_vectors = _vectors(probes)
        self._index_names(words_of(" ".join(slot.names)))
        self.noun = _qualified_noun(slot.names[0]) if slot.kind == "yes or no" else ""
        """The stem of a last word that asks for nothing by itself: the "tattoo" of "good first tattoo"."""

    def _index_names(self, words: list[str]) -> None:
        self.name_stems = set(stems(words if len(words) == 1 else set(words) - FUNCTION_WORDS))
        self._long_names = tuple(name for name in self.name_stems if len(name) > 2)
        self._joined_names = " ".join(self._long_names)
        related = (related_words().get(stem, ()) for stem in stems(words))
        self.related = set(content_stems(self.slot.description)).union(*related)
        self.name_vectors = _vectors(words)
        self.name_keys = set(map(value_key, self.slot.names))

    @cached_property
    def meaning(self) -> np.ndarray:
        """The vectors of its two glosses."""
        return gloss_vectors(self.slot.glosses)

    @cached_property
    def flags(self) -> np.ndarray:
        """Its OWN_FLAGS."""
        slot, size = self.slot, len(self.slot.values)
        has_extent = slot.extent[0] <= slot.extent[1]
        ends = [np.log10(1 + abs(end)) / 4 if has_extent else 0 for end in slot.extent]
        of_values = size > MANY, size > VERY_MANY, has_extent, *ends, slot.has_years
        return np.array([*(slot.kind == kind for kind in KINDS), slot.is_label, slot.is_detail, *of_values])

    def value(self, text: str) -> str | None:
        """The one that the text spells. Alien is not Aliens, where the column has both."""
        return self.values.get(_exact_key(text)) or self.values.get(value_key(text))

    def holders(self, words: Sequence[str]) -> list[str] | None:
        """The values that have all of these plain words. None where there are too many to look through."""
        if self.slot.kind == "prose" or len(self.slot.values) > _SEARCHED_VALUES:
            return None
        return [value for value, held in self._value_words if held.issuperset(words)]

    def spelt_within(self, words: Sequence[str]) -> list[str]:
        """The values of several words that all stand among these plain ones, in any order."""
        if self.slot.kind == "prose" or len(self.slot.values) > _SEARCHED_VALUES:
            return []
        said = set(words)
        return [value for value, telling in self._telling_words if telling <= said]

    def bands_with(self, text: str) -> list[str]:
        """The values that are ranges of ages, and hold the age that the words give."""
        age = age_in(text) if self._age_bands else None
        return [value for value, band in self._age_bands.items() if age is not None and age in band]

    def is_named_by(self, stems: Sequence[str]) -> bool:
        """Whether these words do no more than name the slot."""
        return bool(stems) and all(stem in self.name_stems or self._is_part_of_name(stem) for stem in stems)

    def respelt(self, word: str) -> str | None:
        """The word of a value that a plain word misspells. Words of the encoder's vocabulary are no typos."""
        if len(word) < 4 or not word.isalpha() or not self.words:
            return None
        if len(self.words) > _FEW_VALUES and len(pieces_of(word)) == 1:
            return None
        least = 0.75 if len(pieces_of(word)) > 1 else 0.83
        choices = self._by_initial.get(word[0], ())
        near = process.extractOne(word, choices, scorer=OSA.normalized_similarity, score_cutoff=least)
        return near[0] if near else None

    def relate(self, word: str, stem: str, is_content: bool) -> dict[str, bool]:
        """The RELATIONS that follow from the spelling of one plain word."""
        content = stem if is_content else ""
        unknown = word if content and content not in self.stems else ""
        return {
            "name": stem in self.name_stems,
            "part of the name": self._is_part_of_name(without_negation(content)),
            "related": stem in self.related or stem in self.hints,
            "in a value": content in self.stems,
            "starts a value": unknown in self._starts,
            "misspelt value": self.slot.kind != "prose" and self.respelt(unknown) is not None,
        }

    def _is_part_of_name(self, stem: str) -> bool:
        """As dep is of departure, either way round."""
        return len(stem) > 2 and (stem in self._joined_names or stem.startswith(self._long_names))

    @cached_property
    def _age_bands(self) -> dict[str, range]:
        values = self.slot.values[:_FEW_VALUES] if self.slot.kind == "text" and not self.slot.is_label else ()
        return {value: band for value in values if (band := age_band(value, self.slot.names[0]))}

    @cached_property
    def _value_words(self) -> list[tuple[str, set[str]]]:
        return [(value, set(words_of(value))) for value in self.slot.values]

    @cached_property
    def _telling_words(self) -> list[tuple[str, set[str]]]:
        """Of the values that have several."""
        pairs = ((value, held - FUNCTION_WORDS) for value, held in self._value_words)
        return [(value, telling) for value, telling in pairs if len(telling) > 1]

    @cached_property
    def _by_initial(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for word in sorted(self.words):
            groups[word[0]].append(word)
        return groups


class Lexicon:
    def __init__(self, indexes: Sequence[SlotIndex]) -> None:
        """The first stands for the domain."""
        self.indexes, self.slots = indexes, [index.slot for index in indexes]
        self.domain = self.slots[0].name
        self.keys = [(self.domain, slot.name if number else "") for number, slot in enumerate(self.slots)]
        self.by_key = dict(zip(self.keys, indexes, strict=True))
        self.noun_stems = set(content_stems(self.slots[0].names[0]))
        """Of the domain's own name, without its synonyms."""
        self._extents = np.array([slot.extent for slot in self.slots]).T
        self._word_relations: dict[str, np.ndarray] = {}

    @classmethod
    def of(cls, slots: Sequence[Slot], own_synonyms: Mapping[str, list[str]] | None = None) -> "Lexicon":
        by_key = {value_key(value): names for value, names in (own_synonyms or {}).items()}
        return cls([SlotIndex(slot, by_key) for slot in slots])

    def index(self, slot: str) -> SlotIndex:
        return self.by_key[self.domain, slot]

    def cache_meanings(self) -> None:
        """For a table whose values are nobody's own, as their vectors go to the disk."""
        vectors = cached_gloss_vectors([gloss for slot in self.slots for gloss in slot.glosses])
        for index, meaning in zip(self.indexes, vectors.reshape(-1, 2, WIDTH), strict=True):
            index.meaning = meaning

    def matches(self, message: Message) -> list[Match]:
        return [
            Match(first, end, number, index.values[key])
            for number, index in enumerate(self.indexes)
            if not index.values.keys().isdisjoint(message.phrase_keys)
            for first, end, key in message.phrases
            if key in index.values
        ]

    def relate(self, message: Message) -> np.ndarray:
        """[words, slots, RELATIONS]."""
        found = np.array([self._relate_word(message, place) for place in range(len(message.words))])
        relation = dict(zip(RELATIONS, found.transpose(2, 0, 1), strict=True))
        matches = self.matches(message)
        for first, end, slot, _ in matches:
            relation["value"][first:end, slot] = 1
            if not any(m.first <= first and end <= m.end and m.end - m.first > end - first for m in matches):
                relation["longest value"][first:end, slot] = relation["value's start"][first, slot] = 1
                relation["long value"][first:end, slot] = end - first > 1
        relation["like the name"][:] = _likeness(message, [index.name_vectors for index in self.indexes])
        relation["like a value"][:] = _likeness(message, [index.value_vectors for index in self.indexes])
        least, most = self._extents
        for place in np.flatnonzero(~np.isnan(message.numbers)):
            number = message.numbers[place]
            relation["in range"][place] = (least <= number) & (number <= most)
            relation["near the range"][place] = (least / 1.5 <= number) & (number <= most * 1.5)
            relation["far out of range"][place] = (number < least / 4) | (number > most * 4)
        return found

    def _relate_word(self, message: Message, place: int) -> np.ndarray:
        """[slots, RELATIONS], with those that follow from the word's spelling."""
        word, stem = message.plain[place], message.stems[place]
        if (found := self._word_relations.get(word)) is None:
            if len(self._word_relations) >= _REMEMBERED:
                self._word_relations.clear()
            by_slot = (index.relate(word, stem, message.is_content[place]) for index in self.indexes)
            rows = [[own.get(name, 0) for name in RELATIONS] for own in by_slot]
            found = self._word_relations[word] = np.array(rows, np.float32)
        return found


def lexicon_of(domain: Domain, values: Callable[[str, int], Sequence[str]]) -> Lexicon:
    """`values` gives up to so many of a column's, the commonest first."""
    name = spaced(domain.name).rstrip("0123456789 ") or domain.name
    nouns = [name, spaced(domain.name), *domain.synonyms.get(domain.name, [])]
    slots = [_slot_of(each, values) for each in domain.fields.values()]
    return Lexicon.of([domain_slot(domain.name, nouns, domain.schema.description), *slots], domain.synonyms)


def domain_slot(name: str, nouns: Sequence[str], description: str = "") -> Slot:
    others = equivalents().get(nouns[0]) or equivalents().get(_singular(nouns[0]), [])
    return Slot(name, "domain", list(dict.fromkeys([*nouns, *others])), description)


def domains_named(text: str, lexicons: Iterable[Lexicon]) -> list[str]:
    said = set(content_stems(text))
    return [lexicon.domain for lexicon in lexicons if said & lexicon.indexes[0].name_stems]


def value_key(text: str) -> str:
    """Equal for spellings that differ in case, accents, spaces, marks, a leading "the" or a plural's s."""
    return _singular(_exact_key(text))


def _exact_key(text: str) -> str:
    return " ".join(words_of(text)).removeprefix("the ").replace(" ", "") or text.strip()


def _slot_of(each: Field, values: Callable[[str, int], Sequence[str]]) -> Slot:
    kind: str = "text" if each.kind == "list" else each.kind
    names = names_of(each.slot, *each.domain.schema.aliases.get(each.slot, []))
    is_label, words, extent = each is each.domain.label, each.listed, _NO_EXTENT
    if kind == "weekday":
        words = list(WEEKDAYS)
    elif kind == "number":
        names += filter(None, [each.column.unit])
        extent = _extent(each, values)
    elif kind not in ("text", "person"):
        words = []
    elif not each.detail:
        words = list(values(each.slot, MOST_VALUES))
        kind = "prose" if not is_label and _is_prose(each, words[:_FEW_VALUES]) else "text"
    words = words if kind != "number" else []
    return Slot(each.slot, kind, names, each.description, words, extent, is_label, each.detail)


def _is_prose(each: Field, sample: Sequence[str]) -> bool:
    """Long cells; or cells that nobody searches by and that have numbers, such as addresses and codes."""
    if each.column.is_prose or sum(len(value.split()) for value in sample) >= _SENTENCE * len(sample) > 0:
        return True
    return not each.searched and 2 * sum(bool(re.search(r"\d", value)) for value in sample) > len(sample)


def _extent(each: Field, values: Callable[[str, int], Sequence[str]]) -> tuple[float, float]:
    if each.detail and each.slot in each.domain.schema.ranges:
        return each.range
    texts = each.listed if each.detail else values(each.slot, _SAMPLE)
    decimal = each.domain.schema.decimal or "."
    numbers = [number for text in texts if (number := parse_number(text, decimal)) is not None]
    return (min(numbers), max(numbers)) if numbers else _NO_EXTENT


def _qualified_noun(name: str) -> str:
    found = re.fullmatch(
        r"(?:good|ideal|suitable) (?!for |with |to )\w+ (\w+)|(?:qualifi|certifi)ed (\w+)", name
    )
    return stems([found[1] or found[2]])[0] if found else ""


def _within_budget(values: Sequence[str]) -> Sequence[str]:
    return values[: int(np.searchsorted(np.cumsum(list(map(len, values))), _MOST_CHARACTERS)) + 1]


def _plain_lines(values: Sequence[str]) -> list[str]:
    """For each value, its `words_of` with spaces between. All are done at once, for speed."""
    whole = "\0".join(values).casefold()
    if not whole.isascii():
        whole = re.sub(r"[\u0300-\u036f\u2019]", "", unicodedata.normalize("NFKD", whole))
    lines = re.sub(r"[^\w\0 ]|_", " ", whole.replace("'", "")).split("\0")
    return lines if len(lines) == len(values) else [" ".join(words_of(value)) for value in values]


def _by_key(values: Sequence[str], lines: Sequence[str], own: Mapping[str, list[str]]) -> dict[str, str]:
    """With and without a plural's s. The value that a key spells exactly wins, and then the commoner."""
    exact = [line.removeprefix("the ").replace(" ", "") for line in reversed(lines)]
    found = dict(_other_names(values[:_FEW_VALUES], own))
    found.update(zip(map(_singular, exact), reversed(values), strict=True))
    found.update(zip(exact, reversed(values), strict=True))
    if found.pop("", None):  # some are all signs, such as $$
        found.update((value.strip(), value) for value in values if not words_of(value))
    return found


def _hints(words: Mapping[str, str]) -> dict[str, set[str]]:
    """`words` are those of a column's values, by their stems."""
    hints = defaultdict(set)
    for stem in words.keys() & hinting_words().keys():
        for hint in hinting_words()[stem] - words.keys():
            hints[hint].add(words[stem])
    return dict(hints)


def _other_names(values: Sequence[str], own: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    """Keys with the values that they stand for. The task's own come last, and so win."""
    for value in values:
        yield from ((value_key(other), value) for other in synonyms().get(value.lower(), ()))
    for value in values if own else ():
        yield from ((value_key(other), value) for other in own.get(value_key(value), ()))


def _singular(key: str) -> str:
    return key.removesuffix("s") if len(key) > 3 else key


def _likeness(message: Message, groups: Sequence[np.ndarray]) -> np.ndarray:
    """[words, groups]: each word's cosine with the closest vector of each group."""
    cosines = np.concatenate([message.vectors.dot(vectors.T) for vectors in groups], axis=1)
    return np.maximum.reduceat(cosines, [0, *accumulate(map(len, groups[:-1]))], axis=1)


def _vectors(words: Sequence[str]) -> np.ndarray:
    return np.array([word_vector(word) for word in words] or [np.zeros(WIDTH, np.float32)])
