"""Examples as padded arrays, and the loss of the network's scores on them."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax

from rejoinder.talk.understanding.features import Inputs, inputs_of
from rejoinder.talk.understanding.labels import MOVES, NO_SLOT, ROLES, SLOTLESS, Key
from rejoinder.talk.understanding.lexicon import Lexicon, Message
from rejoinder.talk.understanding.network import Scores
from rejoinder.training.reader.examples import UNSURE, Example

MOST_SLOTS = 40
_MOST_UNPLACED = 2
_MANNERS = re.compile(
    r"(?i)thank|thx|cheers|apprec|grateful|bye|\bta\b|\bhi\b|hello|hey|hiya|"
    r"\ball\b|see you|good (day|night|morning)"
)
_NEVER = -1e4
Item = TypeVar("Item")


class Targets(NamedTuple):
    """A word's labels are: in no mention, and then those of `Scores.labels`."""

    allowed: Any  # words labels: any of these is right
    trust: Any  # words
    begins: Any  # words: 1 or 0, and -1 where it does not matter
    unplaced: Any  # _MOST_UNPLACED labels: some word has one of each row's
    moves: Any  # MOVES: 1 or 0, and -1 where it is not known
    domain: Any  # slots


class Lesson(NamedTuple):
    inputs: Inputs
    targets: Targets


class Shape(NamedTuple):
    """Of a batch. Each one is compiled once."""

    lessons: int
    pieces: int
    words: int
    slots: int


def lesson_of(example: Example) -> Lesson:
    message = Message(example.text)
    return Lesson(inputs_of(message, example.lexicons, example.situation), _targets(example, message))


def _targets(example: Example, message: Message) -> Targets:
    keys = [key for lexicon in example.lexicons for key in lexicon.keys]
    count, labels = 1 + len(message.words), 1 + len(SLOTLESS) + len(keys) * len(ROLES)
    allowed, unplaced = np.zeros((count, labels), bool), np.zeros((_MOST_UNPLACED, labels), bool)
    trust, begins = np.full(count, example.trust, np.float32), np.full(count, -1, np.float32)
    allowed[:, 0], trust[0] = True, 0
    for row, (key, role) in enumerate(example.unplaced):
        allowed[:, _numbers(keys, key, role)] = True
        unplaced[row % _MOST_UNPLACED, _numbers(keys, key, role)] = True
    for mention in example.reading.mentions:
        words = words_in(message, mention.start, mention.end)
        trust[words] = mention.role != UNSURE
        if words and mention.role != UNSURE:
            allowed[words] = False
            allowed[np.ix_(words, _numbers(keys, mention.key, mention.role))] = True
            begins[words], begins[words[0]] = 0, 1
    domain = [key == (example.reading.domain, "") for key in keys]
    return Targets(allowed, trust, begins, unplaced, _moves(example), np.array(domain))


def _moves(example: Example) -> np.ndarray:
    """Corpora label manners unevenly, but a message with no word of them has none."""
    unknown = (
        example.unknown_moves
        if _MANNERS.search(example.text)
        else example.unknown_moves - {"greet", "thanks", "bye"}
    )
    truths = dict.fromkeys(unknown, -1) | dict.fromkeys(example.reading.moves, 1)
    return np.array([truths.get(move, 0) for move in MOVES], np.float32)


def words_in(message: Message, start: int, end: int) -> list[int]:
    """The rows, in a lesson, of the words that lie between two places in the text."""
    return [row for row, word in enumerate(message.places, 1) if word.start() < end and start < word.end()]


def _numbers(keys: list[Key], key: Key, roles: str) -> list[int]:
    if key == NO_SLOT:
        return [1 + SLOTLESS.index(roles)]
    return [1 + len(SLOTLESS) + keys.index(key) * len(ROLES) + ROLES.index(role) for role in roles.split()]


def narrowed(example: Example, rng: random.Random) -> Example:
    """With few enough slots for a batch. The domains that the example is about stay."""
    if _slots_in(example.lexicons) <= MOST_SLOTS:
        return example
    needed = {example.reading.domain, example.situation.topic, *dict(example.slot_keys())}
    lexicons = [each for each in example.lexicons if each.domain in needed]
    for other in rng.sample(list(example.lexicons), len(example.lexicons)):
        if other not in lexicons and _slots_in([*lexicons, other]) <= MOST_SLOTS:
            lexicons.append(other)
    return example._replace(lexicons=lexicons)


def _slots_in(lexicons: Sequence[Lexicon]) -> int:
    return sum(len(lexicon.slots) for lexicon in lexicons)


def shuffled(items: Sequence[Item], rng: random.Random) -> Iterator[Item]:
    """Without end."""
    while True:
        yield from rng.sample(items, len(items))


def batches(lessons: Iterable[Lesson], shapes: Sequence[Shape]) -> Iterator[Lesson]:
    """Each lesson joins a batch of the first shape that holds it. Its `pieces` must be vectors by now."""
    waiting: dict[Shape, list[Lesson]] = defaultdict(list)
    for lesson in lessons:
        sizes = (len(lesson.inputs.pieces), *lesson.inputs.relations.shape[:2])
        if shape := next((shape for shape in shapes if np.less_equal(sizes, shape[1:]).all()), None):
            waiting[shape].append(lesson)
            if len(waiting[shape]) == shape.lessons:
                yield _stacked(waiting.pop(shape), shape)


def _stacked(lessons: list[Lesson], shape: Shape) -> Lesson:
    _, pieces, words, slots = shape
    labels = 1 + len(SLOTLESS) + slots * len(ROLES)
    sizes = Lesson(
        Inputs([pieces], [words, pieces], [words], [words, slots], [slots], [slots], [slots]),
        Targets([words, labels], [words], [words], [_MOST_UNPLACED, labels], [], [slots]),
    )

    def stack(size: list[int], *arrays: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(arrays), *size, *arrays[0].shape[len(size) :]), arrays[0].dtype)
        for row, array in zip(padded, arrays, strict=True):
            row[tuple(map(slice, array.shape))] = array
        return padded

    return jax.tree.map(stack, sizes, *lessons, is_leaf=lambda part: isinstance(part, list))


def losses(scores: Scores, targets: Targets) -> jax.Array:
    """Of one lesson: minus the log-likelihood of its labels, beginnings, moves and domain."""
    inside = jax.nn.log_sigmoid(scores.mentioned)[:, None] + scores.labels
    chances = jnp.concat([jax.nn.log_sigmoid(-scores.mentioned)[:, None], inside], axis=1)
    words = -(targets.trust * _among(chances, targets.allowed)).sum()
    by_word = _among(chances[None], targets.unplaced[:, None]) + _NEVER * (targets.trust == 0)
    somewhere = jnp.minimum(jax.nn.logsumexp(by_word, axis=1), 0)
    words -= jnp.where(targets.unplaced.any(1), somewhere, 0).sum()
    begins = jnp.where(targets.trust > 0, targets.begins, -1)
    domain = -(scores.domains * targets.domain).sum()
    return jnp.array([words, _binary(scores.begins, begins), _binary(scores.moves, targets.moves), domain])


def _among(chances: jax.Array, allowed: jax.Array) -> jax.Array:
    return jax.nn.logsumexp(jnp.where(allowed, chances, _NEVER), axis=-1)


def _binary(logits: jax.Array, truths: jax.Array) -> jax.Array:
    return jnp.where(truths >= 0, optax.sigmoid_binary_cross_entropy(logits, truths), 0).sum()
