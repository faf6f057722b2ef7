"""Whole simulated dialogues, with a policy, a control or a script in the agent's place."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from rejoinder.arrays.compilation import (
    Program,
    brief_program,
    compile_soon,
    on_host,
    program,
    resident,
    setup_program,
)
from rejoinder.arrays.lanes import lanewise, to_lanes
from rejoinder.arrays.packing import Packed, join, take
from rejoinder.dialogue.controls import CoinFlips
from rejoinder.dialogue.environment.core import DialogueEnvironment, DialogueState
from rejoinder.dialogue.environment.scores import Score
from rejoinder.dialogue.expert import EXPERT, Manner, expert_action
from rejoinder.dialogue.rules.registry import GUIDED
from rejoinder.learn import chance, rollout
from rejoinder.learn.actor import LANES, Actor, Move
from rejoinder.learn.environment import Turns
from rejoinder.learn.networks import NetworkPolicy, Policy
from rejoinder.learn.playing import Decide, play_out, play_turns
from rejoinder.learn.rollout import Flow
from rejoinder.tasks.goals import Goal

BATCH = 1000
"""Dialogues that share a seed, and are held in memory at once."""


class Player(NamedTuple):
    """Who takes the agent's turns."""

    policy: Policy | CoinFlips
    scripted: Any = np.False_
    """Then a script in this manner plays, and the policy only picks the compiled program."""
    manner: Any = np.array(EXPERT, np.float32)


def script_player(beside: Policy, manner: Manner) -> Player:
    return Player(beside, np.True_, np.array(manner, np.float32))


class Played(NamedTuple):
    episodes: rollout.Episodes
    """Their trace is of `Exchange`s, and their final states are `DialogueState`s."""
    scores: Score
    traits: dict[str, Bool[Array, " dialogues"]]


class Dialogues:
    """Opens dialogues in an environment, and plays them out."""

    def __init__(self, env: DialogueEnvironment, beside: Any = None) -> None:
        """Start compiling. A network `beside` makes that the program which also plays its training."""
        self.env, self._lanes = env, np.arange(LANES, dtype=np.int32)
        arguments = env, jax.device_get(env.goals).select(self._lanes * 0), self._lanes, chance.root(0)
        self._begin = compile_soon(_begin, *arguments)
        self._like = _begin.eval_shape(*arguments)[0]
        self._actor = Actor(env, beside if isinstance(beside, NetworkPolicy) else None, self._like)

    def open(self, goals: Goal, batch: int, seed: int, count: int = BATCH) -> Flow:
        """The first `count` of a batch. They depend on the goals and the seed, and on no policy.

        The goals are taken in order, starting over when they run out.
        """
        return join(list(self._open(goals, batch, seed, count)))

    def openings(self, goals: Goal, batches: int, seed: int) -> Packed:
        """The states of so many whole batches."""
        parts = [flow.states for batch in range(batches) for flow in self._open(goals, batch, seed, BATCH)]
        return jax.tree.map(lambda *blocks: np.concatenate(blocks, 1), *parts)

    def _open(self, goals: Goal, batch: int, seed: int, count: int) -> Iterator[Flow]:
        batch_seed = chance.root(seed, 1000 + batch)
        silence = np.zeros((LANES, self.env.spec.space.size), bool)
        for first in range(0, count, LANES):
            places = first + self._lanes
            some = goals.select((batch * BATCH + places) % len(goals.want))
            unopened, seeds = on_host(self._begin.result()(self.env, some, places, batch_seed))
            yield take(self._actor.step(unopened, Move(silence, seeds))[0], slice(count - first))

    def prepare(self, player: Player) -> Any:
        """Start compiling what chooses the player's actions."""
        chooser, arguments = self._chooser(player)
        return compile_soon(chooser, *arguments, _shown(player, self._like), self._lanes, chance.root(0))

    def play(self, player: Player, opened: Flow, seed: np.ndarray, record: bool = True) -> Played:
        """Without `record`, the episodes have their final states alone."""
        episodes, (_, scores) = play_out(self._actor, opened, self._decider(player, seed), record)
        traits = jax.device_get(_traits(self.env.user, episodes.final.user)) if record else {}
        return Played(episodes._replace(trace=episodes.trace and episodes.trace[0]), scores, traits)

    def demonstrate(self, player: Player, opened: Flow, seed: np.ndarray) -> Turns:
        """The turns of the episodes that `play` gives, flat and in order."""
        return play_turns(self._actor, opened, self._decider(player, seed))

    def _decider(self, player: Player, seed: np.ndarray) -> Decide:
        choose, arguments = self.prepare(player).result(), resident(self._chooser(player)[1])

        def decide(flow: Flow, places: np.ndarray) -> Move:
            return on_host(choose(*arguments, _shown(player, flow), places, seed))

        return decide

    def _chooser(self, player: Player) -> tuple[Program, tuple[Any, ...]]:
        return (_follow_script, (self.env, player.manner)) if player.scripted else (_deploy, (player.policy,))


def _shown(player: Player, flow: Flow) -> Flow:
    """Only a script reads the states, which take time to copy."""
    return flow if player.scripted else flow._replace(states=None)  # type: ignore[arg-type]


@setup_program
def _begin(env: DialogueEnvironment, goals: Goal, places: Array, seed: chance.Seed) -> tuple[Flow, Array]:
    """Unopened dialogues, in which there is nothing to see yet, and the seeds of their opening turns."""
    states, seeds = lanewise(env.begin)(to_lanes(goals), chance.fold(seed, places))
    flow = rollout.flow_of(env, rollout.Stream(states, states.turn))
    return flow._replace(seen=jax.tree.map(jnp.zeros_like, flow.seen)), seeds


@program
def _deploy(policy: Policy | CoinFlips, flow: Flow, places: Array, seed: chance.Seed) -> Move:
    if isinstance(policy, CoinFlips):
        seeds = chance.fold(chance.fold(seed, flow.number), 0)
        return _move(policy(flow.seen, places, seeds), flow, places, seed)
    return _move(policy.act(flow.seen), flow, places, seed)


@setup_program
def _follow_script(
    env: DialogueEnvironment, manner: Array, flow: Flow, places: Array, seed: chance.Seed
) -> Move:
    def choose(state: DialogueState) -> Array:
        world, tracker = env.world, state.tracker
        shown = expert_action(world, tracker, Manner(*manner))
        if env.rules is GUIDED:
            return shown
        return env.rules.imitate(world, tracker, GUIDED.ground(world, tracker, shown).acts)

    return _move(lanewise(choose)(flow.states.unpack()).T, flow, places, seed)


def _move(action: Array, flow: Flow, places: Array, seed: chance.Seed) -> Move:
    """A dialogue's chances follow from its place and its turn, whichever lane it is played in."""
    return Move(action, chance.fold(chance.fold(chance.fold(seed, flow.number), 1), places))


@brief_program
def _traits(user: Any, states: Any) -> dict[str, Array]:
    return user.traits(states)
