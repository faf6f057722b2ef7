"""Training and scoring a detective."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rejoinder.arrays.compilation import resident
from rejoinder.errors import RejoinderError, unknown
from rejoinder.files import read_bytes, write_bytes
from rejoinder.learn.environment import Turns
from rejoinder.learn.method import Material
from rejoinder.learn.methods import settings_for
from rejoinder.learn.networks import Policy
from rejoinder.runs.folder import RECORD, Record, Run, claim, fresh_path
from rejoinder.runs.story import CASE, RECORDINGS, StoryOptions, StoryRun, digest
from rejoinder.story.case import DEFAULT_CASE, case_path, copy_faces, load_case
from rejoinder.story.detectives import (
    Detective,
    LearnedDetective,
    dialogue_seeds,
    interview_for,
    play_out,
    scores_of,
)
from rejoinder.story.environment import ACT_OF, Interview
from rejoinder.story.optimum import optimal_steps
from rejoinder.story.players import mixed_positions
from rejoinder.story.recordings import demonstrations
from rejoinder.story.scene import MoveKind
from rejoinder.story.schema import Case
from rejoinder.story.settings import IMITATORS, METHODS, story_settings
from rejoinder.training.policy.loop import Row, Watcher, fit, gather_material
from rejoinder.training.story.checking import flaws, oddities

DIALOGUES = 1000
POSITION_BATCHES = 16
SELECTION, EVALUATION, POSITIONS = 3, 4, 8
"""Streams of seeds, apart from each other and from those of the learner."""


def train_detective(
    case: str | Path | None = None,
    *,
    suspect: str | None = None,
    without: Iterable[str] = (),
    method: str | None = None,
    recordings: str | Path | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    watch: Watcher | None = None,
) -> dict[str, Any]:
    """Train a detective into the folder `out`, and return her scores.

    Without `recordings` she learns the case's rewards, by PPO. With them she learns their manner, by VRB.
    A resumed run goes on with what it stored, and refuses any argument that differs.
    """
    given = dict(settings or {})
    if resume and out is None:
        raise RejoinderError("--resume: name the run to continue with --out.")
    if resume and out is not None and (Path(out) / RECORD).exists():
        story = StoryRun.open(out)
        named = {CASE: case and case_path(case), RECORDINGS: recordings}
        chosen = {"suspect": suspect, "without": sorted(without) or None, "method": method, "seed": seed}
        _require_same(story, named, chosen, given)
        with claim(story.run.path, resume=True):
            return {"run": str(out)} | (story.run.result or _train(story, watch))

    source = case_path(case or DEFAULT_CASE)
    method = method or ("vrb" if recordings else "ppo")
    _check_method(method, recordings)
    options = StoryOptions(suspect=suspect, without=sorted(without), imitates=method in IMITATORS)
    scene = load_case(source).varied(suspect, options.without)
    files = {CASE: source, RECORDINGS: Path(recordings)} if recordings else {CASE: source}
    shown = demonstrations(scene, Path(recordings)) if recordings else None
    record = Record(
        world="story",
        method=method,
        seed=seed or 0,
        settings=settings_for(method, story_settings(method, scene) | given).model_dump(),
        options=options.model_dump(),
        environment_version=Interview.version,
        hashes={name: digest(path) for name, path in files.items()},
    )
    folder = Path(out) if out else fresh_path(f"{source.stem}-{method}")
    with claim(folder):
        for name, path in files.items():
            write_bytes(folder / name, read_bytes(Path(path or "")))
        copy_faces(scene, folder)
        return {"run": str(folder)} | _train(
            StoryRun(Run.create(folder, record), options, scene), watch, shown
        )


def evaluate_detective(
    run: str | Path, *, suspect: str | None = None, dialogues: int = DIALOGUES, seed: int = 0
) -> dict[str, Any]:
    """Score a run's detective, on its own case or with another personality for the suspects."""
    story = StoryRun.open(run)
    return score(story.case.varied(suspect), story.detective(), dialogues, seed)


def score(case: Case, detective: Detective, dialogues: int = DIALOGUES, seed: int = 0) -> dict[str, Any]:
    """Any detective's scores, beside the optimum for the same dialogues."""
    env = interview_for(case, detective)
    final = play_out(env, detective, _seeds(case, detective, dialogues, seed, EVALUATION)).final
    return scores_of(env, final) | {"optimal_steps": optimal_steps(env.scene, final.draw)}


