"""Moves typed in the player's own words."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Protocol

from rapidfuzz import process
from rapidfuzz.distance import OSA

from rejoinder.story.game import Option
from rejoinder.story.schema import Case, Fact

SURE, DOUBTFUL = 0.6, 0.05
"""The confidence from which a move is made, and from which it is offered."""
MOST_OFFERED = 3
MOST_BY_CHANCE = 2
"""The most words that a text shares with a move by chance. A word that n moves use counts 1/n."""
ANSWER_WEIGHT, ANSWER_BY_CHANCE = 6, 0.1
"""The weight of a text's similarity to a question's answers, and the similarity that counts nothing."""
_ASIDE = "aside"
_Move = tuple[str, int | None]
"""An act and its fact, or an aside and its number."""
_CALLED = (
    re.compile(r"\s*(?P<name>\S+|\S+ \S+)[,:](?P<rest>.*\w.*)", re.DOTALL),
    re.compile(r"(?P<rest>.*\w.*), (?P<name>(?:(?:mr|mrs|ms|miss|dr)\.? )?\w+)[\s.?!]*", re.DOTALL | re.I),
)
_TITLE = re.compile(r"^\s*(mr|mrs|ms|miss|dr)\.? ", re.I)
_LONG_WORD = re.compile(r"\w{5,}")
_PLAIN_WORDINGS = {
    "pacify": ("Calm down.", "Don't worry, it's all right.", "Relax, take it easy."),
    "press": ("You are lying!", "Tell me the truth!", "What are you hiding?"),
    "accuse": ("I accuse you.", "You did it.", "You killed him.", "You are under arrest."),
}


class Ranker(Protocol):
    def rank(self, text: str) -> Sequence[tuple[int, float, float]]:
        """Each sentence's number, its similarity to the text, and the confidence that it is meant."""


@dataclass(frozen=True)
class Guess:
    options: list[Option]
    """The likeliest first. Empty if nothing that is open fits."""
    sure: bool
    """Whether to make the first without asking. Never so for an accusation."""
    aside: str | None = None
    """What the narrator says in place of any move."""


class _Matcher:
    """Weighs one suspect's moves by the meaning of their wordings, and by the words that set them apart.

    Where a question has only one wording, its `answers` help to say what it is about.
    """

    def __init__(
        self,
        wordings: list[tuple[_Move, str]],
        answers: dict[_Move, str],
        ranker: Callable[[list[str]], Ranker],
    ) -> None:
        self._answered, self._answer_ranker = list(answers), ranker(list(answers.values()))
        self._moves, sentences = zip(*wordings, strict=True)
        self._ranker = ranker(list(sentences))
        self._words = sorted(set(_LONG_WORD.findall(" ".join(sentences).lower())))
        # The more wordings there are, the more words any text shares with them.
        wordings_each = len(wordings) / len(set(self._moves))
        self._by_chance = min(max(wordings_each - 2, 0), MOST_BY_CHANCE)
        self._users: dict[str, set[_Move]] = {}
        for move, sentence in wordings:
            for stem in _stems(sentence):
                self._users.setdefault(stem, set()).add(move)

    def chances(self, text: str) -> dict[_Move, float]:
        """A move counts by its two closest wordings, so having many more gains it little."""
        text = _LONG_WORD.sub(lambda word: _respelt(word[0], self._words), text)
        confidences, shared = defaultdict(list), defaultdict[_Move, float](float)
        for number, _, confidence in self._ranker.rank(text):
            confidences[self._moves[number]].append(confidence)
        for stem in sorted(_stems(text) & self._users.keys()):
            for move in self._users[stem]:
                shared[move] += 1 / len(self._users[stem])
        for number, similarity, _ in self._answer_ranker.rank(text) if self._answered else ():
            shared[self._answered[number]] += ANSWER_WEIGHT * (similarity - ANSWER_BY_CHANCE)
        odds = {
            move: math.sqrt(max(each) * geometric_mean(sorted(each)[-2:]))
            * math.exp(shared[move] - self._by_chance)
            for move, each in confidences.items()
        }
        total = sum(odds.values()) + max(0, 1 - sum(map(sum, confidences.values())))
        return defaultdict(float, {move: each / total for move, each in odds.items()})


