"""Training a dialogue policy into a run folder."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from rejoinder.dialogue.environment.core import DialogueEnvironment
from rejoinder.dialogue.environment.errors import READER, CheckedNoise, Noise
from rejoinder.dialogue.environment.scores import summarise
from rejoinder.dialogue.expert import Manner, script_for
from rejoinder.dialogue.simulation import BATCH, Dialogues, Player, script_player
from rejoinder.dialogue.users import user_class
from rejoinder.errors import RejoinderError, validated
from rejoinder.garbage import collected_rarely
from rejoinder.learn import chance
from rejoinder.learn.method import Material
from rejoinder.learn.methods import settings_for
from rejoinder.learn.networks import Policy
from rejoinder.runs.dialogue import (
    evaluation_goals,
    rules_of,
    stand_in_of,
    store_stand_in,
    store_world,
    task_of,
)
from rejoinder.runs.folder import RULES_VERSION, Record, Run, claim, fresh_path
from rejoinder.runs.models import load_reward, method_of
from rejoinder.talk.phrasing.templates import Templates
from rejoinder.tasks.loading import load_task
from rejoinder.tasks.task import Task
from rejoinder.training.evaluation.policies import (
    Scores,
    evaluate_policy,
    human_similarity,
    prepare_similarity,
    shipped_player,
)
from rejoinder.training.policy.demonstrations import (
    demonstration_notes,
    gather_demonstrations,
    uncovered_domains,
    with_recoveries,
)
from rejoinder.training.policy.loop import LEAST_RISE, OPENING_BATCHES, Fitted, Row, Watcher, fit
from rejoinder.training.reader.adaptation import store_adapted_reader
from rejoinder.training.simulator import Simulator

DEFAULT_USER = "mixed"
NOISY_SHARE = 0.75
"""Of training dialogues, those on a noisy line."""
_SAMPLES = 3


class Options(BaseModel):
    """What a dialogue run chooses beside its method's settings."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    task: str
    user: str = DEFAULT_USER
    user_version: int = 1
    rules: str = "guided"
    rules_version: int = RULES_VERSION
    noise: CheckedNoise = READER
    demonstrations: int | None = Field(None, ge=1)


@collected_rarely()
def train(
    task: str | Path | Task | Simulator | None = None,
    *,
    data: str | Path | None = None,
    method: str | None = None,
    user: str | None = None,
    rules: str | None = None,
    seed: int | None = None,
    turns: int | None = None,
    noise: Noise | None = None,
    demonstrations: int | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    watch: Watcher | None = None,
    announce: Callable[[Run], None] | None = None,
) -> Run:
    """Train a policy and score it. The scores are the returned run's `result`.

    By default that is VRB on `town` with agenda users and shoppers, seed 0, into a new folder under ./runs.
    With `resume`, the run in `out` goes on, and whatever else is given must agree with its record.
    `announce` gets the run once its folder exists, and `watch` gets each iteration's metrics.
    """
    changes = _given(turns=turns) | dict(settings or {})
    options = _given(user=user, rules=rules, noise=noise, demonstrations=demonstrations)
    if resume:
        if out is None:
            raise RejoinderError("--resume needs the run's folder. Name it with --out.")
        run = Run.open(out, "dialogue")
        _require_agreement(run, _given(method=method, seed=seed), options, changes)
        simulator = _simulator_to_resume(run, task, data)
        with claim(run.path, resume=True):
            return run if run.result else _train(run, simulator, watch, announce)

    chosen = settings_for(method or "vrb", changes)
    user_version = user_class(user or DEFAULT_USER).version
    simulator = _simulator_for(task or "town", data, rules or "guided")
    checked = validated(
        Options, options | {"task": simulator.task.name, "user_version": user_version}, "train"
    )
    # Refuse bad phrases, and a user that cannot be had, before a folder exists.
    Templates(simulator.task)
    simulator.user(checked.user, True)
    record = {
        "world": "dialogue",
        "method": method or "vrb",
        "seed": seed or 0,
        "settings": chosen.model_dump(),
        "options": checked.model_dump(),
        "environment_version": DialogueEnvironment.version,
        "hashes": simulator.task.hashes,
        "notes": simulator.task.notes + demonstration_notes(simulator.task),
    }
    new = validated(Record, record, "train")
    path = Path(out) if out else fresh_path(f"{simulator.task.name}-{new.method}")
    with claim(path):
        store_world(path, simulator.task)
        store_adapted_reader(simulator.logged, path)
        return _train(Run.create(path, new), simulator, watch, announce)


def _simulator_for(task: str | Path | Task | Simulator, data: str | Path | None, rules: str) -> Simulator:
    if isinstance(task, Simulator):
        return task.under(rules)
    return Simulator(task if isinstance(task, Task) else load_task(task, data), rules)


def _simulator_to_resume(
    run: Run, task: str | Path | Task | Simulator | None, data: str | Path | None
) -> Simulator:
    """The run's own task, which must be the one that is named, if any is."""
    options = validated(Options, run.record.options, run.path)
    if options.user_version != user_class(options.user).version:
        raise RejoinderError(f"{run.path}: begun with another version of its user. Train a new run.")
    if task is None:
        return Simulator(task_of(run), rules_of(run))
    simulator = _simulator_for(task, data, rules_of(run))
    if simulator.task.hashes != run.record.hashes:
        raise RejoinderError(
            f"{run.path}: begun on other files than this task's. Leave out --task to resume."
        )
    return simulator


