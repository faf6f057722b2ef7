"""Compiled programs on disk. JAX's own cache is a setting of the whole process, and never mends an entry.

A program is named by its text, which takes tracing. Where only our own code runs, a call's source and
shapes decide that text, so a note under their name leads to the program with no tracing.

Both kinds of entry are pickles, and a program is machine code, so the folder must be trusted as code is.
"""

import hashlib
import io
import os
import pickle
import sys
import zlib
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import jax
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from jaxlib import xla_client

from rejoinder import imports
from rejoinder.errors import RejoinderError
from rejoinder.files import cache_folder, write_bytes

MOST_BYTES = 500_000_000
_LIBRARIES = ("jax", "jaxlib", "equinox", "optax", "numpy")
_VARIABLES = ("JAX_", "XLA_FLAGS", "REJOINDER_VMAP")


class Note(NamedTuple):
    program: str
    results: Any
    """The shapes of what it returns."""


def program_name(lowered: Any, options: dict[str, Any], device: Any) -> str | None:
    """None for a program that calls Python, as `jax.debug.print` does: it cannot be written out."""
    text = lowered.as_text()
    results = jax.tree.leaves(lowered.out_info)
    return None if "_python_" in text else _digest(f"{_setting(options, device)}{results}{text}".encode())


def call_name(function: Any, shapes: Any, options: dict[str, Any], device: Any) -> str | None:
    """None unless the package's source and these settle what tracing would give."""
    if not imports.only_our_code:
        return None
    leaves, structure = jax.tree.flatten(shapes)
    pickler = cloudpickle.Pickler(call := io.BytesIO())
    pickler.fast = True  # so equal objects are written alike, whether or not they are the same one
    pickler.dump((_described(function), structure))
    return _digest(f"{_source()}{_setting(options, device)}{leaves}".encode() + call.getvalue())


def load_program(name: str | None, arguments: Any, results: Any, device: Any) -> Any:
    """None if it is absent or damaged."""
    if not (stored := _read(name)):
        return None
    trees = jax.tree.structure((arguments, {})), jax.tree.structure(results)
    return deserialize_and_load(stored, *trees, device.client, [device])


def store_program(name: str | None, compiled: Any) -> None:
    # What JAX's own cache gave cannot be written out.
    if name and not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        _write(name, serialize(compiled)[0])


def load_note(name: str | None) -> Note | None:
    stored = _read(name)
    return pickle.loads(stored) if stored else None


def store_note(name: str | None, note: Note) -> None:
    if name:
        _write(name, cloudpickle.dumps(note))


def _described(function: Any) -> Any:
    """Its place in the source, and what is bound to it. Pickled whole, a function would get random ids."""
    if isinstance(function, partial):
        return _described(function.func), function.args, function.keywords
    bound = [cell.cell_contents for cell in function.__closure__ or ()], function.__defaults__
    return function.__module__, function.__qualname__, function.__code__.co_firstlineno, bound


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@cache
def _source() -> str:
    return _digest(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))


def _setting(options: dict[str, Any], device: Any) -> Any:
    machine = xla_client.get_topology_for_devices([device]).fingerprint(), device.client.platform_version
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_VARIABLES))
    return sys.version, _versions(), machine, options, variables


@cache
def _versions() -> list[str]:
    return [version(name) for name in _LIBRARIES]


def _read(name: str | None) -> bytes | None:
    if not name:
        return None
    path, stored = cache_folder() / "compiled" / name, None
    with suppress(OSError, zlib.error):  # absent, cut short, altered or read-only
        stored = zlib.decompress(path.read_bytes())
        os.utime(path)
    return stored


def _write(name: str, data: bytes) -> None:
    """Keep the entries that were used last."""
    folder, room = cache_folder() / "compiled", MOST_BYTES
    with suppress(OSError, RejoinderError):  # a full or read-only cache costs only time
        write_bytes(folder / name, zlib.compress(data, 1))
        entries = [(path.stat(), path) for path in folder.iterdir()]
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            if (room := room - status.st_size) < 0:
                path.unlink(missing_ok=True)
