"""Interrogations on file, one JSON object a line, and their replay as demonstrations.

A move names its suspect and its question, so a recording outlives new facts and a new order. With a
fact's id it outlives new wording too.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import filelock
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from pydantic import BaseModel, Field

from rejoinder.arrays.compilation import program, resident
from rejoinder.errors import RejoinderError, validated
from rejoinder.files import parse_json, read_text, write_bytes
from rejoinder.learn import trees
from rejoinder.learn.environment import Outcome, Turns
from rejoinder.learn.observation import Observation
from rejoinder.story.detectives import Detective, play_out
from rejoinder.story.environment import Interview
from rejoinder.story.scene import (
    DIE_FACES,
    NO_COVER,
    QUESTION_ACTS,
    Draw,
    Move,
    MoveKind,
    SceneState,
)
from rejoinder.story.schema import Case

Hundredths = Annotated[int, Field(ge=0, le=100)]


class RecordedMove(BaseModel):
    act: Literal["ask", "confirm", "pacify", "press", "show", "close"]
    suspect: str | None = None
    """Under close, the accused."""
    fact: str | None = None
    """The fact's id, if it has one."""
    question: str | None = None
    band: int | None = None
    """What the player saw after the move. A replay that shows another is of another case."""


class Recording(BaseModel):
    format: Literal[1] = 1
    title: str
    threshold: dict[str, Annotated[int, Field(ge=1, le=100)]]
    fear: dict[str, Hundredths]
    cover_after: dict[str, Annotated[int, Field(ge=0, le=NO_COVER)]]
    effect: dict[str, Hundredths]
    die: int = Field(ge=1, lt=DIE_FACES)
    culprit: str | None = None
    moves: list[RecordedMove] = Field(min_length=1)


class MoveResult(NamedTuple):
    """A move's result, and all that is needed to choose or check the next."""

    state: SceneState
    action: Array
    outcome: Outcome
    seen: Observation
    legal: Array


@program
def first_step(env: Interview, draw: Draw) -> tuple[SceneState, Observation, Array]:
    state = env.scene.begin(draw)
    return state, env.observe(state), env.legal(state.notebook)


@program
def take_step(env: Interview, state: SceneState, move: Move) -> MoveResult:
    after, _ = env.scene.make_move(state, move)
    action = jnp.arange(env.spec.space.size) == env.action_for(state.notebook, move)
    return MoveResult(after, action, env.outcome(state, after), env.observe(after), env.legal(after.notebook))


def record(case: Case, draw: Draw, moves: list[Move], bands: list[int] | None = None) -> Recording:
    keys, entries = list(case.suspects), []
    for number, (act, suspect, fact) in enumerate(np.array(moves).tolist()):
        entry = {"act": MoveKind(act).name.lower(), "band": bands[number] if bands else None}
        if act != MoveKind.CLOSE or case.culprits:
            entry["suspect"] = keys[suspect]
        if act in QUESTION_ACTS:
            entry |= {"fact": case.facts[fact].id, "question": case.facts[fact].question}
        entries.append(entry)
    hidden = {name: np.asarray(part).tolist() for name, part in draw._asdict().items()}
    for name, labels in _labels(case).items():
        hidden[name] = dict(zip(labels, hidden[name], strict=True))
    hidden["culprit"] = case.solutions[hidden.pop("solution") or 0]
    return Recording.model_validate({"title": case.title, "moves": entries, **hidden})


def played_by(env: Interview, detective: Detective, seeds: np.ndarray) -> Iterator[tuple[Draw, list[Move]]]:
    """For each seed, what was drawn and the moves that the detective made."""
    played = jax.device_get(play_out(env, detective, seeds))
    for number in range(len(seeds)):
        moves = np.stack(played.moves, -1)[played.real[:, number], number]
        yield trees.take(played.final.draw, number), [Move(*move) for move in moves.tolist()]


def append_recordings(path: Path, recordings: list[Recording]) -> None:
    """Add to the file, which must be new or hold recordings already."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path.with_name(f".{path.name}.lock")):
        earlier = [recording for _, recording in read_recordings(path)] if path.exists() else []
        lines = (recording.model_dump_json(exclude_none=True) + "\n" for recording in earlier + recordings)
        write_bytes(path, "".join(lines).encode())


def read_recordings(path: Path) -> list[tuple[str, Recording]]:
    """Each recording with its place in the file."""
    lines = {
        f"{path}: line {n}": line for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()
    }
    return [(place, validated(Recording, parse_json(line, place), place)) for place, line in lines.items()]


def demonstrations(case: Case, path: Path) -> Turns:
    """Replay the recordings through the rules, to learn what the player saw at each move."""
    recordings = read_recordings(path)
    if not recordings:
        raise RejoinderError(
            f"{path}: holds no interrogation. Record some with `rejoinder story play --record`."
        )
    env = resident(Interview.of(case))
    turns = [turn for place, recording in recordings for turn in _replay(case, env, recording, place)]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *turns)


def _replay(case: Case, env: Interview, recording: Recording, place: str) -> Iterator[Turns]:
    remedy = "It was played on another case, or the case has changed. Remove this line, or play it again."
    hidden = recording.model_dump(include=set(Draw._fields))
    for name, labels in _labels(case).items():
        if missing := set(labels) - set(hidden[name]):
            raise RejoinderError(f"{place}: knows nothing of {min(missing)!r}. {remedy}")
        hidden[name] = [hidden[name][label] for label in labels]
    drawn: dict[str, Any] = {name: np.int32(part) for name, part in hidden.items()}
    if recording.culprit not in case.solutions:
        raise RejoinderError(
            f"{place}: its culprit ({recording.culprit or 'nobody'}) is not one here. {remedy}"
        )
    drawn["solution"] = env.scene.plot and np.int32(case.solutions.index(recording.culprit))
    state, seen, legal = first_step(env, Draw(**drawn))
    suspects = {key: number for number, key in enumerate(case.suspects)}
    facts = {(key, f.question): n for n, f in enumerate(case.facts) for key in f.who or case.suspects}
    ids = {fact.id: number for number, fact in enumerate(case.facts) if fact.id}
    ended = False
    for number, entry in enumerate(recording.moves):
        act = MoveKind[entry.act.upper()]
        suspect = 0 if act == MoveKind.CLOSE and not case.culprits else suspects.get(entry.suspect or "")
        by_words = facts.get((entry.suspect or "", entry.question or ""))
        fact = ids.get(entry.fact or "", by_words) if act in QUESTION_ACTS else 0
        what = f"{place}: move {number + 1} ({entry.act} {entry.question or entry.suspect or ''})"
        if ended or suspect is None or fact is None or not np.asarray(legal)[act, suspect, fact]:
            raise RejoinderError(f"{what} is not possible here. {remedy}")
        step = take_step(env, state, Move(act.value, suspect, fact))
        if entry.band not in (None, np.asarray(step.state.notebook.band)[suspect]):
            raise RejoinderError(f"{what} now leaves the suspect in another band of fear. {remedy}")
        yield Turns(seen, step.action, step.seen.features, step.outcome, np.int32(number), np.float32(0))  # type: ignore[arg-type]
        state, seen, legal, ended = step.state, step.seen, step.legal, bool(step.outcome.ending)


def _labels(case: Case) -> dict[str, list[str]]:
    """The names of the entries in each part of a `Draw`."""
    return {name: list(case.topics if name == "effect" else case.suspects) for name in Draw._fields[:4]}
