import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import jax
import psutil
import pytest

import rejoinder
from rejoinder import RejoinderError
from rejoinder.experiments.study import running
from rejoinder.experiments.study.jobs import attempt
from rejoinder.experiments.study.sharing import Outcome
from rejoinder.runs.folder import RECORD, RESULT
from rejoinder.training.simulator import Simulator


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def simulator():
    return Simulator(rejoinder.load_task("town"))


@pytest.fixture
def in_process(monkeypatch, simulator):
    """Let this process be the study's one worker, so that tests share what it has traced."""

    def share(jobs, workers):
        return (Outcome(path, attempt(job, simulator, path), 0) for path, job in jobs.items())

    monkeypatch.setattr(running, "share", share)


@pytest.fixture
def finished(uninterrupted, tmp_path):
    return shutil.copytree(uninterrupted[0].path, tmp_path / "out")


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def workers_of(study):
    children = psutil.Process(study.pid).children()
    return [child for child in children if "popen_loky" in " ".join(child.cmdline())]


def test_runs_go_seed_by_seed_across_cells(uninterrupted):
    study, said = uninterrupted
    order = [line.split("] ")[1].split(":")[0].replace(" (agenda), seed", "") for line in said[2:]]
    assert order == ["VRB 0", "BC 0", "VRB 1", "BC 1", "BC 2"]
    assert study.finished == study.run_paths and not study.failures


def test_a_study_stopped_at_twenty_random_writes_ends_as_the_uninterrupted_one(
    uninterrupted, outcome, write_grid, tmp_path, in_process, monkeypatch
):
    """Every write is a rename, so the moments just before them give every state that a kill can leave."""
    replace, rng, file = Path.replace, random.Random(0), write_grid(tmp_path)
    allowed = 0

    def replace_unless_killed(draft, path):
        nonlocal allowed
        if tmp_path in path.parents and (allowed := allowed - 1) < 0:
            shutil.copy(draft, draft.with_suffix(".left"))
            raise Killed
        return replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_unless_killed)
        for _ in range(20):
            allowed = rng.randrange(7)
            with pytest.raises(Killed):
                rejoinder.study(file, tmp_path / "out")
    assert list(tmp_path.glob(f"out/runs/*/*/{RESULT}"))
    assert outcome(rejoinder.study(file, tmp_path / "out")) == outcome(uninterrupted[0])


def test_more_seeds_and_cells_add_runs_and_compile_nothing_and_a_failure_stops_no_other(
    finished, write_grid, tmp_path, in_process
):
    written = {path: path.stat().st_mtime_ns for path in finished.glob("runs/*/*/*")}
    more = '\n[[grid]]\nmethod = "bc"\nseeds = 1\ncloning_rate = [1e38, 0.001]'
    file = write_grid(tmp_path, more)
    file.write_text(file.read_text().replace("seeds = 3", "seeds = 4"))
    assert len(rejoinder.study(file, finished, cells="BC").finished) == 6

    events = []
    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))
    study = rejoinder.study(file, finished)
    jax.monitoring.clear_event_listeners()

    assert (len(study.finished), len(study.run_paths)) == (7, 8)
    assert ["diverged" in cause for cause in study.failures.values()] == [True]
    assert not [event for event in events if "mlir" in event or "backend_compile" in event]
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert "diverged" in rejoinder.report(study).read_text()


def test_another_user_can_judge_finished_runs_as_evaluate_would(finished, write_grid, tmp_path, in_process):
    study = rejoinder.study(write_grid(tmp_path, 'judged_by = ["plain"]'), finished, seeds=1)
    (file,) = finished.glob("runs/*/*/users/plain.json")
    scores = json.loads(file.read_text())["scores"]
    assert "strict_success" in scores and not study.failures
    assert scores.items() <= rejoinder.evaluate(file.parents[1], user="plain").items()


def test_controls_are_scored_as_evaluate_would(finished, write_grid, tmp_path, in_process, monkeypatch):
    monkeypatch.setattr(
        "rejoinder.training.evaluation.policies.CONTROLS", ("echo", "script")
    )  # one program for both
    file = write_grid(tmp_path)
    file.write_text(file.read_text().replace("controls = false", "controls = true"))
    study = rejoinder.study(file, finished, cells="BC")
    (controls,) = (json.loads(path.read_text()) for path in finished.glob("controls/*/result.json"))
    assert list(controls) == ["echo", "script"] and not study.failures
    expected = rejoinder.evaluate(study.finished[0], control="script", noise="reader")
    assert controls["script"]["noisy"]["turns"] == expected["turns"] != controls["script"]["turns"]


