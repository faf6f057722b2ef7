"""Runs under faults: whatever happens, the last good state stays and the message says what to do."""

import errno
import gc
import json
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest
from probes import echo_material

import rejoinder
from rejoinder import RejoinderError
from rejoinder.runs.folder import CHECKPOINT, METRICS, POLICY, RECORD, RESULT, Record, Run, claim
from rejoinder.training.policy.loop import fit
from rejoinder.training.simulator import Simulator

TURNS = 100_000
SETTINGS = {"turns": TURNS, "guard": False}  # so that the policy compared is the last one
COMMAND = [sys.executable, "-m", "rejoinder", "train"]


class KilledError(BaseException):
    pass


@pytest.fixture(scope="module")
def simulator():
    return Simulator(rejoinder.load_task("town"))


@pytest.fixture(scope="module")
def whole(simulator, tmp_path_factory):
    return rejoinder.train(simulator, settings=SETTINGS, out=tmp_path_factory.mktemp("whole"))


@pytest.fixture
def unfinished(whole, tmp_path):
    """A run that stopped just before it wrote its result."""
    path = shutil.copytree(whole.path, tmp_path / "run")
    (path / RESULT).unlink()
    return path


def outcome(run):
    """All that a run holds but its timings."""
    run = Run.open(run)
    rows = [row | {"turns_per_second": 0} for row in run.read_metrics()]
    return (run.path / POLICY).read_bytes(), rows, run.result | {"train_seconds": 0}


def test_training_is_finite_and_no_worse_than_its_start(whole):
    assert all(math.isfinite(value) for row in whole.read_metrics() for value in row.values())
    assert whole.result["strict_success"] >= max(0.99, whole.result["start"]["strict_success"] - 0.002)
    assert whole.result["turns_trained"] == 25 * 4096
    assert "scripted" in whole.record.notes[0]


def test_another_seed_gives_other_weights(simulator, whole, tmp_path):
    assert (
        outcome(rejoinder.train(simulator, settings=SETTINGS, seed=1, out=tmp_path))[0] != outcome(whole)[0]
    )


def test_killed_at_twenty_random_moments_a_run_ends_the_same(simulator, whole, tmp_path, monkeypatch):
    rng, kills, moments = random.Random(0), 0, 0

    def moment(_):
        """Called after each iteration, and in each write between the draft and its renaming."""
        nonlocal moments
        moments -= 1
        if moments == 0:
            raise KilledError

    monkeypatch.setattr(os, "fsync", moment)
    while not (tmp_path / RESULT).exists():
        moments = rng.randint(1, 6) if kills < 20 else 0
        try:
            rejoinder.train(
                simulator, settings=SETTINGS, out=tmp_path, resume=(tmp_path / RECORD).exists(), watch=moment
            )
        except KilledError:
            kills += 1
    assert kills == 20
    assert outcome(tmp_path) == outcome(whole)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_and_sigkill_leave_a_run_that_goes_on(whole, tmp_path):
    def stop(how, *options):
        rows = len(Run.open(tmp_path).read_metrics()) if options == ("--resume",) else 1
        process = subprocess.Popen([*COMMAND, "--out", tmp_path, *options], stderr=subprocess.PIPE, text=True)
        while not (tmp_path / METRICS).exists() or len(Run.open(tmp_path).read_metrics()) <= rows:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        process.send_signal(how)
        return process.communicate()[1], process.returncode

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on ignoring it
    said, status = stop(signal.SIGINT, "--turns", str(TURNS), "--set", "guard=false")
    assert status == 130
    assert f"rejoinder train --resume --out {tmp_path}" in said
    assert rejoinder.evaluate(tmp_path)["strict_success"] > 0.9
    assert stop(signal.SIGKILL, "--resume")[1] == -signal.SIGKILL

    done = subprocess.run(
        [*COMMAND, "--out", tmp_path, "--resume", "--json"], capture_output=True, check=True
    )
    assert json.loads(done.stdout)["turns_trained"] == whole.result["turns_trained"]
    assert outcome(tmp_path) == outcome(whole)


