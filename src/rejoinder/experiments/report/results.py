"""What a report is about, read from a run, a folder of runs or a study."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from rejoinder.errors import RejoinderError
from rejoinder.experiments.study.folder import JUDGES, PEOPLE, STUDY, USERS, Study
from rejoinder.experiments.study.plan import Conditions, Reference
from rejoinder.files import read_json
from rejoinder.runs.dialogue import rules_of
from rejoinder.runs.folder import METRICS, RECORD, RESULT, Run

Scores = dict[str, Any]
_IN_THE_GROUP = ("rules", "rules_version")


@dataclass
class Trial:
    """A run that has begun, with all that was measured of it."""

    run: Run
    result: Scores
    """Empty until it has finished."""
    metrics: list[dict[str, float]]
    users: dict[str, Scores]
    """Its scores with other users than its own."""
    judges: dict[str, Scores]

    @classmethod
    def read(cls, path: Path) -> Self:
        run = Run.open(path)
        result = _read_result(path)
        metrics = run.read_metrics() if (path / METRICS).exists() else []
        users, judges = (
            {file.stem: _read_object(file).get("scores", {}) for file in sorted(path.glob(f"{kind}/*.json"))}
            for kind in (USERS, JUDGES)
        )
        return cls(run, result, metrics, users, judges)

    def series(self, key: str) -> list[tuple[float, float]]:
        """A metric against the turns trained. The KL of 0 that is logged without encoders is left out."""
        points = [(row["turns_trained"], row[key]) for row in self.metrics if row.get(key) is not None]
        return points if key != "kl" or any(value for _, value in points) else []


@dataclass
class Row:
    """Runs that differ in their seed alone."""

    name: str
    group: str
    user: str | None
    """None for a story."""
    planned: int
    trials: list[Trial]
    controls: dict[str, Scores] = field(default_factory=dict)
    """The results of untrained policies under the same conditions."""

    @property
    def finished(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.result]


@dataclass
class Results:
    name: str
    rows: list[Row]
    planned: int
    description: str = ""
    people: Scores = field(default_factory=dict)
    references: list[Reference] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def distinct_rows(self) -> list[Row]:
        """The rows with runs, without those that show an earlier row's runs again."""
        first: dict[Path, Row] = {}
        for row in self.rows:
            if row.trials:
                first.setdefault(row.trials[0].run.path, row)
        return list(first.values())

    @property
    def trials(self) -> list[Trial]:
        return list({trial.run.path: trial for row in self.rows for trial in row.trials}.values())

    @property
    def finished(self) -> int:
        return sum(bool(trial.result) for trial in self.trials)

    @property
    def notes(self) -> list[str]:
        """What training remarked on, and whatever makes the runs less than comparable."""
        trials, records = self.trials, [trial.run.record for trial in self.trials]
        notes = [note for each in trials for note in (*each.run.record.notes, *each.result.get("notes", []))]
        if guarded := sum(trial.result.get("guarded", False) for trial in trials):
            notes.append(
                f"In {guarded} of the runs the last policy was worse than the first, so the best stands in."
            )
        worlds = {record.world for record in records}
        if len({(each.world, each.environment_version, *each.versions.items()) for each in records}) > len(
            worlds
        ):
            notes.append("The runs come from different versions of the simulator or of its libraries.")
        return list(dict.fromkeys(notes))


def read_results(path: Path) -> Results:
    if (path / STUDY).is_file():
        return _of_study(Study.open(path))
    records = [path / RECORD] if (path / RECORD).is_file() else sorted(path.glob(f"*/{RECORD}"))
    if not records:
        raise RejoinderError(f"{path}: not a run, a folder of runs or a study. Name a folder that one wrote.")
    return Results(path.resolve().name, _rows_of([Trial.read(file.parent) for file in records]), len(records))


def _of_study(study: Study) -> Results:
    trials = {path: Trial.read(path) for path in study.run_paths if (path / RECORD).exists()}
    record, rows = study.record, []
    labels = Counter(group for group, _ in {(cell.group, cell.conditions.label) for cell in record.cells})
    for cell in record.cells:
        group = (
            cell.group if labels[cell.group] == 1 else f"{cell.group}, trained with {cell.conditions.label}"
        )
        begun = [trials[path] for seed in range(cell.seeds) if (path := study.run_path(cell, seed)) in trials]
        controls = _read_result(study.controls_path(cell.conditions))
        rows.append(Row(cell.name, group, cell.user, cell.seeds, begun, controls))
    groups = list(dict.fromkeys(row.group for row in rows))
    return Results(
        name=record.name,
        rows=sorted(rows, key=lambda row: groups.index(row.group)),
        planned=len(study.run_paths),
        description=record.description,
        people=_read_result(study.path / PEOPLE),
        references=record.references,
        failures={path.relative_to(study.path).as_posix(): why for path, why in study.failures.items()},
    )


def _rows_of(trials: list[Trial]) -> list[Row]:
    """Gather loose runs into rows, each named by what sets it apart from others of its method."""
    kinds: dict[tuple[str, str], dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        record = trial.run.record
        group = "Story"
        if record.world == "dialogue":
            conditions = Conditions(record.options["user"], rules_of(trial.run), None)
            group = f"{record.options['task']}, trained with {conditions.label}"
        kinds[group, record.method][repr(_choices(trial))].append(trial)
    rows = []
    for (group, method), alike in sorted(kinds.items()):
        choices = [_choices(same[0]) for same in alike.values()]
        for same, own in zip(alike.values(), choices, strict=True):
            apart = [f"{key}={own[key]}" for key in own if any(each.get(key) != own[key] for each in choices)]
            rows.append(Row(", ".join([method.upper(), *apart]), group, own.get("user"), len(same), same))
    return rows


def _choices(trial: Trial) -> dict[str, Any]:
    record = trial.run.record
    options = {name: value for name, value in record.options.items() if name not in _IN_THE_GROUP}
    return options | record.settings | {name: code[:8] for name, code in record.hashes.items()}


def _read_result(folder: Path) -> Scores:
    return _read_object(folder / RESULT) if (folder / RESULT).exists() else {}


def _read_object(path: Path) -> Scores:
    if not isinstance(data := read_json(path), dict):
        raise RejoinderError(f"{path}: damaged (it is not a JSON object). Restore it, or remove it.")
    return data
