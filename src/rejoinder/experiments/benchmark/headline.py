"""Rejoinder beside ConvLab-3's rule dialogues, measured in one run."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rejoinder.errors import RejoinderError
from rejoinder.experiments.benchmark.commands import time_commands
from rejoinder.experiments.benchmark.processes import REJOINDER, Timed, timed
from rejoinder.files import cache_folder

Figures = dict[str, Any]
_WAYS = "cold", "warm", "python"


def benchmark(
    data: str | Path,
    convlab: str | Path | None = None,
    *,
    convlab_python: str | Path | None = None,
    everything: bool = False,
    postgres: str | None = None,
    announce: Callable[[str], None] = lambda _: None,
) -> Figures:
    """Measure default training on MultiWOZ in `data`, and with `everything` every other command too.

    `convlab` is a folder with ConvLab-3's `harness.py`, and a `setup.sh VENV DATA` that installs it.
    That is run once, into the cache, unless `convlab_python` names an interpreter that has ConvLab.
    `postgres` is the URL of a database in which searches of a million rows may be measured.
    """
    data = Path(data).resolve()
    peer = _peer_command(Path(convlab), convlab_python, data, announce) if convlab else None
    train = *REJOINDER, "train", "--task", "multiwoz", "--data", data, "--json"
    with tempfile.TemporaryDirectory() as scratch:
        folder, trained = Path(scratch), {}
        for caches in ("cold", "warm"):
            announce(f"Training on MultiWOZ with {caches} caches")
            trained[caches] = timed([*train, "--out", folder / caches], REJOINDER_CACHE=folder / "cache")
        announce("Training from Python")
        from_python = sys.executable, "-m", f"{__package__}.from_python", data, folder / "python"
        trained["python"] = timed(from_python, REJOINDER_CACHE=folder / "cache")
        announce("Timing the simulator and a live turn")
        inner = timed(
            [sys.executable, "-m", f"{__package__}.inner", folder / "warm"], REJOINDER_CACHE=folder / "cache"
        )
        figures = {"rejoinder": _ours(trained, inner.json())}
        if peer:
            announce("Evaluating ConvLab-3's rule agent on 1,000 dialogues")
            theirs = timed(peer, OMP_NUM_THREADS="1")
            figures["convlab"] = {
                "seconds": theirs.seconds,
                "processor_seconds": theirs.processor_seconds,
                "turns_per_second": theirs.json()["turns_per_cpu_s"],
            }
            figures["ratios"] = _ratios(figures["rejoinder"], figures["convlab"])
        return figures | (time_commands(data, folder, postgres, announce) if everything else {})


def _peer_command(
    folder: Path, python: str | Path | None, data: Path, announce: Callable[[str], None]
) -> list[str | Path]:
    harness = folder / "harness.py"
    if not harness.is_file():
        raise RejoinderError(f"{harness}: missing. --convlab names the folder of ConvLab-3's harness.")
    if python is None:
        home = cache_folder() / "convlab"
        python = home / "bin" / "python"
        if not (home / "ready").exists():
            if not shutil.which("bash"):
                raise RejoinderError("setup.sh needs bash. Or name ConvLab's Python with --convlab-python.")
            announce(f"Installing ConvLab-3 into {home}")
            timed(["bash", folder / "setup.sh", home, data])
            (home / "ready").touch()
    return [python, harness, "-n", "1000", "--agent", "convlab-rule"]


def _ours(trained: dict[str, Timed], inner: Figures) -> Figures:
    results = trained["cold"].json(), trained["warm"].json()
    per_core = trained["python"].json()["turns_per_processor_second"]
    rate = sum(each["turns_trained"] for each in results) / sum(each["train_seconds"] for each in results)
    return {
        "cores": inner["cores"],
        "cores_taken_by_others": max(each.other_cores for each in trained.values()),
        "learning_turns_per_second": rate,
        "learning_turns_per_core": per_core,
        "simulator_turns_per_second": inner["simulator_rate"],
        **{f"{way}_train_seconds": each.seconds for way, each in trained.items()},
        **{f"{way}_train_processor_seconds": each.processor_seconds for way, each in trained.items()},
        "peak_megabytes": max(each.megabytes for each in trained.values()),
        "respond_microseconds": inner["respond_seconds"] * 1e6,
        "text_turn_milliseconds": inner["say_seconds"] * 1e3,
        "multiply_gigaflops_per_core": inner["multiply_rate"] / 1e9,
        "share_of_multiply_rate": per_core * inner["operations_per_turn"] / inner["multiply_rate"],
        "turns_trained": results[0]["turns_trained"],
        "strict_success": results[0]["strict_success"],
        "inform_f1": results[0]["inform_f1"],
    }


def _ratios(ours: Figures, theirs: Figures) -> Figures:
    """ConvLab and a live turn run on one thread. The learning loop and the simulator have every core.

    The rates of ConvLab, of a live turn and of the loop per core are by processor time.
    """
    rate = theirs["turns_per_second"]
    return {
        "learning_loop": ours["learning_turns_per_second"] / rate,
        "learning_loop_per_core": ours["learning_turns_per_core"] / rate,
        "simulator": ours["simulator_turns_per_second"] / rate,
        "simulator_per_core": ours["simulator_turns_per_second"] / rate / ours["cores"],
        "live_turn": 1e6 / ours["respond_microseconds"] / rate,
        **{f"{way}_train_time": ours[f"{way}_train_seconds"] / theirs["seconds"] for way in _WAYS},
    }
