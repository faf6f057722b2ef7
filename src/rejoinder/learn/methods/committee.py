"""GP-MBCM (Gašić et al. 2015): a Bayesian committee of GP-SARSA learners, one for each domain.

A member learns from the turns in which its domain has the floor, and all members vote on every turn. They
share a summary space of roles, where the kernel is k((x, a), (x', a')) = prior^2 x.x' [a = a']. On whole
episodes GP-SARSA is then exactly Bayesian linear regression of returns on x, for each summary action.
"""

from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from rejoinder.learn import chance, rollout, trees
from rejoinder.learn.baseline_settings import CommitteeSettings
from rejoinder.learn.environment import Observation, Spec
from rejoinder.learn.method import Material, Method, Metrics, tally
from rejoinder.learn.methods.returns import returns
from rejoinder.learn.networks import Policy
from rejoinder.learn.roles import SHARED, Roles
from rejoinder.learn.spaces import Acts, Choice, Logits, PerSample


class Summary(NamedTuple):
    """An observation in terms of roles."""

    member: Int[Array, "*batch"]
    """Whose domain has the floor."""
    x: Float[Array, "*batch roles"]
    """The features of that domain, and a constant."""
    acts: Acts
    """The acts that summary actions stand for now."""


class Evidence(NamedTuple):
    """All that the regression needs of past turns: the sums of x x' and of x times the return."""

    gram: Float[Array, "members actions roles roles"]
    moment: Float[Array, "members actions roles"]


def summarise(roles: Roles, seen: Observation) -> Summary:
    member = seen.features[..., np.array(roles.turn_of)].argmax(-1)

    def in_play(groups: tuple[int, ...]) -> Array:
        return (np.array(groups) == SHARED) | (np.array(groups) == member[..., None])

    x = (seen.features * in_play(roles.feature_groups)) @ _one_hot(roles.feature_roles)
    x = x.astype(seen.features.dtype).astype(jnp.float32)  # of Boolean features with one role: any
    cues = np.array(roles.act_cues)
    called_for = (cues == SHARED) | (seen.features[..., cues] > 0)
    x = jnp.concatenate([x, jnp.ones_like(x[..., :1])], -1)
    return Summary(member, x, seen.mask & in_play(roles.act_groups) & called_for)


def vote(means: Array, variances: Array, prior: Array) -> tuple[Array, Array]:
    """The committee of the M members on axis -2: 1/v = sum 1/v_i - (M - 1)/k(x, x), m = v sum m_i/v_i."""
    variance = 1 / ((1 / variances).sum(-2) - (means.shape[-2] - 1) / prior)
    return variance * (means / variances).sum(-2), variance


class CommitteePolicy(Policy):
    weights: Float[Array, "members actions roles"]
    """The posterior mean."""
    root: Float[Array, "members actions roles roles"]
    """R, where R'R is the posterior covariance."""
    prior: Float[Array, ""]
    roles: Roles = eqx.field(static=True)

    @classmethod
    def of(cls, roles: Roles, evidence: Evidence, noise: ArrayLike, prior: ArrayLike) -> "CommitteePolicy":
        """Covariance = (gram / sigma^2 + I / prior^2)^-1, and weights = covariance moment / sigma^2."""
        identity = jnp.broadcast_to(jnp.eye(evidence.moment.shape[-1]), evidence.gram.shape)
        # Roles can be collinear. The jitter keeps the sum positive definite in single precision.
        precision = evidence.gram * (1 + 1e-5 * identity) / noise**2 + identity / prior**2
        root = jax.scipy.linalg.solve_triangular(jnp.linalg.cholesky(precision), identity, lower=True)
        whitened = (root * evidence.moment[..., None, :]).sum(-1, keepdims=True)
        return cls((root * whitened).sum(-2) / noise**2, root, jnp.float32(prior), roles)

    def values(self, x: Float[Array, "*batch roles"]) -> tuple[Array, Array]:
        """The committee's mean and variance of Q, for each summary action."""
        means = jnp.einsum("...r,mar->...ma", x, self.weights)
        variances = (jnp.einsum("...r,masr->...mas", x, self.root) ** 2).sum(-1)
        return vote(means, variances, self.prior**2 * (x**2).sum(-1, keepdims=True))

    def act(self, seen: Observation) -> Acts:
        summary = summarise(self.roles, seen)
        return self._best(summary, self.values(summary.x)[0])

    def probabilities(self, seen: Observation) -> Logits:
        return self.act(seen).astype(jnp.float32)

    def explore(self, scale: ArrayLike, seen: Observation, seed: chance.Seed) -> tuple[Acts, PerSample]:
        """Thompson sampling. Nothing needs the action's probability, which is left at 0."""
        summary = summarise(self.roles, seen)
        mean, variance = self.values(summary.x)
        drawn = mean + scale * jnp.sqrt(variance) * chance.normal(seed, mean.shape)
        return self._best(summary, drawn), jnp.zeros(mean.shape[:-1])

    def actions_of(self, acts: Acts) -> Bool[Array, "*batch actions"]:
        return acts @ _one_hot(self.roles.act_roles) > 0

    def _best(self, summary: Summary, values: Array) -> Acts:
        chosen = Choice(values.shape[-1]).best(values, self.actions_of(summary.acts))
        return summary.acts & chosen[..., np.array(self.roles.act_roles)]


