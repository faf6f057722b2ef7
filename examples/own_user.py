"""A simulated user of your own, set on a trained run: python own_user.py RUN

This one is the agenda user, but hangs up on an agent that asks more than two questions in a dialogue.
`rejoinder.train(user="curt")` would train against them.
"""

import sys
from typing import NamedTuple

import jax
import jax.numpy as jnp

import rejoinder
from rejoinder.dialogue.turns import SystemTurn, UserTurn
from rejoinder.dialogue.users.agenda import Agenda, AgendaUser
from rejoinder.dialogue.users.base import User
from rejoinder.dialogue.world import World
from rejoinder.learn.chance import Seed
from rejoinder.tasks.goals import Goal
from rejoinder.tasks.task import Task

MOST_QUESTIONS = 2


class Mood(NamedTuple):
    agenda: Agenda
    questions: jax.Array


class CurtUser(User):
    """Written for one dialogue, in array operations; Rejoinder batches and compiles it."""

    inner: AgendaUser

    @classmethod
    def of(cls, task: Task, training: bool) -> "CurtUser":
        return cls(AgendaUser.of(task, training))

    def start(self, world: World, goal: Goal, noisy: jax.Array, seed: Seed) -> Mood:
        return Mood(self.inner.start(world, goal, noisy, seed), jnp.int32(0))

    def respond(
        self, world: World, goal: Goal, state: Mood, reply: SystemTurn, seed: Seed
    ) -> tuple[Mood, UserTurn, jax.Array]:
        agenda, turn, hangs_up = self.inner.respond(world, goal, state.agenda, reply, seed)
        questions = state.questions + reply.acts.request.sum()
        return Mood(agenda, questions), turn, hangs_up | (questions > MOST_QUESTIONS)


rejoinder.register_user("curt", CurtUser)


def main(run: str) -> None:
    scores = rejoinder.evaluate(run, user="curt")
    hung_up = scores["failures_by_cause"].get("hung_up", 0)
    print(f"strict success {scores['strict_success']:.3f}; {hung_up} of {scores['dialogues']} users hung up")


if __name__ == "__main__":
    main(*sys.argv[1:])
