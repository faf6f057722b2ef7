"""The contract that every learning method meets."""

from abc import abstractmethod
from typing import Any, NamedTuple

import equinox as eqx
import jax
from jaxtyping import Array

from rejoinder.learn.chance import Seed
from rejoinder.learn.environment import Environment, Spec, Turns
from rejoinder.learn.networks import Policy
from rejoinder.learn.settings import Settings

Metrics = dict[str, Array]


class Material(NamedTuple):
    """What a method learns from."""

    env: Environment
    openings: Any
    """A batch of states from `env.reset`, in random order."""
    demonstrations: Turns | None


class Method(eqx.Module):
    """A learner. `start` and `iterate` are pure, and each is compiled as one program."""

    settings: Settings

    def __check_init__(self) -> None:
        _register(type(self.settings))

    @abstractmethod
    def blank_policy(self, spec: Spec, seed: Seed) -> Policy:
        """An untrained policy, whose shapes stored weights are loaded into."""

    @abstractmethod
    def start(self, material: Material, seed: Seed) -> Any:
        """The first training state, after any pre-training. It has a field `policy`."""

    @abstractmethod
    def iterate(self, state: Any, material: Material, progress: Array, seed: Seed) -> tuple[Any, Metrics]:
        """One rollout and its updates. `progress` runs from 0 to 1 over the run.

        The metrics hold at least those of `tally`.
        """

    @property
    def simulates(self) -> bool:
        """False for a method that is done after `start`."""
        return True

    def blank_estimator(self, spec: Spec, seed: Seed) -> Any:
        """For a method that learns a reward for each turn, the shapes of its state's `estimator`."""
        return None


def tally(turns: Turns, real: Array | bool = True) -> Metrics:
    """Counts of a rollout: the turns that enter an update, and the episodes that ended, and ended well."""
    real = jax.numpy.broadcast_to(real, turns.number.shape)
    return {
        "turns": real.sum(),
        "episodes": (real & turns.last).sum(),
        "successes": (real & turns.outcome.success).sum(),
    }


_registered: set[type[Settings]] = set()


def _register(kind: type[Settings]) -> None:
    """Make a settings class a tree whose leaves are its floats, so that they change without recompiling."""
    if kind in _registered:
        return
    _registered.add(kind)
    floats = [name for name, field in kind.model_fields.items() if field.annotation is float]
    # What only the training loop reads must not cause a new compilation either.
    fixed = [name for name in kind.model_fields if name not in (*floats, *Settings.model_fields, "recipe")]

    def flatten(settings: Settings) -> tuple[list[Any], tuple[Any, ...]]:
        return [getattr(settings, name) for name in floats], tuple(getattr(settings, name) for name in fixed)

    def unflatten(static: tuple[Any, ...], leaves: Any) -> Settings:
        return kind.model_construct(**dict(zip(floats + fixed, (*leaves, *static), strict=True)))

    jax.tree_util.register_pytree_node(kind, flatten, unflatten)
