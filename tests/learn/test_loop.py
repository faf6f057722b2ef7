import os
import subprocess
import sys
from pathlib import Path

import pytest
from probes import echo_material, success_rate

from rejoinder.learn.methods import settings_for
from rejoinder.runs.folder import POLICY, Record, Run
from rejoinder.training.policy import iteration
from rejoinder.training.policy.loop import CHECKS, fit

ITERATION = 64 * 6
SETTINGS = {"cloning_steps": 0, "width": 16, "episodes": 64, "steps": 6, "batches": 2, "policy_rate": 0.01}
SETTINGS |= {"turns": 80 * ITERATION}


class KilledError(Exception):
    pass


@pytest.fixture(scope="module")
def material():
    return echo_material("set")


def new_run(path, **changes):
    path.mkdir(exist_ok=True)
    record = Record(world="story", method="ppo", seed=0, settings=SETTINGS | changes, environment_version=1)
    return Run.create(path, record)


def flat(policy):
    return {"score": 0.5}


def test_ppo_learns_from_rollouts_that_lag_an_update_behind(material, tmp_path):
    fitted = fit(new_run(tmp_path), material, flat)
    assert success_rate(fitted.first, material) < 0.5
    assert success_rate(fitted.policy, material) == 1


@pytest.mark.parametrize("killed_after", [1, 35])
def test_a_resumed_run_learns_from_the_rollout_that_was_waiting(material, tmp_path, killed_after):
    def watch(row):
        if row["iteration"] == killed_after:
            raise KilledError

    fit(new_run(tmp_path / "whole"), material, flat)
    with pytest.raises(KilledError):
        fit(new_run(tmp_path / "cut"), material, flat, watch)
    fit(Run.open(tmp_path / "cut"), material, flat)
    assert (tmp_path / "cut" / POLICY).read_bytes() == (tmp_path / "whole" / POLICY).read_bytes()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs a way to confine a process to a core")
def test_one_core_gives_the_same_weights_as_all(material, tmp_path):
    fit(new_run(tmp_path / "all"), material, flat)
    program = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
        "import sys; sys.path += sys.argv[2:]\n"
        "from test_loop import *; fit(new_run(Path(sys.argv[1])), echo_material('set'), flat)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "one", *Path(__file__).parents[:2]], check=True)
    assert (tmp_path / "one" / POLICY).read_bytes() == (tmp_path / "all" / POLICY).read_bytes()


def test_two_actors_give_the_same_weights_as_one(material, tmp_path, monkeypatch):
    for cores in (1, 8):
        monkeypatch.setattr(iteration, "cpu_count", lambda cores=cores: cores)
        fit(new_run(tmp_path / str(cores)), material, flat)
    assert (tmp_path / "1" / POLICY).read_bytes() == (tmp_path / "8" / POLICY).read_bytes()


@pytest.mark.parametrize(
    ("others", "checks"),
    [([0.1, 0.3, 0.3, 0.302, 0.9], 4), ([0.1, 0.3, 0.2, 0.4, 0.3, 0.5, 0.6, 0.7, 0.8], CHECKS)],
    ids=["levelled", "rising"],
)
def test_a_run_ends_one_check_after_its_scores_have_levelled(material, tmp_path, others, checks):
    scores, progress = iter(others), []
    fitted = fit(
        new_run(tmp_path, patience=2),
        material,
        lambda policy: {"score": 0.5, "other": next(scores)},
        lambda row: progress.append(row["progress"]),
        awaited=("score", "other"),
    )
    assert fitted.history.turns == SETTINGS["turns"] * checks // CHECKS
    assert progress == sorted(set(progress))
    assert progress[-2] > 0.9  # so the learning rate has fallen all the way


def test_whoever_gives_the_turns_gets_them_all():
    assert settings_for("vrb", {}).patience > 0
    assert settings_for("vrb", {"turns": 10**6}).patience == 0
    assert settings_for("vrb", {"turns": 10**6, "patience": 3}).patience == 3
