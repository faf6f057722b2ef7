"""A run on disk: its record, and the names of its files. See docs/runs.md."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import orjson
from pydantic import BaseModel, Field

from rejoinder.errors import RejoinderError, validated
from rejoinder.files import parse_json, read_json, read_text, write_bytes, write_json

FORMAT = 1
RULES_VERSION = 2
RECORD = "run.json"
POLICY = "policy.safetensors"
ESTIMATOR = "estimator.safetensors"
CHECKPOINT = "checkpoint.safetensors"
METRICS = "metrics.jsonl"
STAND_IN = "script.json"
RESULT = "result.json"
_LOCK = ".lock"


def renamed_rules(name: str, version: int) -> str:
    """Today's name for stored rules. What the first version called `bare` is now `paper`."""
    return "paper" if (name, version) == ("bare", 1) else name


class Record(BaseModel):
    """All that decides a run's result, written before training starts."""

    format: int = FORMAT
    world: Literal["dialogue", "story"]
    method: str
    seed: int = Field(ge=0)
    settings: dict[str, Any]
    """Every setting of the method, defaults included."""
    options: dict[str, Any] = {}
    """The world's own choices, such as the user or the suspect."""
    environment_version: int
    hashes: dict[str, str] = {}
    """SHA-256 of each file that the task or case was read from."""
    notes: list[str] = []
    versions: dict[str, str] = Field(
        default_factory=lambda: {name: version(name) for name in ("rejoinder", "jax", "equinox", "optax")}
    )


@dataclass(frozen=True)
class Run:
    path: Path
    record: Record

    def __fspath__(self) -> str:
        return str(self.path)

    @classmethod
    def open(cls, path: str | PathLike[str], world: str | None = None) -> Self:
        path = Path(path)
        if not (path / RECORD).is_file():
            raise RejoinderError(
                f"{path}: not a run (it has no {RECORD}). Name a folder that training wrote."
            )
        data = read_json(path / RECORD)
        if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
            raise RejoinderError(
                f"{path}: written in format {data['format']}; this release reads up to {FORMAT}. "
                "Upgrade Rejoinder."
            )
        record = validated(Record, data, path / RECORD)
        if world not in (None, record.world):
            raise RejoinderError(f"{path}: a {record.world} run, where a {world} run is needed.")
        return cls(path, record)

    @classmethod
    def create(cls, path: Path, record: Record) -> Self:
        """Write the record into a claimed folder. Store the world's files first: this makes it a run."""
        write_json(path / RECORD, record.model_dump())
        return cls(path, record)

    @property
    def result(self) -> dict[str, Any] | None:
        """The final scores, or None while training is unfinished."""
        return read_json(self.path / RESULT) if (self.path / RESULT).exists() else None

    @property
    def notice(self) -> str | None:
        """What whoever talks to this run should know first."""
        if (self.path / RESULT).exists():
            return None
        return (
            f"{self.path}: its training is unfinished, so this is its last checkpoint. Go on with --resume."
        )

    def policy_file(self) -> Path:
        if not (path := self.path / POLICY).exists():
            raise RejoinderError(f"{path}: missing. If training was cut short, go on with --resume.")
        return path

    def write_result(self, result: dict[str, Any]) -> None:
        write_json(self.path / RESULT, result)

    def read_metrics(self) -> list[dict[str, float]]:
        path = self.path / METRICS
        return [parse_json(line, path) for line in read_text(path).splitlines()]

    def write_metrics(self, rows: list[dict[str, float]]) -> None:
        write_bytes(self.path / METRICS, b"".join(orjson.dumps(row) + b"\n" for row in rows))


def fresh_path(label: str) -> Path:
    """A new, empty folder under ./runs."""
    stem = f"{''.join(c if c.isalnum() else '-' for c in label)[:60]}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        path = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        return path
    raise AssertionError


@contextmanager
def claim(path: Path, resume: bool = False) -> Iterator[None]:
    """Hold a run's folder against other processes. Unless resuming, it must be new or empty.

    A folder whose process died before it wrote the record counts as empty: its lock file shows it is ours,
    and it holds nothing that was learned.
    """

    def check() -> None:
        names = {entry.name for entry in path.iterdir()}
        if resume and RECORD in names:
            return
        if RECORD not in names and names & {POLICY, ESTIMATOR, CHECKPOINT, METRICS, RESULT}:
            raise RejoinderError(
                f"{path}: holds a run that has lost its {RECORD}. Restore that file, or choose another "
                "folder with --out."
            )
        if RECORD in names or (names and _LOCK not in names):
            remedy = "Continue it with --resume, or choose" if RECORD in names else "Choose"
            raise RejoinderError(f"{path}: already holds files. {remedy} another folder with --out.")

    import filelock  # a chat starts sooner without it

    try:
        path.mkdir(parents=True, exist_ok=True)
        check()
        lock = filelock.FileLock(path / _LOCK).acquire(timeout=0)
    except filelock.Timeout:
        raise RejoinderError(f"{path}: another process is training here. Wait for it, or stop it.") from None
    except OSError as error:
        raise RejoinderError(
            f"{path}: cannot hold a run ({error.strerror}). Choose another folder."
        ) from None
    with lock:
        check()
        for draft in path.rglob(".*.part"):  # left by a process that was killed as it wrote
            draft.unlink()
        yield
