"""Which of some given sentences a message means."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rejoinder.talk.understanding.encoder import sentence_vector

_UNRELATED = 0.42
"""A sentence this similar to the message is as likely to be meant as none is."""
_TEMPERATURE = 0.05


class Match(NamedTuple):
    number: int
    """The sentence's place among those given, from 0."""
    similarity: float
    """A cosine."""
    confidence: float
    """That this sentence is meant, and neither another nor none."""


class SentenceMatcher:
    def __init__(self, sentences: Sequence[str]) -> None:
        self._vectors = list(map(sentence_vector, sentences))

    def rank(self, text: str) -> list[Match]:
        """Every sentence, the closest first."""
        vector = sentence_vector(text)
        similarities = np.array([vector @ other for other in self._vectors])
        odds = np.exp((similarities - _UNRELATED) / _TEMPERATURE)
        chances = odds / (1 + odds.sum())
        return [Match(int(n), float(similarities[n]), float(chances[n])) for n in np.argsort(-similarities)]
