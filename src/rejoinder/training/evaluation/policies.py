"""Scoring a policy or a control with simulated users, and scoring a corpus's own dialogues."""

from collections import Counter
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rejoinder.arrays.compilation import compile_soon
from rejoinder.dialogue.controls import CoinFlips, Echo, Zeros
from rejoinder.dialogue.environment.core import DialogueEnvironment
from rejoinder.dialogue.environment.errors import Noise
from rejoinder.dialogue.environment.human import score_logs
from rejoinder.dialogue.environment.scores import Score, summarise
from rejoinder.dialogue.expert import Manner, script_for
from rejoinder.dialogue.simulation import Played, Player, script_player
from rejoinder.errors import RejoinderError, unknown
from rejoinder.learn import trees
from rejoinder.learn.environment import Spec, Turns
from rejoinder.learn.networks import Policy
from rejoinder.learn.rollout import Episodes
from rejoinder.runs.dialogue import evaluation_goals, rules_of, stand_in_of, task_of
from rejoinder.runs.folder import Run
from rejoinder.runs.models import load_policy, load_reward
from rejoinder.tasks.corpus import Split
from rejoinder.tasks.goals import ABSENT, Goal
from rejoinder.tasks.loading import load_task
from rejoinder.training.evaluation.similarity import act_f1, acts_said, length_counts, length_kl
from rejoinder.training.simulator import Simulator, play_goals
from rejoinder.training.transcripts import Transcript, causes, transcribe

MOST_DIALOGUES = 1_000_000
CONTROLS = ("zeros", "random", "echo", "script")
Scores = dict[str, Any]
Reward = Callable[[Turns], np.ndarray]


def evaluate(
    run: str | PathLike[str],
    *,
    user: str | None = None,
    rules: str | None = None,
    noise: Noise = 0.0,
    read_back: bool | None = None,
    dialogues: int = 1000,
    seed: int = 0,
    failures: int = 0,
    samples: int = 0,
    control: str | None = None,
    expert: bool = False,
    selection: bool = False,
) -> Scores:
    """Score a run's policy on its evaluation goals. See docs/scores.md for the keys.

    `user` defaults to the one that it was trained with. `read_back` says whether bookings await a yes; by
    default only a shopper's do. `failures` and `samples` ask for that many transcripts. A `control`, or the
    `expert` that gives scripted demonstrations, takes the policy's place. With `selection`, the selection
    goals and dialogues take the place of the test split's, for choosing settings.
    """
    if not 1 <= dialogues <= MOST_DIALOGUES:
        raise RejoinderError(f"dialogues is {dialogues}. Ask for 1 to {MOST_DIALOGUES:,}.")
    if control and expert:
        raise RejoinderError("a control and the expert cannot both take the policy's place. Ask for one.")
    opened = Run.open(run, "dialogue")
    own_rules = rules in (None, rules_of(opened))
    if not (own_rules or control or expert):
        raise RejoinderError(
            f"{opened.path}: its policy learned under the {rules_of(opened)} rules, and can play under no "
            f"others. Train one with --rules {rules}."
        )
    simulator = Simulator(task_of(opened), rules or rules_of(opened))
    goals = simulator.selection_goals if selection else evaluation_goals(opened, simulator.task)
    env = simulator.environment(user or opened.record.options["user"], goals, False, noise, 1, read_back)
    policy = load_policy(opened, simulator.spec) if own_rules else Echo(simulator.spec)
    if control:
        player = control_player(control, simulator.spec, policy, noise)
    else:
        player = Player(policy, np.True_) if expert else shipped_player(policy, stand_in_of(opened))
    reward = load_reward(opened, simulator.spec) if own_rules and (failures or samples) else None
    scores = evaluate_policy(simulator, env, player, goals, dialogues, seed, failures, samples, reward)
    return scores | human_similarity(simulator, player, scores, "selection" if selection else "test")


def evaluate_human(task: str | Path = "multiwoz", data: str | Path | None = None) -> Scores:
    """Score the task's own test dialogues."""
    loaded = load_task(task, data)
    dialogues = [dialogue for dialogue in loaded.split("test") if dialogue.goal]
    if not dialogues:
        raise RejoinderError(f"{loaded.name}: no test dialogues with goals to score. Try --task multiwoz.")
    return score_logs(loaded, dialogues)


def control_player(name: str, spec: Spec, beside: Policy | None = None, noise: Noise = 0) -> Player:
    """The script shares the compiled program of the policy that it is scored `beside`, or else echo's."""
    if name not in CONTROLS:
        raise RejoinderError(unknown("control", name, CONTROLS))
    if name == "script":
        return script_player(beside or Echo(spec), script_for(noise))
    if name == "random":
        return Player(CoinFlips())
    return Player(Echo(spec) if name == "echo" else Zeros(spec))


