"""Many episodes stepped together: an endless stream for learning, or whole episodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from rejoinder.learn import chance, trees
from rejoinder.learn.environment import Ending, Environment, Observation, Turns
from rejoinder.learn.networks import Policy
from rejoinder.learn.spaces import Acts, PerSample

Behaviour = Callable[[Observation, chance.Seed], tuple[Acts, PerSample]]
"""From a batch of observations to actions and their log probabilities."""


class Stream(NamedTuple):
    """Episodes in progress."""

    states: Any
    number: Int[Array, " episodes"]


class Episodes(NamedTuple):
    """Whole episodes, padded to the horizon."""

    turns: Turns
    """Of shape (horizon, episodes)."""
    real: Bool[Array, "horizon episodes"]
    """False on the padding."""
    final: Any
    """Each episode's state after its last turn."""
    trace: Any = None
    """If asked for, the state before each turn."""


@jax.jit
def reset_all(env: Environment, seeds: Array) -> Any:
    return jax.vmap(env.reset)(seeds)


def open_stream(openings: Any, episodes: int, seed: chance.Seed) -> Stream:
    return Stream(trees.draw(openings, episodes, seed), jnp.zeros(episodes, jnp.int32))


def collect(
    env: Environment, behave: Behaviour, stream: Stream, openings: Any, steps: int, seed: chance.Seed
) -> tuple[Stream, Turns]:
    """Advance every episode by `steps` turns, of shape (steps, episodes).

    An episode that ends is followed by one of `openings`, a batch of states from `reset`. Drawing from
    that pool costs a copy, where resetting at every step would double the simulator's work.
    """

    def advance(stream: Stream, seed: chance.Seed) -> tuple[Stream, Turns]:
        states, turn = _step_all(env, behave, stream, seed)
        fresh = open_stream(openings, len(stream.number), chance.fold(seed, 2))
        return trees.where(turn.last, fresh, Stream(states, stream.number + 1)), turn

    stream, turns = jax.lax.scan(advance, stream, chance.split(seed, steps))
    return stream, _link(env, turns, stream.states)


def play(
    env: Environment, behave: Behaviour, openings: Any, seed: chance.Seed, trace: bool = False
) -> Episodes:
    """Play each of `openings` to its end. Stops as soon as all have ended."""
    count, horizon = trees.length(openings), env.spec.horizon

    def one_turn(number: Array, states: Any, going: Array) -> tuple[Any, Array, Any]:
        stream = Stream(states, jnp.full(count, number))
        after, turn = _step_all(env, behave, stream, chance.fold(seed, number))
        row = turn, going, states if trace else None
        return trees.where(going, after, states), going & ~turn.last, row

    def advance(carry: tuple[Array, Any, Array, Any]) -> tuple[Array, Any, Array, Any]:
        number, states, going, record = carry
        states, going, row = one_turn(number, states, going)
        return number + 1, states, going, jax.tree.map(lambda all, one: all.at[number].set(one), record, row)

    start = jnp.int32(0), openings, jnp.ones(count, bool)
    one_turn = jax.jit(one_turn)  # traced once, for its shapes and for the loop
    row = jax.eval_shape(one_turn, *start)[2]
    blank = jax.tree.map(lambda leaf: jnp.zeros((horizon, *leaf.shape), leaf.dtype), row)
    _, final, _, (turns, real, states) = jax.lax.while_loop(
        lambda carry: (carry[0] < horizon) & carry[2].any(), advance, (*start, blank)
    )
    ending = jnp.where(real, turns.outcome.ending, Ending.NONE)
    outcome = turns.outcome._replace(ending=ending, success=turns.outcome.success & real)
    return Episodes(_link(env, turns._replace(outcome=outcome), final), real, final, states)


def deployed(policy: Policy) -> Behaviour:
    """The behaviour of `policy` without exploration."""
    return lambda seen, _: (policy.act(seen), jnp.zeros(len(seen.mask)))


def as_demonstrations(episodes: Episodes) -> Turns:
    """The real turns, flat and episode after episode. Runs on the host: the length depends on the data."""
    real = np.asarray(episodes.real).T
    return jax.tree.map(lambda leaf: np.asarray(leaf).swapaxes(0, 1)[real], episodes.turns)


def _step_all(env: Environment, behave: Behaviour, stream: Stream, seed: chance.Seed) -> tuple[Any, Turns]:
    seen = jax.vmap(env.observe)(stream.states)
    action, log_prob = behave(seen, chance.fold(seed, 0))
    seeds = chance.split(chance.fold(seed, 1), len(action))
    states, outcome = jax.vmap(env.step)(stream.states, action, seeds)
    return states, Turns(seen, action, jnp.zeros(()), outcome, stream.number, log_prob)


def _link(env: Environment, turns: Turns, after: Any) -> Turns:
    """Fill in each turn's next features, which are those of the turn that follows it."""
    last = jax.vmap(env.observe)(after).features
    return turns._replace(next_features=jnp.concatenate([turns.seen.features[1:], last[None]]))
