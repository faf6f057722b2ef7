"""Dialogues between any agent and any user, a turn at a time."""

from collections.abc import Callable, Iterator
from itertools import compress, count
from random import Random
from typing import Any, NamedTuple

import jax
import msgspec
import numpy as np

from rejoinder.arrays.compilation import brief_program, resident
from rejoinder.dialogue.acts import Bye, Thank
from rejoinder.dialogue.environment.core import Exchange
from rejoinder.dialogue.environment.scores import score
from rejoinder.dialogue.formats.wire import write_acts
from rejoinder.dialogue.simulation import BATCH, Played
from rejoinder.dialogue.turns import SystemTurn, silent_system, silent_user
from rejoinder.errors import RejoinderError
from rejoinder.learn import chance, trees
from rejoinder.learn.environment import Ending
from rejoinder.learn.rollout import Episodes
from rejoinder.tasks.goals import Goal
from rejoinder.training.outside.agents import Said
from rejoinder.training.outside.referee import Referee
from rejoinder.training.outside.replies import acts_in, topic_of
from rejoinder.training.outside.users import Message, Plain, Simulated
from rejoinder.training.outside.wordings import Wordings
from rejoinder.training.simulator import Simulator, openings

_score, _silence = brief_program(score), brief_program(silent_system)
Log = list[dict[str, Any]]
"""A dialogue's turns as they were said."""


class Meetings:
    def __init__(
        self, simulator: Simulator, agent: Any, wordings: Wordings | None, typed: bool, seed: int
    ) -> None:
        self._simulator, self._task, self._agent = simulator, simulator.task, agent
        self._wordings, self._typed, self._seed = wordings, typed, seed
        self._world = resident(simulator.world)
        self._silence = jax.device_get(_silence(self._world))

    def with_simulated(self, name: str, goals: Goal, noise: float) -> Iterator[tuple[Played, Log]]:
        """With the users and opening turns that a run's policy meets."""
        env = self._simulator.environment(name, goals, training=False, noise=noise)
        for number in count():
            if number % BATCH == 0:
                opened = openings(env, goals, number // BATCH, self._seed)
                traits = jax.device_get(env.user.traits(opened.user))
            one = trees.take(opened, number % BATCH)
            person = Simulated(self._task, env, one, chance.root(self._seed, 10**7 + number))
            played, log = self._meet(person.respond, one.goal, Random(f"{self._seed} {number}"))
            yield played._replace(traits=trees.take(traits, np.array([number % BATCH]))), log

    def with_plain(self, kind: Callable[..., Any], goals: Goal) -> Iterator[tuple[Played, Log]]:
        for number in count():
            goal, rng = goals.select(number % len(goals.want)), Random(f"{self._seed} {number}")
            person = Plain(self._task, kind, goal, rng)
            yield self._meet(person.respond, goal, rng)

    def _meet(self, respond: Callable[..., Any], goal: Goal, rng: Random) -> tuple[Played, Log]:
        referee, log, replies = Referee(self._task, goal, self._silence), Log(), list[SystemTurn]()
        self._agent.reset()
        message = respond(None, self._silence)
        while not isinstance(message, Ending) and len(log) < self._simulator.spec.horizon:
            if message.text is None and self._wordings:
                topic, asked = (referee.topic, replies[-1].acts.request.tolist()) if replies else (None, [])
                words = self._wordings.say(
                    message.heard, rng, topic, list(compress(self._task.fields, asked))
                )
                message = message._replace(text=words)
            referee.hear_user(message.heard, message.codes)
            reply = self._ask(message, referee)
            replies.append(referee.hear_agent(reply.acts or [], in_words=reply.text is not None))
            log.append(self._entry(message, reply))
            closes = any(isinstance(act, Thank | Bye) for act in message.meant)
            message = Ending.COMPLETED if closes else respond(reply, replies[-1])
        ending = message if isinstance(message, Ending) else Ending.TIMED_OUT
        return self._played(goal, referee, replies or [self._silence], ending), log

    def _ask(self, message: Message, referee: Referee) -> Said:
        """The agent's reply, with acts even if it gave only words."""
        if message.text is not None:
            reply = Said.of(self._method("say")(message.text))
            if not message.heard:
                referee.topic = topic_of(self._task, message.text) or referee.topic
        elif self._typed:
            reply = Said.of(self._method("respond")(msgspec.to_builtins(message.heard)))
        else:
            reply = Said.of(self._method("respond")(list(map(list, write_acts(self._task, message.heard)))))
        if reply.acts is None:
            return reply._replace(acts=acts_in(self._task, reply.text or "", referee.topic))
        return reply

    def _entry(self, message: Message, reply: Said) -> dict[str, Any]:
        meant, heard = (write_acts(self._task, acts) for acts in (message.meant, message.heard))
        sides: dict[str, Any] = {
            "user": meant,
            "heard": None if heard == meant else heard,
            "typed": message.text,
        }
        sides |= {"system": reply.acts, "answered": reply.text}
        return {side: said for side, said in sides.items() if said is not None}

    def _method(self, name: str) -> Callable[[Any], Any]:
        if not hasattr(self._agent, name):
            raise RejoinderError(
                f"the agent has no method {name}(). On text it needs say(), and on acts respond()."
            )
        return getattr(self._agent, name)

    def _played(self, goal: Goal, referee: Referee, replies: list[Any], ending: Ending) -> Played:
        """A batch of one, with the parts that `tally` reads."""
        record = _Record(referee.told, referee.spoken, np.int32(referee.topic.number))
        scores = _score(self._world, goal, record, np.bool_(ending == Ending.COMPLETED), referee.standing())
        final = _Final(goal, record, np.int32(len(replies)), np.int32(ending))
        scores, final = jax.tree.map(lambda leaf: np.asarray(leaf)[None], (scores, final))
        silence, counts = silent_user(self._world), self._silence.row
        exchanges = [
            Exchange(silence, silence, self._silence._replace(acts=one.acts), counts) for one in replies
        ]
        trace = jax.tree.map(lambda *leaves: np.stack(leaves)[:, None], *exchanges)
        return Played(Episodes(None, np.ones((len(replies), 1), bool), final, trace), scores, {})  # type: ignore[arg-type]


class _Record(NamedTuple):
    told: Any
    spoken: Any
    topic: Any


class _Final(NamedTuple):
    goal: Goal
    tracker: _Record
    turn: Any
    ending: Any
