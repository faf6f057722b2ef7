"""Small inputs that break other toolkits, each with its right result."""

import jax
import numpy as np
import pytest
from bench import Script, Visit, acts, town

import rejoinder
from rejoinder.dialogue.formats.reading import LogCoder
from rejoinder.dialogue.turns import no_action
from rejoinder.errors import RejoinderError
from rejoinder.learn.environment import Ending, Turns
from rejoinder.learn.estimator import charge_endings
from rejoinder.runs.folder import Run
from rejoinder.runs.models import load_reward
from rejoinder.tasks.goals import solvable
from rejoinder.tasks.sampling import sample_goals
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.tables.files import table_from_rows
from rejoinder.tasks.task import Task

TRAINS = [
    {"id": "T1", "from": "ely", "to": "york", "leaves": "23:10", "arrives": "24:08"},
    {"id": "T2", "from": "york", "to": "ely", "leaves": "23:21", "arrives": "01:06", "stray": "x"},
    {"id": "T3", "from": "ely", "to": "hull", "leaves": "07:00", "arrives": "07:44"},
    {"from": "hull", "to": "york", "leaves": "10:00", "arrives": "11:00"},
]
PHONE = {"restaurant": {"search": {"food": "thai"}, "request": ["phone"]}}
TABLE = {
    "restaurant": {"search": {"food": "thai"}, "book": {"day": "monday", "time": "19:00", "people": "2"}}
}


@pytest.fixture(scope="module")
def trains():
    domain = {"table": "t", "search": ["from", "to", "leaves", "arrives"], "request": ["id"]}
    domain |= {"compare": {"leaves": "at least", "arrives": "at most"}, "after": {"arrives": "leaves"}}
    schema = TaskSchema(name="rail", domains={"train": domain | {"differ": [["from", "to"]]}})
    return Task(schema, {"train": table_from_rows(TRAINS, schema.domains["train"].columns, "t")})


def test_times_past_midnight_come_late(trains):
    assert trains.query("train", {"arrives": "09:00"}) == [2]
    assert trains.domains[0].fields["arrives"].texts[:2] == ["24:08", "01:06"]


def test_a_time_past_midnight_is_told_as_written():
    talk = Script()
    talk.user("inform ferry destination=farhaven", "inform ferry day=monday", "inform ferry leaves=22:00")
    assert "inform ferry arrives=01:00" in talk.system("inform ferry.arrives")


@pytest.mark.parametrize(
    ("bound", "met"), [("15:45", True), ("07:44", True), ("7:44", True), ("07:43", False)]
)
def test_bounds_are_not_equalities(trains, bound, met):
    assert (2 in trains.query("train", {"arrives": bound})) == met


def test_a_booking_names_a_row_when_ids_repeat():
    wish = {"destination": "Puffin Island", "day": "monday", "leaves": "12:00"}
    goal = {"ferry": {"search": wish, "book": {"people": "2"}}}
    right = Visit(goal).expert()
    assert (right.state.tracker.booked[2], right.score().matched) == (1, 1)
    namesake = Visit(goal).expert(change=lambda reply: reply._replace(row=reply.row * 0))
    assert namesake.score().matched == pytest.approx(2 / 3)
    assert not namesake.score().success


def test_every_sampled_goal_has_a_solution(trains):
    for task, ends in ((trains, ("from", "to")), (town()[0], ("from", "to"))):
        goals = sample_goals(task, 10_000, seed=3)
        assert solvable(task, goals).all()
        start, end = (goals.want[:, task.domains[-1].fields[slot].number] for slot in ends)
        assert (start > 0).sum() > 1000
        assert not ((start > 0) & (start == end)).any()


def test_no_constraint_is_dropped_in_silence():
    task, talk = town()[0], Script()
    assert len(task.query("restaurant", {"area": "harbour"})) == 6
    with pytest.raises(RejoinderError, match="terrace"):
        task.query("restaurant", {"area": "harbour", "terrace": "yes"})
    [problem] = talk.user("inform restaurant area=harbour", "inform restaurant terrace=yes")
    assert "terrace" in problem
    assert "inform restaurant choice=6" in talk.system("count restaurant")


def test_unknown_is_told_and_settles_the_request():
    talk = Script()
    talk.user("inform restaurant name=Root & Branch", "request restaurant phone")
    assert "inform restaurant phone=unknown" in talk.system("inform restaurant.phone")
    visit = Visit({"restaurant": {"search": {"name": "Root & Branch"}, "request": ["phone"]}}).expert()
    assert (visit.score().strict_success, visit.state.turn) == (True, 2)


