"""A story run: its own copy of the case, and its detective."""

import hashlib
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel

from rejoinder.errors import RejoinderError, validated
from rejoinder.files import read_bytes
from rejoinder.runs.folder import RECORD, Run
from rejoinder.runs.models import load_policy
from rejoinder.story.case import Case, load_case
from rejoinder.story.detectives import Learned
from rejoinder.story.environment import Interview

CASE = "case.toml"
RECORDINGS = "recordings.jsonl"


class StoryOptions(BaseModel):
    suspect: str | None = None
    without: list[str] = []
    imitates: bool = False
    """Whether the detective learned a manner from recordings, and not the case's rewards."""


class StoryRun(NamedTuple):
    run: Run
    options: StoryOptions
    case: Case

    @classmethod
    def open(cls, path: str | Path) -> Self:
        run = Run.open(path, "story")
        options = validated(StoryOptions, run.record.options, run.path / RECORD)
        if not (run.path / CASE).is_file() or digest(run.path / CASE) != run.record.hashes.get(CASE):
            raise RejoinderError(
                f"{run.path / CASE}: missing, or changed since training. Restore it, or train a new run."
            )
        return cls(run, options, load_case(run.path / CASE).varied(options.suspect, options.without))

    def detective(self) -> Learned:
        return Learned(load_policy(self.run, Interview.of(self.case).spec), self.options.imitates)


def open_story(source: str | Path) -> tuple[Case, Learned | None]:
    """The case and detective of a run's folder, or a case alone from its file or name."""
    if not Path(source).is_dir():
        return load_case(source), None
    story = StoryRun.open(source)
    return story.case, story.detective()


def digest(path: Path) -> str:
    """SHA-256 of a text file, whatever a version control system has done to its line endings."""
    return hashlib.sha256(read_bytes(path).replace(b"\r\n", b"\n")).hexdigest()