def test_a_real_kill_leaves_no_worker_and_a_dead_worker_is_replaced(
    uninterrupted, outcome, write_grid, tmp_path, in_process
):
    file, out = write_grid(tmp_path), tmp_path / "out"
    command = [sys.executable, "-m", "rejoinder", "study", file, "--out", out, "--workers=1", "--cells=BC"]
    with subprocess.Popen(command) as study:
        try:
            workers = partial(workers_of, study)
            (first,) = wait_for(workers)
            first.kill()
            with pytest.raises(RejoinderError, match="another process is running this study"):
                rejoinder.study(file, out)
            wait_for(lambda: study.poll() or list(out.glob(f"runs/*/*/{RECORD}")))
            (second,) = workers()
        finally:
            study.kill()
    wait_for(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE)
    resumed = outcome(rejoinder.study(file, out, cells="BC"))
    assert len(resumed) == 3 and resumed.items() <= outcome(uninterrupted[0]).items()


def test_ctrl_c_stops_the_workers_and_says_how_to_go_on(write_grid, tmp_path):
    # A process that was started in the background inherits an order to ignore Ctrl-C.
    main = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); import rejoinder.__main__"
    command = [sys.executable, "-c", main, "study", write_grid(tmp_path), "--out", tmp_path / "out"]
    with subprocess.Popen([*command, "--workers=1"], stderr=subprocess.PIPE, text=True) as study:
        wait_for(lambda: study.poll() or list(tmp_path.glob("out/people/*")))
        (worker,) = workers_of(study)
        os.kill(study.pid, signal.SIGINT)
        said = study.communicate()[1]
    assert study.returncode == 130 and "The same command goes on" in said and "Traceback" not in said
    assert not worker.is_running()


def test_a_study_refuses_to_go_on_with_other_data(finished, write_grid, tmp_path):
    file = write_grid(tmp_path, '\n[[grid]]\nmethod = "ppo"')
    with (tmp_path / "my town" / "hotels.csv").open("a") as table:
        table.write("\n")
    with pytest.raises(RejoinderError, match=r"begun on other data \(hotels.csv\)"):
        rejoinder.study(file, finished)


def test_begun_cells_keep_their_settings_when_the_defaults_change(stored, monkeypatch):
    from rejoinder.learn.methods import METHODS

    class Changed(METHODS["bc"][1]):
        cloning_steps: int = 7

    monkeypatch.setitem(METHODS, "bc", (METHODS["bc"][0], Changed))
    said = []
    study = rejoinder.study(stored / "study.toml", stored, say=said.append)
    assert len(study.finished) == 5 and study.record.cells[1].training["settings"]["cloning_steps"] != 7
    assert any(line.startswith("BC (agenda) keeps the default settings") for line in said)


def test_workers_get_a_registered_method_if_they_can_import_it(tmp_path, monkeypatch):
    from rejoinder.learn.methods import METHODS

    (tmp_path / "own_method.py").write_text(
        "from rejoinder.learn.methods.cloning import Cloning\n"
        "class Own(Cloning):\n"
        "    def blank_policy(self, spec, seed):\n"
        "        print('noise on standard output', flush=True)\n"
        "        raise ValueError('reached')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from own_method import Own

    file, out = tmp_path / "own.toml", tmp_path / "out"
    file.write_text('controls = false\n[[grid]]\nmethod = "own"\nseeds = 1')
    monkeypatch.setitem(METHODS, "own", (Own, METHODS["bc"][1]))
    (cause,) = rejoinder.study(file, out, workers=1).failures.values()
    assert cause.startswith("ValueError: reached") and "own_method.py" in cause

    class Local(Own):
        pass

    monkeypatch.setitem(METHODS, "own", (Local, METHODS["bc"][1]))
    with pytest.raises(RejoinderError, match="cannot import Local"):
        rejoinder.study(file, out)


def test_folders_that_are_not_this_study_are_left_alone(stored, tmp_path):
    file = stored / "study.toml"
    with pytest.raises(RejoinderError, match="holds files and is not a study"):
        rejoinder.study(file, tmp_path)
    with pytest.raises(RejoinderError, match="a study of the task town"):
        rejoinder.study("bottleneck", stored)
    with pytest.raises(RejoinderError, match="fits no cell"):
        rejoinder.study(file, stored, cells="PPO")
    (stored / "study.json").write_text('{"format": 2}')
    for open_it in (partial(rejoinder.study, file), rejoinder.report):
        with pytest.raises(RejoinderError, match=r"format 2.*Upgrade"):
            open_it(stored)
