import gzip
import json
import zipfile

import pytest

from rejoinder import RejoinderError, check_task, load_task
from rejoinder.tasks.corpora.logs import read_logs
from rejoinder.tasks.corpus import Wish
from rejoinder.tasks.goals import playable_goals
from rejoinder.tasks.problems import MEGABYTES, Problems


def talk(*acts, **keys):
    turns = [{"speaker": "user", "acts": list(acts) or [["inform", "doctor", "area", "north"]]}]
    return {"turns": [*turns, {"speaker": "system", "acts": [["reqmore"]]}], **keys}


def test_acts_may_be_short_objects_or_hold_numbers(clinic):
    turn = {
        "speaker": "Customer",
        "text": None,
        "time": 17,
        "acts": [
            ["inform", "doctor", "fee", 1.234],
            {"intent": "inform", "domain": "Doctor", "slot": "book people", "value": 2},
            ["request", "doctor", "phone"],
            ["thank"],
        ],
    }
    (dialogue,) = load_task(clinic(logs=[{"id": 7, "turns": [turn]}])).dialogues
    assert (dialogue.id, dialogue.goal, dialogue.turns[0].speaker) == ("7", {}, "user")
    assert dialogue.turns[0].acts == [
        ("inform", "doctor", "fee", "1.2340"),
        ("inform", "Doctor", "book people", "2"),
        ("request", "doctor", "phone", "?"),
        ("thank", "general", "none", "none"),
    ]


def test_an_array_a_mark_and_gzip_read_alike(tmp_path):
    line = json.dumps(talk()).encode()
    files = {
        "a.jsonl": b"\xef\xbb\xbf" + line + b"\r\n \r\n",
        "b.json": b"[\n" + line + b"]",
        "c.gz": gzip.compress(line),
    }
    problems, found = Problems(), []
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
        found += read_logs(tmp_path / name, problems).dialogues
    assert not problems
    assert found[0] == found[1] == found[2]


def test_a_held_out_share_does_not_move_when_logs_are_added(clinic):
    logs = [talk(id=number) for number in range(300)]
    before = {d.id: d.split for d in load_task(clinic(logs=logs[:200])).dialogues}
    task = load_task(clinic(logs=logs[::-1]))
    assert before.items() <= {d.id: d.split for d in task.dialogues}.items()
    assert all(15 < len(task.split(split)) < 45 for split in ("selection", "test"))
    assert "held out" in task.notes[0]


def test_given_splits_stand(clinic):
    task = load_task(
        clinic(logs=[talk(split="Validation"), talk(split="test"), *[talk(id=n) for n in range(30)]])
    )
    assert [dialogue.split for dialogue in task.dialogues] == ["selection", "test"] + ["train"] * 30


def test_a_slot_that_the_task_lacks_is_named_once_and_can_be_ignored(clinic):
    odd = talk(["inform", "doctor", "insurer", "x"], ["inform", "doctor", "area", "north"])
    logs = [talk(), odd, odd | {"goal": {"doctor": {"search": {"insurer": "x", "area": "north"}}}}]
    (problem,) = check_task(clinic(logs=logs))["problems"]
    assert "line 2 and 2 more uses" in problem
    assert 'ignore = ["doctor.insurer"]' in problem
    kept = load_task(clinic(logs=logs, top='ignore = ["doctor.insurer"]')).dialogues[2]
    assert (len(kept.turns[0].acts), kept.goal) == (1, {"doctor": Wish({"area": "north"})})


@pytest.mark.parametrize(
    ("dialogue", "message"),
    [
        ({"turns": [{"speaker": "narrator"}]}, "line 1: unknown speaker"),
        (talk(split="holdout"), "line 1: unknown split"),
        (talk(["a", "b", "c", "d", "e"]), "line 1: an act has 5 parts"),
        (talk(["inform", "nurse", "area", "x"]), "line 1: unknown domain 'nurse'"),
        (talk(goal={"doctor": {"area": "north"}}), "line 1: goal of doctor"),
        (talk(goal={"doctor": {"search": {"phone": "1"}}}), "not listed under `search`"),
        (talk(goal={"doctor": {"search": {"fee": "low"}}}), "line 1: the goal's 'low' is no bound"),
        ({"turns": [{"speaker": "user", "text": "hello"}]}, "no dialogue with acts"),
        ({"turns": [{"speaker": "user"}] * 501}, "may have 500"),
    ],
)
def test_mistakes_in_logs(clinic, dialogue, message):
    (problem,) = check_task(clinic(logs=[dialogue]))["problems"]
    assert message in problem


def test_unknown_intents_and_impossible_goals_are_noted(clinic):
    dialogue = talk(["mumble"], goal={"doctor": {"search": {"area": "west"}, "request": ["fee"]}})
    notes = "\n".join(load_task(clinic(logs=[dialogue])).notes)
    assert "mumble (1)" in notes
    assert "ask for doctor.fee" in notes
    assert "No row meets 1 of the 1" in notes


