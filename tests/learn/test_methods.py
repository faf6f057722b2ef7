import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import SPACES, echo_material, learn, success_rate

from rejoinder.errors import RejoinderError
from rejoinder.learn.methods import make_method, settings_for
from rejoinder.learn.methods.ppo import advantages

# No cloning, so that only the reward can teach.
FROM_NOTHING = {"cloning_steps": 0, "cloning_weight": 0, "width": 16, "episodes": 64, "steps": 6}
FROM_NOTHING |= {"batches": 2, "policy_rate": 0.01}


@pytest.mark.parametrize("kind", SPACES)
@pytest.mark.parametrize("name", ["bc", "ppo", "gdpl", "vrb"])
def test_each_learner_solves_the_probe(name, kind):
    material = echo_material(kind)
    settings = {"width": 16, "cloning_steps": 400, "cloning_rate": 0.01} if name == "bc" else FROM_NOTHING
    state, metrics = learn(make_method(name, settings), material, 80)
    assert success_rate(state.policy, material) == 1
    assert all(np.isfinite(series).all() for series in metrics.values())


def test_the_multiplier_holds_the_encoders_at_the_limit():
    material = echo_material("choice")
    frozen = FROM_NOTHING | {"warm_up": 10**6, "estimator_rate": 0.01, "information_limit": 0.2}
    _, bound = learn(make_method("vrb", frozen | {"multiplier_rate": 0.01}), material, 300)
    _, free = learn(make_method("vrb", frozen | {"multiplier_rate": 0}), material, 300)
    assert bound["kl"][-50:].mean() == pytest.approx(0.2, abs=0.05)
    assert free["kl"][-50:].mean() > 2


def test_advantages_stop_at_an_ending():
    column = lambda *values: jnp.array(values)[:, None]  # noqa: E731
    found = advantages(
        column(1.0, 2.0, 3.0),
        column(0.5, 1.0, 2.0),
        column(1.0, 9.0, 4.0),
        column(False, True, False),
        0.5,
        0.5,
    )
    assert found[:, 0].tolist() == [1 + 0.25 * 1, 1, 3]


def test_floats_change_without_a_new_compilation():
    one, other = make_method("vrb", {"clip": 0.1}), make_method("vrb", {"clip": 0.3, "turns": 5})
    assert jax.tree.structure(one) == jax.tree.structure(other)
    assert jax.tree.structure(one) != jax.tree.structure(make_method("vrb", {"width": 8}))


def test_a_recipe_gives_way_to_explicit_settings():
    printed = settings_for("vrb", {"recipe": "printed", "clip": 0.1})
    assert (printed.clip, printed.loss, printed.fault_weight) == (0.1, "means", 0)


def test_an_unknown_setting_is_named_with_its_likely_meaning():
    with pytest.raises(RejoinderError, match=r"'polcy_rate'.*'policy_rate'"):
        settings_for("ppo", {"polcy_rate": 1})
