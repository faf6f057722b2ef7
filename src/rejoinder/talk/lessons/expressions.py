"""The words of a message that the task does not explain, and how like an earlier expression they are."""

import math
import re
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import OSA

from rejoinder.english.negations import DENIALS
from rejoinder.english.small_talk import is_idle
from rejoinder.english.tokens import FUNCTION_WORDS, number_in, stems
from rejoinder.talk.understanding.encoder import pieces_of, sentence_vector
from rejoinder.tasks.values import spaced, words_of

WORD = re.compile(r"[^\W_]+(?:['\u2019&][^\W_]+)*")
NUMBER = "#"
"""The stem of any number."""
_MARK = re.compile(r"[.,;:!?]\s")
LINKS = frozenset({"and", "but", "or", "with", "so", "because", "if"})
_ANY = "anything", "anywhere", "everything", "everywhere"
"""After these, "but" is "except"."""
_CLITIC = re.compile(r"(?i)['\u2019](?:s|ll|re|d|ve|m)$")
_FILLERS = LINKS | DENIALS | {"hi", "hello", "hey", "okay", "pls", "sorry", "thanks", "thank", "hmm"}
_RANKS = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "last": -1}
_FIRST_WORD, _PIECES = 1996, 30522
"""The encoder's words have the numbers between these, roughly from the commonest to the rarest."""


class Word(NamedTuple):
    start: int
    end: int
    plain: str
    stem: str
    clause: int

    @property
    def is_telling(self) -> bool:
        return not (is_idle(self.plain, self.stem) or self.plain in _FILLERS)

    @property
    def rarity(self) -> float:
        """From 0 to 1, which a word has if the encoder knows only its parts."""
        first, *rest = pieces_of(self.plain)
        rank = _PIECES if rest else max(first - _FIRST_WORD, 2)
        return (math.log(rank) / math.log(_PIECES)) ** 2


class Expression(NamedTuple):
    """Some neighbouring words of a text."""

    text: str
    words: tuple[Word, ...]
    """All of the text's."""
    keys: tuple[Word, ...]
    """Those that tell what it means."""

    @property
    def said(self) -> str:
        return self.text[self.start : self.keys[-1].end]

    @property
    def start(self) -> int:
        """A negation is a part of it, and so is a rank."""
        return min(word.start for word in (self.keys[0], *self._negations(), *self._ranks()))

    @property
    def rank(self) -> int:
        """1 for "the first sitting", and 0 for "a sitting"."""
        return next((_RANKS[word.plain] for word in self._ranks()), 0)

    @property
    def is_negated(self) -> bool:
        return bool(self._negations())

    @property
    def rarity(self) -> float:
        return max(key.rarity for key in self.keys)

    @property
    def numbers(self) -> list[str]:
        """Those among its keys, in figures."""
        return [in_figures(key.plain) for key in self.keys if key.stem == NUMBER]

    @property
    def has_figures(self) -> bool:
        return bool(self.numbers or re.search(r"\d", self.said))

    def _negations(self) -> list[Word]:
        last = self.keys[-1]
        own = (word for word in self.words if word.clause == last.clause and word.start < last.end)
        return [word for word in own if word.plain in DENIALS]

    def _ranks(self) -> list[Word]:
        near = self.words[max(self.words.index(self.keys[0]) - 1, 0) : self.words.index(self.keys[-1])]
        return [word for word in near if word.plain in _RANKS and word.clause == self.keys[0].clause]

    def replaced(self, other: str) -> str:
        return f"{self.text[: self.start]}{other}{self.text[self.keys[-1].end :]}"


@lru_cache(maxsize=1024)
def words_in(text: str) -> tuple[Word, ...]:
    found = list(WORD.finditer(text))
    plain = [_plain(word[0]) for word in found]
    words, clause, end = list[Word](), 0, 0
    for place, word, stem in zip(found, plain, stems(plain), strict=True):
        clause += bool(_MARK.search(text, end, place.start())) or word == "but"
        is_except = word == "but" and bool(words) and words[-1].plain in _ANY
        stem_or_number = NUMBER if is_number(word) and word != "one" else stem
        words.append(Word(*place.span(), "except" if is_except else word, stem_or_number, clause))
        end = place.end()
    return tuple(words)


def _plain(word: str) -> str:
    """ "There'll" is as idle as "there"."""
    host = _CLITIC.sub("", word).lower()
    return host if host in FUNCTION_WORDS else "".join(words_of(word))


def is_number(word: str) -> bool:
    return not math.isnan(number_in(word, ""))


def in_figures(word: str) -> str:
    return f"{number_in(word, ''):.15g}" if is_number(word) else word


def expressions_in(
    text: str, known: Set[str], telling: Set[str] = frozenset(), links: Set[str] = frozenset()
) -> Iterator[Expression]:
    """Each ends at a mark, at one of the `links`, or at a word with a `known` stem.

    Words with a `telling` stem are keys, however common they are.
    """
    words, keys = words_in(text), list[Word]()
    for word in words:
        tells = word.is_telling or word.stem in telling
        is_known = tells and word.stem in known
        if keys and (is_known or word.plain in links or word.clause != keys[-1].clause):
            yield Expression(text, words, tuple(keys))
            keys = []
        if tells and not is_known:
            keys.append(word)
    if keys:
        yield Expression(text, words, tuple(keys))


def stems_in(text: str) -> set[str]:
    return {word.stem for word in words_in(text)}


def is_named_in(name: str, text: str) -> bool:
    return stems_in(spaced(name)) <= stems_in(text)


def shared_keys(old: Expression, new: Expression) -> tuple[tuple[Word, ...], tuple[Word, ...]]:
    """Those of each that the other has too: in any order and form, misspelt, run together or split."""
    pairs = [(one, other) for one in _spellings(old) for other in _spellings(new) if _is_same(one, other)]
    olds, news = ({word for pair in pairs for word in pair[side]} for side in (0, 1))
    return tuple(key for key in old.keys if key in olds), tuple(sorted(news))


def repetition(old: Expression, new: Expression) -> Expression | None:
    """The part of `new` with all the other's keys."""
    olds, news = shared_keys(old, new)
    return new._replace(keys=news) if olds == old.keys else None


def closeness(one: str, other: str) -> float:
    """In meaning, as a cosine."""
    return float(_vector(one.lower()) @ _vector(other.lower()))


_vector = lru_cache(maxsize=2048)(sentence_vector)


def _spellings(expression: Expression) -> list[tuple[Word, ...]]:
    keys = expression.keys
    return [*((key,) for key in keys), *(two for two in pairwise(expression.words) if {*two} & {*keys})]


def _is_same(old: tuple[Word, ...], new: tuple[Word, ...]) -> bool:
    if len(old) + len(new) > 2:
        return len(old) != len(new) and not _joined(old).isdisjoint(_joined(new))
    is_plural = f"{new[0].plain}s" == old[0].plain or f"{old[0].plain}s" == new[0].plain  # as "B&Bs" is
    return old[0].stem == new[0].stem or is_plural or _is_a_slip(old[0], new[0])


def _is_a_slip(old: Word, new: Word) -> bool:
    """A common word is taken as it is typed: "ticket" is not "ticker"."""
    pairs = (old.plain, new.plain), (old.stem, new.stem)
    return new.rarity == 1 and len(old.plain) > 3 and any(OSA.distance(*pair) < 2 for pair in pairs)


def _joined(words: Sequence[Word]) -> set[str]:
    first = "".join(word.plain for word in words[:-1])
    return {first + words[-1].plain, first + words[-1].stem}