class TypedMoves:
    """`ranker` makes a `Ranker` of some sentences, as the text layer's `SentenceMatcher` does."""

    def __init__(self, case: Case, ranker: Callable[[list[str]], Ranker]) -> None:
        self._case, self._ranker = case, ranker
        self._matchers: dict[int, _Matcher] = {}

    def guess(self, options: list[Option], suspect: int, text: str) -> Guess:
        """Which option `text` means, said to `suspect`, or to one whom it calls by name."""
        suspect, text = self._addressed(suspect, text)
        chances = self._chances(suspect, text)
        # A question that is locked still competes, so that it is not taken for an open one.
        act, number = best = max(chances, key=chances.__getitem__)
        if act == _ASIDE and number is not None and chances[best] >= SURE:
            return Guess([], False, self._case.asides[number].reply)
        likely = _likely(options, suspect, chances, DOUBTFUL)
        if any(chances[one.act, one.fact] >= SURE and one.act != "accuse" for one in likely):
            return Guess(likely, True)
        if chances[best] < SURE:
            likely = self._for_others(options, suspect, text) + likely
        return Guess(likely[:MOST_OFFERED], False)

    def _for_others(self, options: list[Option], suspect: int, text: str) -> list[Option]:
        """The questions that it surely means, and that only someone else can answer."""
        others = (other for other in range(len(self._case.cast)) if other != suspect)
        return [one for other in others for one in _likely(options, other, self._chances(other, text), SURE)]

    def _addressed(self, suspect: int, text: str) -> tuple[int, str]:
        """Who is spoken to, and the words without her name."""
        for pattern in _CALLED:
            called = pattern.fullmatch(text)
            if called and (named := self._case.suspect_called(called["name"])) is not None:
                return named, called["rest"]
        words = _TITLE.sub("", text).split()
        for length in (2, 1):
            name, rest = words[:length], " ".join(words[length:])
            named = self._case.suspect_called(" ".join(name))
            if named is None or not rest or not self._is_name_of(named, name):
                continue
            if named == suspect or not self._speaks_of(named, suspect, text):
                return named, rest
        return suspect, text

    def _is_name_of(self, suspect: int, words: list[str]) -> bool:
        own = f"{list(self._case.suspects)[suspect]} {self._case.cast[suspect].name}".casefold().split()
        return all(word.casefold() in own for word in words)

    def _speaks_of(self, named: int, suspect: int, text: str) -> bool:
        """Whether the text is about the one it names, as "Jem saw you there" is when put to another."""
        chances = self._chances(suspect, text)
        best = max(chances, key=chances.__getitem__)
        words = re.findall(r"\w+", " ".join(said for move, said in self.wordings(suspect) if move == best))
        return chances[best] >= SURE and any(self._case.suspect_called(word) == named for word in words)

    def _chances(self, suspect: int, text: str) -> dict[_Move, float]:
        if suspect not in self._matchers:
            self._matchers[suspect] = _Matcher(self.wordings(suspect), self._answers(suspect), self._ranker)
        return self._matchers[suspect].chances(text)

    def _answers(self, suspect: int) -> dict[_Move, str]:
        """As they are written, whoever did it, so that no guess gives the culprit away."""
        return {
            ("confirm" if fact.known else "ask", number): f"{fact.truth} {fact.lie}"
            for number, fact in enumerate(self._case.facts)
            if suspect in self._case.witnesses(fact) and not fact.also
        }

    def wordings(self, suspect: int) -> list[tuple[_Move, str]]:
        case = self._case
        wordings: list[tuple[_Move, str]] = [
            ((act, None), words) for act, plain in _PLAIN_WORDINGS.items() for words in plain
        ]
        for number, aside in enumerate(case.asides):
            wordings += [((_ASIDE, number), words) for words in aside.wordings]
        for number, fact in enumerate(case.facts):
            if suspect in case.witnesses(fact):
                wordings += [((act, number), words) for act, words in _ways_to_put(case, fact)]
        return wordings


def _ways_to_put(case: Case, fact: Fact) -> Iterator[tuple[str, str]]:
    for words in (fact.question, *fact.also):
        yield "confirm" if fact.known else "ask", words
    if fact.evidence:
        yield "show", f"Explain {case.exhibits[fact.evidence].name}."
    if fact.put:
        yield "show" if fact.evidence else "confront", fact.put


def _likely(options: list[Option], suspect: int, chances: dict[_Move, float], least: float) -> list[Option]:
    hers = [one for one in options if one.suspect == suspect and chances[one.act, one.fact] >= least]
    return sorted(hers, key=lambda one: -chances[one.act, one.fact])[:MOST_OFFERED]


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w+", text.lower())}


def _respelt(word: str, known: list[str]) -> str:
    """The case's own word, if this is one slip of the finger from it."""
    close = process.extractOne(word.lower(), known, scorer=OSA.distance, score_cutoff=1)
    return close[0] if close and close[1] else word
