import jax
import numpy as np
import pytest
from probes import SPACES, echo_material, learn, success_rate

from rejoinder.errors import RejoinderError
from rejoinder.learn import chance
from rejoinder.learn.environment import Outcome, Spec, Turns
from rejoinder.learn.methods import make_method
from rejoinder.learn.methods.aldm import Discriminator, Padded, successful_episodes
from rejoinder.learn.methods.returns import returns
from rejoinder.learn.observation import Observation
from rejoinder.learn.spaces import Choice

# No cloning, so that only the discriminator can teach.
FROM_NOTHING = {
    "cloning_steps": 0,
    "width": 16,
    "discriminator_width": 8,
    "policy_rate": 0.01,
    "discriminator_rate": 0.01,
}


@pytest.mark.parametrize("kind", SPACES)
def test_aldm_solves_the_probe(kind):
    material = echo_material(kind)
    state, metrics = learn(make_method("aldm", FROM_NOTHING), material, 300)
    assert success_rate(state.policy, material) == 1
    assert all(np.isfinite(series).all() for series in metrics.values())


def test_padding_changes_no_verdict():
    @jax.jit
    def verdicts_on(turns, real):
        return Discriminator(Spec(3, Choice(2), 6), 8, chance.root(0))(Padded(turns, real))

    turns = np.random.default_rng(0).normal(size=(6, 2, 5)).astype(np.float32)
    real = np.arange(6)[:, None] < [3, 2]
    verdicts = verdicts_on(turns, real)
    np.testing.assert_allclose(verdicts_on(turns[:3], real[:3]), verdicts, atol=1e-6)
    np.testing.assert_array_equal(verdicts_on(np.where(real[..., None], turns, 7), real), verdicts)
    assert (
        abs(verdicts_on(turns[[2, 1, 0, 3, 4, 5]], real)[0] - verdicts[0]) > 1e-4
    )  # but the order of turns does


def test_a_reward_at_the_end_reaches_every_real_turn():
    found = returns(np.array([[0.0], [0], [1], [9]]), np.arange(4)[:, None] < 3, 0.5)
    assert found[:, 0].tolist() == [0.25, 0.5, 1, 0]


def test_only_whole_successful_demonstrations_are_drawn():
    number, success = np.array([0, 1, 0, 1, 2, 0, 1, 2, 3]), np.isin(np.arange(9), [1, 8])
    rows, zeros = np.arange(9.0)[:, None], np.zeros(9)
    shown = Turns(Observation(rows, rows), rows, rows, Outcome(zeros, zeros, zeros, success), number, zeros)
    drawn = jax.device_get(jax.jit(successful_episodes, static_argnums=(1, 2))(shown, 20, 3, chance.root(0)))
    found = {tuple(drawn.turns[drawn.real[:, each], each, 0]) for each in range(20)}
    assert found == {(0, 1), (6, 7, 8)}


def test_aldm_needs_demonstrations():
    with pytest.raises(RejoinderError, match="demonstrations"):
        learn(make_method("aldm", {}), echo_material("choice")._replace(demonstrations=None), 1)