def _train(story: StoryRun, watch: Watcher | None, shown: Turns | None = None) -> dict[str, Any]:
    run, options, case = story
    if shown is None and RECORDINGS in run.record.hashes:
        shown = demonstrations(case, run.path / RECORDINGS)
    env = Interview.of(case, hurried=not options.imitates)
    taught = _mix_shown(env, shown) if shown is not None and options.imitates else None
    takes_over = env.scene.is_mystery and not options.imitates
    material = (
        _with_positions(env, shown, run.record.seed)
        if takes_over
        else gather_material(env, shown, run.record.seed)
    )

    def select(policy: Policy) -> Row:
        detective = LearnedDetective(policy, options.imitates)
        seeds = _seeds(case, detective, DIALOGUES, run.record.seed, SELECTION)
        opened = mixed_positions(env, seeds) if takes_over else None
        scores = scores_of(env, play_out(env, detective, seeds, opened).final)
        guarded = {"mix_match": -_mix_gap(scores, taught)} if taught else {"gain": -scores["cost"]}
        return guarded | {
            name: scores[name] for name in ("correct_rate", "solved", "steps") if name in scores
        }

    fitted = fit(run, material, select, watch)
    result = score(case, LearnedDetective(jax.device_get(fitted.policy), options.imitates))
    if taught:
        result |= {"mix": _mix(result["acts"]), "teacher_mix": taught, "mix_gap": _mix_gap(result, taught)}
    result |= {"turns_trained": fitted.history.turns, "train_seconds": fitted.history.seconds}
    result["notes"] = [*flaws(case), *oddities(case)]
    run.write_result(result)
    return result


def _with_positions(env: Interview, shown: Turns | None, seed: int) -> Material:
    """She begins most games where a player has left off, so that she can take over any."""
    batches = dialogue_seeds(seed, POSITIONS, POSITION_BATCHES * DIALOGUES).reshape(-1, DIALOGUES)
    parts = [mixed_positions(env, seeds) for seeds in batches]
    return resident(Material(env, jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts), shown))


def _seeds(case: Case, detective: Detective, dialogues: int, seed: int, purpose: int) -> np.ndarray:
    """With no chance on either side, one dialogue stands for all."""
    certain = case.is_certain and not (isinstance(detective, LearnedDetective) and detective.sampled)
    return dialogue_seeds(seed, purpose, 1 if certain else dialogues)


def _mix(counts: Mapping[str, float]) -> dict[str, float]:
    return {act: count / (sum(counts.values()) or 1) for act, count in counts.items()}


def _mix_shown(env: Interview, shown: Turns) -> dict[str, float]:
    by_tactic = np.asarray(shown.action)[:, : env.first_closing].sum(0).reshape(-1, len(ACT_OF)).sum(0)
    return _mix(
        {MoveKind(act).name.lower(): float(n) for act, n in enumerate(np.bincount(ACT_OF, by_tactic))}
    )


def _mix_gap(scores: Mapping[str, Any], taught: Mapping[str, float]) -> float:
    """The largest difference between the detective's share of an act and her teacher's."""
    return max(abs(share - taught[act]) for act, share in _mix(scores["acts"]).items())


def _check_method(method: str, recordings: str | Path | None) -> None:
    if method not in METHODS:
        raise RejoinderError(f"--method: {unknown('method for a story', method, METHODS)}")
    if method in IMITATORS and not recordings:
        raise RejoinderError(
            f"--method {method} learns from interrogations that you played. Record a few with "
            "`rejoinder story play CASE --record FILE`, then pass --recordings FILE."
        )


def _require_same(
    story: StoryRun, files: dict[str, Any], chosen: dict[str, Any], given: dict[str, Any]
) -> None:
    record = story.run.record
    stored = record.model_dump() | story.options.model_dump()
    changed = [name for name, value in chosen.items() if value not in (None, stored[name])]
    changed += [
        name for name, path in files.items() if path and digest(Path(path)) != record.hashes.get(name)
    ]
    settings = settings_for(record.method, record.settings | given).model_dump()
    changed += [name for name in given if settings[name] != record.settings.get(name)]
    if changed:
        raise RejoinderError(
            f"{story.run.path}: was begun with another {', '.join(changed)}. To go on as it began, pass only "
            "--out and --resume; to change something, train a new run."
        )
