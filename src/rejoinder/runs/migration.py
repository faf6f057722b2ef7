"""The weights of dialogue runs from the environment's earlier versions, which had fewer features and acts.

The new ones all come last. An old policy ignores those features and never says those acts.
"""

import numpy as np

from rejoinder.arrays.storage import Arrays, Migration, Shapes
from rejoinder.runs.folder import Run

_NEVER = -1e4
_EARLIER_VERSIONS = (1, 2)


def migration_of(run: Run) -> Migration | None:
    """For the run's policy and for its estimator."""
    is_earlier = run.record.world == "dialogue" and run.record.environment_version in _EARLIER_VERSIONS
    return _grow if is_earlier else None


def _grow(stored: Arrays, shapes: Shapes) -> Arrays:
    if (first := "g.network.weights.0") in stored:  # g reads the features, as h does, and then the action
        before, now = len(stored["h.network.weights.0"]), shapes["h.network.weights.0"][0]
        stored = stored | {first: np.insert(stored[first], [before] * (now - before), 0, axis=0)}
    if "root" in stored:
        return stored | _grow_committee(stored, *shapes["weights"][1:])
    return {name: _padded(array, shapes.get(name, array.shape)) for name, array in stored.items()}


def _padded(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """New weights are 0, and the biases of new outputs rule them out."""
    widths = [(0, max(size - old, 0)) for size, old in zip(shape, array.shape, strict=False)]
    if len(shape) != array.ndim or not np.any(widths):
        return array
    return np.pad(array, widths, constant_values=_NEVER if array.ndim == 1 else 0)


def _grow_committee(stored: Arrays, actions: int, roles: int) -> Arrays:
    """Its last role is the constant. The new roles get their prior, as they have never been on."""
    members, old_actions, old_roles = stored["weights"].shape
    old = np.append(np.arange(old_roles - 1), roles - 1)
    weights = np.zeros((members, actions, roles), np.float32)
    weights[:, old_actions:, -1] = _NEVER
    weights[:, :old_actions, old] = stored["weights"]
    root = np.tile(stored["prior"] * np.eye(roles, dtype=np.float32), (members, actions, 1, 1))
    root[:, :old_actions, old[:, None], old] = stored["root"]
    return {"weights": weights, "root": root}
