"""Networks that take any leading batch axes, and the policy that methods hand over."""

from abc import abstractmethod
from itertools import groupby, pairwise

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped

from rejoinder.arrays.lanes import keep
from rejoinder.learn import chance
from rejoinder.learn.environment import Spec
from rejoinder.learn.observation import Observation
from rejoinder.learn.settings import PROMPT_SCALE
from rejoinder.learn.spaces import Acts, Logits, PerSample, Space


class MLP(eqx.Module):
    weights: list[Array]
    biases: list[Array]

    def __init__(self, sizes: list[int], seed: chance.Seed, last_scale: float = 1.0) -> None:
        """He-uniform weights; `last_scale` shrinks the last layer so that outputs start near 0."""
        self.weights = [
            (2 * chance.uniform(chance.fold(seed, layer), shape) - 1) * (6 / shape[0]) ** 0.5
            for layer, shape in enumerate(pairwise(sizes))
        ]
        self.weights[-1] *= last_scale
        self.biases = [jnp.zeros(size) for size in sizes[1:]]

    def __call__(self, inputs: Shaped[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        x = inputs.reshape(-1, inputs.shape[-1]).astype(jnp.float32)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = keep((keep(jax.nn.relu(x)) if layer else x) @ weight) + bias
        return x.reshape(*inputs.shape[:-1], -1)


class Policy(eqx.Module):
    """What evaluation and the live agent need of any method's result."""

    @abstractmethod
    def act(self, seen: Observation) -> Acts:
        """The action to deploy: no exploration."""

    @abstractmethod
    def probabilities(self, seen: Observation) -> Logits:
        """For each act, the chance that it is part of the action."""


class NetworkPolicy(Policy):
    network: MLP
    prompt_weight: Array | None
    """One weight from each act's prompt to its logit, so that what common acts teach holds for rare ones."""
    space: Space = eqx.field(static=True)
    prompts: tuple[int, ...] | None = eqx.field(static=True)

    def __init__(self, spec: Spec, width: int, seed: chance.Seed) -> None:
        self.network = MLP([spec.features, width, width, spec.space.size], seed, last_scale=0.1)
        self.prompt_weight = None if spec.prompts is None else jnp.zeros(())
        self.space, self.prompts = spec.space, spec.prompts

    def logits(self, features: Array) -> Logits:
        if self.prompt_weight is None:
            return self.network(features)
        prompted = _columns(features, self.prompts or ()).astype(jnp.float32)
        return self.network(features) + PROMPT_SCALE * self.prompt_weight * prompted

    def act(self, seen: Observation) -> Acts:
        return self.space.mode(self.logits(seen.features), seen.mask)

    def probabilities(self, seen: Observation) -> Logits:
        return self.space.probabilities(self.logits(seen.features), seen.mask)

    def log_prob(self, seen: Observation, action: Acts) -> PerSample:
        return self.space.log_prob(self.logits(seen.features), seen.mask, action)

    def explore(self, seen: Observation, seed: chance.Seed) -> tuple[Acts, PerSample]:
        """A sampled action and its log probability."""
        return self.space.draw(self.logits(seen.features), seen.mask, seed)


def _columns(features: Array, index: tuple[int, ...]) -> Array:
    """`features[..., index]`, with zeros for -1. Copying runs of columns is much faster than a gather."""
    parts = []
    for _, group in groupby(enumerate(index), lambda pair: None if pair[1] < 0 else pair[1] - pair[0]):
        run = [column for _, column in group]
        zeros = jnp.zeros((*features.shape[:-1], len(run)), features.dtype)
        parts.append(zeros if run[0] < 0 else features[..., run[0] : run[-1] + 1])
    return jax.lax.optimization_barrier(jnp.concatenate(jax.lax.optimization_barrier(parts), -1))
