"""Runs whose policies are nonsense, for promises that must hold whatever a policy chooses."""

import shutil

import numpy as np
from safetensors.numpy import load_file

from rejoinder.arrays.storage import write_arrays
from rejoinder.runs.folder import POLICY, STAND_IN


def with_random_weights(run, folder, seed):
    """A copy of `run` in `folder`."""
    shutil.copytree(run, folder)
    (folder / STAND_IN).unlink(missing_ok=True)
    draw, stored = np.random.default_rng(seed), load_file(folder / POLICY)
    write_arrays(
        folder / POLICY, {name: draw.standard_normal(a.shape, a.dtype) for name, a in stored.items()}
    )
    return folder
