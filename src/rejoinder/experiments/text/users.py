"""Simulated users who speak to the live agent in words, and hear the acts of its replies."""

from random import Random

import jax
import numpy as np

from rejoinder.agent.booking import Hooks
from rejoinder.arrays.compilation import brief_program
from rejoinder.dialogue.acts import Bye, Thank
from rejoinder.dialogue.simulation import BATCH
from rejoinder.dialogue.turns import silent_system
from rejoinder.errors import RejoinderError
from rejoinder.learn import chance, trees
from rejoinder.learn.environment import Ending
from rejoinder.talk.chat import TextAgent
from rejoinder.tasks.corpus import Wish
from rejoinder.tasks.goals import Goal, decode_goal
from rejoinder.tasks.sampling import sample_goals
from rejoinder.tasks.task import Task
from rejoinder.training.outside.agents import Said
from rejoinder.training.outside.referee import Referee
from rejoinder.training.outside.users import Simulated
from rejoinder.training.outside.wordings import Wordings
from rejoinder.training.simulator import Simulator, openings


def public_goals(task: Task) -> Goal:
    """A goal is read off a row, so none may be of rows that have an owner."""
    public = task.public_domains
    if not public:
        raise RejoinderError("all of this task's rows have owners, so no simulated user can ask about them.")
    return sample_goals(task, BATCH, 0, among=public if public != task.domains else ())


class TextUsers:
    """Agenda users with sampled goals, to show an agent at work. No hook hears of their bookings."""

    def __init__(self, speaker: TextAgent) -> None:
        self._speaker, self._task = speaker, speaker.agent.task
        simulator, goals = Simulator(self._task), public_goals(self._task)
        # With no hook the desk is never full, so nobody has a first choice of details to give up.
        is_detail = [each.detail for each in self._task.fields]
        goals = goals._replace(first=np.where(is_detail, goals.want, goals.first))
        self._env, self._wordings = simulator.environment("agenda", goals, False), Wordings(self._task)
        self._opened = openings(self._env, goals, 0, 0)
        self._silence = jax.device_get(brief_program(silent_system)(self._env.world))

    def play(self, seed: int) -> tuple[dict[str, Wish], list[str]]:
        """One user's goal and all that they type. An empty last message means that they gave up."""
        task, opened, rng = self._task, trees.take(self._opened, seed % BATCH), Random(seed)
        chat, referee = self._speaker.chat(hooks=Hooks()), Referee(task, opened.goal, self._silence)
        person, script = Simulated(task, self._env, opened, chance.root(seed, 20)), list[str]()
        message = person.respond(None, self._silence)
        while not isinstance(message, Ending) and len(script) < self._env.spec.horizon:
            referee.hear_user(message.heard, message.codes)
            script.append(self._wordings.say(message.meant, rng, chat.context.topic, chat.context.asked))
            if any(isinstance(act, Thank | Bye) for act in message.meant):
                return decode_goal(task, opened.goal), script
            reply = Said.of(chat.say(script[-1]))
            message = person.respond(reply, referee.hear_agent(reply.acts or []))
        return decode_goal(task, opened.goal), [*script, ""]
