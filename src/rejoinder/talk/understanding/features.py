"""A message in its situation, as the network's inputs."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rejoinder.english.tokens import SHAPES, content_stems
from rejoinder.talk.understanding.encoder import END, START, pieces_in, pieces_of
from rejoinder.talk.understanding.labels import Situation
from rejoinder.talk.understanding.lexicon import OWN_FLAGS, Lexicon, Message

FLAGS = (*OWN_FLAGS, "topic", "no topic", "asked", "named in the reply")
"""Of a slot."""
WORD_FLAGS = len(SHAPES) + 2
_REPLY_START, _REPLY_END = 8, 16
"""How many pieces are read at each end of the agent's last words."""
_SHAPES = list(map(re.compile, SHAPES.values()))


class Inputs(NamedTuple):
    """Of one message. Word 0 stands for the whole of it."""

    pieces: Any  # pieces: the message's, and then the agent's
    spelling: Any  # words pieces: 1 where the piece is of the word
    shapes: Any  # words WORD_FLAGS
    relations: Any  # words slots RELATIONS
    meanings: Any  # slots 2 WIDTH
    flags: Any  # slots FLAGS
    domains: Any  # slots: the number of each one's domain


def inputs_of(message: Message, lexicons: Sequence[Lexicon], situation: Situation) -> Inputs:
    by_word = [(START,), *map(pieces_of, message.words)]
    pieces = [*(piece for word in by_word for piece in word), END, *_reply_pieces(situation.reply), END]
    owners = np.repeat(np.arange(len(by_word)), list(map(len, by_word)))
    spelling = np.zeros((len(by_word), len(pieces)), np.float32)
    spelling[owners, np.arange(len(owners))] = 1
    relations = np.concatenate([lexicon.relate(message) for lexicon in lexicons], axis=1)
    return Inputs(
        pieces=pieces,
        spelling=spelling,
        shapes=np.array([[0] * (WORD_FLAGS - 1) + [1], *map(_shape, message.words)], np.float32),
        relations=np.concatenate([relations.max(0, keepdims=True), relations]),
        meanings=np.array([index.meaning for lexicon in lexicons for index in lexicon.indexes]),
        flags=_flags(lexicons, situation),
        domains=np.repeat(np.arange(len(lexicons)), [len(lexicon.slots) for lexicon in lexicons]),
    )


def _reply_pieces(reply: str) -> list[int]:
    """Its start says what was done, and its end what is asked."""
    pieces = pieces_in(re.sub(r" ?\([^()]*\)", "", reply))
    if len(pieces) <= _REPLY_START + _REPLY_END:
        return pieces
    return pieces[:_REPLY_START] + pieces[-_REPLY_END:]


@lru_cache(maxsize=16384)
def _shape(word: str) -> tuple[bool, ...]:
    return (*(bool(shape.fullmatch(word)) for shape in _SHAPES), len(pieces_of(word)) > 1, False)


def _flags(lexicons: Sequence[Lexicon], situation: Situation) -> np.ndarray:
    last_sentence = re.split(r"[.!?]\s", situation.reply)[-1]
    topic, said = situation.topic, set(content_stems(last_sentence))
    in_situation = [
        (key[0] == topic, not topic, key in situation.asked, not said.isdisjoint(index.name_stems))
        for lexicon in lexicons
        for key, index in lexicon.by_key.items()
    ]
    own = [index.flags for lexicon in lexicons for index in lexicon.indexes]
    return np.concatenate([own, in_situation], axis=1, dtype=np.float32)
