"""Running a study: whatever its file asks for and its folder does not hold yet."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path
from typing import Any

from loky import cpu_count

from rejoinder.commands import Command
from rejoinder.errors import RejoinderError, missing_extra
from rejoinder.experiments.study.folder import PEOPLE, STUDY, Study, StudyRecord, failure_file, hold
from rejoinder.experiments.study.jobs import Briefing, Controls, Job, People, Training
from rejoinder.experiments.study.local import local_workers
from rejoinder.experiments.study.outside import Judge
from rejoinder.experiments.study.plan import Cell, Plan, read_plan
from rejoinder.experiments.study.sharing import Outcome, Worker, share
from rejoinder.files import write_bytes
from rejoinder.runs.folder import RESULT
from rejoinder.tasks.loading import load_task

Say = Callable[[str], None]


def study(
    file: str | Path,
    out: str | PathLike[str],
    *,
    data: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    cells: Sequence[str] = (),
    seeds: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    judge: Command | None = None,
    judge_name: str = "outside",
    judge_timeout: float = 3600,
    say: Say = lambda line: None,
) -> Study:
    """Train the runs of a study's file, or of a shipped study, that the folder `out` lacks.

    `settings` change every cell. `cells` (patterns such as "VRB*") and `seeds` (a count) limit what this
    call does, and leave the study as it is. `ray` is the address of a cluster. `judge` is a command that
    scores the folder `{run}`. `say` gets lines of progress. Failed runs are in the result's `failures`.
    """
    if min(1 if count is None else count for count in (seeds, workers)) < 1:
        raise RejoinderError("--seeds and --workers are counts. Give 1 or more.")
    path = Path(out)
    plan = read_plan(file, settings, Study.open(path).record.controls if (path / STUDY).exists() else True)
    outside = Judge.of(judge, judge_name, judge_timeout) if judge else None
    wanted = _matching(plan.cells, [cells] if isinstance(cells, str) else cells)
    with hold(path):
        opened = _revised(path, plan, say)
        if outside:
            outside.require_same_command(opened.run_paths)
        titles, jobs = _jobs(opened, wanted, seeds)
        for job_path in jobs:
            failure_file(job_path).unlink(missing_ok=True)
        if todo := {path: job for path, job in jobs.items() if not job.is_done(path)}:
            briefing = _briefing(opened, data)
            opened.save()
            with _workers(briefing, workers, ray, len(todo)) as team:
                say(f"{plan.name}: {len(todo)} of {len(jobs)} jobs to do, {len(team)} at a time, in {path}")
                _follow(share(todo, team), len(todo), titles, say)
        else:
            opened.save()
        if outside:
            runs = [run for run, job in jobs.items() if isinstance(job, Training) and (run / RESULT).exists()]
            unjudged = {run: outside for run in runs if not outside.has_judged(run)}
            say(f"{outside.name}: {len(unjudged)} of {len(runs)} runs to judge")
            judges = [Judge.score] * (cpu_count() if ray else workers or cpu_count())
            _follow(share(unjudged, judges), len(unjudged), titles, say)
    return opened


def _matching(cells: list[Cell], patterns: Sequence[str]) -> list[Cell]:
    """The cells that any pattern fits, or all if there is none."""
    found = set()
    for pattern in patterns or ["*"]:
        fitting = {
            cell.title
            for cell in cells
            if any(fnmatchcase(text.lower(), pattern.lower()) for text in (cell.name, cell.title, cell.group))
        }
        if not fitting:
            titles = "; ".join(dict.fromkeys(cell.title for cell in cells[:40]))
            raise RejoinderError(f"--cells {pattern!r} fits no cell. They are: {titles}.")
        found |= fitting
    return [cell for cell in cells if cell.title in found]


def _revised(path: Path, plan: Plan, say: Say) -> Study:
    """The plan, whose cells are changed to keep the defaults and rules that they were begun with."""
    record = StudyRecord(**dict(plan))
    if not (path / STUDY).exists():
        return Study(path, record)
    earlier = Study.open(path).record
    record.hashes = earlier.hashes
    begun = {repr(sorted(cell.given.items())): cell for cell in earlier.cells}
    for cell in record.cells:
        old = begun.get(repr(sorted(cell.given.items())), cell)
        if old.folder != cell.folder and (path / "runs" / old.folder).exists():
            cell.training, cell.folder = old.training, old.folder
            say(f"{cell.title} keeps the default settings that it was begun with; they have changed since.")
    if Path(earlier.task).name != Path(plan.task).name:
        raise RejoinderError(f"{path}: a study of the task {earlier.task}. Choose another folder with --out.")
    return Study(path, record)


def _jobs(opened: Study, cells: list[Cell], seeds: int | None) -> tuple[dict[Path, str], dict[Path, Job]]:
    """Seed by seed across the cells, so that a study that is cut short is balanced."""
    titles = {opened.path / PEOPLE: "the corpus's own dialogues"}
    trainings: dict[Path, Training] = {}
    runs = [(seed, cell) for cell in cells for seed in range(cell.seeds)[:seeds]]
    for seed, cell in sorted(runs, key=lambda run: run[0]):
        path = opened.run_path(cell, seed)
        titles.setdefault(path, f"{cell.title}, seed {seed}")
        trainings.setdefault(path, Training(cell.training | {"seed": seed}, set()))
        trainings[path].judged_by.update(cell.judged_by)
    jobs: dict[Path, Job] = {opened.path / PEOPLE: People()}
    for conditions in (cell.conditions for cell in cells if opened.record.controls):
        path = opened.controls_path(conditions)
        titles[path], jobs[path] = f"the controls ({conditions.label})", Controls(conditions)
    return titles, jobs | trainings


def _briefing(opened: Study, data: str | Path | None) -> Briefing:
    task, record = load_task(opened.record.task, data), opened.record
    if record.hashes and (
        changed := sorted({name for name, _ in record.hashes.items() ^ task.hashes.items()})
    ):
        raise RejoinderError(
            f"{opened.path}: begun on other data ({', '.join(changed)}). "
            "Restore that, or choose another folder with --out."
        )
    record.hashes = task.hashes
    return Briefing.of(task, record.cells)


def _workers(
    briefing: Briefing, count: int | None, address: str | None, jobs: int
) -> AbstractContextManager[list[Worker[Job]]]:
    if not address:
        return local_workers(briefing, min(count or cpu_count(), jobs))
    try:
        from rejoinder.experiments.study.cluster import ray_workers
    except ModuleNotFoundError:
        raise missing_extra("--ray", "ray") from None
    return ray_workers(briefing, address, count)


def _follow(outcomes: Generator[Outcome, None, None], count: int, titles: dict[Path, str], say: Say) -> None:
    """Keep each failure's cause beside its run, and tell of each outcome."""
    with closing(outcomes):
        for number, (path, failure, seconds) in enumerate(outcomes, 1):
            if failure:
                write_bytes(failure_file(path), failure.encode(errors="replace"))
            verdict = f"failed: {failure.splitlines()[0]}" if failure else f"{seconds:.1f} s"
            say(f"[{number}/{count}] {titles[path]}: {verdict}")
