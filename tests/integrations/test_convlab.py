import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

import rejoinder
from rejoinder import tasks
from rejoinder.integrations.convlab import RejoinderPolicy, unified_name
from rejoinder.integrations.convlab_judge import INSTALL, evaluate_with_convlab
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.task import Domain

BOOKING = [
    ["inform", "hotel", "name", "Anchor Inn"],
    ["inform", "hotel", "book day", "monday"],
    ["inform", "hotel", "book nights", "2"],
    ["inform", "hotel", "book people", "3"],
]


@pytest.fixture(scope="module")
def policy(town_run):
    return RejoinderPolicy(town_run)


def test_a_booking_goes_in_and_out_in_the_unified_format(policy):
    policy.init_session()
    reply = policy.predict({"user_action": BOOKING, "belief_state": {}})
    assert ["book", "hotel", "", ""] in reply
    assert ["inform", "hotel", "ref", "00000000"] in reply
    assert policy.conversation.bookings[0].details == {"day": "monday", "nights": "2", "people": "3"}


def test_a_session_is_cached_and_restored(policy):
    policy.init_session()
    policy.predict(BOOKING[:1])
    saved = policy.to_cache()
    policy.init_session()
    policy.from_cache(saved)
    assert ["inform", "hotel", "phone", "01632960500"] in policy.predict([["request", "hotel", "phone", ""]])


def test_multiwoz_slots_get_convlabs_names():
    text = (Path(tasks.__file__).with_name("builtin") / "multiwoz.toml").read_text()
    names = {}
    for name, part in TaskSchema(**tomllib.loads(text)).domains.items():
        domain = Domain(name, 0, part, Table({}, ""))
        names[name] = {unified_name(each) for each in domain.fields.values()}
        assert all(domain.find(unified_name(each)) is each for each in domain.fields.values())
    assert names["Taxi"] == {"departure", "destination", "leave at", "arrive by", "type", "phone"}
    assert {"train id", "day", "book people", "price", "duration"} <= names["Train"]
    assert {"price range", "book stay", "book day"} <= names["Hotel"]


def test_the_rest_of_convlabs_interface_is_there(policy):
    assert policy.train() is policy.test() is policy.update_memory([], [], [], []) is None


def test_the_real_convlab_scores_a_policy_in_its_session_as_it_does_the_same_agent_on_a_pipe(
    shared, tmp_path
):
    if not find_spec("convlab"):
        pytest.skip(INSTALL)
    data = shared / "data" / "multiwoz"
    run = rejoinder.train("multiwoz", data=data, turns=0, out=tmp_path / "run")
    inside = evaluate_with_convlab(run, data=data, dialogues=20, seed=0)
    command = [sys.executable, "-m", "rejoinder", "agent", run.path]
    assert evaluate_with_convlab(agent=command, data=data, dialogues=20, seed=0) == inside
    assert inside["strict_success"] > 0.5 and inside["book_rate"] > 0.5

    mute = [sys.executable, "-uc", """for _ in open(0): print('{"system": []}')"""]
    assert evaluate_with_convlab(agent=mute, data=data, dialogues=5, seed=0)["success"] == 0
