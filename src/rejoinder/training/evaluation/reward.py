"""The learned reward as a scorer of logged dialogues. See docs/integrations.md.

The estimator's D is the chance that a turn is demonstrated and not the policy's, so log D - log(1 - D)
estimates log p_demonstrated - log pi. Beside a good policy's turns any odd turn looks demonstrated, so D
alone cannot rank turns. How usual a turn is among the demonstrations is the sum

    reward = log D - log(1 - D) + log pi(a | s),

which is the f of adversarial inverse RL, where D = e^f / (e^f + pi). Neither network can judge an act that
the tracker rules out, so a turn's score is its reward less a fixed cost for each of those.

A usual turn need not be a good one, so dialogues are ranked by the judge in outcome.py.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import jax
import msgspec
import numpy as np

from rejoinder.arrays.compilation import program, resident
from rejoinder.dialogue.replay import replay
from rejoinder.errors import RejoinderError
from rejoinder.learn import trees
from rejoinder.learn.networks import Policy
from rejoinder.learn.observation import Observation
from rejoinder.runs.dialogue import rules_of, task_of
from rejoinder.runs.folder import Run
from rejoinder.runs.models import load_policy, load_reward
from rejoinder.tasks.corpora.logs import read_logs
from rejoinder.tasks.corpora.unknown_names import acts_of, drop_unknown_names
from rejoinder.tasks.corpus import Dialogue
from rejoinder.tasks.problems import Problems
from rejoinder.training.evaluation.outcome import NO_GOODBYE, judge_outcomes
from rejoinder.training.simulator import Simulator

MISPLACED_COST = 10.0
"""More than -log(_SURE), so that an untrue act costs more than any true one, however unusual."""
_SURE = 1e-4
"""No chance counts as nearer than this to 0 or 1, so that one act cannot outweigh a dialogue."""
_DIALOGUES, _TURNS = 2048, 1024
"""Replayed at once, and judged at once."""


class Judged(NamedTuple):
    """For each system turn of some dialogues, in order."""

    dialogue: np.ndarray
    log_d: np.ndarray
    reward: np.ndarray
    misplaced: np.ndarray
    """Acts that were untrue or out of place, or were said again to no effect."""
    expected: np.ndarray
    """The policy's own action."""

    @property
    def score(self) -> np.ndarray:
        return self.reward - MISPLACED_COST * self.misplaced.sum(-1)


