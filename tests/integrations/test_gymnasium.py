import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rejoinder import RejoinderError
from rejoinder.integrations.gymnasium import DIALOGUE, INTERROGATION

pytestmark = pytest.mark.usefixtures("briefly")
OPTIONS = {
    DIALOGUE: {"task": str(Path(__file__).parents[2] / "examples" / "clinic")},
    INTERROGATION: {"case": "lighthouse"},
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", OPTIONS)
def test_the_checker_passes(name):
    env = gymnasium.make(name, **OPTIONS[name]).unwrapped
    check_env(env)
    assert len(set(env.act_names)) == len(env.reset()[1]["action_mask"])
    assert len(set(env.feature_names)) == env.observation_space.shape[0]
    with pytest.raises(RejoinderError, match="one action of"):
        env.step([0, 1])


@pytest.mark.parametrize("name", OPTIONS)
def test_vectors_repeat_with_a_seed_and_restart_after_an_ending(name):
    envs = gymnasium.make_vec(name, 5, **OPTIONS[name])
    assert envs.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.NEXT_STEP

    def play(seed):
        envs.reset(seed=seed)
        envs.action_space.seed(0)
        steps = [envs.step(envs.action_space.sample()) for _ in range(envs.unwrapped.horizon + 2)]
        assert all(step[0] in envs.observation_space for step in steps)
        return np.array([step[1] for step in steps]), np.array([step[2] | step[3] for step in steps])

    rewards, ended = play(1)
    assert ended.any(0).all()
    assert not rewards[1:][ended[:-1]].any()
    assert not ended[1:][ended[:-1]].any()
    assert (rewards == play(1)[0]).all()
    assert (rewards != play(2)[0]).any()


@pytest.mark.parametrize(("helpful", "least", "most"), [(True, 15, 20), (False, 0, 0)])
def test_telling_all_succeeds_and_saying_nothing_does_not(helpful, least, most):
    env, successes = gymnasium.make(DIALOGUE, **OPTIONS[DIALOGUE]), 0
    useful = np.array([not name.startswith(("request", "offer")) for name in env.unwrapped.act_names])
    for seed in range(20):
        (_, info), over = env.reset(seed=seed), False
        while not over:
            _, reward, terminated, truncated, info = env.step(info["action_mask"] & useful & helpful)
            over = terminated or truncated
        assert (reward > 0) == info["is_success"]
        assert info["strict_success"] == info["is_success"] and {"turns", "inform_f1", "match"} < info.keys()
        successes += info["is_success"]
    assert least <= successes <= most


@pytest.mark.parametrize(("name", "score"), [(DIALOGUE, "turns"), (INTERROGATION, "steps")])
@pytest.mark.parametrize("limit", [{}, {"max_episode_steps": 3}])
def test_a_vector_equals_gymnasiums_own_with_a_list_of_seeds(name, score, limit):
    def play(mode):
        envs = gymnasium.make_vec(name, 2, mode, **OPTIONS[name], **limit)
        first, _ = envs.reset(seed=[5, 70])
        envs.action_space.seed(0)
        steps = [envs.step(envs.action_space.sample()) for _ in range(10 if limit else 200)]
        scores = [step[4][score].tolist() for step in steps if score in step[4] and not limit]
        return [first.tolist(), scores, *([part.tolist() for part in step[:4]] for step in steps)]

    ours = play("vector_entry_point")
    assert ours == play("sync")
    assert ours[4][3] == [True, True] if limit else ours[1]


def test_masks_have_maskable_ppos_two_entries_for_each_act():
    env = gymnasium.make(DIALOGUE, **OPTIONS[DIALOGUE])
    _, info = env.reset(seed=0)
    may_omit, may_say = env.unwrapped.action_masks().reshape(env.action_space.n, 2).T
    assert may_omit.all() and (may_say == info["action_mask"]).all() and not may_say.all()


GUEST = """
import os, gymnasium, jax, pytest, rejoinder, rejoinder.integrations.gymnasium
from jax._src.xla_bridge import backends_are_initialized

before = dict(jax.config.values), dict(os.environ)
rejoinder.train, rejoinder.Agent, rejoinder.TextAgent, rejoinder.study, rejoinder.train_detective
gymnasium.make("rejoinder/Dialogue-v1")
assert not backends_are_initialized()
envs = gymnasium.make_vec("rejoinder/Interrogation-v1", 2, "async")
envs.reset(seed=0)
envs.step(envs.action_space.sample())
envs.close()

gymnasium.make("rejoinder/Interrogation-v1").reset()
assert before == (dict(jax.config.values), dict(os.environ))
with pytest.raises(rejoinder.RejoinderError, match="spawn"):
    gymnasium.make_vec("rejoinder/Interrogation-v1", 1, "async").reset()
"""


def test_nothing_starts_at_import_so_async_vectors_work_and_the_hosts_options_stay(monkeypatch):
    for name in ("XLA_PYTHON_CLIENT_PREALLOCATE", "OPENBLAS_NUM_THREADS"):  # a host need not have set them
        monkeypatch.delenv(name, raising=False)
    # Importing the reader does set these two: the first itself, and the second through threadpoolctl.
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("KMP_DUPLICATE_LIB_OK", "True")
    done = subprocess.run([sys.executable, "-c", GUEST], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
