"""A tree of many small arrays as a few matrices.

A dialogue's state has over a hundred arrays. Packed, it is chosen, copied or passed to a program in three
operations, where each array would take a kernel of its own to compile and to run.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Self

import equinox as eqx
import jax
import numpy as np

from rejoinder.arrays.lanes import keep


class Packed(eqx.Module):
    blocks: dict[str, Any]
    """For each type of number, a matrix with a column for each member of the batch."""
    structure: Any = eqx.field(static=True)
    leaves: tuple[tuple[str, tuple[int, ...]], ...] = eqx.field(static=True)
    """Their types, and their shapes without the batch."""

    @classmethod
    def of(cls, tree: Any) -> Self:
        """`tree` has the batch on its last axis."""
        leaves, structure = jax.tree.flatten(tree)
        rows = defaultdict(list)
        for leaf in leaves:
            rows[leaf.dtype.name].append(leaf.reshape(-1, leaf.shape[-1]))
        layout = tuple((leaf.dtype.name, leaf.shape[:-1]) for leaf in leaves)
        return cls({kind: _stack(parts) for kind, parts in rows.items()}, structure, layout)

    @classmethod
    def of_rows(cls, tree: Any) -> Self:
        """On the host, of a tree with the batch in front."""
        return cls.of(jax.tree.map(lambda leaf: np.moveaxis(np.asarray(leaf), 0, -1), tree))

    def unpack(self) -> Any:
        """The tree. Of NumPy blocks, these are views. The batch may have come to have several axes."""
        starts, leaves = dict.fromkeys(self.blocks, 0), []
        for kind, shape in self.leaves:
            start, block = starts[kind], self.blocks[kind]
            starts[kind] += math.prod(shape)
            leaves.append(block[start : starts[kind]].reshape(shape + block.shape[1:]))
        return self.structure.unflatten(leaves)

    def stretch(self, first: int, count: int) -> Self:
        """So many members in a row, going round after the last. The blocks must be NumPy arrays."""

        def cut(block: np.ndarray) -> np.ndarray:
            start = first % block.shape[1]
            if start + count <= block.shape[1]:
                return block[:, start : start + count]
            return block.take(np.arange(start, start + count), 1, mode="wrap")

        return jax.tree.map(cut, self)

    def batch_first(self) -> Any:
        """The tree as NumPy views, with the axes of the batch in front."""
        packed = jax.device_get(self)
        axes = range(1 - max((block.ndim for block in packed.blocks.values()), default=1), 0)
        return jax.tree.map(lambda leaf: np.moveaxis(leaf, axes, range(len(axes))), packed.unpack())


def join(batches: list[Any]) -> Any:
    """Batches of NumPy arrays as one."""

    def concatenate(*parts: np.ndarray) -> np.ndarray:
        # Each member's numbers lie together, even in a `Packed`, so that taking some members is quick.
        rows = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
        return np.concatenate(parts, out=rows)

    return _by_batch(concatenate, *batches)


def take(tree: Any, index: np.ndarray | slice) -> Any:
    return _by_batch(lambda rows: rows[index], tree)


def put(tree: Any, index: np.ndarray, parts: Any) -> Any:
    """A copy of `tree`, with `parts` in place of the members at `index`."""

    def replace(rows: np.ndarray, new: np.ndarray) -> np.ndarray:
        rows = rows.copy("K")
        rows[index] = new
        return rows

    return _by_batch(replace, tree, parts)


def _by_batch(function: Callable[..., np.ndarray], *trees: Any) -> Any:
    """Map over the leaves, each with its batch in front, though a `Packed` keeps that last."""

    def apply(*parts: Any) -> Any:
        if isinstance(parts[0], Packed):
            return jax.tree.map(lambda *blocks: function(*(block.T for block in blocks)).T, *parts)
        return function(*parts)

    return jax.tree.map(apply, *trees, is_leaf=lambda node: isinstance(node, Packed))


def _stack(parts: list[Any]) -> Any:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    # On its own this is a plain copy. Fused with its neighbours, it is a loop full of branches.
    return keep(jax.numpy.concatenate(jax.lax.optimization_barrier(parts)))
