"""The pieces of work that a study hands to its workers. Only the workers import JAX."""

import shutil
import traceback
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from rejoinder.dialogue import users
from rejoinder.errors import RejoinderError
from rejoinder.experiments.study.folder import USERS, scores_file
from rejoinder.experiments.study.plan import Cell, Conditions
from rejoinder.files import write_json
from rejoinder.learn import methods
from rejoinder.runs.folder import CHECKPOINT, RECORD, RESULT, Run

if TYPE_CHECKING:
    from rejoinder.dialogue.environment.errors import Noise
    from rejoinder.tasks.task import Task
    from rejoinder.training.simulator import Simulator

WORKER_ENVIRONMENT = {
    "PJRT_NPROC": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}
"""One thread and one heap a worker, as small programs gain little from more; GPU memory only as needed."""
ATTEMPTS = 3
"""At a job whose worker dies under it."""


@dataclass
class Briefing:
    """What a new worker needs: the task, and the cells' methods and users as the caller registered them."""

    task: "Task"
    methods: dict[str, Any]
    users: dict[str, Any]

    @classmethod
    def of(cls, task: "Task", cells: list[Cell]) -> Self:
        method_names = {cell.training["method"] for cell in cells}
        user_names = {name for cell in cells for name in (cell.user, *cell.judged_by)}
        chosen = {name: methods.METHODS[name] for name in method_names & methods.METHODS.keys()}
        met = {name: users.USERS[name] for name in user_names & users.USERS.keys()}
        for kind in [*chain.from_iterable(chosen.values()), *met.values()]:
            if isinstance(kind, type) and (kind.__module__ == "__main__" or "<locals>" in kind.__qualname__):
                raise RejoinderError(
                    f"a study's workers cannot import {kind.__name__}. Define it at the top level of a "
                    "module of its own, and import it from there."
                )
        return cls(task, chosen, met)

    @cached_property
    def simulator(self) -> "Simulator":
        from rejoinder.training.simulator import Simulator

        methods.METHODS.update(self.methods)
        users.USERS.update(self.users)
        return Simulator(self.task)


class Job(Protocol):
    """Work that reads and writes one folder and nothing else, so that it can be done on any machine."""

    def is_done(self, path: Path) -> bool: ...

    def do(self, simulator: "Simulator", path: Path) -> None: ...


@dataclass
class Training:
    """Train one run, or finish it, and score it with the other users."""

    arguments: dict[str, Any]
    judged_by: set[str]

    def is_done(self, path: Path) -> bool:
        return (path / RESULT).exists() and not self._unheard(path)

    def do(self, simulator: "Simulator", path: Path) -> None:
        from rejoinder.runs.dialogue import evaluation_goals, rules_of
        from rejoinder.runs.models import load_policy
        from rejoinder.training.evaluation.policies import evaluate_policy
        from rejoinder.training.policy.dialogue import train

        if (path / RECORD).exists():
            train(simulator, out=path, resume=True)
        else:
            shutil.rmtree(path, ignore_errors=True)
            train(simulator, out=path, **self.arguments)
        (path / CHECKPOINT).unlink(missing_ok=True)  # half of the folder, and only resuming reads it
        if not (unheard := self._unheard(path)):
            return
        run = Run.open(path)
        simulator = simulator.under(rules_of(run))
        goals, policy = evaluation_goals(run, simulator.task), load_policy(run, simulator.spec)
        for user in unheard:
            scores = evaluate_policy(
                simulator, simulator.environment(user, goals, training=False), policy, goals
            )
            write_json(scores_file(path, USERS, user), {"scores": numbers(scores)})

    def _unheard(self, path: Path) -> list[str]:
        others = sorted(self.judged_by - {self.arguments["user"]})
        return [user for user in others if not scores_file(path, USERS, user).exists()]


class People:
    """Score the corpus's own test dialogues, for the human row."""

    def is_done(self, path: Path) -> bool:
        return (path / RESULT).exists()

    def do(self, simulator: "Simulator", path: Path) -> None:
        from rejoinder.dialogue.environment.human import score_logs

        dialogues = [dialogue for dialogue in simulator.task.split("test") if dialogue.goal]
        write_json(path / RESULT, score_logs(simulator.task, dialogues) if dialogues else {})


@dataclass
class Controls:
    """Score the untrained policies as a run under these conditions is scored."""

    conditions: Conditions

    def is_done(self, path: Path) -> bool:
        return (path / RESULT).exists()

    def do(self, simulator: "Simulator", path: Path) -> None:
        from rejoinder.runs.dialogue import evaluation_wishes
        from rejoinder.tasks.goals import playable_goals
        from rejoinder.training.evaluation.policies import CONTROLS, control_player, evaluate_policy
        from rejoinder.training.policy.dialogue import Options

        user, rules, noise = self.conditions
        noise = Options.model_fields["noise"].default if noise is None else noise
        simulator, goals = (
            simulator.under(rules),
            playable_goals(simulator.task, evaluation_wishes(simulator.task)),
        )

        def scores(name: str, noise: "Noise") -> dict[str, Any]:
            env = simulator.environment(user, goals, False, noise)
            found = evaluate_policy(simulator, env, control_player(name, simulator.spec, noise=noise), goals)
            return {key: found[key] for key in found if key != "each"} | {"noise": noise}

        result = {
            name: scores(name, 0) | {"noisy": scores(name, noise) if noise else None} for name in CONTROLS
        }
        write_json(path / RESULT, result)


def attempt(job: Job, simulator: "Simulator", path: Path) -> str | None:
    """Do the job. If it fails, say why: the first line is a summary."""
    try:
        job.do(simulator, path)
    except RejoinderError as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}\n\n{traceback.format_exc()}"
    return None


def numbers(scores: dict[str, Any]) -> dict[str, float]:
    return {name: score for name, score in scores.items() if type(score) in (int, float)}
