"""Fit and test the judge of `rejoinder score`. See docs/integrations.md.

python judge.py fit RUN WEIGHTS.json    Learn from a bare RUN's policy, spoiled by degrees.
python judge.py test RUN [OTHER...]     The AUC on RUN's people and on each OTHER's dialogues.
"""

import argparse
from pathlib import Path

import jax
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit
from scipy.stats import mannwhitneyu

from rejoinder.dialogue.controls import CoinFlips
from rejoinder.dialogue.environment.human import score_each
from rejoinder.dialogue.simulation import BATCH, Player
from rejoinder.files import write_json
from rejoinder.learn import chance
from rejoinder.learn.networks import Policy
from rejoinder.learn.observation import Observation
from rejoinder.runs.dialogue import evaluation_goals, rules_of, task_of
from rejoinder.runs.folder import Run
from rejoinder.runs.models import load_policy
from rejoinder.tasks.corpus import Dialogue, Turn
from rejoinder.tasks.goals import Goal
from rejoinder.training.evaluation.outcome import as_inputs, judge_outcomes, read_signs
from rejoinder.training.evaluation.reward import Scorer
from rejoinder.training.simulator import Simulator, play_goals
from rejoinder.training.transcripts import transcribe

FLAWS = (0, 0), (0.1, 0), (0.3, 0), (0.6, 0), (0, 0.002), (0, 0.01), (0.1, 0.005), (0.3, 0.02)
"""The chances of dropping each act that the policy chose, and of adding each that it did not."""
PENALTY = 1.0
"""On the squared weights."""


class Spoiled(CoinFlips):
    policy: Policy
    chances: np.ndarray

    def __call__(self, seen: Observation, places: jax.Array, seeds: jax.Array) -> jax.Array:
        chosen = self.policy.act(seen)
        acts = np.arange(chosen.shape[1])
        lots = chance.fold(seeds[:, None], places[:, None] * len(acts) + acts) / 2.0**32
        return seen.mask & (chosen ^ (lots < jax.numpy.where(chosen, *self.chances)))


def play(
    simulator: Simulator,
    player: Player,
    goals: Goal,
    count: int,
    seed: int,
    user: str = "agenda",
    noise: float = 0,
) -> tuple[list[Dialogue], np.ndarray]:
    """Dialogues as the agent would have logged them, and their strict success."""
    env = simulator.environment(user, goals, False, noise)
    played, logs = next(play_goals(env, player, goals, count, seed)), []
    for number in range(count):
        turns = []
        for turn in transcribe(simulator.task, played, number)["turns"]:
            turns += [Turn("user", turn.get("heard", turn["user"])), Turn("system", turn["system"])]
        logs.append(Dialogue(turns))
    return logs, played.scores.strict_success


def open_run(path: str) -> tuple[Run, Simulator, Policy]:
    run = Run.open(path, "dialogue")
    simulator = Simulator(task_of(run), rules_of(run))
    return run, simulator, load_policy(run, simulator.spec)


def fit(path: str, out: str, count: int) -> None:
    _, simulator, policy = open_run(path)
    logs, succeeded = [], []
    for seed, chances in enumerate(FLAWS):
        goals = simulator.sample_goals(BATCH, seed, purpose=30)
        some, success = play(simulator, Player(Spoiled(policy, np.float32(chances))), goals, count, seed)
        print(f"drops {chances[0]}, adds {chances[1]}: strict success {success.mean():.3f}")
        logs.extend(some)
        succeeded.extend(success)
    signs = read_signs(simulator.task, simulator.world, logs)
    signed = as_inputs(signs) * np.where(succeeded, 1, -1)[:, None]
    best = minimize(lambda w: PENALTY * w @ w - log_expit(signed @ w).sum(), np.zeros(signed.shape[1])).x
    write_json(Path(out), dict(zip((*signs, "constant"), best.round(3).tolist(), strict=True)))


def auc(ranks: np.ndarray, succeeded: np.ndarray) -> float:
    """The chance that a successful dialogue ranks above a failed one. A tie counts a half."""
    good, bad = ranks[succeeded], ranks[~succeeded]
    return mannwhitneyu(good, bad).statistic / (len(good) * len(bad)) if len(good) and len(bad) else np.nan


def show(name: str, scorer: Scorer, logs: list[Dialogue], succeeded: np.ndarray) -> None:
    judged, simulator = scorer.judge(logs), scorer.simulator
    turns = np.bincount(judged.dialogue)
    rankings = {
        "success": np.array([each.success for each in judge_outcomes(simulator.task, simulator.world, logs)]),
        "score": np.bincount(judged.dialogue, judged.score) / turns,
        "log D": np.bincount(judged.dialogue, judged.log_d) / turns,
        "fewer turns": -turns,
    }
    figures = ", ".join(f"{by} {auc(ranks, succeeded):.3f}" for by, ranks in rankings.items())
    print(f"{name}: {(~succeeded).sum()} of {len(logs)} failed. AUC by {figures}", flush=True)


def test(path: str, others: list[str], count: int, selection: bool) -> None:
    scorer = Scorer(path)
    task = scorer.simulator.task
    if people := [each for each in task.split("train" if selection else "test") if each.goal]:
        scores = score_each(task, people)
        show("people, by success", scorer, people, scores.success)
        show("people, by strict success", scorer, people, scores.strict_success)
    for other in others:
        run, simulator, policy = open_run(other)
        goals = simulator.selection_goals if selection else evaluation_goals(run, simulator.task)
        user, noise = run.record.options["user"], run.record.options["noise"]
        show(other, scorer, *play(simulator, Player(policy), goals, count, 0, user, noise))


def main(*arguments: str) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["fit", "test"])
    parser.add_argument("run")
    parser.add_argument("paths", nargs="*")
    parser.add_argument("--dialogues", type=int, default=300, help=f"Of each agent, up to {BATCH}.")
    parser.add_argument("--selection", action="store_true", help="Keep off the test split.")
    given = parser.parse_args(arguments or None)
    count = min(given.dialogues, BATCH)
    if given.action == "test":
        test(given.run, given.paths, count, given.selection)
    elif len(given.paths) == 1:
        fit(given.run, given.paths[0], count)
    else:
        parser.error("name one file for the weights.")


if __name__ == "__main__":
    main()
