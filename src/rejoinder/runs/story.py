"""A story run: its own copy of the case, and its detective."""

import hashlib
from pathlib import Path
from typing import NamedTuple, Self

import equinox as eqx
import numpy as np
from pydantic import BaseModel

from rejoinder.errors import RejoinderError, validated
from rejoinder.files import read_bytes
from rejoinder.learn.networks import NetworkPolicy, Policy
from rejoinder.runs.folder import RECORD, Run
from rejoinder.runs.models import load_policy
from rejoinder.story.case import DEFAULT_CASE, load_case
from rejoinder.story.detectives import LearnedDetective
from rejoinder.story.environment import LATER_FEATURES, Interview
from rejoinder.story.game import Game
from rejoinder.story.schema import Case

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

    def detective(self) -> LearnedDetective:
        env = Interview.of(self.case)
        if self.run.record.environment_version == 1 and env.scene.plot:
            return LearnedDetective(self._first_policy(env), self.options.imitates)
        return LearnedDetective(load_policy(self.run, env.spec), self.options.imitates)

    def _first_policy(self, env: Interview) -> Policy:
        """A policy of the environment's first version, which ignores the features that came later."""
        later = np.array([name in LATER_FEATURES for _, name, _ in env.feature_names(self.case)])
        policy = load_policy(self.run, env.spec._replace(features=int((~later).sum())))
        assert isinstance(policy, NetworkPolicy)
        stored = policy.network.weights[0]
        weights = np.zeros((len(later), stored.shape[1]), np.float32)
        weights[~later] = stored
        return eqx.tree_at(lambda old: old.network.weights[0], policy, weights)


def open_story(source: str | Path) -> tuple[Case, LearnedDetective | None]:
    """The case and detective of a run's folder, or a case alone from its file or name."""
    if not Path(source).is_dir():
        return load_case(source), None
    story = StoryRun.open(source)
    return story.case, story.detective()


class Interrogation(Game):
    """A game that can be opened from what is on disk."""

    @classmethod
    def open(cls, source: str | Path = DEFAULT_CASE, seed: int = 0, suspect: str | None = None) -> Self:
        """On a run's folder, which brings its detective, or on a case's file or name."""
        case, detective = open_story(source)
        return cls(case.varied(suspect), detective, seed)


def digest(path: Path) -> str:
    """SHA-256 of a text file, whatever a version control system has done to its line endings."""
    return hashlib.sha256(read_bytes(path).replace(b"\r\n", b"\n")).hexdigest()
