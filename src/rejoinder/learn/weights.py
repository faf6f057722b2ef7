"""Trees of arrays in files, where each leaf is named by its path."""

from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

from rejoinder.arrays.storage import Migration, read_arrays, write_arrays

Tree = TypeVar("Tree")


def save_tree(path: Path, tree: Any, notes: Any = None) -> None:
    """`notes` are any JSON."""
    write_arrays(path, {name: np.array(leaf, order="C") for name, leaf in _named(tree).items()}, notes)


def load_tree(path: Path, like: Tree, migrate: Migration | None = None) -> tuple[Tree, Any]:
    """The stored tree, in the structure and shapes of `like`, and its notes."""
    arrays, notes = read_arrays(path, {name: leaf.shape for name, leaf in _named(like).items()}, migrate)
    return jax.tree.unflatten(jax.tree.structure(like), arrays.values()), notes


def _named(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}
