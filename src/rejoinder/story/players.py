"""Simulated players, who leave the positions from which a detective takes over."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from rejoinder.arrays.compilation import program
from rejoinder.learn import chance, trees
from rejoinder.story.environment import ACT_OF, QUESTIONS, Interview, Tactic, foremost
from rejoinder.story.scene import Move, Notebook, SceneState


class Player(NamedTuple):
    """One who knows nothing of the plot, and picks any question of the sort that she fancies."""

    urges: Float[ArrayLike, "*batch tactics"]
    """The odds of each tactic."""
    loyalty: Float[ArrayLike, "*batch"]
    """How many times likelier she is to stay with a suspect than to turn to a given other one."""

    def move(self, env: Interview, book: Notebook, seed: chance.Seed) -> Move:
        questions = env.questions(book)
        odds = env.possible(questions) * self.urges * jnp.where(book.last.any(-1), self.loyalty, 1)[:, None]
        race = odds / -jnp.log(chance.uniform(chance.fold(seed, 0), odds.shape))
        suspect, tactic = jnp.divmod(race.argmax(), len(Tactic))
        shuffled = chance.below(chance.fold(seed, 1), 2**16, len(env.order))
        fact = foremost(questions[suspect, jnp.minimum(tactic, QUESTIONS - 1)], shuffled)
        return Move(jnp.asarray(ACT_OF)[tactic], suspect, jnp.where(tactic < QUESTIONS, fact, 0))


USUAL_URGES = np.array([4, 4, 4, 0.5, 0.7, 6, 1, 0.7], np.float32)
"""In the order of `Tactic`: mostly new questions, and evidence as soon as there is some."""


def any_players(count: int, seed: int) -> Player:
    """Players of every temper: each urge is up to seven times more or less than the usual."""
    rng = np.random.default_rng(seed)
    urges = USUAL_URGES * np.exp(rng.uniform(-2, 2, (count, len(Tactic))))
    return Player(urges.astype(np.float32), np.exp(rng.uniform(0, 4, count)).astype(np.float32))


@program
def positions(env: Interview, players: Player, moves: Int[Array, " games"], seeds: Array) -> SceneState:
    """Each game after its player has made that many moves."""

    def play(player: Player, state: SceneState, seed: chance.Seed) -> SceneState:
        return env.scene.make_move(state, player.move(env, state.notebook, seed))[0]

    def advance(number: Array, states: SceneState) -> SceneState:
        after = jax.vmap(play)(players, states, chance.fold(seeds, 1000 + number))
        return trees.where(number < moves, after, states)

    return jax.lax.fori_loop(0, moves.max(), advance, jax.vmap(env.reset)(seeds))


def mixed_positions(env: Interview, seeds: np.ndarray) -> SceneState:
    """A quarter are new games. In the rest a player has spent up to two thirds of the steps."""
    rng = np.random.default_rng(seeds[:2])
    moves = rng.integers(0, 2 * env.max_steps // 3 + 1, len(seeds), np.int32)
    moves[::4] = 0
    return positions(env, any_players(len(seeds), int(seeds[0])), moves, seeds)
