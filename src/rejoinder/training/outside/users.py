"""The users that any agent can meet: simulated, written in plain Python, or played by a language model."""

from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

import numpy as np

from rejoinder.arrays.compilation import brief_program, compile_soon, on_host
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.environment.core import DialogueEnvironment, DialogueState
from rejoinder.dialogue.environment.noise import mishear
from rejoinder.dialogue.formats.wire import read_acts
from rejoinder.dialogue.formats.writing import user_acts
from rejoinder.dialogue.turns import SystemTurn, UserTurn, in_full
from rejoinder.english.prompts import CUSTOMER, FAREWELL
from rejoinder.errors import RejoinderError
from rejoinder.learn import chance
from rejoinder.learn.environment import Ending
from rejoinder.talk.llm.client import LanguageModel
from rejoinder.tasks.goals import ABSENT, Goal, decode_goal
from rejoinder.tasks.task import Task
from rejoinder.training.outside.agents import Said


class Message(NamedTuple):
    meant: list[UserAct]
    heard: list[UserAct]
    """After noise."""
    text: str | None = None
    codes: Any = None


class Simulated:
    """One of the simulator's users, a turn at a time."""

    def __init__(self, task: Task, env: DialogueEnvironment, opened: DialogueState, seed: np.ndarray) -> None:
        self._task, self._env, self._opened, self._seed = task, env, opened, seed
        self._state, self._turns = opened.user, 0
        self._respond: Callable[..., Any] | None = None

    def respond(self, reply: Said | None, turn: SystemTurn) -> Message | Ending:
        said, heard, hangs_up = self._opened.said, self._opened.heard, False
        if reply is not None:
            self._turns += 1
            given = (
                self._opened.goal,
                self._state,
                self._opened.exposure,
                turn,
                self._seed,
                np.int32(self._turns),
            )
            self._respond = self._respond or compile_soon(_respond, self._env, *given).result()
            self._state, *spoken = self._respond(self._env, *given)
            said, heard, hangs_up = on_host(spoken)
        if hangs_up:
            return Ending.ABANDONED
        return Message(user_acts(self._task, said), user_acts(self._task, heard), codes=heard.values)


class Plain:
    """A user in plain Python, who is made with the task, the goal as a dictionary, and a `Random`."""

    def __init__(self, task: Task, kind: Callable[..., Any], goal: Goal, rng: Random) -> None:
        wishes = decode_goal(task, goal)
        for each in (each for each in task.fields if goal.source[each.number] != ABSENT):
            wishes[each.domain.name].book[each.slot] = (
                f"the {task.fields[goal.source[each.number]].domain.name.lower()}"
            )
        plain = {
            name: {"search": of.search, "book": of.book, "request": of.request} for name, of in wishes.items()
        }
        self._task, self._user = task, kind(task, plain, rng)

    def respond(self, reply: Said | None, turn: SystemTurn) -> Message | Ending:
        if (said := self._user.respond(reply)) is None:
            return Ending.COMPLETED
        if isinstance(said, str):
            return Message([], [], said)
        acts, diagnostics = read_acts(self._task, said)
        if diagnostics:
            raise RejoinderError(f"the user said {said!r:.200}: {diagnostics[0]}.")
        return Message(acts, acts)


class ModelUser:
    """A language model that is told the goal. It meets the contract of a user in plain Python."""

    def __init__(self, model: LanguageModel, task: Task, goal: dict[str, Any], rng: Random) -> None:
        parts = {"search": "It must have", "book": "Book it with", "request": "Find out its"}
        lines = []
        for domain, wish in goal.items():
            lines.append(f"You want a {domain}.")
            for part, items in wish.items():
                listed = items if part == "request" else [f"{slot}: {value}" for slot, value in items.items()]
                if listed:
                    lines.append(f"  {parts[part]}: {', '.join(listed)}.")
        self._model, self._seed = model, rng.getrandbits(31)
        self._messages = [{"role": "system", "content": CUSTOMER.format(goal="\n".join(lines))}]

    def respond(self, reply: Said | None) -> str | None:
        heard = "Hello. How can I help?" if reply is None else reply.text or str(reply.acts)
        self._messages.append({"role": "user", "content": heard})
        text = self._model.complete(self._messages, seed=self._seed, max_tokens=1000)
        self._messages.append({"role": "assistant", "content": text})
        return None if FAREWELL in text else text.strip()


@brief_program
def _respond(
    env: DialogueEnvironment, goal: Any, state: Any, exposure: Any, reply: SystemTurn, seed: Any, turn: Any
) -> tuple[Any, UserTurn, UserTurn, Any]:
    state, said, hangs_up = env.user.respond(env.world, goal, state, reply, chance.fold(seed, 2 * turn))
    said = in_full(env.world, said)
    heard = mishear(env.world, said, env.errors, exposure, chance.fold(seed, 2 * turn + 1))
    return state, said, heard, hangs_up