def _train(
    run: Run, simulator: Simulator, watch: Watcher | None, announce: Callable[[Run], None] | None
) -> Run:
    if announce:
        announce(run)
    options, seed = validated(Options, run.record.options, run.path), run.record.seed
    goals = simulator.sample_goals(OPENING_BATCHES * BATCH, seed, purpose=12)
    env = simulator.environment(options.user, goals, True, options.noise, NOISY_SHARE)
    shapes = jax.eval_shape(lambda seed: method_of(run).blank_policy(simulator.spec, seed), chance.root(0))
    blank = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)

    script = script_for(options.noise)

    # The logs are replayed while the simulator compiles.
    dialogues = Dialogues(env, blank)
    dialogues.prepare(Player(blank))
    if uncovered_domains(simulator.task) or _has_script_guard(run, options):
        dialogues.prepare(Player(blank, np.True_))
    with ThreadPoolExecutor(2) as aside:
        opened = aside.submit(dialogues.openings, goals, OPENING_BATCHES, seed)
        simulator.replay("train")
        aside.submit(prepare_similarity, simulator, blank)
        shown = gather_demonstrations(simulator, env, blank, options.demonstrations)
        if (count := run.record.settings.get("recoveries")) and options.noise and options.rules == "guided":
            shown = with_recoveries(shown, simulator, env, script_player(blank, script), count)
        selection = dialogues.open(simulator.selection_goals, 0, 0)
        material = Material(env, opened.result(), shown)

    def select(policy: Policy) -> Row:
        played = dialogues.play(Player(policy), selection, chance.root(0), record=False)
        scores = summarise(played.scores, played.episodes.final.turn)
        return {name: scores[name] for name in ("strict_success", "inform_f1", "turns")}

    def success_of(player: Player) -> float:
        played = dialogues.play(player, selection, chance.root(0), record=False)
        return float(played.scores.strict_success.mean())

    fitted = fit(run, material, select, watch, awaited=("strict_success", "inform_f1"))
    rivals: Scores = {}
    if _has_script_guard(run, options):
        rivals = _ship_the_better(run, fitted, script, success_of)
    run.write_result(_result(run, simulator, options, fitted) | rivals)
    return run


def _has_script_guard(run: Run, options: Options) -> bool:
    settings = run.record.settings
    return options.rules == "guided" and settings["guard"] and settings.get("script_guard", False)


def _ship_the_better(
    run: Run, fitted: Fitted, script: Manner, success_of: Callable[[Player], float]
) -> Scores:
    """Both meet the same selection dialogues. A gap within the error of such a score goes to the policy."""
    successes = {"policy": fitted.score, "script": success_of(script_player(fitted.policy, script))}
    is_worse = successes["policy"] < successes["script"] - LEAST_RISE
    if is_worse:
        store_stand_in(run, script)
    return {"ships": "script" if is_worse else "policy", "selection_success": successes}


def _result(run: Run, simulator: Simulator, options: Options, fitted: Fitted) -> Scores:
    """The scores of the policy, of its start, and of the policy on a noisy line."""
    goals, reward = evaluation_goals(run, simulator.task), load_reward(run, simulator.spec)

    shipped = shipped_player(fitted.policy, stand_in_of(run))

    def score(player: Player, noise: Noise = 0, **shown: Any) -> Scores:
        env = simulator.environment(options.user, goals, False, noise)
        scores = evaluate_policy(simulator, env, player, goals, **shown)
        return scores if noise else scores | human_similarity(simulator, player, scores, "test")

    with ThreadPoolExecutor(1) as aside:
        start = aside.submit(score, Player(fitted.first))
        result = score(shipped, samples=_SAMPLES, reward=reward)
    del result["each"]
    if options.noise:
        noisy = score(shipped, options.noise, reward=reward)
        kept = {name: noisy[name] for name in ("failures_by_cause", "failed_numbers", "examples")}
        result["noisy"] = {"noise": options.noise} | _numbers(noisy) | kept
    result |= {"turns_trained": fitted.history.turns, "train_seconds": fitted.history.seconds}
    return result | {"start": _numbers(start.result()), "guarded": fitted.guarded}


def _numbers(scores: dict[str, Any]) -> dict[str, float]:
    return {name: score for name, score in scores.items() if isinstance(score, int | float)}


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _require_agreement(
    run: Run, head: dict[str, Any], options: dict[str, Any], changes: dict[str, Any]
) -> None:
    record = run.record
    asked = settings_for(record.method, record.settings | changes).model_dump()
    for stored, given in (
        (record.model_dump(), head),
        (record.options | {"rules": rules_of(run)}, options),
        (record.settings, asked),
    ):
        for name, value in given.items():
            if stored.get(name, value) != value:
                raise RejoinderError(
                    f"{run.path}: begun with {name} = {stored[name]}, not {value}. "
                    "Leave that out to resume, or train a new run."
                )
