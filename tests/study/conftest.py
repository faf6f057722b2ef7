import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

import rejoinder
from rejoinder.experiments.study.folder import Study
from rejoinder.files import read_json, write_json
from rejoinder.tasks.loading import TOWN

GRID = """
task = "my town"
controls = false

[common]
guard = false
cloning_rate = 0.002

[[grid]]
method = "vrb"
seeds = 2
turns = 12_288

[[grid]]
method = "bc"
seeds = 3
"""


@pytest.fixture
def stored(tmp_path):
    """A copy of the stored study."""
    return shutil.copytree(Path(__file__).parents[1] / "fixtures" / "study", tmp_path / "stored")


@pytest.fixture(scope="session")
def write_grid():
    def write(folder, more=""):
        """A small study's file, beside a task of its own."""
        shutil.copytree(TOWN, folder / "my town", dirs_exist_ok=True)
        (folder / "grid.toml").write_text(GRID + more)
        return folder / "grid.toml"

    return write


@pytest.fixture(scope="session")
def uninterrupted(tmp_path_factory, write_grid):
    """That study as one local worker trained it, and the lines that it said."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "uninterrupted"
    with FileLock(folder.with_suffix(".lock")):  # pytest's workers share one
        if not (folder / "said.json").exists():
            said = []
            rejoinder.study(write_grid(folder), folder / "out", workers=1, say=said.append)
            write_json(folder / "said.json", said)
    return Study.open(folder / "out"), read_json(folder / "said.json")


@pytest.fixture(scope="session")
def outcome():
    def of(study):
        """Each finished run's weights, scores and metrics, without the timings."""
        from rejoinder.runs.folder import POLICY, Run

        return {
            path.relative_to(study.path): (
                (path / POLICY).read_bytes(),
                Run.open(path).result | {"train_seconds": 0},
                [row | {"turns_per_second": 0} for row in Run.open(path).read_metrics()],
            )
            for path in study.finished
        }

    return of
