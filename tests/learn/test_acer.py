import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import SPACES, echo_material, learn, success_rate

from rejoinder.learn import chance
from rejoinder.learn.environment import Spec
from rejoinder.learn.methods import make_method
from rejoinder.learn.methods.acer import policy_gradient, retrace, within_trust
from rejoinder.learn.methods.repertoire import ListPolicy
from rejoinder.learn.observation import Observation
from rejoinder.learn.spaces import ActSet

# No cloning, so that only the reward can teach.
FROM_NOTHING = {"cloning_steps": 0, "width": 16, "value_width": 16, "act_sets": 2, "steps": 6}


@pytest.mark.parametrize("kind", SPACES)
def test_acer_solves_the_probe(kind):
    material = echo_material(kind)
    state, metrics = learn(make_method("acer", FROM_NOTHING | {"policy_rate": 0.01}), material, 80)
    assert success_rate(state.policy, material) == 1
    assert all(np.isfinite(series).all() for series in metrics.values())


def test_retrace_on_a_short_episode():
    # Three turns to an ending, then one turn of the next episode and the state that it leads to.
    reward, last = np.array([1.0, 2, 4, 1, 99]), np.array([0, 0, 1, 0, 0], bool)
    q, value = np.array([9.0, 1, 2, 7, 99]), np.array([9.0, 3, 1, 5, 6])
    rho = np.array([0.1, 0.5, 3, 0.9, 99])
    third = 4
    second = 2 + 0.5 * (1 + 1 * (third - 2))
    first = 1 + 0.5 * (3 + 0.5 * (second - 1))
    assert retrace(reward, q, value, rho, last, 0.5).tolist() == [first, second, third, 1 + 0.5 * 6]


@pytest.mark.parametrize("truncation", [0.5, 2, 100])
def test_the_correction_removes_the_bias_of_truncation(truncation):
    pi, mu, q = np.array([0.8, 0.15, 0.05]), np.array([0.05, 0.25, 0.7]), np.array([1.0, -2, 3])
    exact = pi * (q - pi @ q)  # of sum pi Q, with respect to the logits
    by_action = jax.jit(policy_gradient)(pi, mu, np.eye(3), q, q, truncation)
    np.testing.assert_allclose(mu @ by_action, exact, atol=1e-5)


def test_the_trust_region_only_shortens_steps_away_from_the_average():
    pi, average = np.array([0.75, 0.25]), np.array([0.25, 0.75])
    np.testing.assert_allclose(within_trust(np.array([5.0, -3]), pi, average, 1), [2, 0])
    np.testing.assert_allclose(within_trust(np.array([-5.0, 3]), pi, average, 1), [-5, 3])


def test_the_list_holds_every_act_and_the_commonest_sets():
    shown = jnp.array([[1, 0, 0]] * 5 + [[0, 1, 1]] * 3 + [[0, 0, 0]] * 4 + [[1, 1, 0]], bool)
    listed = jax.jit(lambda: ListPolicy.blank(Spec(2, ActSet(3), 5), 4, 3, chance.root(0)).listing(shown))()
    assert listed.sets.astype(int).tolist() == [*np.eye(3).tolist(), [0, 1, 1], [1, 1, 0], [0, 0, 0]]

    mask = np.array([True, True, False])
    assert listed.allowed(mask).tolist() == [True, True, False, False, True, False]
    assert listed.nearest(np.ones(3, bool), listed.allowed(mask)).argmax() == 4
    assert jax.jit(ListPolicy.probabilities)(listed, Observation(np.ones(2), mask))[2] == 0
