"""Trained networks on NumPy, for one observation at a time. They are built from the stored arrays."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Protocol

import numpy as np

from rejoinder.arrays.storage import Arrays, Shapes
from rejoinder.learn.methods.voting import Voters
from rejoinder.learn.observation import Observation
from rejoinder.learn.settings import PROMPT_SCALE, AdversarialSettings


class Deployed(Protocol):
    """As `Policy`."""

    def act(self, seen: Observation) -> np.ndarray: ...

    def probabilities(self, seen: Observation) -> np.ndarray: ...


def layer_shapes(name: str, sizes: list[int]) -> Shapes:
    """Of the arrays that an `MLP` is stored as."""
    weights = {f"{name}.weights.{layer}": shape for layer, shape in enumerate(pairwise(sizes))}
    return weights | {f"{name}.biases.{layer}": (size,) for layer, size in enumerate(sizes[1:])}


class Layers:
    """An `MLP`."""

    def __init__(self, arrays: Arrays, name: str) -> None:
        depth = sum(key.startswith(f"{name}.weights.") for key in arrays)
        layers = [(arrays[f"{name}.weights.{n}"], arrays[f"{name}.biases.{n}"]) for n in range(depth)]
        *self._hidden, self._last = layers

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        x = inputs.astype(np.float32)
        for weight, bias in self._hidden:
            x = np.maximum(x.dot(weight) + bias, 0)
        weight, bias = self._last
        return x.dot(weight) + bias


class DeployedNetwork:
    """A `NetworkPolicy` whose action is any set of acts."""

    def __init__(self, arrays: Arrays, prompts: tuple[int, ...] | None) -> None:
        self._network = Layers(arrays, "network")
        self._prompts = np.array(prompts or -1)
        self._prompt_weights = (
            PROMPT_SCALE * arrays.get("prompt_weight", np.float32(0)) * (self._prompts >= 0)
        )

    def logits(self, features: np.ndarray) -> np.ndarray:
        return self._network(features) + self._prompt_weights * features[self._prompts]

    def act(self, seen: Observation) -> np.ndarray:
        logits = self.logits(seen.features)
        action = seen.mask & (logits > 0)
        if not action.any():
            action[np.where(seen.mask, logits, -np.inf).argmax()] = True
        return action

    def probabilities(self, seen: Observation) -> np.ndarray:
        return seen.mask * np.exp(_log_sigmoid(self.logits(seen.features)))

    def log_prob(self, seen: Observation, action: np.ndarray) -> float:
        logits = self.logits(seen.features)
        return _log_sigmoid(np.where(action, logits, -logits))[seen.mask].sum()


class DeployedList:
    """A `ListPolicy`."""

    def __init__(self, arrays: Arrays) -> None:
        self._network, self._sets = Layers(arrays, "network"), arrays["sets"]

    def act(self, seen: Observation) -> np.ndarray:
        return self._sets[self._logits(seen).argmax()]

    def probabilities(self, seen: Observation) -> np.ndarray:
        logits = self._logits(seen)
        return np.exp(logits - np.logaddexp.reduce(logits)) @ self._sets

    def _logits(self, seen: Observation) -> np.ndarray:
        allowed = self._sets.any(-1) & ~(self._sets & ~seen.mask).any(-1)
        return np.where(allowed, self._network(seen.features), -np.inf)


@dataclass(eq=False)
class DeployedCommittee(Voters):
    """A `CommitteePolicy`."""

    xp: ClassVar[Any] = np


class DeployedEstimator:
    """An `Estimator`, for a turn that ends its episode."""

    def __init__(self, arrays: Arrays, settings: AdversarialSettings, policy: DeployedNetwork) -> None:
        self._arrays, self._settings, self._policy = arrays, settings, policy

    @staticmethod
    def shapes(settings: AdversarialSettings, features: int, acts: int) -> Shapes:
        shapes: Shapes = {}
        outputs = 2 * settings.latent_width if settings.bottleneck else 1
        for term, inputs in ("g", features + settings.encode_action * acts), ("h", features):
            shapes |= layer_shapes(f"{term}.network", [inputs, settings.estimator_width, outputs])
            if settings.bottleneck:
                shapes |= layer_shapes(f"{term}.reading", [settings.latent_width, 1])
        return shapes

    def log_d(self, seen: Observation, action: np.ndarray) -> float:
        settings = self._settings
        pair = np.concatenate([seen.features, action]) if settings.encode_action else seen.features
        odds = self._term("g", pair) + settings.shaping_sign * self._term("h", seen.features)
        if settings.discriminator == "airl":
            odds -= self._policy.log_prob(seen, action)
        return max(float(_log_sigmoid(np.asarray(odds))), settings.reward_floor)

    def _term(self, name: str, inputs: np.ndarray) -> float:
        outputs = Layers(self._arrays, f"{name}.network")(inputs)
        if self._settings.bottleneck:
            mean = outputs[: self._settings.latent_width]
            outputs = Layers(self._arrays, f"{name}.reading")(mean)
        return outputs[0]


def _log_sigmoid(logits: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0, -logits)
