"""Named arrays in safetensors files, with a checksum. Nothing is pickled."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import safetensors
import safetensors.numpy

from rejoinder.errors import RejoinderError
from rejoinder.files import write_bytes

Arrays = dict[str, np.ndarray]
Shapes = dict[str, tuple[int, ...]]
Migration = Callable[[Arrays, Shapes], Arrays]
"""Brings the arrays of an earlier release to the shapes of this one."""


def write_arrays(path: Path, arrays: Arrays, notes: Any = None) -> None:
    """`notes` are any JSON."""
    # One key: the library orders several at random, and equal weights should give equal files.
    header = orjson.dumps({"notes": notes, "sha256": _checksum(arrays, notes)}).decode()
    write_bytes(path, safetensors.numpy.save(arrays, {"rejoinder": header}))


def read_arrays(path: Path, shapes: Shapes, migrate: Migration | None = None) -> tuple[Arrays, Any]:
    """The arrays that `shapes` names, in its order, and the notes."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            arrays = file.get_tensors()
            header = orjson.loads((file.metadata() or {})["rejoinder"])
        if header["sha256"] != _checksum(arrays, header["notes"]):
            raise ValueError("its checksum is wrong")
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise RejoinderError(f"{path}: missing or damaged ({error}). Restore it, or train again.") from None
    arrays = {re.sub(r"\bheed$", "prompt_weight", name): array for name, array in arrays.items()}  # as in 0.1
    if migrate:
        arrays = migrate(arrays, shapes)
    for name, shape in shapes.items():
        if name not in arrays or arrays[name].shape != shape:
            raise RejoinderError(f"{path}: {name} does not fit the run's task and settings. Restore them.")
    return {name: arrays[name] for name in shapes}, header["notes"]


def _checksum(arrays: Arrays, notes: Any) -> str:
    digest = hashlib.sha256(orjson.dumps(notes))
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