def test_ragged_rows_load(trains):
    assert trains.domains[0].fields["id"].texts == ["T1", "T2", "T3", ""]


def test_nobody_is_ever_silent():
    visit = Visit(PHONE)
    assert visit.system("offer booking restaurant") == {"request restaurant phone"}
    assert visit.system() == {"request restaurant phone"}
    assert Script().system() == {"reqmore"}


def test_acts_out_of_context_change_nothing():
    task, world = town()
    said = no_action(world)
    LogCoder(task).read_system(acts("NoBook Booking", "inform hotel"), said)
    assert not any(part.any() for part in said)

    talk = Script()
    assert talk.system("no booking hotel", "book hotel", "no offer ferry") == {"reqmore"}
    talk.user("inform hotel area=harbour", "inform hotel none=none", "inform hotel parking=none")
    assert talk.belief() == {"hotel.area": "harbour"}
    assert (talk.tracker.booked == -1).all()

    visit = Visit(PHONE)
    visit.system(
        change=lambda reply: reply._replace(acts=reply.acts._replace(no_booking=~reply.acts.no_booking))
    )
    assert visit.expert().score().strict_success


@pytest.mark.parametrize("row", [0, None])
def test_a_wrong_answer_is_no_strict_success(row):
    visit = Visit(PHONE)
    phone = visit.field("restaurant.phone")

    def lie(reply):
        values = reply.values.copy()
        values[phone.number] = 0 if row is None else phone.cells[row]
        return reply._replace(values=values)

    score = visit.expert(change=lie).score()
    assert score.success
    assert not score.strict_success
    assert score.faults.wrong_values[0]


def test_an_offer_is_not_a_booking():
    visit = Visit(TABLE, pace=1)
    while visit.state.ending == Ending.NONE:
        visit.system("recommend restaurant", "offer booking restaurant")
    assert visit.state.tracker.booked[0] == -1
    assert (visit.score().matched, visit.score().success) == (0, False)


def test_an_ignored_question_is_a_fault():
    visit = Visit({"hotel": {"search": {"name": "Anchor Inn"}, "request": ["phone"]}})
    visit.system("read back hotel")
    visit.system("inform hotel.phone")
    assert [outcome.fault for _, _, outcome in visit.history] == [1, 0]


def test_reciting_everything_shows_in_f1_and_in_acts():
    visit = Visit({"ferry": {"search": {"destination": "Seal Point", "day": "monday"}, "request": ["fare"]}})
    while visit.state.ending == Ending.NONE:
        visit.system(*(f"inform {each.name}" for each in visit.task.fields))
    score = visit.score()
    assert (score.strict_success, score.hits, score.false_alarms) == (True, 1, 2)
    assert visit.history[0][2].fault == 2
    assert visit.state.tracker.last_acts.sum() == 7


def test_stalling_earns_less_than_finishing(town_run):
    goal = PHONE | {"hotel": {"search": {"area": "harbour"}, "request": ["address"]}}
    prompt, stalling = Visit(goal).expert(), Visit(goal).expert(turns=1)
    for _ in range(5):
        if stalling.state.ending == Ending.NONE:
            stalling.system("reqmore")
    stalling.expert()
    reward = load_reward(Run.open(town_run), prompt.env.spec)

    def returns(visit):
        seen, action, outcome = jax.tree.map(lambda *leaves: np.stack(leaves), *visit.history)
        number = np.arange(len(action))
        turns = Turns(seen, action, np.roll(seen.features, -1, 0), outcome, number, 0.0 * number)
        return charge_endings(reward(turns), turns, 40).sum(), outcome.reward.sum()

    assert np.greater(returns(prompt), returns(stalling)).all()


def test_one_seed_gives_every_policy_the_same_openings(town_run):
    learned, scripted, reseeded = (
        rejoinder.evaluate(town_run, samples=20, noise=0.1, **options)["samples"]
        for options in ({}, {"expert": True}, {"seed": 1})
    )
    openings = lambda samples: [(each["goal"], each["style"], each["turns"][0]["user"]) for each in samples]  # noqa: E731
    assert openings(learned) == openings(scripted) != openings(reseeded)
    assert learned != scripted


def test_a_missing_starting_point_is_an_error(tmp_path):
    with pytest.raises(RejoinderError, match="not a run"):
        rejoinder.train(out=tmp_path / "gone", resume=True)
    assert not (tmp_path / "gone").exists()
