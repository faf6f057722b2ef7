"""Dialogues between any agent and any user, a turn at a time."""

from collections.abc import Callable
from functools import lru_cache
from itertools import compress
from random import Random
from typing import Any, NamedTuple, Protocol

import jax
import msgspec
import numpy as np

from rejoinder.arrays.compilation import brief_program, resident
from rejoinder.dialogue.acts import Affirm, Bye, Thank
from rejoinder.dialogue.environment.core import DialogueState, Exchange
from rejoinder.dialogue.environment.errors import Noise
from rejoinder.dialogue.environment.scores import Score, score
from rejoinder.dialogue.formats.wire import write_acts
from rejoinder.dialogue.simulation import BATCH, Played
from rejoinder.dialogue.turns import SystemTurn, silent_system, silent_user
from rejoinder.errors import RejoinderError
from rejoinder.learn import chance, trees
from rejoinder.learn.environment import Ending
from rejoinder.learn.rollout import Episodes
from rejoinder.tasks.goals import Goal
from rejoinder.tasks.task import Task
from rejoinder.training.outside.agents import Said
from rejoinder.training.outside.referee import Referee
from rejoinder.training.outside.replies import acts_in, topic_of
from rejoinder.training.outside.users import Message, Plain, Simulated
from rejoinder.training.outside.wordings import Wordings
from rejoinder.training.simulator import Simulator, openings

_score, _silence = brief_program(score), brief_program(silent_system)
_BATCHES_KEPT = 32
Log = list[dict[str, Any]]
"""A dialogue's turns as they were said."""


class Person(Protocol):
    def respond(self, reply: Said | None, turn: SystemTurn) -> Message | Ending: ...


