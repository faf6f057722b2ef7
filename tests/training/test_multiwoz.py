"""The real corpus. Skipped without it."""

import shutil

import pytest

import rejoinder
from rejoinder.tasks.goals import encode_goals, solvable


@pytest.fixture(scope="module")
def data(shared):
    return shared / "data" / "multiwoz"


def test_the_corpus_loads_with_its_quirks(data):
    task = rejoinder.load_task("multiwoz", data)
    assert len(task.domains) == 7
    assert len(task.query("restaurant", {"area": "centre"})) == 69
    assert len(task.query("restaurant", {"area": "centre", "price": "cheap"})) == 15
    assert not {79, 1768} & set(task.query("train", {"arriveBy": "09:00"}))
    assert (
        solvable(task, encode_goals(task, [dialogue.goal for dialogue in task.split("test")])).sum() == 1000
    )


def test_people_score_what_they_are_known_to(data):
    scores = rejoinder.evaluate_human("multiwoz", data)
    known = {"dialogues": 1000, "turns": 7.372, "match": 0.978, "inform_f1": 0.675, "success": 0.847}
    assert {name: scores[name] for name in known} == pytest.approx(known, abs=0.01)


@pytest.mark.parametrize(
    ("name", "content"), [("test.json.zip", b"PK"), ("db/hotel_db.json", b"[{"), ("val.json.zip", None)]
)
def test_a_missing_or_corrupt_file_is_named(data, tmp_path, name, content):
    folder = shutil.copytree(data, tmp_path / "data", copy_function=shutil.copyfile)
    for part in (folder, folder / "db"):
        part.chmod(0o755)
    (folder / name).unlink()
    if content:
        (folder / name).write_bytes(content)
    with pytest.raises(rejoinder.RejoinderError, match=name):
        rejoinder.load_task("multiwoz", folder)


def test_default_training_improves_on_its_start_and_needs_the_data_no_more(data, tmp_path):
    run = rejoinder.train("multiwoz", data=data, out=tmp_path / "run")
    result = run.result
    assert result["strict_success"] >= max(0.99, result["start"]["strict_success"])
    assert result["inform_f1"] >= 0.92

    moved = shutil.move(run.path, tmp_path / "moved")
    assert rejoinder.evaluate(moved)["inform_f1"] == result["inform_f1"]
    at_home = rejoinder.evaluate(moved, user="agenda")
    assert at_home["strict_success"] >= 0.99
    assert at_home["turns"] <= 7.4
    learned, echo = (
        rejoinder.evaluate(moved, user="shopper", noise="reader", control=control)
        for control in (None, "echo")
    )
    assert learned["strict_success"] > echo["strict_success"]
    assert learned["turns"] < echo["turns"]
    agent = rejoinder.Agent.load(moved)
    assert ["Inform", "Police", "Phone", "01223358966"] in agent.respond(
        [["Request", "Police", "Phone", "?"]]
    )
    asks = [["Inform", "Hospital", "Department", "cardiology"], ["Request", "Hospital", "Post", "?"]]
    assert ["Inform", "Hospital", "Post", "cb20qq"] in agent.respond(asks)
