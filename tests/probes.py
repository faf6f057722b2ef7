"""Tiny environments with known answers, for any learner and either kind of action."""

from functools import cache

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from rejoinder.arrays.compilation import brief_program
from rejoinder.learn import chance, rollout
from rejoinder.learn.environment import Ending, Environment, Outcome, Spec
from rejoinder.learn.method import Material
from rejoinder.learn.observation import Observation
from rejoinder.learn.spaces import ActSet, Choice, Space

SPACES = {"set": ActSet(4), "choice": Choice(4)}


class Echo(Environment):
    """Three turns. Each shows one of three cues, and the right action is that act alone.

    Act 3 is always masked. A wrong action makes the other side leave; the only reward comes at the end.
    """

    version = 1
    space: Space = eqx.field(static=True)

    @property
    def spec(self):
        return Spec(6, self.space, 3)

    def reset(self, seed):
        return chance.below(seed, 3), jnp.int32(0)

    def step(self, state, action, seed):
        cue, turn = state
        right = (action == (jnp.arange(4) == cue)).all()
        won = right & (turn == 2)
        ending = jnp.select([won, ~right], [Ending.COMPLETED, Ending.ABANDONED], Ending.NONE)
        outcome = Outcome(ending.astype(jnp.int32), won.astype(jnp.float32), jnp.float32(0), won)
        return (chance.below(seed, 3), turn + 1), outcome

    def observe(self, state):
        features = jnp.concatenate([jnp.arange(3) == state[0], jnp.arange(3) == state[1]])
        return Observation(features, jnp.arange(4) < 3)


def teacher(seen, seed):
    return jnp.pad(seen.features[:, :3], ((0, 0), (0, 1))), jnp.zeros(len(seen.mask))


def real_turns(episodes):
    """Flat, and episode after episode."""
    real = np.asarray(episodes.real).T
    return jax.tree.map(lambda leaf: np.asarray(leaf).swapaxes(0, 1)[real], episodes.turns)


@cache
def echo_material(kind):
    env = Echo(SPACES[kind])
    openings = rollout.reset_all(env, np.arange(200, dtype=np.uint32))
    shown = brief_program(lambda: rollout.play(env, teacher, openings, chance.root(1)))()
    return Material(env, openings, real_turns(shown))


@brief_program
def success_rate(policy, material):
    played = rollout.play(material.env, rollout.deployed(policy), material.openings, chance.root(2))
    return played.turns.outcome.success.any(0).mean()


def learn(method, material, iterations):
    """The state after `iterations`, and every iteration's metrics."""
    return _learn(method, material, np.arange(iterations, dtype=np.int32))


@brief_program
def _learn(method, material, numbers):
    def iterate(state, number):
        return method.iterate(state, material, number / len(numbers), chance.fold(chance.root(0, 1), number))

    return jax.lax.scan(iterate, method.start(material, chance.root(0)), numbers)
