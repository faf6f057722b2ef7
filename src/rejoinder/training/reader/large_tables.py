"""A made-up column lists a few values. A real one has thousands, with many a common word among them."""

import numpy as np

from rejoinder.talk.understanding.features import FLAGS, Inputs
from rejoinder.talk.understanding.lexicon import OF_VALUES, RELATIONS, Message, Slot
from rejoinder.training.reader.examples import Example
from rejoinder.training.reader.lessons import words_in

_IN_A_VALUE, _LIKE_A_VALUE = RELATIONS.index("in a value"), RELATIONS.index("like a value")
_WHOLE_VALUE = slice(0, 3)
_SIZES_OF_NAMES, _SIZES_OF_CATEGORIES = (0.4, 0.3, 0.3), (0.8, 0.15, 0.05)
"""The chances that a column has few values, many, or very many."""
_STRAYS = {"prose": (0.02, 0.25, 0.6), "text": (0, 0.04, 0.3)}
"""For each size, the chance that a word of a message happens to be in the column."""
_STRAY_NAMES, _IN_ITS_PROSE, _NOT_LISTED = 0.04, 0.85, 0.08


def enlarge_tables(inputs: Inputs, example: Example, rng: np.random.Generator) -> None:
    """Change the inputs to what a real table might have given."""
    message, relations = Message(example.text), inputs.relations
    is_content = np.array([False, *message.is_content])
    keys = [key for lexicon in example.lexicons for key in lexicon.keys]
    for number, slot in enumerate(map(example.slot, keys)):
        if _may_grow(slot):
            _add_strays(inputs, number, slot, is_content, rng)
    for mention in example.having("=", "!=", "was"):
        words, kind = words_in(message, mention.start, mention.end), example.slot(mention.key).kind
        if kind == "prose" and rng.random() < _IN_ITS_PROSE:
            relations[words, keys.index(mention.key), _IN_A_VALUE] = is_content[words]
        elif kind == "text" and rng.random() < _NOT_LISTED:
            _hide_value(relations, words)
    relations[0] = relations[1:].max(0)


def _may_grow(slot: Slot) -> bool:
    return not slot.is_detail and (slot.kind == "text" or (slot.kind == "prose" and not slot.values))


def _add_strays(
    inputs: Inputs, number: int, slot: Slot, is_content: np.ndarray, rng: np.random.Generator
) -> None:
    size = rng.choice(3, p=_SIZES_OF_NAMES if slot.is_label or slot.kind == "prose" else _SIZES_OF_CATEGORIES)
    inputs.flags[number, FLAGS.index("many values") :][:size] = 1
    inputs.relations[
        is_content & (rng.random(len(is_content)) < _STRAYS[slot.kind][size]), number, _IN_A_VALUE
    ] = 1
    if size == 2 and slot.is_label:  # a film may be called Tonight
        inputs.relations[is_content & (rng.random(len(is_content)) < _STRAY_NAMES), number, _WHOLE_VALUE] = 1


def _hide_value(relations: np.ndarray, words: list[int]) -> None:
    relations[words, :, OF_VALUES] = 0
    relations[words, :, _LIKE_A_VALUE] *= 0.45
