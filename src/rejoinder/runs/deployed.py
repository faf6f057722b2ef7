"""A dialogue run's policy and learned reward, for live turns. Only a method of one's own needs JAX."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rejoinder.arrays.storage import Arrays, Shapes, read_arrays
from rejoinder.learn.baseline_settings import ACERSettings, CommitteeSettings
from rejoinder.learn.deployed import (
    Deployed,
    DeployedCommittee,
    DeployedEstimator,
    DeployedList,
    DeployedNetwork,
    layer_shapes,
)
from rejoinder.learn.methods import is_shipped, settings_for
from rejoinder.learn.observation import Layout, Observation
from rejoinder.learn.settings import AdversarialSettings
from rejoinder.runs.folder import ESTIMATOR, Run
from rejoinder.runs.migration import migration_of
from rejoinder.tasks.task import Task

Reward = Callable[[Observation, np.ndarray], float]
"""log D of an action, were the dialogue to end with it."""


def deploy_policy(run: Run, task: Task, layout: Layout) -> Deployed:
    if not is_shipped(run.record.method):
        from rejoinder.runs.compiled import CompiledPolicy

        return CompiledPolicy(run, task)
    settings: Any = settings_for(run.record.method, run.record.settings)
    if isinstance(settings, CommitteeSettings):
        return _committee(run, layout)
    if isinstance(settings, ACERSettings):
        return _list(run, layout, settings)
    return _network(run, layout, settings.width)


def deploy_reward(run: Run, task: Task, layout: Layout) -> Reward | None:
    """None if the run's method learns none."""
    if not is_shipped(run.record.method):
        from rejoinder.runs.compiled import compiled_reward

        return compiled_reward(run, task)
    settings = settings_for(run.record.method, run.record.settings)
    if not isinstance(settings, AdversarialSettings) or settings.reward == "constant":
        return None
    shapes = DeployedEstimator.shapes(settings, layout.features, len(layout.act_groups))
    arrays = _read(run, run.path / ESTIMATOR, shapes)
    return DeployedEstimator(arrays, settings, _network(run, layout, settings.width)).log_d


def _network(run: Run, layout: Layout, width: int) -> DeployedNetwork:
    shapes = layer_shapes("network", [layout.features, width, width, len(layout.act_groups)])
    if layout.prompts:
        shapes["prompt_weight"] = ()
    return DeployedNetwork(_read(run, run.policy_file(), shapes), layout.prompts)


def _list(run: Run, layout: Layout, settings: ACERSettings) -> DeployedList:
    acts = len(layout.act_groups)
    entries = acts + settings.act_sets
    shapes = layer_shapes("network", [layout.features, settings.width, settings.width, entries])
    return DeployedList(_read(run, run.policy_file(), shapes | {"sets": (entries, acts)}))


def _committee(run: Run, layout: Layout) -> Any:
    shape = DeployedCommittee.shape(layout.roles)
    shapes = {"weights": shape, "root": (*shape, shape[-1]), "prior": ()}
    return DeployedCommittee(**_read(run, run.policy_file(), shapes), roles=layout.roles)


def _read(run: Run, file: Path, shapes: Shapes) -> Arrays:
    return read_arrays(file, shapes, migration_of(run))[0]
