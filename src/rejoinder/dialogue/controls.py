"""Untrained players, which show what a score is worth. The third control, the script, is in expert.py."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rejoinder.learn import chance
from rejoinder.learn.environment import Spec
from rejoinder.learn.networks import Policy
from rejoinder.learn.observation import Observation


class Echo(Policy):
    """Says an act exactly when the feature that calls for it is on, and else the first that is allowed."""

    spec: Spec = eqx.field(static=True)

    def act(self, seen: Observation) -> Array:
        prompts = np.array(self.spec.prompts or [-1] * self.spec.space.size)
        called_for = seen.features[..., prompts] & (prompts >= 0)
        return self.spec.space.mode(jnp.where(called_for, 1.0, -1.0), seen.mask)

    def probabilities(self, seen: Observation) -> Array:
        return self.act(seen).astype(jnp.float32)


class CoinFlips(eqx.Module):
    """Says each allowed act with a chance of a half."""

    def __call__(self, seen: Observation, places: Array, seeds: Array) -> Array:
        """Dialogues that share a seed draw apart by their `places`."""
        acts = seen.mask.shape[1]
        lots = chance.fold(seeds[:, None], places[:, None] * acts + jnp.arange(acts))
        return seen.mask & (lots >> 31 == 0)
