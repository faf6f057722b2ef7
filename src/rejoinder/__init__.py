"""Rejoinder learns what an agent should say next."""

from importlib import import_module
from typing import Any

from rejoinder.errors import RejoinderError

# Public names load on first use, so that importing the package does not import JAX.
_HOMES: dict[str, str] = {}

__all__ = ["RejoinderError"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rejoinder' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
