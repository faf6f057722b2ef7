"""The files that a dialogue run keeps of its task, so that it needs nothing outside its folder."""

from pathlib import Path

import msgspec

from rejoinder.dialogue.expert import Manner
from rejoinder.errors import RejoinderError
from rejoinder.files import read_bytes, write_bytes, write_json
from rejoinder.runs.folder import STAND_IN, Run, renamed_rules
from rejoinder.tasks.corpus import Wish
from rejoinder.tasks.goals import Goal, decode_goal, playable_goals
from rejoinder.tasks.loading import restore_task, store_task
from rejoinder.tasks.sampling import ENOUGH_GOALS, sample_goals
from rejoinder.tasks.task import Task

_TASK, _GOALS = "task", "goals.json"
_TEST_GOALS, _TEST_SEED = 1000, 0


def store_world(path: Path, task: Task) -> None:
    store_task(task, path / _TASK)
    write_bytes(path / _TASK / _GOALS, msgspec.json.encode(evaluation_wishes(task)))


def evaluation_wishes(task: Task) -> list[dict[str, Wish]]:
    """The test split's goals, or else the same sample for every run."""
    goals = [dialogue.goal for dialogue in task.split("test") if dialogue.goal]
    if len(playable_goals(task, goals).want) < ENOUGH_GOALS:
        sampled = sample_goals(task, _TEST_GOALS, _TEST_SEED)
        goals = [decode_goal(task, sampled.select(number)) for number in range(_TEST_GOALS)]
    return goals


def task_of(run: Run, with_dialogues: bool = True) -> Task:
    task = restore_task(run.path / _TASK, with_dialogues)
    task.schema.keep_logs = True  # they stay as the run learned from them
    return task


def rules_of(run: Run) -> str:
    """The name of the rules that a dialogue run's policy learned under."""
    options = run.record.options
    return renamed_rules(options.get("rules", "guided"), options.get("rules_version", 1))


def store_stand_in(run: Run, manner: Manner) -> None:
    write_json(run.path / STAND_IN, manner._asdict())


def stand_in_of(run: Run) -> Manner | None:
    """The script that plays in place of the run's policy, if that did worse."""
    if not (path := run.path / STAND_IN).exists():
        return None
    try:
        return Manner(**msgspec.json.decode(read_bytes(path), type=dict[str, float]))
    except (msgspec.DecodeError, TypeError) as error:
        raise RejoinderError(f"{path}: damaged ({error}). Restore it.") from None


def evaluation_goals(run: Run, task: Task) -> Goal:
    path = run.path / _TASK / _GOALS
    try:
        return playable_goals(task, msgspec.json.decode(read_bytes(path), type=list[dict[str, Wish]]))
    except msgspec.DecodeError as error:
        raise RejoinderError(f"{path}: damaged ({error}). Restore it.") from None
