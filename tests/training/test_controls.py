"""The controls, and the scores of each dialogue. One compiled program serves most of it."""

import pytest

import rejoinder
from rejoinder.dialogue.expert import SCRIPT
from rejoinder.runs.dialogue import task_of
from rejoinder.runs.folder import Run
from rejoinder.runs.models import load_policy
from rejoinder.training import tuning
from rejoinder.training.evaluation.live_controls import with_control
from rejoinder.training.evaluation.policies import CONTROLS
from rejoinder.training.simulator import Simulator
from rejoinder.training.transcripts import CAUSES


def test_on_a_noisy_line_the_script_beats_the_other_controls(town_run):
    scores = {
        name: rejoinder.evaluate(town_run, control=name, user="shopper", noise=0.3) for name in CONTROLS
    }
    zeros, random, echo, script = (each["strict_success"] for each in scores.values())
    assert zeros < echo - 0.5 and echo < script and random < script
    assert scores["echo"]["needless_checks"] > 0.5 > scores["zeros"]["needless_checks"] == 0


def test_the_script_plays_in_place_of_a_worse_policy(town_run, tmp_path):
    run = rejoinder.train("town", out=tmp_path, turns=0, settings={"cloning_steps": 0})
    assert (run.result["ships"], Run.open(town_run).result["ships"]) == ("script", "policy")
    own, script = (rejoinder.evaluate(run, noise="reader", control=name) for name in (None, "script"))
    assert own["failed_numbers"] == script["failed_numbers"]
    assert run.result["strict_success"] > 0.95 > run.result["start"]["strict_success"]
    wish = [["Inform", "hotel", "area", "harbour"]]
    agent = rejoinder.Agent.load(run)
    assert agent.conversation().respond(wish) == with_control(agent, "script").conversation().respond(wish)
    (tmp_path / "script.json").write_text("{}")
    with pytest.raises(rejoinder.RejoinderError, match=r"script\.json: damaged"):
        rejoinder.Agent.load(run)


def test_read_backs_prevent_unwanted_bookings(town_run):
    def unwanted(**options):
        return rejoinder.evaluate(town_run, control="script", user="shopper", **options)["unwanted_bookings"]

    assert unwanted() == unwanted(read_back=False) == 0
    assert 0 < unwanted(noise=0.3) < unwanted(noise=0.3, read_back=False) / 2


def test_each_dialogue_has_its_scores_and_its_cause(town_run):
    scores = rejoinder.evaluate(town_run, user="shopper", noise=0.3, dialogues=1200)
    failed = [each for each in scores["each"] if not each["strict_success"]]
    assert [each["number"] for each in failed] == scores["failed_numbers"]
    assert len(failed) == round(1200 * (1 - scores["strict_success"]))
    assert {each["cause"] for each in failed} == set(scores["examples"]) <= set(CAUSES)
    assert all(example["causes"][0][0] == cause for cause, example in scores["examples"].items())


def test_tuning_finds_that_checks_pay(town_run, monkeypatch):
    choices = type(SCRIPT)(*((value,) for value in SCRIPT))._replace(checks_under=(0, SCRIPT.checks_under))
    monkeypatch.setattr(tuning, "CHOICES", choices)
    monkeypatch.setattr(tuning, "script_for", lambda noise: SCRIPT._replace(checks_under=0))
    simulator = Simulator(task_of(run := Run.open(town_run)))
    assert tuning.tune_script(simulator, load_policy(run, simulator.spec), batches=1) == SCRIPT


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"control": "eco"}, "Did you mean 'echo'"),
        ({"rules": "bare"}, "learned under the guided rules"),
        ({"user": "json:JSONDecoder"}, "no subclass"),
    ],
)
def test_a_wrong_choice_is_named(town_run, options, said):
    with pytest.raises(rejoinder.RejoinderError, match=said):
        rejoinder.evaluate(town_run, **options)
