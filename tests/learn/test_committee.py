import jax
import numpy as np
import pytest
from probes import SPACES, echo_material, learn, success_rate

from rejoinder.learn import rollout
from rejoinder.learn.environment import Outcome, Turns
from rejoinder.learn.methods import make_method
from rejoinder.learn.methods.committee import CommitteePolicy, Evidence, gather_evidence
from rejoinder.learn.methods.voting import summarise, vote
from rejoinder.learn.observation import Observation
from rejoinder.learn.roles import SHARED, Roles

NOISE, PRIOR = 0.5, 2.0
# Two domains. Features: whose turn it is (2), and a request in each (2). Acts: an answer in each, and a bye.
TWO_DOMAINS = Roles((0, 1), (0, 1, 0, 1), (0, 0, 1, 1), (0, 1, SHARED), (0, 0, 1), (2, 3, SHARED))


@pytest.mark.parametrize("kind", SPACES)
def test_the_committee_solves_the_probe(kind):
    material = echo_material(kind)
    state, metrics = learn(make_method("gp-mbcm", {}), material, 30)
    assert success_rate(state.policy, material) == 1
    assert all(np.isfinite(series).all() for series in metrics.values())


def test_an_untrained_member_changes_nothing():
    alone = vote(np.array([[3.0]]), np.array([[0.5]]), 4)
    joined = vote(np.array([[3.0], [0]]), np.array([[0.5], [4]]), 4)
    np.testing.assert_allclose([alone, joined], [[[3], [0.5]]] * 2)


def test_members_that_split_the_data_on_one_point_equal_one_that_has_it_all():
    def posterior(*returns):
        variance = 1 / (1 / 4 + len(returns))
        return [variance * sum(returns)], [variance]

    means, variances = np.stack([posterior(1, 2), posterior(6)], 1)
    np.testing.assert_allclose(vote(means, variances, 4), posterior(1, 2, 6))


def test_domains_look_alike_in_the_summary():
    features = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0, 1, 1, 0]], bool)
    summary = summarise(TWO_DOMAINS, Observation(features, np.ones((3, 3), bool)))
    assert summary.member.tolist() == [0, 1, 1]
    assert summary.x.tolist() == [[1, 1, 1], [1, 1, 1], [1, 0, 1]]
    assert summary.acts.astype(int).tolist() == [[1, 0, 1], [0, 1, 1], [0, 0, 1]]


@jax.jit
def trained(features, reward, real):
    """A lone member with one action, after one episode."""
    roles, shape = Roles.plain(2, 1), reward.shape
    blank = CommitteePolicy.of(roles, Evidence(np.zeros((1, 1, 3, 3)), np.zeros((1, 1, 3))), NOISE, PRIOR)
    acts, zeros = np.ones((*shape, 1), bool), np.zeros(shape)
    turns = Turns(
        Observation(features, acts), acts, features, Outcome(zeros, reward, zeros, zeros), zeros, zeros
    )
    evidence = gather_evidence(blank, rollout.Episodes(turns, real, None), 0.9)
    return CommitteePolicy.of(roles, evidence, NOISE, PRIOR)


@pytest.mark.parametrize("padding", [0, 2])
def test_a_member_is_gp_sarsa_whatever_the_padding(padding):
    features, reward = (
        np.random.default_rng(0).normal(size=(5, 1, 2)),
        np.array([[-1.0], [-1], [5], [8], [8]]),
    )
    steps = 3 + padding
    policy = trained(features[:steps], reward[:steps], np.arange(steps)[:, None] < 3)

    # Engel's form: r = H Q + noise of covariance sigma^2 H H'.
    x, query = np.c_[features[:3, 0], np.ones(3)], np.array([0.3, -1, 1])
    h = np.eye(3) - 0.9 * np.eye(3, k=1)
    k = PRIOR**2 * h @ x @ query
    gain = np.linalg.solve(PRIOR**2 * h @ x @ x.T @ h.T + NOISE**2 * h @ h.T, k)
    expected = [gain @ reward[:3, 0]], [PRIOR**2 * query @ query - gain @ k]
    np.testing.assert_allclose(policy.values(query), expected, rtol=1e-3)