def test_a_full_disk_leaves_the_last_state(simulator, unfinished, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = {path: path.read_bytes() for path in unfinished.rglob("*.*")}
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RejoinderError, match=r"No space left.*intact"):
        rejoinder.train(simulator, out=unfinished, resume=True)
    assert {path: path.read_bytes() for path in unfinished.rglob("*.*")} == before


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-99], lambda data: data[:-9] + b"bit flips"], ids=["cut", "altered"]
)
def test_a_damaged_checkpoint_is_refused(simulator, whole, unfinished, damage):
    (unfinished / CHECKPOINT).write_bytes(damage((unfinished / CHECKPOINT).read_bytes()))
    with pytest.raises(RejoinderError, match=f"{CHECKPOINT}: missing or damaged"):
        rejoinder.train(simulator, out=unfinished, resume=True)
    assert (unfinished / POLICY).read_bytes() == outcome(whole)[0]


def test_a_run_is_not_shared_overwritten_or_changed(simulator, unfinished, tmp_path):
    with claim(unfinished, resume=True), pytest.raises(RejoinderError, match="another process"):
        rejoinder.train(simulator, out=unfinished, resume=True)
    with pytest.raises(RejoinderError, match=r"already holds files.*--resume"):
        rejoinder.train(simulator, out=unfinished)
    with pytest.raises(RejoinderError, match="already holds files"):
        rejoinder.train(simulator, out=tmp_path)
    with pytest.raises(RejoinderError, match="seed = 0, not 4"):
        rejoinder.train(simulator, out=unfinished, resume=True, seed=4)


def test_training_gives_the_garbage_collector_back_as_it_was(unfinished):
    before, during = gc.get_threshold(), []
    gc.set_threshold(700, 10, 10)
    try:
        rejoinder.train(out=unfinished, resume=True, announce=lambda _: during.append(gc.get_threshold()))
        assert during[0][0] > gc.get_threshold()[0] == 700
    finally:
        gc.set_threshold(*before)


def test_a_newer_format_is_refused(unfinished):
    (unfinished / RECORD).write_text('{"format": 2}')
    with pytest.raises(RejoinderError, match=r"format 2.*Upgrade"):
        rejoinder.evaluate(unfinished)


def test_divergence_stops_with_the_last_good_policy(simulator, tmp_path):
    with pytest.raises(RejoinderError, match="diverged"):
        rejoinder.train(simulator, settings=SETTINGS | {"value_rate": 1e30}, out=tmp_path)
    assert rejoinder.evaluate(tmp_path)["strict_success"] > 0.9


@pytest.mark.parametrize(("last", "guarded"), [(0.4, True), (0.5, False)])
def test_the_guard_keeps_the_best_policy_only_if_the_last_is_worse_than_the_first(tmp_path, last, guarded):
    settings = {"turns": 3 * 64, "episodes": 16, "steps": 4, "width": 8, "cloning_steps": 0, "warm_up": 0}
    run = Run.create(
        tmp_path, Record(world="story", method="ppo", seed=0, settings=settings, environment_version=1)
    )
    scores, judged = iter([0.5, 0.9, 0.7, last]), []
    fitted = fit(run, echo_material("set"), lambda policy: judged.append(policy) or {"score": next(scores)})
    assert fitted.guarded == guarded
    assert fitted.policy is judged[1 if guarded else 3]
    assert fitted.score == (0.9 if guarded else last)


def test_the_stored_run_opens_whole(stored_town_run):
    run, scores = Run.open(stored_town_run), rejoinder.evaluate(stored_town_run, samples=1)
    assert (run.record.format, len(run.read_metrics())) == (1, 148)
    assert scores["strict_success"] >= 0.99
    assert scores["samples"][0]["turns"][0]["reward"] < 0
