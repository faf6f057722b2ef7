"""Operations on trees of arrays that share a leading batch axis."""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from rejoinder.learn import chance

Tree = TypeVar("Tree")


def length(tree: Any) -> int:
    return len(jax.tree.leaves(tree)[0])


def take(tree: Tree, index: Any) -> Tree:
    return jax.tree.map(lambda leaf: leaf[index], tree)


def draw(tree: Tree, count: int, seed: chance.Seed) -> Tree:
    """`count` random members, with replacement."""
    index = chance.below(seed, length(tree), count)
    return jax.tree.map(lambda leaf: jnp.take(leaf, index, axis=0, mode="clip"), tree)


def where(condition: Bool[Array, "*batch"], chosen: Tree, other: Tree) -> Tree:
    def pick(a: Array, b: Array) -> Array:
        return jnp.where(condition.reshape(condition.shape + (1,) * (a.ndim - condition.ndim)), a, b)

    return jax.tree.map(pick, chosen, other)


def batches(tree: Tree, count: int) -> Tree:
    """Cut a rollout of shape (time, episode) into `count` batches, each a share of the episodes."""
    return jax.tree.map(lambda leaf: leaf.swapaxes(0, 1).reshape(count, -1, *leaf.shape[2:]), tree)
