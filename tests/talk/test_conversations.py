"""Kinds of conversation that bots get wrong, in words, and the command that replays them."""

import json
from functools import cache
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rejoinder import RejoinderError, TextAgent
from rejoinder.cli import app
from rejoinder.talk.understanding import Heard
from rejoinder.training.evaluation.conversation_tests import first_failure, read_tests
from rejoinder.training.outside.evaluation import evaluate_agent

FILES = {
    path.stem: read_tests(path) for path in sorted(Path(__file__).with_name("conversations").glob("*.toml"))
}
CASES = {f"{task}: {each.name}": (task, each) for task, tests in FILES.items() for each in tests.conversation}
load = cache(lambda run, now: TextAgent.load(run, now=now))


@pytest.mark.parametrize("case", CASES)
def test_it_goes_right(case, request):
    task, expected = CASES[case]
    speaker = load(request.getfixturevalue(f"{task}_run"), FILES[task].now)
    assert first_failure(speaker.chat(), expected) is None


def test_the_command_names_each_kind_of_mismatch(town_run, tmp_path):
    turns = [
        'has = "Hello"',
        'has = "Goodbye"',
        'lacks = ["hello"]',
        'heard = [["Inform", "hotel", "area", "harbour"]]',
        'bookings = [{ name = "El Faro" }]',
    ]
    file = tmp_path / "tests.toml"
    file.write_text(
        "".join(f"[[conversation]]\nname = 'x'\nturns = [{{ say = 'hello', {t} }}]\n" for t in turns)
    )
    done = CliRunner().invoke(app, ["test", str(town_run), str(file), "--json"])
    result = json.loads(done.stdout)
    assert (done.exit_code, result["passed"], result["failed"]) == (1, 1, 4)
    assert result["failures"][0]["faults"] == ["the reply lacks 'Goodbye'"]


@pytest.mark.parametrize(
    "text", ["", "conversation = []", "[[conversation]]\nname = 'x'\nturns = [{ sya = 'hi' }]"]
)
def test_a_file_that_tests_nothing_is_refused(text, tmp_path):
    (tmp_path / "tests.toml").write_text(text)
    with pytest.raises(RejoinderError, match=r"tests\.toml"):
        read_tests(tmp_path / "tests.toml")


def test_simulated_users_succeed_only_when_they_are_understood(town_run):
    class Deaf:
        def understand(self, text, context):
            return Heard([])

    speaker, answers = TextAgent.load(town_run, understanding=Deaf()), []

    class DeafAgent:
        def reset(self):
            self.chat = speaker.chat()

        def say(self, text):
            answers.append(self.chat.say(text))
            return answers[-1]

    assert evaluate_agent(town_run, text=True, dialogues=30, selection=True)["strict_success"] >= 0.7
    assert evaluate_agent(DeafAgent(), text=True, dialogues=3)["strict_success"] == 0
    assert {answer.failed for answer in answers} == {True}
