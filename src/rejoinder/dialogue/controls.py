"""Untrained players, which show what a score is worth. The script is in expert.py."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rejoinder.dialogue.turns import check_acts
from rejoinder.learn import chance
from rejoinder.learn.environment import Spec
from rejoinder.learn.networks import Policy
from rejoinder.learn.observation import Observation


class Echo(Policy):
    """Says an act when the feature that calls for it is on, and checks every doubtful wish.

    With nothing to say, it says the first act that is allowed.
    """

    spec: Spec = eqx.field(static=True)

    def act(self, seen: Observation) -> Array:
        prompts = np.array(self.spec.prompts or [-1] * self.spec.space.size)
        called_for = seen.features[..., prompts] & (prompts >= 0)
        called_for |= check_acts(self.spec.space.groups or ())
        return self.spec.space.mode(jnp.where(called_for, 1.0, -1.0), seen.mask)

    def probabilities(self, seen: Observation) -> Array:
        return self.act(seen).astype(jnp.float32)


class Zeros(Echo):
    """A network whose weights are all 0. It says the first act that is allowed, and the rules do the rest."""

    def act(self, seen: Observation) -> Array:
        return self.spec.space.mode(jnp.zeros(seen.mask.shape), seen.mask)


class CoinFlips(eqx.Module):
    """Says each allowed act with a chance of a half."""

    def __call__(self, seen: Observation, places: Array, seeds: Array) -> Array:
        """Dialogues that share a seed draw apart by their `places`."""
        acts = seen.mask.shape[1]
        lots = chance.fold(seeds[:, None], places[:, None] * acts + jnp.arange(acts))
        return seen.mask & (lots >> 31 == 0)
