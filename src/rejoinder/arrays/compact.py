"""Small arrays as Python integers and bytes, on which `&`, `|` and `==` take a tenth of NumPy's time.

A Boolean array becomes an integer with a byte for each entry, and a single whole number becomes itself.
Floats become their bytes, by which results can be remembered. Any other array stays as it is.
"""

from typing import Any

import numpy as np

BITS = 8
"""Of an entry. With whole bytes, converting is a plain copy."""


def flag(place: int) -> int:
    """The mask that has this entry alone."""
    return 1 << BITS * place


def has_compact_form(like: np.ndarray) -> bool:
    return like.dtype.kind in "bf" or (like.ndim == 0 and like.dtype.kind == "i")


def compact(array: np.ndarray) -> Any:
    if array.dtype == bool:
        return int.from_bytes(array.tobytes(), "little")
    if array.dtype.kind == "f":
        return array.tobytes()
    return int(array) if has_compact_form(array) else array


def expand(value: Any, like: np.ndarray) -> np.ndarray:
    """The reverse of `compact`. Do not write into the result."""
    if like.dtype == bool:
        return np.ndarray(like.shape, bool, value.to_bytes(like.size, "little"))
    if like.dtype.kind == "f":
        return np.ndarray(like.shape, like.dtype, value)
    return np.asarray(value, like.dtype)
