"""Which of a column's values some words mean."""

from functools import lru_cache
from typing import NamedTuple

from rejoinder.english.cues import qualifies_a_region
from rejoinder.english.quantities import in_digits
from rejoinder.english.slots import names_places
from rejoinder.english.tokens import FUNCTION_WORDS, TITLES, stems
from rejoinder.talk.understanding.closeness import SentenceMatcher
from rejoinder.talk.understanding.lexicon import Message, SlotIndex
from rejoinder.tasks.values import words_of

_FEW_VALUES = 100
"""Among more, a value is not guessed from its meaning."""
_MOST_HINTED = 8
_ALIKE, _MARGIN = 0.55, 0.15
_RESPELT, _SHORTENED, _HINTED, _GUESSED = 0.96, 0.9, 0.8, 0.45
"""Confidences. The last is low enough to have the value checked."""


class Spelling(NamedTuple):
    value: str
    confidence: float = 1.0
    is_known: bool = True
    """The column has this value, or values with these words."""
    others: tuple[str, ...] = ()
    """Further values that the words cover, as "nuts" does almond and pecan."""
    unused: str = ""
    """Words beside the value that the column knows nothing of."""


def spelling_of(text: str, index: SlotIndex, idle: frozenset[str] = frozenset()) -> Spelling:
    """The column's own value where the words mean just one, or else the words.

    Those with `idle` stems may be left out, as may those that only speak of the column: "thai food".
    """
    if value := index.value(text):
        return Spelling(value)
    idle = idle.union(index.name_stems, index.related, TITLES)
    unlisted = idle.difference(index.stems)
    found = _within(Message(text), index, unlisted) or _by_words(text, index, unlisted)
    found = (
        found or _by_words(in_digits(text), index, unlisted) or _by_words(_without(text, idle), index, idle)
    )
    found = found or _within(Message(text), index, unlisted.union(index.hints))  # "an oil painting"
    found = found or _in_a_band(text, index) or _scattered(text, index) or _by_hint(text, index)
    return found or _with_more_words(text, index) or _guess(text, index, idle)


def _without(text: str, idle: frozenset[str]) -> str:
    words = words_of(text)
    return " ".join(word for word, stem in zip(words, stems(words), strict=True) if stem not in idle)


def _within(message: Message, index: SlotIndex, idle: frozenset[str]) -> Spelling | None:
    for first, end, key in sorted(message.phrases, key=lambda phrase: phrase[0] - phrase[1]):
        others = message.content_stems(0, first) + message.content_stems(end, len(message.words))
        if key in index.values and idle.issuperset(others):
            return Spelling(index.value(message.said(first, end)) or index.values[key])
    return None


def _by_words(text: str, index: SlotIndex, idle: frozenset[str]) -> Spelling | None:
    """Where each word, perhaps in another form or misspelt, is one of the column's."""
    typed = _content_words(text)
    words, confidence = [], 1.0
    for word, stem in zip(typed, stems(typed), strict=True):
        if stem in index.stems:
            words.append(word if word in index.words else index.stems[stem])
        elif meant := index.respelt(word):
            words, confidence = [*words, meant], _RESPELT
        elif stem not in idle:
            return None
    as_typed = Spelling(text if words == typed else " ".join(words), confidence)
    return _narrowed(as_typed, words, index) if words else None


def _narrowed(spelling: Spelling, words: list[str], index: SlotIndex) -> Spelling | None:
    """The one value that has all the words, if there is just one."""
    if (holders := index.holders(words)) is None:
        return spelling
    if len(holders) == 1:
        return spelling._replace(value=holders[0])
    return spelling if holders else None


def _in_a_band(text: str, index: SlotIndex) -> Spelling | None:
    """As a 4 year old is in "Age 3-5"."""
    values = index.bands_with(text)
    return Spelling(values[0], _HINTED, others=tuple(values[1:])) if values else None


def _scattered(text: str, index: SlotIndex) -> Spelling | None:
    """As "mend old pots with gold" holds Mend with Gold."""
    values = index.spelt_within(words_of(text))
    return Spelling(values[0], _HINTED) if len(values) == 1 else None


def _by_hint(text: str, index: SlotIndex) -> Spelling | None:
    """As "learn to code" asks for Python Programming. A word of the column's own outweighs any hint."""
    said = stems(_content_words(text))
    hinting = [stem for stem in said if stem in index.hints]
    if not hinting or (index.slot.is_label and text.istitle()):
        return None
    hinted = {word for stem in hinting for word in index.hints[stem]}
    words = sorted(hinted.union(index.stems[stem] for stem in said if stem in index.stems))
    if found := _narrowed(Spelling(" ".join(words), _HINTED), words, index):
        return found
    values = list(dict.fromkeys(value for word in words for value in index.holders([word]) or ()))
    is_one_kind = len(hinting) == 1 and len(words) == len(hinted) and not index.slot.is_label
    is_few = 0 < len(values) <= _MOST_HINTED
    return Spelling(values[0], _HINTED, others=tuple(values[1:])) if is_one_kind and is_few else None


def _with_more_words(text: str, index: SlotIndex) -> Spelling | None:
    """A place with its country, or a category with another word: "London, UK", "hard rooms"."""
    if "," in text and (value := index.value(text.partition(",")[0])):
        return Spelling(value, _SHORTENED)
    if index.slot.is_label or index.slot.is_detail or any(map(names_places, index.slot.names)):
        return None
    message = Message(text)
    for first, end, key in sorted(message.phrases, key=lambda phrase: phrase[0] - phrase[1]):
        before, _, after = message.around(first, end)
        if key in index.values and not before and any(message.is_content[first:end]):
            return Spelling(index.values[key], _HINTED, unused=after.strip(" -,"))
    return None


def _guess(text: str, index: SlotIndex, idle: frozenset[str]) -> Spelling:
    """Lobster is much more like seafood than like the rest, whereas Korean is like many a cuisine."""
    values, unknown = index.slot.values, Spelling(text, is_known=False)
    if index.slot.kind == "prose" or not 1 < len(values) <= _FEW_VALUES:
        return unknown
    typed = _content_words(_without(text, idle)) or _content_words(text)
    shortened = [value for value in values if _shortens(typed, words_of(value))]
    if len(shortened) == 1:
        return Spelling(shortened[0], _SHORTENED)
    best, second, *_ = _matcher(index).rank(text)
    is_a_name = index.slot.is_label and text.istitle()
    is_a_name |= any(map(names_places, index.slot.names))  # one town is much like another
    is_a_name |= bool(words_of(text)[1:]) and qualifies_a_region("", *words_of(text)[:2])
    stands_out = best.similarity >= max(_ALIKE, second.similarity + _MARGIN)
    return Spelling(values[best.number], _GUESSED) if stands_out and not is_a_name else unknown


def _shortens(short: list[str], full: list[str]) -> bool:
    """As SJ and San Jo do San Jose, river does Riverside, and coop does Co-operative."""
    if len(full) > 1 and short == ["".join(word[0] for word in full)]:
        return True
    full = [*full, "".join(full)]
    return len("".join(short)) > 2 and all(any(word.startswith(part) for word in full) for part in short)


def _content_words(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in FUNCTION_WORDS]


@lru_cache(maxsize=64)
def _matcher(index: SlotIndex) -> SentenceMatcher:
    return SentenceMatcher(index.slot.values)