def shipped_player(policy: Policy, stand_in: Manner | None) -> Player:
    """A run's policy, or the script that stands in for it."""
    return script_player(policy, stand_in) if stand_in else Player(policy)


def evaluate_policy(
    simulator: Simulator,
    env: DialogueEnvironment,
    policy: Policy | Player,
    goals: Goal,
    dialogues: int = 1000,
    seed: int = 0,
    failures: int = 0,
    samples: int = 0,
    reward: Reward | None = None,
) -> Scores:
    player = policy if isinstance(policy, Player) else Player(policy)
    return tally(simulator, play_goals(env, player, goals, dialogues, seed), failures, samples, reward)


def tally(
    simulator: Simulator,
    batches: Iterable[Played],
    failures: int = 0,
    samples: int = 0,
    reward: Reward | None = None,
) -> Scores:
    """The scores of all the dialogues, why they failed, and some transcripts."""
    parts, main_causes = [], list[tuple[str | None, str | None]]()
    failed: list[Transcript] = []
    sampled: list[Transcript] = []
    examples: dict[str, Transcript] = {}
    checked_needlessly = 0

    def transcript(played: Played, number: int) -> Transcript:
        rewards = reward(trees.take(played.episodes.turns, np.s_[:, number])) if reward else None
        return transcribe(simulator.task, played, number, rewards)

    for played in batches:
        final, said = played.episodes.final, played.episodes.trace.reply.acts
        acts = (
            sum(kind.sum(-1) for kind in said)
            - said.recommend.sum(-1)
            - said.check.sum(-1)
            - said.check_new.sum(-1)
            + played.episodes.trace.reply.checks.any(-1)
        )
        domains = (final.goal.order != ABSENT).sum(-1)
        part = played.scores, final.turn, (acts * played.episodes.real).sum(0), domains, played.traits
        checked_needlessly += _checked_needlessly(played.episodes)
        parts.append(jax.tree.map(np.array, part))  # views would keep the whole batch alive
        for number, succeeded in enumerate(played.scores.strict_success.tolist()):
            main_causes.append((None, None) if succeeded else causes(simulator.task, played, number)[0])
            if (cause := main_causes[-1][0]) and cause not in examples:
                examples[cause] = transcript(played, number)
            if cause and len(failed) < failures:
                failed.append(transcript(played, number))
        sampled += [transcript(played, number) for number in range(len(domains))[: samples - len(sampled)]]

    scores, turns, acts, domains, traits = jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
    by_cause, by_domain = zip(*main_causes, strict=True)
    columns = {"number": range(len(turns)), "turns": turns.tolist(), "cause": by_cause, "domain": by_domain}
    columns |= {name: getattr(scores, name).tolist() for name in Score._fields if name != "faults"}
    return summarise(scores, turns) | {
        "acts_per_turn": float(acts.sum() / turns.sum()),
        "needless_checks": checked_needlessly / len(turns),
        "failures_by_cause": dict(Counter(filter(None, by_cause)).most_common()),
        "failures_by_domain": dict(Counter(filter(None, by_domain)).most_common()),
        "by_style": _grouped(scores, turns, traits),
        "by_domains": _grouped(scores, turns, {str(n): domains == n for n in np.unique(domains)}),
        "lengths": length_counts(turns, simulator.spec.horizon),
        "failed_numbers": np.flatnonzero(~scores.strict_success).tolist(),
        "examples": examples,
        "failed": failed,
        "samples": sampled,
        "each": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
    }


def _checked_needlessly(episodes: Episodes) -> int:
    """How many of the dialogues have a check that the user said yes to."""
    checks, affirms = episodes.trace.reply.checks.any(-1), episodes.trace.said.affirms
    return int((checks[:-1] & affirms[1:] & episodes.real[1:]).any(0).sum())


def prepare_similarity(simulator: Simulator, like: Policy) -> None:
    """Replay the test split, and start compiling its comparison with a policy of these shapes."""
    if people := simulator.replay("test"):
        compile_soon(acts_said, simulator.rules, simulator.world, like, people.trackers, people.turns.seen)


def human_similarity(simulator: Simulator, player: Player, scores: Scores, split: Split) -> Scores:
    """Comparisons of a policy with the people of a held-out split, if the task has one."""
    policy = player.policy
    if player.scripted or not isinstance(policy, Policy) or (people := simulator.replay(split)) is None:
        return {}
    lengths = length_counts(np.bincount(people.dialogue), simulator.spec.horizon)
    return {
        "act_f1": act_f1(simulator.rules, simulator.world, policy, people),
        "length_kl": length_kl(lengths, scores["lengths"]),
        "human_lengths": lengths,
    }


def _grouped(scores: Score, turns: np.ndarray, groups: dict[str, np.ndarray]) -> dict[str, dict[str, float]]:
    return {
        name: summarise(trees.take(scores, rows), turns[rows]) for name, rows in groups.items() if rows.any()
    }
