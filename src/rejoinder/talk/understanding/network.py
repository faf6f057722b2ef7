"""Choose: the layers above the encoder, which score each word against each slot.

They are written once, for one message, and run on NumPy's arrays in a chat and on JAX's in training.
No weight belongs to a slot or to a word.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rejoinder.errors import RejoinderError
from rejoinder.files import write_bytes
from rejoinder.talk.understanding.features import FLAGS, Inputs
from rejoinder.talk.understanding.labels import MOVES, ROLES, SLOTLESS
from rejoinder.talk.understanding.lexicon import KINDS, RELATIONS

NETWORK = "reader.safetensors"
VERSION = "2"
HEADS = 6
_LABELS = {"moves": MOVES, "roles": ROLES, "slotless": SLOTLESS, "relations": RELATIONS, "flags": FLAGS}
_ABSENT = -1e4
"""The score of padding."""
Array = Any


class OutdatedWeightsError(RejoinderError):
    """They belong to another version of the reader."""


class Dense(NamedTuple):
    weight: Array
    bias: Array

    def __call__(self, x: Array) -> Array:
        flat = x.reshape(-1, x.shape[-1]) @ self.weight + self.bias
        return flat.reshape(*x.shape[:-1], -1)


class Norm(NamedTuple):
    gain: Array
    bias: Array

    def __call__(self, x: Array) -> Array:
        x = x - x.mean(-1, keepdims=True)
        return x / ((x * x).mean(-1, keepdims=True) + 1e-6) ** 0.5 * self.gain + self.bias


class Layer(NamedTuple):
    """A transformer layer over words and slots together, whose attention is steered by their relations."""

    before_attention: Norm
    attention: Dense
    steering: Dense
    attended: Dense
    before_mixing: Norm
    widening: Dense
    narrowing: Dense

    def __call__(self, x: Array, relations: Array, same_domain: Array, present: Array) -> Array:
        xp, words = x.__array_namespace__(), len(relations)
        parts = self.attention(self.before_attention(x)).reshape(len(x), 3, HEADS, -1)
        queries, keys, values = parts.transpose(1, 2, 0, 3)
        to_slots, to_words = self.steering(relations).transpose(2, 0, 1).reshape(2, HEADS, words, -1)
        of_words = xp.concat([xp.zeros((HEADS, words, words), x.dtype), to_slots], axis=2)
        among_slots = xp.broadcast_to(3 * same_domain, (HEADS, *same_domain.shape))
        steering = xp.concat([of_words, xp.concat([to_words.mT, among_slots], axis=2)], axis=1)
        scores = queries @ keys.mT / queries.shape[-1] ** 0.5 + steering + _ABSENT * (1 - present)
        x = x + self.attended((xp.exp(log_softmax(scores)) @ values).transpose(1, 0, 2).reshape(x.shape))
        return x + self.narrowing(xp.maximum(self.widening(self.before_mixing(x)), 0))


class Scores(NamedTuple):
    """Logits. Along `words`, row 0 means nothing."""

    mentioned: Array  # words
    begins: Array  # words: a mention begins here, if one is here at all
    labels: Array  # words, SLOTLESS + slots * ROLES: normalised, given that the word is in a mention
    moves: Array  # MOVES
    domains: Array  # slots: normalised over those that stand for domains


class Network(NamedTuple):
    hinting: Dense
    """Tells the encoder what the index knows."""
    word: Dense
    slot: Dense
    first: Layer
    second: Layer
    norm: Norm
    word_labels: Dense
    word_pair: Dense
    slot_pair: Dense
    relation_pair: Dense
    pair_labels: Dense
    word_query: Dense
    slot_key: Dense
    slot_labels: Dense
    moves: Dense
    temperatures: Array
    """For each part of `Scores`, as chosen on businesses that were not learned from."""

    def hints(self, inputs: Inputs) -> Array:
        """What is added to the encoder's input: [pieces, WIDTH]."""
        xp = inputs.spelling.__array_namespace__()
        hints = inputs.spelling.T @ _word_features(inputs)
        is_reply = 1 - inputs.spelling.sum(0)[:, None]
        asked = inputs.flags[:, FLAGS.index("asked")] @ inputs.flags[:, : len(KINDS) + 2]
        return self.hinting(
            xp.concat([hints, is_reply, xp.tile(xp.minimum(asked, 1), (len(hints), 1))], axis=1)
        )

    def __call__(self, inputs: Inputs, states: Array) -> Scores:
        """`states` are the encoder's, for each piece."""
        xp = states.__array_namespace__()
        sizes = inputs.spelling.sum(1)
        encoded = inputs.spelling @ states / xp.maximum(sizes, 1)[:, None]
        is_word, is_slot = xp.minimum(sizes, 1), inputs.flags[:, : len(KINDS)].sum(1)
        same_domain = (inputs.domains[:, None] == inputs.domains).astype(states.dtype) * is_slot
        relations = _relations(inputs, encoded) * is_word[:, None, None]

        words = self.word(xp.concat([encoded, _word_features(inputs)], axis=1))
        nodes = xp.concat([words, self.slot(_slot_features(inputs, same_domain))])
        for layer in (self.first, self.second):
            nodes = layer(nodes, relations, same_domain, xp.concat([is_word, is_slot]))
        nodes = self.norm(nodes)
        words, slots = xp.concat([encoded, nodes[: len(words)]], axis=1), nodes[len(words) :]

        is_domain = inputs.flags[:, KINDS.index("domain")]
        by_word, by_slot = self.word_labels(words), self.slot_labels(slots)
        slotless, roles = by_word[:, 2 : 2 + len(SLOTLESS)], by_word[:, 2 + len(SLOTLESS) :]
        pairs = self.word_pair(words)[:, None] + self.slot_pair(slots) + self.relation_pair(relations)
        pairs = self.pair_labels(xp.maximum(pairs, 0))
        links = pairs[..., 0] + self.word_query(words) @ self.slot_key(slots).T / 8
        labels = (links + _ABSENT * (1 - is_slot + is_domain))[..., None] + pairs[..., 1:]
        labels = labels + roles[:, None] + by_slot[:, 1:]
        moves = self.moves(words).reshape(len(words), 2, -1)
        return Scores(
            mentioned=by_word[:, 0],
            begins=by_word[:, 1],
            labels=log_softmax(xp.concat([slotless, labels.reshape(len(words), -1)], axis=1)),
            moves=moves[0, 0] + (moves[:, 1] + _ABSENT * (1 - is_word[:, None])).max(0),
            domains=log_softmax(by_slot[:, 0] + links[0] + _ABSENT * (1 - is_domain)),
        )


