"""The training loop of both worlds: iterate, check on selection episodes, save, resume.

Every random draw follows from the run's seed and the iteration's number, and checks fall on fixed
iterations, so a resumed run equals an uninterrupted one.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

import jax
import numpy as np

from rejoinder.arrays.compilation import compile_soon, on_host, resident
from rejoinder.arrays.packing import Packed
from rejoinder.errors import RejoinderError
from rejoinder.learn import chance, rollout
from rejoinder.learn.environment import Environment, Turns
from rejoinder.learn.method import Material, Metrics
from rejoinder.learn.networks import Policy
from rejoinder.learn.weights import load_tree, save_tree
from rejoinder.runs.folder import CHECKPOINT, ESTIMATOR, POLICY, Run
from rejoinder.runs.models import method_of
from rejoinder.training.policy.iteration import first_state, iterator, resident_material

CHECKS = 8
LEAST_RISE = 0.01
"""About the standard error of a score on 1,000 episodes."""
BATCH = 1000
"""Episodes that are reset at once. One size means one compilation."""
OPENING_BATCHES = 16

Row = dict[str, float]
Selector = Callable[[Policy], Row]
"""Scores a policy on selection episodes. The first score is the one that the guard protects."""
Watcher = Callable[[Row], None]


@dataclass
class History:
    iterations: int = 0
    turns: int = 0
    seconds: float = 0.0
    """In pre-training, rollouts and updates; not in loading, compiling, checking or saving."""
    rows: list[Row] = field(default_factory=list)
    """One for each iteration, after one for the start."""
    scores: list[float] = field(default_factory=list)
    """The guarded score at each check."""
    checks: int = CHECKS
    """After the start's. Once the scores have levelled, the next check is the last."""

    def progress(self, budget: int) -> float:
        """From 0 to 1. A run that is cut short covers the rest in its last stretch, and so still anneals."""
        if self.turns * CHECKS >= budget * self.checks:
            return 1.0
        knee, end = (self.checks - 1) / CHECKS, self.checks / CHECKS
        return float(np.interp(self.turns / budget, [0, knee, end], [0, knee, 1]))


class Checkpoint(NamedTuple):
    state: Any
    first: Policy
    best: Policy


class Fitted(NamedTuple):
    policy: Policy
    first: Policy
    """The policy before any simulated turn."""
    history: History
    guarded: bool
    """Whether the last policy was worse than the first, so that the best checkpoint stands in."""

    @property
    def score(self) -> float:
        """The policy's, by the selector's first score."""
        return max(self.history.scores) if self.guarded else self.history.scores[-1]


def gather_material(env: Environment, demonstrations: Turns | None, seed: int) -> Material:
    seeds = np.random.SeedSequence([seed, 1]).generate_state(OPENING_BATCHES * BATCH).reshape(-1, BATCH)
    env = resident(env)
    parts = [rollout.reset_all(env, batch) for batch in seeds]
    openings = jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
    return Material(env, openings, demonstrations)


