"""Weights from the environment's first version act as they did, whatever the new features say."""

import jax
import numpy as np
import pytest
from bench import town

from rejoinder.dialogue.formats.writing import act_names
from rejoinder.dialogue.rules.observation import feature_names
from rejoinder.learn import chance
from rejoinder.learn.environment import Ending, Outcome, Turns
from rejoinder.learn.methods import settings_for
from rejoinder.learn.observation import Observation
from rejoinder.learn.roles import Roles
from rejoinder.learn.spaces import ActSet
from rejoinder.learn.weights import load_tree, save_tree
from rejoinder.runs.folder import ESTIMATOR, POLICY, Record, Run
from rejoinder.runs.models import load_policy, load_reward, method_of

FEATURES, ACTS = 164, 87
"""Of `town` in the stored run."""


@pytest.fixture(scope="module")
def specs():
    new = town()[1].spec()
    groups, roles = new.roles[1:3], new.roles[3:]
    old_roles = Roles(
        new.roles.turn_of, *(part[:FEATURES] for part in groups), *(part[:ACTS] for part in roles)
    )
    space = ActSet(ACTS, new.space.groups[:ACTS])
    return new._replace(features=FEATURES, space=space, roles=old_roles, prompts=new.prompts[:ACTS]), new


def observations(spec, later_chance):
    rng = np.random.default_rng(0)
    features = rng.random((200, spec.features)) < np.where(
        np.arange(spec.features) < FEATURES, 0.2, later_chance
    )
    mask = (rng.random((200, spec.space.size)) < 0.7) | (np.arange(spec.space.size) >= ACTS - 4)
    return Observation(features[:, :FEATURES], mask[:, :ACTS]), Observation(features, mask)


def test_features_and_acts_have_names(specs):
    names, acts = feature_names(town()[0]), act_names(town()[0])
    assert (len(set(names)), len(set(acts))) == (specs[1].features, specs[1].space.size)
    assert names[specs[1].prompts[acts.index("list")]] == "wants a list"
    assert names[specs[1].prompts[acts.index("no offer hotel")]] == "hotel has no match"


@pytest.mark.parametrize("method", ["vrb", "acer", "aldm", "gp-mbcm"])
def test_an_old_policy_says_what_it_said(specs, method, tmp_path):
    settings = settings_for(method, {}).model_dump()
    run = Run(
        tmp_path, Record(world="dialogue", method=method, seed=0, settings=settings, environment_version=1)
    )
    rng, like = (
        np.random.default_rng(1),
        jax.eval_shape(lambda s: method_of(run).blank_policy(specs[0], s), chance.root(0)),
    )

    def trained(path, leaf):
        if path[-1] == jax.tree_util.GetAttrKey("root"):  # a covariance under the prior's
            return np.broadcast_to(0.3 * np.eye(leaf.shape[-1], dtype=np.float32), leaf.shape)
        if leaf.dtype == bool:
            return np.eye(*leaf.shape, dtype=bool) | (rng.random(leaf.shape) < 0.01)
        return rng.normal(0, 0.3, leaf.shape).astype(np.float32) if leaf.shape else np.float32(0.5)

    old = jax.tree.map_with_path(trained, like)
    save_tree(tmp_path / POLICY, old)
    # The committee's uncertainty grows with a feature that it never saw, which can tip a vote.
    before, now = observations(specs[1], 0 if method == "gp-mbcm" else 0.5)
    said = np.asarray(load_policy(run, specs[1]).act(now))
    assert (said[:, :ACTS] == np.asarray(old.act(before))).all()
    assert said[:, :ACTS].any(1).all()
    assert not said[:, ACTS:].any()


def test_the_stored_estimator_gives_the_same_rewards(specs, stored_town_run):
    run, (before, now) = Run.open(stored_town_run), observations(specs[1], 0.5)
    method = method_of(run)
    like = jax.eval_shape(lambda seed: method.blank_estimator(specs[0], seed), chance.root(0))

    def turns(seen):
        action, zeros = seen.mask & (np.arange(seen.mask.shape[1]) < ACTS), np.zeros(200, np.float32)
        outcome = Outcome(np.full(200, Ending.NONE, np.int32), zeros, zeros, zeros > 0)
        return Turns(
            seen, action & (np.arange(action.shape[1]) % 9 == 0), seen.features[::-1], outcome, zeros, zeros
        )

    expected = method.log_d(load_tree(run.path / ESTIMATOR, like)[0], None, turns(before))
    assert np.std(expected) > 0.1
    assert load_reward(run, specs[1])(turns(now)) == pytest.approx(np.asarray(expected), abs=1e-4)
