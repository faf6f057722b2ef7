"""Random numbers from a hash of a 32-bit seed and a position.

A simulated turn draws hundreds of numbers. JAX's Threefry generator would cost more than the rest of
the turn, to run and to compile; this one is a few integer operations that fuse with their consumer.
Use a seed for one draw only, and `split` or `fold` it for more.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

Seed = UInt32[Array, ""]
Shape = int | tuple[int, ...]


def _mix(x: Array) -> Array:
    """The 32-bit finaliser of MurmurHash3: each input bit flips half of the output bits."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def fold(seed: ArrayLike, position: ArrayLike) -> Array:
    """The seed at `position` in the stream of `seed`. Broadcasts."""
    step = (jnp.asarray(position).astype(jnp.uint32) + 1) * np.uint32(0x9E3779B9)
    return _mix(jnp.asarray(seed).astype(jnp.uint32) ^ step)


def split(seed: ArrayLike, shape: Shape) -> UInt32[Array, "*shape"]:
    size = shape if isinstance(shape, int) else math.prod(shape)
    return fold(seed, jnp.arange(size, dtype=jnp.uint32).reshape(shape))


def root(seed: int, purpose: int = 0) -> np.ndarray:
    """A well-spread seed from a user's small one. Purposes give independent streams."""
    return np.asarray(np.random.SeedSequence([seed, purpose]).generate_state(1)[0])


def uniform(seed: Seed, shape: Shape = ()) -> Float[Array, "*shape"]:
    """Numbers strictly between 0 and 1."""
    return ((split(seed, shape) >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23


def bernoulli(seed: Seed, chance: ArrayLike, shape: Shape = ()) -> Bool[Array, "*shape"]:
    return uniform(seed, shape) < chance


def share(seed: Seed, mean: ArrayLike) -> Float[Array, ""]:
    """A number up to 1, from the Beta(a, 1) distribution with this mean."""
    return uniform(seed) ** (1 / mean - 1)


def below(seed: Seed, limit: ArrayLike, shape: Shape = ()) -> Int[Array, "*shape"]:
    """Whole numbers from 0 to `limit` - 1, for limits up to 2**23."""
    return (uniform(seed, shape) * limit).astype(jnp.int32)


def normal(seed: Seed, shape: Shape = ()) -> Float[Array, "*shape"]:
    return math.sqrt(2) * jax.lax.erf_inv(2 * uniform(seed, shape) - 1)
