"""Anyone's agent and anyone's user, on a small clinic whose right answers are known."""

import json
import os
import re
import sys

import pytest
from compiling import brief_programs
from models import completion, model_server
from typer.testing import CliRunner

import rejoinder
from rejoinder import RejoinderError
from rejoinder.cli import app
from rejoinder.commands import join_command
from rejoinder.training.outside.replies import acts_in

TASK = """
name = "clinic"
[domains.doctor]
table = "doctors.csv"
search = ["field", "area"]
request = ["phone"]
label = "name"
book = { day = ["monday", "tuesday", "friday"] }
"""
DOCTORS = [
    {"name": f"Doctor {name}", "field": field, "area": area, "phone": f"0163296000{number}"}
    for number, (name, field, area) in enumerate(
        [
            ("Ash", "eyes", "north"),
            ("Birch", "eyes", "south"),
            ("Cedar", "skin", "north"),
            ("Elm", "skin", "south"),
        ]
    )
]


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    rows = [DOCTORS[0].keys(), *(doctor.values() for doctor in DOCTORS)]
    (folder / "doctors.csv").write_text("\n".join(map(",".join, rows)))
    (folder / "task.toml").write_text(TASK)
    return rejoinder.load_task(folder)


class Receptionist:
    """Tells all about the first doctor who fits, and books once there is a day. `slips` overrule facts."""

    def __init__(self, **slips):
        self.slips = slips

    def reset(self):
        self.wishes = {}

    def respond(self, acts):
        self.wishes |= {slot: value for intent, _, slot, value in acts if intent == "Inform"}
        fitting = [
            row for row in DOCTORS if all(self.wishes.get(k, v) in (v, "dontcare") for k, v in row.items())
        ]
        if not fitting:
            return [["NoOffer", "doctor", "none", "none"]]
        told = fitting[0] | {"day": self.wishes.get("day")} | self.slips
        return [
            ["Book" if slot == "day" else "Inform", "doctor", slot, value]
            for slot, value in told.items()
            if value
        ]

    def say(self, text):
        values = {
            "field": ["eyes", "skin"],
            "area": ["north", "south"],
            "day": ["monday", "tuesday", "friday"],
        }
        heard = [
            ["Inform", "doctor", slot, word]
            for slot in values
            for word in values[slot]
            if word in text.lower()
        ]
        told = {slot: value for _, _, slot, value in self.respond(heard)}
        booked = f" I have booked you in on {told['day']}." if "day" in told else ""
        return "{name} sees to {field} in the {area}. Ring {phone}.".format(**told) + booked


class Blunt:
    """Says the whole goal at once, and leaves."""

    def __init__(self, task, goal, rng):
        self.wishes = goal["doctor"]["search"] | goal["doctor"]["book"]

    def respond(self, reply):
        return None if reply else [["Inform", "doctor", *wish] for wish in self.wishes.items()]


class Typing(Blunt):
    def respond(self, reply):
        return None if reply else f"A doctor, please: {', '.join(self.wishes.values())}"


@pytest.mark.parametrize("user", [Blunt, Typing, "plain"])
@brief_programs()
def test_a_truthful_agent_succeeds(clinic, user):
    scores = rejoinder.evaluate_agent(Receptionist(), clinic, user=user, dialogues=30, samples=1)
    assert scores["strict_success"] == scores["match"] == 1 and len(scores["each"]) == 30
    assert scores["inform_f1"] < 1 and scores["samples"][0]["turns"][0]["system"]


@pytest.mark.parametrize(
    ("slips", "cause"),
    [
        ({"phone": "01632960999"}, "wrong_values"),
        ({"phone": None}, "unanswered"),
        ({"day": None}, "not_booked"),
        ({"name": None}, "not_booked"),
        ({"name": "Doctor Nobody"}, "not_booked"),
        ({"day": "friday"}, "wrong_details"),
        (DOCTORS[0], "wrong_entity"),
    ],
)
def test_each_slip_is_caught_and_shown_as_it_was_said(clinic, slips, cause):
    scores = rejoinder.evaluate_agent(Receptionist(**slips), clinic, user=Blunt, dialogues=30)
    said = {act[2]: act[3] for act in scores["examples"][cause]["turns"][0]["system"]}
    assert scores["strict_success"] < 0.9 and all(said.get(slot) == value for slot, value in slips.items())


@pytest.mark.parametrize(("phone", "cause"), [(DOCTORS[0]["phone"], None), ("01632960003", "wrong_values")])
def test_in_words_a_fact_is_held_against_the_entity_that_it_was_told_of(clinic, phone, cause):
    class Slow(Typing):
        def __init__(self, task, goal, rng):
            super().__init__(task, goal, rng)
            self.turns = ["Hello", super().respond(None)]

        def respond(self, reply):
            return self.turns.pop(0) if self.turns else None

    class Eager(Receptionist):
        def say(self, text):
            return (
                f"Ring Doctor Ash on {phone}."
                if text == "Hello"
                else re.sub(r" Ring \d+", "", super().say(text))
            )

    scores = rejoinder.evaluate_agent(Eager(), clinic, user=Slow, dialogues=60, samples=60)
    moved_on = [one for one in scores["samples"] if re.search("Birch|Cedar", one["turns"][1]["answered"])]
    found = {
        ("request" in one["goal"]["doctor"], one["causes"][0][0] if one["causes"] else None)
        for one in moved_on
    }
    assert found == {(True, "wrong_values"), (False, cause)}


