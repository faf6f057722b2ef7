from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rejoinder import RejoinderError
from rejoinder.integrations.gymnasium import DIALOGUE, INTERROGATION

OPTIONS = {
    DIALOGUE: {"task": str(Path(__file__).parents[2] / "examples" / "clinic")},
    INTERROGATION: {"case": "lighthouse"},
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", OPTIONS)
def test_the_checker_passes(name):
    env = gymnasium.make(name, **OPTIONS[name]).unwrapped
    check_env(env)
    assert len(env.act_names) == len(env.action_masks())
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
        successes += info["is_success"]
    assert least <= successes <= most
