"""How GP-MBCM's committee chooses an action: on JAX while it learns, and on NumPy once it is deployed."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rejoinder.arrays.shapes import Array, Bool, Float, Int
from rejoinder.learn.observation import Observation
from rejoinder.learn.roles import SHARED, Roles

Acts = Bool[Array, "*batch acts"]


class Summary(NamedTuple):
    """An observation in terms of roles."""

    member: Int[Array, "*batch"]
    """Whose domain has the floor."""
    x: Float[Array, "*batch roles"]
    """The features of that domain, and a constant."""
    acts: Acts
    """The acts that summary actions stand for now."""


def summarise(roles: Roles, seen: Observation) -> Summary:
    xp = seen.features.__array_namespace__()
    member = seen.features[..., np.array(roles.turn_of)].argmax(-1)

    def in_play(groups: tuple[int, ...]) -> Array:
        return (np.array(groups) == SHARED) | (np.array(groups) == member[..., None])

    x = (seen.features * in_play(roles.feature_groups)) @ _one_hot(roles.feature_roles)
    x = x.astype(seen.features.dtype).astype(np.float32)  # of Boolean features with one role: any
    cues = np.array(roles.act_cues)
    called_for = (cues == SHARED) | (seen.features[..., cues] > 0)
    x = xp.concatenate([x, xp.ones_like(x[..., :1])], -1)
    return Summary(member, x, seen.mask & in_play(roles.act_groups) & called_for)


def vote(means: Array, variances: Array, prior: Array) -> tuple[Array, Array]:
    """The committee of the M members on axis -2: 1/v = sum 1/v_i - (M - 1)/k(x, x), m = v sum m_i/v_i."""
    variance = 1 / ((1 / variances).sum(-2) - (means.shape[-2] - 1) / prior)
    return variance * (means / variances).sum(-2), variance


@dataclass(eq=False, init=False)
class Voters:
    xp: ClassVar[Any]
    """NumPy, or JAX's counterpart."""

    weights: Float[Array, "members actions roles"]
    """The posterior mean."""
    root: Float[Array, "members actions roles roles"]
    """R, where R'R is the posterior covariance."""
    prior: Float[Array, ""]
    roles: Roles = field(metadata={"static": True})

    @staticmethod
    def shape(roles: Roles) -> tuple[int, int, int]:
        """Of `weights`. The last role is a constant."""
        return len(roles.turn_of), max(roles.act_roles) + 1, max(roles.feature_roles) + 2

    def values(self, x: Float[Array, "*batch roles"]) -> tuple[Array, Array]:
        """The committee's mean and variance of Q, for each summary action."""
        means = self.xp.einsum("...r,mar->...ma", x, self.weights)
        variances = (self.xp.einsum("...r,masr->...mas", x, self.root) ** 2).sum(-1)
        return vote(means, variances, self.prior**2 * (x**2).sum(-1, keepdims=True))

    def act(self, seen: Observation) -> Acts:
        summary = summarise(self.roles, seen)
        return self._best(summary, self.values(summary.x)[0])

    def probabilities(self, seen: Observation) -> Float[Array, "*batch acts"]:
        return self.act(seen).astype(np.float32)

    def actions_of(self, acts: Acts) -> Bool[Array, "*batch actions"]:
        return acts @ _one_hot(self.roles.act_roles) > 0

    def _best(self, summary: Summary, values: Array) -> Acts:
        best = self.xp.where(self.actions_of(summary.acts), values, -np.inf).argmax(-1)
        return summary.acts & (best[..., None] == np.array(self.roles.act_roles))


def _one_hot(roles: tuple[int, ...]) -> np.ndarray:
    return np.eye(max(roles) + 1, dtype=np.float32)[list(roles)]
