"""A run's networks give on NumPy what they give on JAX."""

import jax
import numpy as np
import pytest
from bench import town

from rejoinder.agent.policy.features import TurnFeatures
from rejoinder.agent.policy.live import LivePolicy
from rejoinder.dialogue.rules.registry import rules_named
from rejoinder.errors import RejoinderError
from rejoinder.learn import chance
from rejoinder.learn.methods import METHODS, settings_for
from rejoinder.learn.observation import Observation
from rejoinder.learn.weights import save_tree
from rejoinder.runs.compiled import CompiledPolicy, compiled_reward
from rejoinder.runs.deployed import deploy_policy, deploy_reward
from rejoinder.runs.folder import ESTIMATOR, POLICY, RULES_VERSION, Record, Run
from rejoinder.runs.models import method_of

CASES = [(method, {}, "guided") for method in METHODS] + [
    ("vrb", {"recipe": "printed", "reward_floor": -1e4}, "bare"),
    ("vrb", {"reward": "constant"}, "guided"),
    ("rejoinder.learn.methods.adversarial:Adversarial", {}, "guided"),
]


def random_run(folder, method, settings, rules):
    settings = settings_for(method, settings).model_dump()
    record = Record(
        world="dialogue",
        method=method,
        seed=0,
        settings=settings,
        environment_version=2,
        options={"rules": rules, "rules_version": RULES_VERSION},
    )
    run, spec, draw = Run(folder, record), town()[1].spec(rules_named(rules)), np.random.default_rng(0)

    def trained(leaf):
        if leaf.dtype == bool:
            return np.eye(*leaf.shape, dtype=bool) | (draw.random(leaf.shape) < 0.01)
        return np.float32(draw.normal(0, 0.15 if leaf.ndim < 4 else 0.01, leaf.shape) if leaf.shape else 0.3)

    for file, blank in (POLICY, method_of(run).blank_policy), (ESTIMATOR, method_of(run).blank_estimator):
        like = jax.eval_shape(lambda seed, blank=blank: blank(spec, seed), chance.root(0))
        save_tree(folder / file, jax.tree.map(trained, like))
    return run


def assert_same_as_on_jax(run, rules):
    task, world = town()
    layout, draw = rules_named(rules).layout(world.ontology()), np.random.default_rng(1)
    policy, reward = deploy_policy(run, task, layout), deploy_reward(run, task, layout)
    compiled, expected_reward = CompiledPolicy(run, task), compiled_reward(run, task)
    assert (reward is None) == (expected_reward is None)
    for allowed in np.linspace(0, 1, 20):
        seen = Observation(draw.random(layout.features) < 0.2, draw.random(len(layout.act_groups)) < allowed)
        seen.mask[-8] = True
        action = policy.act(seen)
        assert action.tolist() == compiled.act(seen).tolist()
        assert policy.probabilities(seen) == pytest.approx(compiled.probabilities(seen), abs=1e-5)
        if reward:
            assert reward(seen, action) == pytest.approx(expected_reward(seen, action), abs=1e-3)


@pytest.mark.parametrize(("method", "settings", "rules"), CASES)
def test_every_method(tmp_path, method, settings, rules):
    assert_same_as_on_jax(random_run(tmp_path, method, settings, rules), rules)


@pytest.mark.parametrize(("method", "settings", "rules"), CASES)
def test_every_method_takes_a_live_turn(tmp_path, method, settings, rules):
    policy = LivePolicy.load(random_run(tmp_path, method, settings, rules), town()[0])
    decision = policy.decide(policy.blank, TurnFeatures([], True, False, False, False))
    assert decision.seen.features[rules_named(rules).feature_names(town()[0]).index("closing")]
    assert policy.probabilities(decision)[decision.action].min() > 0
    assert policy.save_memory(decision.memory)["closing"] == [1]


def test_a_run_of_the_first_environment(stored_town_run):
    assert_same_as_on_jax(Run.open(stored_town_run), "guided")


def test_weights_of_other_settings_are_refused(tmp_path):
    run, (task, world) = random_run(tmp_path, "bc", {}, "guided"), town()
    run.record.settings["width"] = 7
    with pytest.raises(RejoinderError, match="does not fit"):
        deploy_policy(run, task, rules_named("guided").layout(world.ontology()))
