"""GP-MBCM (Gašić et al. 2015): a Bayesian committee of GP-SARSA learners, one for each domain.

A member learns from the turns in which its domain has the floor, and all members vote on every turn. They
share a summary space of roles, where the kernel is k((x, a), (x', a')) = prior^2 x.x' [a = a']. On whole
episodes GP-SARSA is then exactly Bayesian linear regression of returns on x, for each summary action.
"""

from functools import partial
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from rejoinder.learn import chance, rollout, trees
from rejoinder.learn.baseline_settings import CommitteeSettings
from rejoinder.learn.environment import Spec
from rejoinder.learn.method import Material, Method, Metrics, tally
from rejoinder.learn.methods.returns import returns
from rejoinder.learn.methods.voting import Voters, summarise
from rejoinder.learn.networks import Policy
from rejoinder.learn.observation import Observation
from rejoinder.learn.roles import Roles
from rejoinder.learn.spaces import Acts, PerSample


class Evidence(NamedTuple):
    """All that the regression needs of past turns: the sums of x x' and of x times the return."""

    gram: Float[Array, "members actions roles roles"]
    moment: Float[Array, "members actions roles"]


class CommitteePolicy(Voters, Policy):
    xp: ClassVar[Any] = jnp

    @classmethod
    def of(cls, roles: Roles, evidence: Evidence, noise: ArrayLike, prior: ArrayLike) -> "CommitteePolicy":
        """Covariance = (gram / sigma^2 + I / prior^2)^-1, and weights = covariance moment / sigma^2."""
        identity = jnp.broadcast_to(jnp.eye(evidence.moment.shape[-1]), evidence.gram.shape)
        # Roles can be collinear. The jitter keeps the sum positive definite in single precision.
        precision = evidence.gram * (1 + 1e-5 * identity) / noise**2 + identity / prior**2
        root = jax.scipy.linalg.solve_triangular(jnp.linalg.cholesky(precision), identity, lower=True)
        whitened = (root * evidence.moment[..., None, :]).sum(-1, keepdims=True)
        return cls((root * whitened).sum(-2) / noise**2, root, jnp.float32(prior), roles)

    def explore(self, scale: ArrayLike, seen: Observation, seed: chance.Seed) -> tuple[Acts, PerSample]:
        """Thompson sampling. Nothing needs the action's probability, which is left at 0."""
        summary = summarise(self.roles, seen)
        mean, variance = self.values(summary.x)
        drawn = mean + scale * jnp.sqrt(variance) * chance.normal(seed, mean.shape)
        return self._best(summary, drawn), jnp.zeros(mean.shape[:-1])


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
        shape = Voters.shape(roles)
        return self._given(roles, Evidence(jnp.zeros((*shape, shape[-1])), jnp.zeros(shape)))

    def _given(self, roles: Roles, evidence: Evidence) -> CommitteeState:
        return CommitteeState(
            CommitteePolicy.of(roles, evidence, self.settings.noise, self.settings.prior), evidence
        )