class Meetings:
    """Opens dialogues by their number. One number and seed always give the same user."""

    def __init__(self, simulator: Simulator, goals: Goal, wordings: Wordings | None, seed: int) -> None:
        self.simulator, self.task, self.wordings = simulator, simulator.task, wordings
        self._goals, self._seed = goals, seed
        self.world = resident(simulator.world)
        self.silence = jax.device_get(_silence(self.world))

    def with_simulated(self, name: str, noise: Noise, training: bool = False) -> Callable[[int], "Meeting"]:
        """With the users and opening turns that a run's policy meets."""
        env = self.simulator.environment(name, self._goals, training, noise)

        @lru_cache(_BATCHES_KEPT)
        def batch(number: int) -> tuple[DialogueState, Any]:
            opened = openings(env, self._goals, number, self._seed)
            return opened, jax.device_get(env.user.traits(opened.user))

        def meeting(number: int) -> Meeting:
            opened, traits = batch(number // BATCH)
            one = trees.take(opened, number % BATCH)
            person = Simulated(self.task, env, one, chance.root(self._seed, 10**7 + number))
            own_traits = trees.take(traits, np.array([number % BATCH]))
            return Meeting(self, person, one.goal, Random(f"{self._seed} {number}"), own_traits)

        return meeting

    def with_plain(self, kind: Callable[..., Any]) -> Callable[[int], "Meeting"]:
        def meeting(number: int) -> Meeting:
            goal, rng = self._goals.select(number % len(self._goals.want)), Random(f"{self._seed} {number}")
            return Meeting(self, Plain(self.task, kind, goal, rng), goal, rng, {})

        return meeting


class Meeting:
    """One dialogue. Until it has an `ending`, the user's `message` awaits an `answer`."""

    message: Message

    def __init__(self, among: Meetings, person: Person, goal: Goal, rng: Random, traits: Any) -> None:
        self._among, self._task, self._person, self._rng = among, among.task, person, rng
        self.goal, self._traits = goal, traits
        self.referee, self.log = Referee(self._task, goal, among.silence), Log()
        self.ending: Ending | None = None
        self._replies: list[SystemTurn] = []
        self._affirms: list[bool] = []
        """Whether the message before each reply said yes."""
        self._take(person.respond(None, among.silence))

    @property
    def is_closing(self) -> bool:
        return any(isinstance(act, Thank | Bye) for act in self.message.meant)

    def answer(self, reply: Said) -> None:
        """If the reply has only words, the referee finds its acts in them."""
        acts = acts_in(self._task, reply.text or "", self.referee.topic) if reply.acts is None else reply.acts
        reply = reply._replace(acts=acts)
        self._replies.append(self.referee.hear_agent(acts, in_words=reply.text is not None))
        self._affirms.append(any(isinstance(act, Affirm) for act in self.message.meant))
        self.log.append(self._entry(reply))
        if self.is_closing:
            self.ending = Ending.COMPLETED
        else:
            self._take(self._person.respond(reply, self._replies[-1]))

    def score(self) -> Score:
        """Of the dialogue so far."""
        completed = np.bool_(self.ending == Ending.COMPLETED)
        return _score(self._among.world, self.goal, self._record(), completed, self.referee.standing())

    def played(self) -> Played:
        """A batch of one, with the parts that `tally` reads. One that has not ended counts as timed out."""
        silence, replies = self._among.silence, self._replies or [self._among.silence]
        ending = np.int32(Ending.TIMED_OUT if self.ending is None else self.ending)
        final = _Final(self.goal, self._record(), np.int32(len(replies)), ending)
        scores, final = jax.tree.map(lambda leaf: np.asarray(leaf)[None], (self.score(), final))
        mute = silent_user(self._among.world)
        exchanges = [
            Exchange(
                mute._replace(affirms=np.bool_(yes)),
                mute,
                silence._replace(acts=one.acts, checks=one.checks),
                silence.row,
            )
            for yes, one in zip(self._affirms or [False], replies, strict=True)
        ]
        trace = jax.tree.map(lambda *leaves: np.stack(leaves)[:, None], *exchanges)
        episodes = Episodes(None, np.ones((len(replies), 1), bool), final, trace)  # type: ignore[arg-type]
        return Played(episodes, scores, self._traits)

    def _take(self, message: Message | Ending) -> None:
        if isinstance(message, Ending):
            self.ending = message
        elif len(self.log) >= self._among.simulator.spec.horizon:
            self.ending = Ending.TIMED_OUT
        else:
            self.message = self._in_words(message)
            self.referee.hear_user(message.heard, message.codes)
            if message.text is not None and not message.heard:
                self.referee.topic = topic_of(self._task, message.text) or self.referee.topic

    def _in_words(self, message: Message) -> Message:
        if message.text is not None or not (wordings := self._among.wordings):
            return message
        topic, asked = None, []
        if self._replies:
            topic = self.referee.topic
            asked = list(compress(self._task.fields, self._replies[-1].acts.request.tolist()))
        return message._replace(text=wordings.say(message.heard, self._rng, topic, asked))

    def _entry(self, reply: Said) -> dict[str, Any]:
        meant, heard = (write_acts(self._task, acts) for acts in (self.message.meant, self.message.heard))
        sides: dict[str, Any] = {"user": meant, "heard": None if heard == meant else heard}
        sides |= {"typed": self.message.text, "system": reply.acts, "answered": reply.text}
        return {side: said for side, said in sides.items() if said is not None}

    def _record(self) -> "_Record":
        return _Record(self.referee.told, self.referee.spoken, np.int32(self.referee.topic.number))


def hold(meeting: Meeting, agent: Any, typed: bool = False) -> tuple[Played, Log]:
    """The whole dialogue, with an agent that has `reset` and `respond` or `say`."""
    agent.reset()
    while meeting.ending is None:
        meeting.answer(Said.of(_ask(agent, meeting.referee.task, meeting.message, typed)))
    return meeting.played(), meeting.log


def _ask(agent: Any, task: Task, message: Message, typed: bool) -> Any:
    name = "respond" if message.text is None else "say"
    if not hasattr(agent, name):
        raise RejoinderError(
            f"the agent has no method {name}(). On text it needs say(), and on acts respond()."
        )
    if message.text is not None:
        return agent.say(message.text)
    if typed:
        return agent.respond(msgspec.to_builtins(message.heard))
    return agent.respond(list(map(list, write_acts(task, message.heard))))


class _Record(NamedTuple):
    told: Any
    spoken: Any
    topic: Any


class _Final(NamedTuple):
    goal: Goal
    tracker: _Record
    turn: Any
    ending: Any
