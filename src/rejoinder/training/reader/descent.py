"""The reader's weights as they are trained: their first values, and a step of gradient descent."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from rejoinder.talk.understanding.encoder import WIDTH
from rejoinder.talk.understanding.features import FLAGS, WORD_FLAGS, Inputs
from rejoinder.talk.understanding.labels import MOVES, ROLES, SLOTLESS
from rejoinder.talk.understanding.lexicon import KINDS, RELATIONS
from rejoinder.talk.understanding.network import HEADS, Dense, Layer, Network, Norm, Scores
from rejoinder.training.reader.lessons import Lesson, losses
from rejoinder.training.reader.transformer import Block, encode

_NODE, _PAIR, _LINK = 192, 48, 64
"""Widths."""
_DROPOUT = 0.1
_USUAL_BATCH = 32


class Model(NamedTuple):
    blocks: list[Block]
    """The encoder's. With none, a lesson's pieces are already its states."""
    network: Network


def new_network(rng: np.random.Generator) -> Network:
    def dense(inputs: int, outputs: int, scale: float = 1, bias: float = 0) -> Dense:
        weight = rng.normal(0, scale / inputs**0.5, (inputs, outputs))
        return Dense(weight.astype(np.float32), np.full(outputs, bias, np.float32))

    def norm() -> Norm:
        return Norm(np.ones(_NODE, np.float32), np.zeros(_NODE, np.float32))

    def layer() -> Layer:
        attention = dense(_NODE, 3 * _NODE, 0.7), dense(relations, 2 * HEADS, 2), dense(_NODE, _NODE, 0.3)
        return Layer(norm(), *attention, norm(), dense(_NODE, 2 * _NODE), dense(2 * _NODE, _NODE, 0.3))

    word_features, relations, word = WORD_FLAGS + 7 * len(RELATIONS), len(RELATIONS) + 14, WIDTH + _NODE
    return Network(
        hinting=dense(word_features + len(KINDS) + 3, WIDTH, 0.1),
        word=dense(WIDTH + word_features, _NODE, 1.5),
        slot=dense(2 * WIDTH + len(FLAGS) + 2 * len(RELATIONS), _NODE, 1.5),
        first=layer(),
        second=layer(),
        norm=norm(),
        word_labels=dense(word, 2 + len(SLOTLESS) + len(ROLES), 0.1),
        word_pair=dense(word, _PAIR, 0.5),
        slot_pair=dense(_NODE, _PAIR, 0.5),
        relation_pair=dense(relations, _PAIR, 3),
        pair_labels=dense(_PAIR, 1 + len(ROLES), 0.5),
        word_query=dense(word, _LINK, 0.5),
        slot_key=dense(_NODE, _LINK, 0.5),
        slot_labels=dense(_NODE, 1 + len(ROLES), 0.1),
        moves=dense(word, 2 * len(MOVES), 0.1, -2),
        temperatures=np.ones(len(Scores._fields), np.float32),
    )


def scores_of(model: Model, inputs: Inputs, key: jax.Array | None = None) -> Scores:
    """Of a batch. With a key, there is dropout."""
    states = inputs.pieces
    if model.blocks:
        present = states.any(-1).astype(states.dtype)
        states = encode(model.blocks, states + jax.vmap(model.network.hints)(inputs), present, key)
    if key is not None:
        keys = jax.random.split(key)
        states = _dropped(states, (len(states), 1, WIDTH), keys[0])
        inputs = inputs._replace(meanings=_dropped(inputs.meanings, (len(states), 1, 2, WIDTH), keys[1]))
    return jax.vmap(model.network.__call__)(inputs, states)


def _dropped(x: jax.Array, shape: tuple[int, ...], key: jax.Array) -> jax.Array:
    return x * jax.random.bernoulli(key, 1 - _DROPOUT, shape) / (1 - _DROPOUT)


def rates(peak: float, steps: int) -> Callable:
    """Up quickly, and then down to nothing."""
    rise = min(200, steps // 10)
    parts = [optax.linear_schedule(0, peak, rise), optax.linear_schedule(peak, 0, steps - rise)]
    return optax.join_schedules(parts, [rise])


def descend(
    model: Model, batches: Iterable[Lesson], encoder_rate: Callable, network_rate: Callable
) -> Iterator[tuple[Model, np.ndarray]]:
    """After each batch: the model, which the next step overwrites, and the mean of its `losses`."""

    def adam(rate: Callable) -> optax.GradientTransformation:
        return optax.adamw(
            rate, b2=0.98, weight_decay=0.02, mask=lambda part: jax.tree.map(lambda x: x.ndim > 1, part)
        )

    rules = optax.multi_transform(
        {"encoder": adam(encoder_rate), "network": adam(network_rate)}, Model._make(["encoder", "network"])
    )
    optimiser = optax.chain(optax.clip_by_global_norm(5.0), rules)

    def loss(model: Model, batch: Lesson, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        parts = jax.vmap(losses)(scores_of(model, batch.inputs, key), batch.targets)
        return parts.sum() / _USUAL_BATCH, parts.mean(0)

    def update(model: Model, state: optax.OptState, gradient: Model) -> tuple[Model, optax.OptState]:
        change, state = optimiser.update(gradient, state, model)
        return optax.apply_updates(model, change), state

    # Apart, so that the update is compiled once for all shapes of batch.
    gradient_of, update = jax.jit(jax.grad(loss, has_aux=True)), jax.jit(update, donate_argnums=(0, 1))
    model = jax.tree.map(jnp.array, model)
    state = optimiser.init(model)
    for number, batch in enumerate(batches):
        gradient, parts = gradient_of(model, batch, jax.random.key(number))
        model, state = update(model, state, gradient)
        yield model, np.asarray(parts)