def test_a_log_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(MEGABYTES, "log", 1)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b" " * 2 * 10**6))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("dialogues.json", b" " * 2 * 10**6)
    for name in ("a.gz", "a.zip"):
        with pytest.raises(RejoinderError, match="unpacked: a log may take 1 MB"):
            read_logs(tmp_path / name, Problems())


def unified_zip(path, table):
    def turn(speaker, *acts):
        named = [
            dict(zip(("intent", "domain", "slot", "value"), (a[0], "inn", *a[1:]), strict=False))
            for a in acts
        ]
        return {"speaker": speaker, "utterance": "", "dialogue_acts": {"binary": named}}

    dialogue = {
        "dataset": "inns",
        "data_split": "train",
        "dialogue_id": "inns-0",
        "goal": {
            "inform": {"inn": {"price range": "low|high", "book day": "friday"}},
            "request": {"inn": {"phone": ""}},
        },
        "turns": [
            turn("user", ("inform", "price range", "high"), ("request", "phone")),
            turn("system", ("inform", "name", "Swan"), ("inform", "phone", "01"), ("inform", "view", "sea")),
            turn("user"),
            turn("system"),
        ],
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data/dialogues.json", json.dumps([dialogue]))
        archive.writestr("data/InnDB.json", json.dumps(table))
    return path


def test_a_task_is_read_off_the_unified_format(tmp_path):
    task = load_task(
        unified_zip(tmp_path / "data.zip", [{"name": "Swan", "pricerange": "high", "phone": "01"}])
    )
    schema, (dialogue,) = task.schema.domains["inn"], task.dialogues
    assert (schema.search, schema.request, schema.book) == (
        ["price range", "name"],
        ["phone"],
        {"book day": ["friday"]},
    )
    assert dialogue.goal == {
        "inn": Wish({"price range": "high"}, ["phone"], {"book day": "friday"}, {"price range": "low"})
    }
    assert [turn.acts[0][0] for turn in dialogue.turns[2:]] == ["bye", "bye"]
    assert "inn.view (1)" in task.notes[1]


def test_unified_data_without_a_table_or_cut_short_is_refused(tmp_path):
    path = unified_zip(tmp_path / "data.zip", [{"colour": "red"}])
    with pytest.raises(RejoinderError, match="no table has the slots"):
        load_task(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(RejoinderError, match="not a whole zip"):
        load_task(path)


def test_camrest(shared):
    task = load_task(shared / "data" / "camrest" / "data.zip")
    assert [len(task.split(split)) for split in ("train", "selection", "test")] == [406, 135, 135]
    assert set(task.domains[0].schema.search) == {"name", "food", "area", "price range"}
    assert len(playable_goals(task, [dialogue.goal for dialogue in task.dialogues]).want) == 673


def test_a_corpus_without_system_acts_says_so(clinic):
    turns = [{"speaker": "user", "acts": [["inform", "doctor", "area", "north"]]}, {"speaker": "system"}]
    task = load_task(clinic(logs=[{"turns": [*turns, {"speaker": "user"}, {"speaker": "system"}]}]))
    assert not task.dialogues[0].demonstrates
    assert "no system acts" in "".join(task.notes)


def test_convlabs_own_multiwoz_archive_lacks_columns_that_its_dialogues_tell(shared, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.write(shared / "data" / "unified-multiwoz" / "sample.json", "data/dialogues.json")
        for path in (shared / "data" / "multiwoz" / "db").iterdir():
            lacking = {"hospital_db.json": ("address", "postcode"), "police_db.json": ("postcode",)}
            rows = json.loads(path.read_text("utf-8"))
            if path.name in lacking:
                rows = [{k: v for k, v in row.items() if k not in lacking[path.name]} for row in rows]
            archive.writestr(f"data/{path.name}", json.dumps(rows))
    task = load_task(tmp_path / "data.zip")
    hospital, police = (task.find(name).table.columns for name in ("hospital", "police"))
    assert (set(hospital["postcode"]), police["postcode"]) == ({"cb20qq"}, ["cb11jg"])
    assert (hospital["department"][0], hospital["phone"][0]) == ("switchboard", "01223245151")


def test_the_unified_multiwoz_sample(shared):
    task = load_task(shared / "data" / "unified-multiwoz" / "sample.json", shared / "data" / "multiwoz")
    first = task.dialogues[0]
    assert (first.goal["hotel"].book["book stay"], first.goal["hotel"].first) == ("2", {"book stay": "3"})
    assert first.booked == {"hotel": "the cambridge belfry"}
    assert len(playable_goals(task, [dialogue.goal for dialogue in task.dialogues]).want) == 10
    assert task.notes == []
