"""The contract between a world and the learners.

An environment is an immutable tree of arrays with three pure functions, each written for one episode
and batched with `jax.vmap`. It enters compiled programs as an argument, so its data is never baked in.
"""

from abc import abstractmethod
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
from jaxtyping import Array, Bool, Float, Int, Shaped

from rejoinder.learn.chance import Seed
from rejoinder.learn.observation import Observation
from rejoinder.learn.roles import Roles
from rejoinder.learn.spaces import Space


class Ending(IntEnum):
    NONE = 0
    """The episode goes on."""
    COMPLETED = 1
    """The other side closed it in good order. That is not yet success."""
    ABANDONED = 2
    TIMED_OUT = 3


class Outcome(NamedTuple):
    ending: Int[Array, "*batch"]
    reward: Float[Array, "*batch"]
    """The hand-made reward. It may read what the policy cannot see."""
    fault: Float[Array, "*batch"]
    """A cost of the turn's manner, such as chatter, that reads only what the agent itself knows."""
    success: Bool[Array, "*batch"]
    """Whether the episode ends here, and well."""


class Spec(NamedTuple):
    """The shapes that a learner needs."""

    features: int
    space: Space
    horizon: int
    """The most turns of an episode. The environment itself times out there."""
    roles: Roles | None = None
    """How features and acts correspond across groups, for a learner that shares what it learns."""
    prompts: tuple[int, ...] | None = None
    """For each act, the feature that calls for it (as a question does for its answer), or -1."""


class Environment(eqx.Module):
    version: ClassVar[int]
    """Changes whenever behaviour does; a run resumes only on the version that it started on."""

    @property
    @abstractmethod
    def spec(self) -> Spec: ...

    @abstractmethod
    def reset(self, seed: Seed) -> Any:
        """The state in which the agent first acts."""

    @abstractmethod
    def step(self, state: Any, action: Bool[Array, " acts"], seed: Seed) -> tuple[Any, Outcome]:
        """One turn. What follows an ending is thrown away, but must be finite."""

    def witnessed_step(
        self, state: Any, action: Bool[Array, " acts"], seed: Seed
    ) -> tuple[Any, Outcome, Any]:
        """`step`, and a tree of whatever else evaluation should know of the turn."""
        return *self.step(state, action, seed), None

    @abstractmethod
    def observe(self, state: Any) -> Observation: ...


class Turns(NamedTuple):
    """Turns from a rollout or from demonstrations. Demonstrations lie flat, episode after episode."""

    seen: Observation
    action: Bool[Array, "*batch acts"]
    next_features: Shaped[Array, "*batch features"]
    """Meaningless after an ending."""
    outcome: Outcome
    number: Int[Array, "*batch"]
    """The turn's place in its episode, from 0."""
    log_prob: Float[Array, "*batch"]
    """Of the action under the policy that took it; 0 in demonstrations."""

    @property
    def last(self) -> Bool[Array, "*batch"]:
        return self.outcome.ending != Ending.NONE