def chance(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def shares(logits: np.ndarray) -> np.ndarray:
    return np.exp(log_softmax(logits))


def log_softmax(x: Array) -> Array:
    xp = x.__array_namespace__()
    x = x - x.max(-1, keepdims=True)
    return x - xp.log(xp.exp(x).sum(-1, keepdims=True))


def _word_features(inputs: Inputs) -> Array:
    """A word's shape, and its best relations to all slots and to some groups of them."""
    xp, flags = inputs.relations.__array_namespace__(), inputs.flags.T
    is_small = 1 - flags[FLAGS.index("many values")]
    groups = [xp.ones_like(is_small), is_small]
    groups += [flags[FLAGS.index(name)] for name in ("topic", "label", "detail", "domain", "yes or no")]
    by_slot = inputs.relations.transpose(1, 0, 2).reshape(len(is_small), -1)  # long rows are far quicker
    best = (xp.stack(groups, axis=1)[..., None] * by_slot[:, None]).max(0)
    return xp.concat([inputs.shapes, *best.reshape(len(groups), len(inputs.shapes), -1)], axis=1)


def _slot_features(inputs: Inputs, same_domain: Array) -> Array:
    """A slot's meaning and flags, and the best relations of the message to it and to its domain."""
    xp, own = same_domain.__array_namespace__(), inputs.relations[0]
    of_domain = (same_domain[..., None] * own).max(1)
    return xp.concat([8 * inputs.meanings.reshape(len(own), -1), inputs.flags, own, of_domain], axis=1)


def _relations(inputs: Inputs, encoded: Array) -> Array:
    """Each word's relations, its likeness to each slot's meaning, and whether words nearby name the slot."""
    xp, relations = encoded.__array_namespace__(), inputs.relations
    directions = encoded / ((encoded * encoded).sum(-1, keepdims=True) + 1e-6) ** 0.5
    likeness = directions @ inputs.meanings.reshape(-1, encoded.shape[-1]).T
    naming = relations[..., [RELATIONS.index(name) for name in ("name", "related", "like the name")]]
    margin = xp.zeros((4, *naming.shape[1:]), naming.dtype)
    naming = xp.concat([margin, naming[1:], margin])
    shifted = [naming[shift : shift + len(encoded)] for shift in range(7)]
    before, after = xp.maximum(shifted[0], shifted[1]), xp.maximum(shifted[5], shifted[6])
    nearby = [before, shifted[2], shifted[4], after]
    return xp.concat([relations, 3 * likeness.reshape(len(encoded), -1, 2), *nearby], axis=-1)


def write_network(path: Path, network: Network, encoder: str) -> None:
    """`encoder` names the weights that this network reads through."""
    arrays = {name: np.asarray(array, np.float16) for name, array in _named(network)}
    write_bytes(path, save(arrays, {"version": VERSION, "labels": json.dumps(_LABELS), "encoder": encoder}))


def read_network(path: Path) -> tuple[Network, str]:
    """The network, and the name of its encoder."""
    try:
        with safe_open(path, "np") as file:
            about = file.metadata() or {}
            arrays = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
        if (about.get("version"), about.get("labels")) != (VERSION, json.dumps(_LABELS)):
            raise OutdatedWeightsError(f"{path}: these weights are of another version of the reader.")
        return _built(Network, arrays, ""), about["encoder"]
    except (SafetensorError, OSError, KeyError) as error:
        raise RejoinderError(f"{path}: damaged or missing ({error}). Restore it.") from None


def _named(part: Any, prefix: str = "") -> Iterator[tuple[str, Array]]:
    for name, value in part._asdict().items():
        if isinstance(value, tuple):
            yield from _named(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _built(kind: Any, arrays: dict[str, Array], prefix: str) -> Any:
    parts = (
        arrays[prefix + name] if part is Array else _built(part, arrays, f"{prefix}{name}.")
        for name, part in get_type_hints(kind).items()
    )
    return kind(*parts)
