"""The returns of whole episodes."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool

from rejoinder.learn.methods.ppo import Series, advantages


def returns(reward: Series, real: Bool[Array, "steps episodes"], discount: ArrayLike) -> Series:
    """From each turn on, the discounted sum of rewards. Padding earns nothing."""
    nothing = jnp.zeros_like(reward)
    return advantages(jnp.where(real, reward, 0), nothing, nothing, ~real, discount, 1.0)