class CommitteeState(NamedTuple):
    policy: CommitteePolicy
    evidence: Evidence


def gather_evidence(policy: CommitteePolicy, episodes: rollout.Episodes, discount: ArrayLike) -> Evidence:
    turns, (members, actions, _) = episodes.turns, policy.weights.shape
    summary = summarise(policy.roles, turns.seen)
    cell = (summary.member * actions + policy.actions_of(turns.action).argmax(-1)).reshape(-1)
    x = (summary.x * episodes.real[..., None]).reshape(len(cell), -1)
    earned = returns(turns.outcome.reward, episodes.real, discount).reshape(-1, 1)

    def by_cell(terms: Array) -> Array:
        return jax.ops.segment_sum(terms, cell, members * actions).reshape(members, actions, *terms.shape[1:])

    return Evidence(by_cell(x[:, :, None] * x[:, None]), by_cell(x * earned))


class Committee(Method):
    settings: CommitteeSettings

    def blank_policy(self, spec: Spec, seed: chance.Seed) -> CommitteePolicy:
        return self._untrained(spec).policy

    def start(self, material: Material, seed: chance.Seed) -> CommitteeState:
        return self._untrained(material.env.spec)

    def iterate(
        self, state: CommitteeState, material: Material, progress: Array, seed: chance.Seed
    ) -> tuple[CommitteeState, Metrics]:
        settings, seeds = self.settings, chance.split(seed, 2)
        openings = trees.draw(material.openings, settings.episodes, seeds[0])
        played = rollout.play(
            material.env, partial(state.policy.explore, settings.exploration), openings, seeds[1]
        )
        news = gather_evidence(state.policy, played, settings.discount)
        evidence = jax.tree.map(jnp.add, state.evidence, news)
        metrics = tally(played.turns, played.real) | {
            "reward": played.turns.outcome.reward.mean(where=played.real)
        }
        return self._given(state.policy.roles, evidence), metrics

    def _untrained(self, spec: Spec) -> CommitteeState:
        roles = spec.roles or Roles.plain(spec.features, spec.space.size)
        shape = len(roles.turn_of), max(roles.act_roles) + 1, max(roles.feature_roles) + 2
        return self._given(roles, Evidence(jnp.zeros((*shape, shape[-1])), jnp.zeros(shape)))

    def _given(self, roles: Roles, evidence: Evidence) -> CommitteeState:
        return CommitteeState(
            CommitteePolicy.of(roles, evidence, self.settings.noise, self.settings.prior), evidence
        )


def _one_hot(roles: tuple[int, ...]) -> np.ndarray:
    return np.eye(max(roles) + 1, dtype=np.float32)[list(roles)]
