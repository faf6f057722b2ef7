"""What a detective can infer in a mystery: the culprit, the cover stories and the fears.

It follows by Bayes' rule from the words and the moods alone. She knows the case, but not this game's draw.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rejoinder.story.fear import BAND_WIDTH, stirred

_SLIP = 1e-3
"""The chance of words that the rules do not explain, as when a person plays the suspect."""


class Belief(NamedTuple):
    suspicion: Float[Array, " solutions"]
    """The chance of each solution."""
    covering: Float[Array, "solutions suspects"]
    """Given each solution, the chance that her cover story is under way."""
    fear: Int[Array, "suspects 2"]
    """The least and the most that it can be."""

    @classmethod
    def at_first(cls, solutions: int, covering: Array, fear: Array) -> Self:
        alike = jnp.full(solutions, 1 / solutions, jnp.float32)
        return cls(alike, jnp.broadcast_to(covering, (solutions, len(covering))), fear)

    def seeing(self, change: Int[Array, "suspects 2"], band: Int[Array, " suspects"]) -> Self:
        """After fear has moved by an amount within `change`, and now shows as `band`."""
        bottom, top = BAND_WIDTH * band + (band > 0), BAND_WIDTH * (band + 1)
        return self._replace(fear=stirred(self.fear, change).clip(bottom[:, None], top[:, None]))

    def hearing(
        self,
        speaker: Bool[Array, " suspects"],
        if_covering: Float[Array, " solutions"],
        if_not: Float[Array, " solutions"],
    ) -> Self:
        """After a reply, given its likelihood if her cover story is under way, and if it is not."""
        covering = (self.covering * speaker).sum(-1)
        with_cover = covering * (if_covering + _SLIP)
        likelihood = with_cover + (1 - covering) * (if_not + _SLIP)
        weights = self.suspicion * likelihood
        return self._replace(
            suspicion=weights / weights.sum(),
            covering=jnp.where(speaker, (with_cover / likelihood)[:, None], self.covering),
        )

    def allowing(self, onset: Float[Array, " suspects"], ended: Bool[Array, " suspects"]) -> Self:
        """After each cover story has begun with the chance `onset`, unless a caught lie has ended it."""
        return self._replace(covering=(self.covering + (1 - self.covering) * onset) * ~ended)


def chance_to_reach(fear: Int[Array, "*batch 2"], threshold: Int[Array, "*batch 2"]) -> Array:
    """Roughly, the chance that a fear within one span is at or over a threshold within the other."""
    most, least = fear[..., 1] - threshold[..., 0], fear[..., 0] - threshold[..., 1]
    return ((most + 1) / (most - least + 1)).clip(0, 1)
