"""The weights of dialogue runs from the environment's first version, which had fewer features and acts.

The new ones all come last. An old policy ignores those features and never says those acts.
"""

import numpy as np

from rejoinder.dialogue.rules.observation import LATER_FEATURES
from rejoinder.learn.environment import Spec
from rejoinder.learn.weights import Arrays

_NEVER = -1e4


def grow_policy(stored: Arrays, shapes: dict[str, tuple[int, ...]]) -> Arrays:
    if "root" in stored:
        return stored | _grow_committee(stored, shapes["weights"][1])
    return {name: _padded(array, shapes.get(name, array.shape)) for name, array in stored.items()}


def grow_estimator(spec: Spec, stored: Arrays, shapes: dict[str, tuple[int, ...]]) -> Arrays:
    """g reads the features and then the action."""
    if (first := "g.network.weights.0") in stored:
        places = [spec.features - LATER_FEATURES] * LATER_FEATURES
        stored = stored | {first: np.insert(stored[first], places, 0, axis=0)}
    return grow_policy(stored, shapes)


def _padded(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """New weights are 0, and the biases of new outputs rule them out."""
    widths = [(0, max(size - old, 0)) for size, old in zip(shape, array.shape, strict=False)]
    if len(shape) != array.ndim or not np.any(widths):
        return array
    return np.pad(array, widths, constant_values=_NEVER if array.ndim == 1 else 0)


def _grow_committee(stored: Arrays, actions: int) -> Arrays:
    """Its last role is the constant. The new roles get their prior, as they have never been on."""
    members, old_actions, old_roles = stored["weights"].shape
    roles = old_roles + LATER_FEATURES
    old = np.append(np.arange(old_roles - 1), roles - 1)
    weights = np.zeros((members, actions, roles), np.float32)
    weights[:, old_actions:, -1] = _NEVER
    weights[:, :old_actions, old] = stored["weights"]
    root = np.tile(stored["prior"] * np.eye(roles, dtype=np.float32), (members, actions, 1, 1))
    root[:, :old_actions, old[:, None], old] = stored["root"]
    return {"weights": weights, "root": root}