def test_simulated_users_can_speak_in_words_and_hear_only_words(clinic):
    scores = rejoinder.evaluate_agent(
        Receptionist(), clinic, user="plain", text=True, dialogues=30, samples=1
    )
    assert scores["strict_success"] > 0.8 and {"typed", "answered"} < scores["samples"][0]["turns"][0].keys()


def customer(request):
    """Recites its goal, and then leaves."""
    said = request["messages"]
    return completion("[END]" if said[2:] else said[0]["content"].replace("[END]", ""))


def test_a_model_is_told_the_goal_and_plays_the_user_through_a_rate_limit(clinic):
    with model_server(customer) as server:
        server.first = [(429, {"error": {"message": "Slow down."}}, {"Retry-After": "0.01"})] * 3
        scores = rejoinder.evaluate_agent(Receptionist(), clinic, llm=server.url, model="m", dialogues=10)
    assert (scores["strict_success"], scores["turns"], len(scores["each"])) == (1, 1, 10)
    assert "stopped" not in scores


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (completion("", "length"), "cut short"),
        (completion(None, refusal="I cannot play that."), "refused: I cannot play that."),
        ((429, {"error": {"message": "No credit.", "code": "insufficient_quota"}}), "429: No credit."),
    ],
)
def test_a_failing_model_is_not_held_against_the_agent_and_finished_dialogues_are_kept(
    clinic, failure, cause
):
    with model_server(lambda request: customer(request) if len(server.requests) <= 6 else failure) as server:
        scores = rejoinder.evaluate_agent(Receptionist(), clinic, llm=server.url, model="m", dialogues=10)
        assert (scores["strict_success"], len(scores["each"])) == (1, 3) and cause in scores["stopped"]
        with pytest.raises(RejoinderError, match=cause):
            rejoinder.evaluate_agent(Receptionist(), clinic, llm=server.url, model="m", dialogues=10)


@pytest.mark.skipif("REJOINDER_LLM" not in os.environ, reason="set REJOINDER_LLM to a server's /v1 URL")
def test_a_real_server_plays_the_user(clinic):
    class Leaving(Receptionist):
        def say(self, text):
            raise InterruptedError(text)

    with pytest.raises(InterruptedError, match=r"\w"):
        rejoinder.evaluate_agent(Leaving(), clinic, llm=os.environ["REJOINDER_LLM"], model="any")


def test_the_command_scores_a_program_as_python_scores_the_same_agent(town_run):
    command = join_command(sys.executable, "-m", "rejoinder", "agent", town_run)
    done = CliRunner().invoke(
        app, ["evaluate", "--task", "town", "--agent", command, "--dialogues=20", "--json"]
    )
    scores = json.loads(done.stdout)
    assert scores["each"] == rejoinder.evaluate_agent(rejoinder.Agent.load(town_run), dialogues=20)["each"]
    assert scores["success"] > 0.7


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("pass", "ended"),
        ("print('Loading...')", "answered 'Loading...'"),
        ("""for _ in open(0): print('{"error": "no"}')""", "error"),
        ("""for _ in open(0): print('{"system": [["Inform", 1]]}')""", "A turn is text, or a list"),
        ("import time; time.sleep(60)", "more than 2 s"),
    ],
)
def test_a_program_that_breaks_the_protocol_is_told_how(clinic, code, complaint):
    with pytest.raises(RejoinderError, match=complaint):
        rejoinder.evaluate_agent(
            [sys.executable, "-uc", code], clinic, user=Blunt, timeout=2 if "sleep" in code else 60
        )


@pytest.mark.parametrize(
    ("domain", "text", "acts"),
    [
        (
            "hotel",
            "Anchor Inn has 3 stars and no parking.",
            "Inform:name=Anchor Inn Inform:stars=3 Inform:parking=no",
        ),
        ("hotel", "Which area would you like? And for how many nights?", "Request:area=? Request:nights=?"),
        (
            "hotel",
            "1. Anchor Inn, 3 stars\n2. Gull\u2019s Rest",
            "List:name=Anchor Inn List:name=Gull's Rest",
        ),
        ("ferry", "F101 for 2 people. Shall I book it?", "Inform:sailing=F101 Confirm:people=2"),
        ("ferry", "I have not booked F101.", "Remark:sailing=F101"),
        (
            "taxi",
            "Booked: to Anchor Inn from The Lobster Pot.",
            "Book:to=Anchor Inn Book:from=The Lobster Pot",
        ),
        ("restaurant", "Sorry, I found no indian place.", "NoOffer:food=indian"),
    ],
)
def test_acts_are_found_in_an_agents_words(domain, text, acts):
    town = rejoinder.load_task("town")
    found = acts_in(town, text, town.find(domain))
    assert " ".join(f"{intent}:{slot}={value}" for intent, _, slot, value in found if slot != "none") == acts
