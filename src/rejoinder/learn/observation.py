"""What a policy sees. This needs no JAX, so a deployed policy can use it."""

from typing import NamedTuple

from rejoinder.arrays.shapes import Array, Bool, Shaped
from rejoinder.learn.roles import Roles


class Observation(NamedTuple):
    features: Shaped[Array, "*batch features"]
    """Boolean or float. All that a policy may know."""
    mask: Bool[Array, "*batch acts"]
    """The acts that are allowed now; at least one is."""


class Layout(NamedTuple):
    """Of a policy's features and acts, where an action is any set of acts. `Spec` describes the parts."""

    features: int
    act_groups: tuple[int, ...]
    roles: Roles
    prompts: tuple[int, ...] | None = None
