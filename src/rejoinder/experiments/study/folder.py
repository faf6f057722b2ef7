"""A study on disk: its record, and the names of its files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import filelock
from pydantic import Field

from rejoinder.errors import RejoinderError, validated
from rejoinder.experiments.study.plan import Cell, Conditions, Plan
from rejoinder.files import read_json, read_text, write_json
from rejoinder.runs.folder import RESULT, RULES_VERSION, renamed_rules

FORMAT = 1
STUDY = "study.json"
PEOPLE, CONTROLS = "people", "controls"
USERS, JUDGES = "users", "judges"
"""Folders in a run, with its scores by other simulated users and by outside judges."""


class StudyRecord(Plan):
    format: int = FORMAT
    rules_version: int = RULES_VERSION
    hashes: dict[str, str] = Field(default_factory=dict)
    """SHA-256 of each file that the task was read from."""


@dataclass(frozen=True)
class Study:
    path: Path
    record: StudyRecord

    def __fspath__(self) -> str:
        return str(self.path)

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        path = Path(path)
        data = read_json(path / STUDY)
        if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
            raise RejoinderError(
                f"{path}: a study in format {data['format']}, newer than this release's {FORMAT}. "
                "Upgrade Rejoinder."
            )
        record = validated(StudyRecord, data, path / STUDY)
        for cell in record.cells:
            if rules := cell.training.get("rules"):
                cell.training["rules"] = renamed_rules(rules, data.get("rules_version", 1))
        return cls(path, record)

    def save(self) -> None:
        write_json(self.path / STUDY, self.record.model_dump())

    def run_path(self, cell: Cell, seed: int) -> Path:
        return self.path / "runs" / cell.folder / f"seed-{seed}"

    def controls_path(self, conditions: Conditions) -> Path:
        return self.path / CONTROLS / conditions.folder

    @property
    def run_paths(self) -> list[Path]:
        """Of every planned run, begun or not."""
        paths = (self.run_path(cell, seed) for cell in self.record.cells for seed in range(cell.seeds))
        return list(dict.fromkeys(paths))

    @property
    def finished(self) -> list[Path]:
        return [path for path in self.run_paths if (path / RESULT).exists()]

    @property
    def failures(self) -> dict[Path, str]:
        """Why each folder's last attempt failed, where it did."""
        controls = dict.fromkeys(self.controls_path(cell.conditions) for cell in self.record.cells)
        paths = [self.path / PEOPLE, *controls, *self.run_paths]
        return {path: read_text(failure_file(path)) for path in paths if failure_file(path).exists()}


def failure_file(run: Path) -> Path:
    """Beside the run's folder, since a run can fail before it has one."""
    return run.with_name(f"{run.name}.failed.txt")


def scores_file(run: Path, kind: str, name: str) -> Path:
    return run / kind / f"{name}.json"


@contextmanager
def hold(path: Path) -> Iterator[None]:
    """Keep other processes out of a study's folder, which must be a study already, or empty."""
    path.mkdir(parents=True, exist_ok=True)
    if not (path / STUDY).exists() and any(not entry.name.startswith(".") for entry in path.iterdir()):
        raise RejoinderError(f"{path}: holds files and is not a study. Choose another folder with --out.")
    try:
        lock = filelock.FileLock(path / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise RejoinderError(
            f"{path}: another process is running this study. Wait for it, or stop it."
        ) from None
    with lock:
        yield
