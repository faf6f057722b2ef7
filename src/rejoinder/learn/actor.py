"""One compiled program that steps episodes, for training's rollouts and for evaluation alike.

Compiling a simulated turn takes longer than all of a run's learning, so it is done once. The program can
play a rollout with a policy's own draws, or take a single turn with actions that were chosen outside it.
"""

from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rejoinder.arrays.compilation import Program, compile_soon, on_host, program, resident
from rejoinder.arrays.packing import Packed
from rejoinder.learn import chance, rollout
from rejoinder.learn.environment import Environment, Turns
from rejoinder.learn.networks import NetworkPolicy
from rejoinder.learn.observation import Observation
from rejoinder.learn.rollout import Flow
from rejoinder.learn.spaces import Acts

LANES, STEPS = 128, 16
"""Evaluation's shapes, which are those of an actor in default training."""
_NO_SEED = np.uint32(0)


class Move(NamedTuple):
    action: Any
    seeds: Any
    """For the environment's step in each lane."""


class Actor:
    def __init__(
        self, env: Environment, policy: NetworkPolicy | None, flow: Flow, steps: int = STEPS, core: int = 1
    ) -> None:
        """Start compiling for the shapes of `policy` and `flow`. With no policy, it can only take moves."""
        (lanes,) = flow.number.shape
        spare = jax.tree.map(lambda leaf: np.zeros((leaf.shape[0], 2 * lanes), leaf.dtype), flow.states)
        no_move = Move(np.zeros((lanes, env.spec.space.size), bool), np.zeros(lanes, np.uint32))
        self.lanes = lanes
        self.env, self._policy, self._spare, self._no_move = resident((env, policy, spare, no_move), core)
        self._program = _player(steps)
        self._arguments = env, policy, flow, spare, no_move, np.True_, _NO_SEED
        self.compiled = compile_soon(self._program, *self._arguments, core=core)

    def shapes(self) -> tuple[Flow, Turns]:
        """Of what `collect` returns."""
        return self._program.eval_shape(*self._arguments)[:2]

    def collect(self, policy: NetworkPolicy, flow: Flow, spare: Packed, seed: Any) -> tuple[Flow, Turns]:
        """As `rollout.collect` does with the policy's `explore`, but as NumPy arrays and not yet linked."""
        play = self.compiled.result()
        return on_host(play(self.env, policy, flow, spare, self._no_move, np.False_, seed)[:2])

    def step(self, flow: Flow, move: Move) -> tuple[Flow, Turns, Packed]:
        """The flow after one turn, in which no episode is replaced; that turn; and what was witnessed."""
        play = self.compiled.result()
        after, turns, witnessed = on_host(
            play(self.env, self._policy, flow, self._spare, move, np.True_, _NO_SEED)
        )
        turn = jax.tree.map(lambda leaf: leaf[0], turns)
        return after, turn._replace(next_features=after.seen.features), witnessed


@cache
def _player(steps: int) -> Program:
    """It reads no other setting, so all methods of a study share it."""

    def play(
        env: Environment,
        policy: NetworkPolicy | None,
        flow: Flow,
        spare: Packed,
        move: Move,
        obeys: Array,
        seed: chance.Seed,
    ) -> tuple[Flow, Turns, Packed]:
        def behave(seen: Observation, seed: chance.Seed) -> tuple[Acts, Array]:
            given = move.action, jnp.zeros(len(move.action))
            return jax.lax.cond(obeys, lambda: given, lambda: policy.explore(seen, seed)) if policy else given

        @jax.jit  # traced once, for its shapes and for the loop
        def one_turn(flow: Flow, step: Array) -> tuple[Flow, Turns, Packed]:
            action, log_prob, seeds = rollout.choose(behave, flow.seen, chance.fold(seed, step))
            fresh = rollout.next_openings(spare, step, steps)
            seeds = jnp.where(obeys, move.seeds, seeds)
            return rollout.advance(env, flow, action, log_prob, seeds, fresh, ~obeys)

        def turn_and_record(step: Array, carry: tuple[Flow, Turns, Packed]) -> tuple[Flow, Turns, Packed]:
            flow, turn, witnessed = one_turn(carry[0], jnp.int32(step))
            return flow, rollout.write_row(carry[1], turn, step), witnessed

        _, turn, witnessed = jax.eval_shape(one_turn, flow, jnp.int32(0))
        start = flow, rollout.blank_rows(turn, steps), jax.tree.map(jnp.zeros_like, witnessed)
        return jax.lax.fori_loop(0, jnp.where(obeys, 1, steps).astype(jnp.int32), turn_and_record, start)

    return program(play)
