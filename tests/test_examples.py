"""Each example runs, in one process and on one task, so that they share compiled programs."""

import re
import runpy
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

import rejoinder
from rejoinder.dialogue.users import USERS
from rejoinder.files import read_json
from rejoinder.learn.methods import METHODS
from rejoinder.training.evaluation.outcome import WEIGHTS

pytestmark = pytest.mark.usefixtures("briefly")
EXAMPLES = Path(__file__).parents[1] / "examples"
BARE_RUN = next(Path(__file__).parent.glob("fixtures/bare-study/runs/*/seed-0"))


def run_example(name, *arguments):
    with redirect_stdout(StringIO()) as printed:
        runpy.run_path(str(EXAMPLES / name))["main"](*map(str, arguments))
    return printed.getvalue()


def success_in(printed):
    return float(re.search(r"strict success ([\d.]+\d)", printed)[1])


@pytest.fixture(autouse=True)
def _forget_what_examples_register():
    yield
    METHODS.pop("self-imitation", None)
    USERS.pop("curt", None)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    run = tmp_path_factory.mktemp("clinic") / "run"
    return run, run_example("own_task.py", run, "bc")


def test_own_task_trains_answers_and_books(clinic):
    run, printed = clinic
    assert success_in(printed) > 0.9
    assert "01632960005" in printed  # of the one cardiologist who takes at most 100
    assert "'Book', 'doctor', 'time', '14:15'" in printed
    assert "scripted" in (run / "run.json").read_text()


def test_own_method_trains(tmp_path):
    printed = run_example("own_method.py", tmp_path / "run", 1000)
    assert success_in(printed) > 0.9
    assert "policy_loss" in (tmp_path / "run" / "metrics.jsonl").read_text()


def test_own_user_hangs_up_on_questions(clinic):
    printed = run_example("own_user.py", clinic[0])
    assert 0.3 < success_in(printed) < success_in(clinic[1])
    assert int(re.search(r"(\d+) of", printed)[1]) > 0


def test_the_scripted_logs_rank_as_they_are_named(clinic):
    found = rejoinder.score(clinic[0], EXAMPLES / "clinic" / "scripted-logs.jsonl")
    assert [dialogue["id"] for dialogue in found["dialogues"]] == ["untruthful", "deaf", "helpful"]
    assert "no reward estimator" in found["notes"][0]


@pytest.mark.parametrize("name", ["wohnungen", "festival", "workshop"])
def test_the_example_tasks_load_without_warnings(name):
    found = rejoinder.check_task(EXAMPLES / "tasks" / name)
    assert (found["problems"], found["notes"]) == ([], [])


def test_the_judge_is_fitted_anew_and_ranks_another_tasks_failures_last(tmp_path):
    run_example("judge.py", "fit", BARE_RUN, tmp_path / "weights.json", "--dialogues", 20)
    assert read_json(tmp_path / "weights.json").keys() == read_json(WEIGHTS).keys()
    printed = run_example("judge.py", "test", BARE_RUN, BARE_RUN, "--dialogues", 200)
    assert float(re.search(r"AUC by success ([\d.]+\d)", printed)[1]) > 0.85


def test_the_estimators_signal_and_a_pair_of_dialogues_are_shown():
    printed = run_example("learned_reward.py", "signal", BARE_RUN)
    assert float(re.search(r"slope ([\d.]+\d)", printed)[1]) > 0
    assert run_example("learned_reward.py", "pair", BARE_RUN, BARE_RUN).count("hand-made return") == 2