def fit(
    run: Run, material: Material, select: Selector, watch: Watcher | None = None, awaited: Sequence[str] = ()
) -> Fitted:
    """Train the run's method from its checkpoint, or from the start if it has none.

    `awaited` names the selection scores whose sum must go on rising, for a method with `patience`.
    The openings may come packed, which saves a copy.
    """
    if run.record.environment_version != material.env.version:
        raise RejoinderError(f"{run.path}: begun on another version of the simulator. Train a new run.")
    method = method_of(run)
    settings, budget = method.settings, method.settings.turns * method.simulates
    method, start_seed = resident(method), chance.root(run.record.seed)
    pool = material.openings if isinstance(material.openings, Packed) else Packed.of_rows(material.openings)
    material = resident_material(method, material, pool)
    resuming = (run.path / CHECKPOINT).exists()
    arguments = method, material, start_seed
    compiled = None if resuming else compile_soon(first_state, *arguments)
    started = first_state.eval_shape(*arguments)
    with ThreadPoolExecutor(1) as aside:  # another core clones while this one traces the iteration
        start = aside.submit(lambda: _timed(compiled.result(), *arguments)) if compiled else None
        loop = iterator(method, material, pool, started, chance.root(run.record.seed, 2))

    def check(saved: Checkpoint) -> Checkpoint:
        scores = select(saved.state.policy)
        history.rows[-1] |= {f"selection_{name}": score for name, score in scores.items()}
        history.scores.append(next(iter(scores.values())))
        if history.scores[-1] >= max(history.scores):
            saved = saved._replace(best=saved.state.policy)
        if awaited and settings.patience and _has_levelled(history.rows, awaited, settings.patience):
            history.checks = min(history.checks, len(history.scores))
        _save(run, saved, history)
        return saved

    if start is None:
        history = History(**load_tree(run.path / CHECKPOINT, ())[1])
        like = Checkpoint(loop.shapes if history.iterations else started, started.policy, started.policy)
        saved = load_tree(run.path / CHECKPOINT, like)[0]
    else:
        state, seconds = start.result()
        history = History(seconds=seconds, rows=[{"iteration": 0, "turns_trained": 0}])
        _require_finite(run, state.policy, "in pre-training")
        saved = check(Checkpoint(state, state.policy, state.policy))

    if history.progress(budget) < 1:
        loop.wait()
    while (progress := history.progress(budget)) < 1:
        began = perf_counter()
        state, metrics = loop.iterate(saved.state, np.float32(progress), np.int32(history.iterations))
        metrics = on_host(metrics)
        saved = saved._replace(state=state)
        _require_finite(run, metrics, f"at iteration {history.iterations + 1}")
        _record(history, metrics, perf_counter() - began)
        if history.progress(budget) == 1 or history.turns * CHECKS >= budget * len(history.scores):
            history.seconds += _timed(loop.wait)[1]  # so that no turn is played off the clock
            _require_finite(run, state.policy, f"by iteration {history.iterations}")
            saved = check(saved)
        if watch:
            watch(history.rows[-1] | {"progress": history.progress(budget)})

    guarded = settings.guard and history.scores[-1] < history.scores[0]
    policy = saved.best if guarded else saved.state.policy
    _publish(run, policy, saved.state, history)
    return Fitted(policy, saved.first, history, guarded)


def _has_levelled(rows: list[Row], awaited: Sequence[str], patience: int) -> bool:
    """Whether none of the last `patience` checks is clearly above the best before them."""
    names = [f"selection_{name}" for name in awaited]
    sums = [sum(row[name] for name in names) for row in rows if names[0] in row]
    return len(sums) > patience and max(sums[-patience:]) < max(sums[:-patience]) + LEAST_RISE


def _timed(compiled: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    began = perf_counter()
    return jax.block_until_ready(compiled(*arguments)), perf_counter() - began


def _record(history: History, metrics: Metrics, seconds: float) -> None:
    row = {name: float(value) for name, value in metrics.items()}
    turns, episodes, successes = int(row.pop("turns")), row.pop("episodes"), row.pop("successes")
    history.iterations += 1
    history.turns += turns
    history.seconds += seconds
    row = {"iteration": history.iterations, "turns_trained": history.turns, **row}
    if episodes:
        row |= {"success": successes / episodes, "turns": turns / episodes}
    history.rows.append(row | {"turns_per_second": turns / seconds})


def _require_finite(run: Run, tree: Any, when: str) -> None:
    if not all(math.isfinite(np.asarray(leaf).sum()) for leaf in jax.tree.leaves(tree)):
        raise RejoinderError(
            f"{run.path}: training diverged {when} (a loss or weight is not finite). Any earlier "
            "checkpoint is intact. Train a new run with lower learning rates."
        )


def _save(run: Run, saved: Checkpoint, history: History) -> None:
    save_tree(run.path / CHECKPOINT, saved, asdict(history))
    _publish(run, saved.best, saved.state, history)


def _publish(run: Run, policy: Policy, state: Any, history: History) -> None:
    """Write what evaluation and the live agent read, so that even an interrupted run is usable."""
    if (estimator := getattr(state, "estimator", None)) is not None:
        save_tree(run.path / ESTIMATOR, estimator)
    save_tree(run.path / POLICY, policy)
    run.write_metrics(history.rows)
