"""The scores that `evaluate` gives, for any agent with any user."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rejoinder.dialogue.environment.errors import Noise
from rejoinder.dialogue.simulation import Played
from rejoinder.dialogue.users.base import User
from rejoinder.errors import RejoinderError
from rejoinder.imports import import_class
from rejoinder.runs.dialogue import evaluation_goals, evaluation_wishes, task_of
from rejoinder.runs.folder import Run
from rejoinder.talk.llm.client import ModelError
from rejoinder.talk.llm.journal import patient_model
from rejoinder.tasks.goals import Goal, playable_goals
from rejoinder.tasks.loading import load_task
from rejoinder.tasks.task import Task
from rejoinder.training.evaluation.policies import MOST_DIALOGUES, Scores, tally
from rejoinder.training.outside.agents import TIMEOUT, connected
from rejoinder.training.outside.live import LiveAgent
from rejoinder.training.outside.meetings import Log, Meetings, hold
from rejoinder.training.outside.users import ModelUser
from rejoinder.training.outside.wordings import Wordings
from rejoinder.training.simulator import Simulator


def evaluate_agent(
    agent: Any,
    task: str | Path | Task = "town",
    *,
    data: str | Path | None = None,
    user: str | Callable[..., Any] | None = None,
    llm: str | None = None,
    model: str | None = None,
    resume: str | PathLike[str] | None = None,
    text: bool = False,
    typed: bool = False,
    noise: Noise = 0.0,
    dialogues: int = 1000,
    seed: int = 0,
    failures: int = 0,
    samples: int = 0,
    selection: bool = False,
    timeout: float = TIMEOUT,
    control: str | None = None,
) -> Scores:
    """Score a command, an object with `reset` and `respond` or `say`, or a run's live agent (give a `Path`).

    `user` is a simulated one (by default, agenda) or a class in plain Python; with `llm`, that server's
    `model` plays the user, and the file `resume` keeps its answers.
    With `text` a user's acts are put into words, and with `typed` they are JSON
    objects with confidences. A `control` takes the place of a run's policy. See docs/outside.md.
    """
    if not 1 <= dialogues <= MOST_DIALOGUES:
        raise RejoinderError(f"dialogues is {dialogues}. Ask for 1 to {MOST_DIALOGUES:,}.")
    person = _person(user, llm, model, resume)
    if person and noise:
        raise RejoinderError("noise is for the simulator's own users. Leave it out.")
    agent, task, goals = _with_goals(agent, task, data, control)
    simulator = Simulator(task)
    goals = simulator.selection_goals if selection else goals
    wordings = Wordings(task, "practice" if selection else "held_out") if text else None
    meetings = Meetings(simulator, without_fallbacks(task, goals, everywhere=bool(person)), wordings, seed)
    with connected(agent, timeout) as joined:
        opened = (
            meetings.with_plain(person) if person else meetings.with_simulated(str(user or "agenda"), noise)
        )
        held = (hold(opened(number), joined, typed) for number in range(dialogues))
        return scores_of(simulator, held, failures, samples)


def _person(user: Any, llm: str | None, model: str | None, resume: str | PathLike[str] | None) -> Any:
    """What makes a user who is not the simulator's, if one is asked for."""
    if not (llm or model):
        return plain_user(user)
    if user:
        raise RejoinderError("--llm plays the user. Leave out --user.")
    return partial(ModelUser, patient_model(llm or "", model, resume))


def _with_goals(
    agent: Any, task: str | Path | Task, data: str | Path | None, control: str | None
) -> tuple[Any, Task, Goal]:
    """A run brings its own task."""
    if isinstance(agent, PathLike):
        run = Run.open(agent, "dialogue")
        own = task_of(run)
        return LiveAgent(run, control), own, evaluation_goals(run, own)
    loaded = task if isinstance(task, Task) else load_task(task, data)
    return agent, loaded, playable_goals(loaded, evaluation_wishes(loaded))


def without_fallbacks(task: Task, goals: Goal, everywhere: bool = False) -> Goal:
    """An outside agent has no desk that knows the goal, so no user has details to fall back from."""
    settled = np.array([each.detail or everywhere for each in task.fields])
    return goals._replace(first=np.where(settled, goals.want, goals.first))


def scores_of(
    simulator: Simulator, held: Iterable[tuple[Played, Log]], failures: int, samples: int
) -> Scores:
    """If a language model fails, the dialogues that were finished are scored, and `stopped` says why."""
    logs: list[Log] = []
    stopped: Scores = {}

    def finished() -> Iterator[Played]:
        try:
            for played, log in held:
                logs.append(log)
                yield played
        except ModelError as error:
            if not logs:
                raise
            stopped["stopped"] = f"after {len(logs):,} dialogues, {error}"

    scores = tally(simulator, finished(), failures, samples)
    return _with_own_words(scores, logs) | stopped


def plain_user(user: Any) -> Callable[..., Any] | None:
    """The class of a user in plain Python, or None for one of the simulator's."""
    if isinstance(user, str):
        user = import_class("user", user, object) if ":" in user else None
        if user is None or issubclass(user, User):
            return None
    if isinstance(user, type) and not hasattr(user, "respond"):
        raise RejoinderError(f"user {user.__name__} needs __init__(task, goal, rng) and respond(reply).")
    return user


def _with_own_words(scores: Scores, logs: list[Log]) -> Scores:
    """The transcripts hold what was really said, in place of what the referee made of it."""
    failed = [each for each in scores["each"] if each["cause"]]
    first = {each["cause"]: each["number"] for each in reversed(failed)}
    numbered = [
        *enumerate(scores["samples"]),
        *zip((each["number"] for each in failed), scores["failed"], strict=False),
        *((first[cause], example) for cause, example in scores["examples"].items()),
    ]
    for number, transcript in numbered:
        transcript["turns"] = logs[number]
    return scores