class Scorer:
    def __init__(self, run: str | PathLike[str]) -> None:
        opened = Run.open(run, "dialogue")
        self.simulator = Simulator(task_of(opened), rules_of(opened))
        self._policy = resident(load_policy(opened, self.simulator.spec))
        self._log_d = load_reward(opened, self.simulator.spec)
        method = opened.record.method
        self.notes = [f"{method} learns no reward estimator, so the policy's likelihood is the whole reward."]
        self.notes *= self._log_d is None

    def read(self, logs: str | PathLike[str]) -> tuple[list[Dialogue], list[str]]:
        """The dialogues of a file, each with its place there. Names that the task lacks become notes."""
        problems, task = Problems(), self.simulator.task
        found = read_logs(Path(logs), problems, hold_out=False)
        problems.raise_any()
        dropped = drop_unknown_names(task.schema, found)
        if dropped and not any(task.find(act[1]) for act in acts_of(found.dialogues, "user")):
            raise RejoinderError(f"{dropped[0]} Score these logs with a run on their own task.")
        self.notes += found.notes + [f"{each} It is not scored." for each in dropped]
        return found.dialogues, found.places

    def judge(self, dialogues: Sequence[Dialogue]) -> Judged:
        parts = []
        for start in range(0, len(dialogues), _DIALOGUES):
            some = dialogues[start : start + _DIALOGUES]
            played = replay(self.simulator.task, self.simulator.world, some, self.simulator.rules)
            if played is None:
                continue
            total = len(played.dialogue)
            for first in range(0, total, _TURNS):
                rows = np.arange(first, first + _TURNS).clip(max=total - 1)
                turns = trees.take(played.turns, rows)
                chances, expected = map(np.asarray, _ask_policy(self._policy, turns.seen))
                chances = np.where(turns.action, chances, 1 - chances).clip(_SURE, 1)
                log_d = self._log_d(turns) if self._log_d else np.full(_TURNS, np.log(0.5))
                reward = log_d - np.log1p(-np.exp(log_d).clip(max=1 - _SURE)) + np.log(chances).sum(-1)
                misplaced = played.said[rows] & ~np.asarray(turns.seen.mask)
                part = Judged(start + played.dialogue[rows], log_d, reward, misplaced, expected)
                parts.append(trees.take(part, np.s_[: total - first]))
        if not parts:
            raise RejoinderError(
                'the dialogues have no system turn to score. Give those "speaker": "system".'
            )
        return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def score(run: str | PathLike[str], logs: str | PathLike[str]) -> dict[str, Any]:
    """Judge the dialogues in `logs`, and score each system turn. The likeliest failures come first."""
    scorer = Scorer(run)
    dialogues, places = scorer.read(logs)
    judged, names = scorer.judge(dialogues), np.array(scorer.simulator.rules.act_names(scorer.simulator.task))
    rows = zip(judged.score.tolist(), judged.reward.tolist(), judged.misplaced, judged.expected, strict=True)
    verdicts = judge_outcomes(scorer.simulator.task, scorer.simulator.world, dialogues)
    found = []
    for dialogue, place, verdict in zip(dialogues, places, verdicts, strict=True):
        turns = [msgspec.structs.asdict(turn) for turn in dialogue.turns]
        replies = [turn for turn in turns if turn["speaker"] == "system"]
        for turn, (total, reward, misplaced, expected) in zip(replies, rows, strict=False):
            turn |= {"score": total, "reward": reward}
            turn |= {"misplaced": names[misplaced].tolist(), "expected": names[expected].tolist()}
        if scores := [turn["score"] for turn in replies]:
            summary = {"id": dialogue.id, "place": place, "score": sum(scores) / len(scores)}
            found.append(summary | verdict._asdict() | {"turns": turns})
    if mute := len(dialogues) - len(found):
        scorer.notes.append(f"{mute:,} dialogues have no system turn, and are left out.")
    if all(NO_GOODBYE in verdict.signs for verdict in verdicts):
        scorer.notes.append(
            "No user says thanks or goodbye, so every `success` is low. Read only their order."
        )
    found.sort(key=lambda dialogue: (dialogue["success"], dialogue["score"]))
    return {"mean": float(judged.score.mean()), "notes": scorer.notes, "dialogues": found}


def rank_against_shuffled(
    run: str | PathLike[str], logs: str | PathLike[str] | None = None, seed: int = 0
) -> dict[str, Any]:
    """How often a dialogue outscores a copy with its system turns in another order. A tie is a miss.

    The dialogues are those of `logs`, or else the run's test split.
    """
    scorer, rng = Scorer(run), np.random.default_rng(seed)
    dialogues = scorer.read(logs)[0] if logs else scorer.simulator.task.split("test")
    pairs = [(dialogue, copy) for dialogue in dialogues if (copy := shuffled(dialogue, rng))]
    if not pairs:
        raise RejoinderError(
            f"{logs or run}: no test dialogue with two different system turns. Name some logs."
        )
    judged = scorer.judge([dialogue for pair in pairs for dialogue in pair])

    def wins(by_turn: np.ndarray) -> float:
        true, copy = np.bincount(judged.dialogue, by_turn).reshape(-1, 2).T
        return float((true > copy).mean())

    ranks = {"score": judged.score, "reward": judged.reward, "log_d": judged.log_d}
    return {"pairs": len(pairs), "notes": scorer.notes} | {f"by_{k}": wins(v) for k, v in ranks.items()}


def shuffled(dialogue: Dialogue, rng: np.random.Generator) -> Dialogue | None:
    """A copy whose system turns' acts come in another order, if there is one."""
    replies = [turn for turn in dialogue.turns if turn.speaker == "system"]
    if all(turn.acts == replies[0].acts for turn in replies):
        return None
    moved = replies
    while all(one.acts == other.acts for one, other in zip(moved, replies, strict=True)):
        moved = [replies[number] for number in rng.permutation(len(replies))]
    supply = iter(moved)
    return Dialogue([next(supply) if turn.speaker == "system" else turn for turn in dialogue.turns])


@program
def _ask_policy(policy: Policy, seen: Observation) -> tuple[jax.Array, jax.Array]:
    return policy.probabilities(seen), policy.act(seen)
