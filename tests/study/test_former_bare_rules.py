"""What release 0.2 stored as `bare` is now `paper`."""

import shutil
from pathlib import Path

import pytest
from compiling import brief_programs

import rejoinder
from rejoinder.experiments.report.results import read_results
from rejoinder.runs.folder import Run


@pytest.fixture
def former(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "fixtures" / "bare-study", tmp_path / "former")


@brief_programs()
def test_its_run_plays_as_it_did(former):
    run = Run.open(next(former.glob("runs/*/seed-0")))
    scores = rejoinder.evaluate(run, rules="paper")
    assert scores["strict_success"] == pytest.approx(run.result["strict_success"], abs=0.03)
    assert read_results(run.path).rows[0].group == "town, trained with agenda, paper rules"


def test_its_study_keeps_its_runs_its_controls_and_its_rules(former):
    for _ in range(2):
        study = rejoinder.study(former / "study.toml", former, cells=["VRB"])
        assert len(study.finished) == 1 and study.record.cells[0].training["rules"] == "paper"
    assert "script" in read_results(former).rows[0].controls
