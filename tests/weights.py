"""Runs whose weights are not trained."""

import shutil

import numpy as np
from safetensors.numpy import load_file

from rejoinder import load_task
from rejoinder.arrays.storage import write_arrays
from rejoinder.dialogue.environment.core import DialogueEnvironment
from rejoinder.dialogue.expert import EXPERT
from rejoinder.dialogue.ontology import Ontology
from rejoinder.dialogue.rules.registry import GUIDED
from rejoinder.learn.deployed import layer_shapes
from rejoinder.runs.dialogue import store_stand_in, store_world
from rejoinder.runs.folder import POLICY, STAND_IN, Record, Run


def with_the_expert(folder):
    """A run of the task in `folder`, in which the scripted expert plays. Its clone takes ten seconds."""
    task, path = load_task(folder), folder / "run"
    store_world(path, task)
    version = DialogueEnvironment.version
    record = Record(world="dialogue", method="bc", seed=0, settings={"width": 1}, environment_version=version)
    run, layout = Run.create(path, record), GUIDED.layout(Ontology.of(task))
    shapes = layer_shapes("network", [layout.features, 1, 1, len(layout.act_groups)]) | {"prompt_weight": ()}
    write_arrays(path / POLICY, {name: np.zeros(shape, np.float32) for name, shape in shapes.items()})
    store_stand_in(run, EXPERT)
    run.write_result({})
    return path


def with_random_weights(run, folder, seed):
    """A copy of `run` in `folder`, for promises that must hold whatever a policy chooses."""
    shutil.copytree(run, folder)
    (folder / STAND_IN).unlink(missing_ok=True)
    draw, stored = np.random.default_rng(seed), load_file(folder / POLICY)
    write_arrays(
        folder / POLICY, {name: draw.standard_normal(a.shape, a.dtype) for name, a in stored.items()}
    )
    return folder
