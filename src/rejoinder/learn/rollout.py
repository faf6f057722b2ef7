"""Many episodes stepped together: an endless stream for learning, or whole episodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Int

from rejoinder.arrays.compilation import program
from rejoinder.arrays.lanes import from_lanes, keep, lanewise, over_batch, to_lanes
from rejoinder.arrays.packing import Packed
from rejoinder.learn import chance, trees
from rejoinder.learn.environment import Ending, Environment, Turns
from rejoinder.learn.networks import Policy
from rejoinder.learn.observation import Observation
from rejoinder.learn.spaces import Acts, PerSample

Behaviour = Callable[[Observation, chance.Seed], tuple[Acts, PerSample]]
"""From a batch of observations to actions and their log probabilities."""


class Stream(NamedTuple):
    """Episodes in progress, with the batch on the last axis."""

    states: Any
    number: Int[Array, " episodes"]


class Flow(NamedTuple):
    """A stream as it is stepped: packed, and with what its episodes see."""

    states: Packed
    seen: Observation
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
    """What the environment witnessed of each turn, where an `Actor` played."""


@program
def reset_all(env: Environment, seeds: Array) -> Any:
    return over_batch(env.reset)(seeds)


def open_stream(openings: Any, episodes: int, seed: chance.Seed) -> Stream:
    return Stream(to_lanes(trees.draw(openings, episodes, seed)), jnp.zeros(episodes, jnp.int32))


def collect(
    env: Environment, behave: Behaviour, stream: Stream, openings: Any, steps: int, seed: chance.Seed
) -> tuple[Stream, Turns]:
    """Advance every episode by `steps` turns, of shape (steps, episodes).

    An episode that ends is followed by one of `openings`, a batch of states from `reset`. Drawing from
    that pool costs a copy, where resetting at every step would double the simulator's work.
    """
    spare = Packed.of(open_stream(openings, 2 * len(stream.number), chance.fold(seed, steps)).states)

    def one_turn(flow: Flow, step: Array) -> tuple[Flow, Turns]:
        move = choose(behave, flow.seen, chance.fold(seed, step))
        return advance(env, flow, *move, next_openings(spare, step, steps))[:2]

    flow, turns = jax.lax.scan(one_turn, flow_of(env, stream), jnp.arange(steps))
    return Stream(flow.states.unpack(), flow.number), link(turns, flow.seen.features)


def play(env: Environment, behave: Behaviour, openings: Any, seed: chance.Seed) -> Episodes:
    """Play each of `openings` to its end. Stops as soon as all have ended."""
    count, horizon = trees.length(openings), env.spec.horizon

    @jax.jit  # traced once, for its shapes and for the loop
    def one_turn(number: Array, states: Packed, going: Array) -> tuple[Packed, Array, Any]:
        flow = Flow(states, _observe_all(env, states.unpack()), jnp.full(count, number))
        after, turn, _ = advance(env, flow, *choose(behave, flow.seen, chance.fold(seed, number)))
        return _select(going, after.states, states), going & ~turn.last, (turn, going)

    def turn_and_record(carry: tuple[Array, Packed, Array, Any]) -> tuple[Array, Packed, Array, Any]:
        number, states, going, record = carry
        states, going, row = one_turn(number, states, going)
        return number + 1, states, going, write_row(record, row, number)

    start = jnp.int32(0), Packed.of(to_lanes(openings)), jnp.ones(count, bool)
    blank = blank_rows(jax.eval_shape(one_turn, *start)[2], horizon)
    _, final, _, (turns, real) = jax.lax.while_loop(
        lambda carry: (carry[0] < horizon) & carry[2].any(), turn_and_record, (*start, blank)
    )
    ending = jnp.where(real, turns.outcome.ending, Ending.NONE)
    turns = turns._replace(
        outcome=turns.outcome._replace(ending=ending, success=turns.outcome.success & real)
    )
    return Episodes(link(turns, turns.seen.features[-1]), real, from_lanes(final.unpack()))


def deployed(policy: Policy) -> Behaviour:
    """The behaviour of `policy` without exploration."""
    return lambda seen, _: (policy.act(seen), jnp.zeros(len(seen.mask)))


def flow_of(env: Environment, stream: Stream) -> Flow:
    return Flow(Packed.of(stream.states), _observe_all(env, stream.states), stream.number)


def next_openings(spare: Packed, step: Array, steps: int) -> Packed:
    """Half of the spare openings, a little further along at each step."""

    def half(block: Array) -> Array:
        episodes = block.shape[1] // 2
        return jax.lax.dynamic_slice_in_dim(block, step * episodes // steps, episodes, 1)

    return jax.tree.map(half, spare)


def choose(behave: Behaviour, seen: Observation, seed: chance.Seed) -> tuple[Acts, PerSample, Array]:
    """A turn's actions, their log probabilities, and the seeds of the environment's steps."""
    action, log_prob = keep(behave(seen, chance.fold(seed, 0)))
    return action, log_prob, chance.split(chance.fold(seed, 1), len(action))


def advance(
    env: Environment,
    flow: Flow,
    action: Acts,
    log_prob: PerSample,
    seeds: Array,
    fresh: Packed | None = None,
    renews: ArrayLike = True,
) -> tuple[Flow, Turns, Packed]:
    """One turn of every episode, and what was witnessed of it. With `fresh`, those that end are replaced."""
    moves = keep((action.T, seeds))
    states, outcome, witnessed = lanewise(env.witnessed_step)(flow.states.unpack(), *moves)
    # Once all that reads the old states is done, XLA can write the new ones in their place.
    states, outcome, witnessed = keep((Packed.of(states), outcome, Packed.of(witnessed)))
    turn = Turns(flow.seen, action, None, outcome, flow.number, log_prob)  # type: ignore[arg-type]
    number = flow.number + 1
    if fresh is not None:
        states, number = _select(turn.last & renews, (fresh, 0), (states, number))
        states = jax.lax.optimization_barrier(states)
    return Flow(states, _observe_all(env, states.unpack()), number), turn, witnessed


def blank_rows(row: Any, count: int) -> Any:
    return jax.tree.map(lambda leaf: jnp.zeros((count, *leaf.shape), leaf.dtype), row)


def write_row(rows: Any, row: Any, number: Array) -> Any:
    return jax.tree.map(lambda all, one: jax.lax.dynamic_update_index_in_dim(all, one, number, 0), rows, row)


def link(turns: Turns, last_features: Array) -> Turns:
    """Fill in each turn's next features, which are those of the turn that follows it."""
    return turns._replace(next_features=jnp.concatenate([turns.seen.features[1:], last_features[None]]))


def _observe_all(env: Environment, states: Any) -> Observation:
    return keep(from_lanes(lanewise(env.observe)(states)))


def _select(condition: Bool[Array, " episodes"], chosen: Any, other: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, other)
