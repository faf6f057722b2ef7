"""VHUS (Gür et al. 2018), a user learned from a task's logged dialogues. See docs/baselines.md."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array, Bool

from rejoinder.dialogue.turns import SystemTurn, UserTurn, silent_system
from rejoinder.dialogue.users.base import User
from rejoinder.dialogue.users.vhus.network import Network, State
from rejoinder.dialogue.users.vhus.tags import Progress, fill, listen, no_progress, remember
from rejoinder.dialogue.users.vhus.training import VERSION, fitted_network
from rejoinder.dialogue.world import World
from rejoinder.learn import chance
from rejoinder.tasks.goals import Goal
from rejoinder.tasks.task import Task


class Mind(NamedTuple):
    context: State
    progress: Progress


class LearnedUser(User):
    """Like the people whom it learned from, it never hangs up: it may close with its goal unmet."""

    version = VERSION

    network: Network

    @classmethod
    def of(cls, task: Task, training: bool) -> Self:
        return cls(fitted_network(task))

    def start(self, world: World, goal: Goal, noisy: Bool[Array, ""], seed: chance.Seed) -> Mind:
        progress, cues = listen(world, goal, no_progress(world), silent_system(world))
        return Mind(self.network.first_context(cues), progress)

    def respond(
        self, world: World, goal: Goal, state: Mind, reply: SystemTurn, seed: chance.Seed
    ) -> tuple[Mind, UserTurn, Bool[Array, ""]]:
        network = self.network
        progress, cues = listen(world, goal, state.progress, reply)
        context = network.turns(state.context, network.encode(cues))
        tokens, ends = network.decode(network.intend(world.domain_of, context, cues, seed))
        mind = Mind(context, remember(world, progress, tokens))
        return mind, fill(world, goal, tokens, ends), jnp.zeros((), bool)
