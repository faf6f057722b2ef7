"""SGD as a task, from one scripted dialogue in each of its two formats, and from the corpus."""

import json
import zipfile

import pytest

from rejoinder import RejoinderError
from rejoinder.tasks.corpora.sgd import load_sgd
from rejoinder.tasks.corpora.sgd_files import is_unified_sgd
from rejoinder.tasks.corpus import Wish

NAME = "Services_9"
SLOTS = ["vet_name", "city", "is_open_late", "visit_date"]
INTENTS = [
    {"name": "Find", "is_transactional": False, "required_slots": ["city"], "result_slots": SLOTS[:3]},
    {"name": "Visit", "is_transactional": True, "required_slots": SLOTS[::3], "result_slots": SLOTS},
]
INTENTS = [intent | {"optional_slots": {}} for intent in INTENTS]
ROWS = [
    {"vet_name": "Ada Roe", "city": "New York", "is_open_late": "True"},
    {"vet_name": "Bo Lin", "city": "New York", "is_open_late": "False"},
]
VISIT = {"vet_name": "Ada Roe", "visit_date": "2019-03-02"}
# Each turn's acts, as act, slot, the value as said and as meant; and then its call with the results.
TURNS = [
    ([("INFORM_INTENT", "intent", "Find", "Find"), ("INFORM", "city", "NYC", "New York")], None),
    ([("OFFER", "vet_name", "Ada Roe", "Ada Roe")], ("Find", {"city": "New York"}, ROWS)),
    (
        [("INFORM_INTENT", "intent", "Visit", "Visit"), ("INFORM", "visit_date", "tomorrow", "2019-03-02")],
        None,
    ),
    ([("CONFIRM", "vet_name", "Ada Roe", "Ada Roe")], None),
    ([("REQUEST", "is_open_late", "", ""), ("AFFIRM", "", "", "")], None),
    ([("NOTIFY_SUCCESS", "", "", "")], ("Visit", VISIT, [ROWS[0] | VISIT])),
]


def original(folder):
    turns = []
    for number, (acts, call) in enumerate(TURNS):
        actions = [{"act": a, "slot": s, "canonical_values": [v] * bool(v)} for a, s, _, v in acts]
        frame = {"service": NAME, "actions": actions}
        if call:
            frame |= {"service_call": {"method": call[0], "parameters": call[1]}, "service_results": call[2]}
        turns.append({"speaker": ("USER", "SYSTEM")[number % 2], "utterance": "...", "frames": [frame]})
    (folder / "train").mkdir()
    schema = [{"service_name": NAME, "slots": [{"name": slot} for slot in SLOTS], "intents": INTENTS}]
    (folder / "train/schema.json").write_text(json.dumps(schema))
    dialogue = {"dialogue_id": "1", "services": [NAME], "turns": turns}
    (folder / "train/dialogues_001.json").write_text(json.dumps([dialogue]))
    return folder


def unified(folder):
    turns = []
    for number, (acts, call) in enumerate(TURNS):
        listed = [
            {"intent": act.lower(), "domain": NAME * (act != "AFFIRM")}
            | ({"slot": said} if slot == "intent" else {"slot": slot, "value": said or None})
            for act, slot, said, _ in acts
        ]
        turn = {
            "speaker": ("user", "system")[number % 2],
            "utterance": "...",
            "dialogue_acts": {"all": listed},
        }
        if call:
            turn["service_call"] = {NAME: {"method": call[0], "parameters": call[1]}}
            turn["db_results"] = {NAME: call[2]}
        turns.append(turn)
    ontology = {"domains": {NAME: {"slots": {slot: {} for slot in SLOTS}, "active_intents": INTENTS}}}
    dialogue = {"data_split": "train", "dialogue_id": "1", "domains": [NAME], "turns": turns}
    with zipfile.ZipFile(folder / "data.zip", "w") as archive:
        archive.writestr("data/ontology.json", json.dumps(ontology))
        archive.writestr("data/dialogues.json", json.dumps([dialogue]))
    assert is_unified_sgd(folder / "data.zip")
    return folder / "data.zip"


@pytest.mark.parametrize("write", [original, unified])
def test_a_service_becomes_a_domain_with_its_table_and_its_booking(write, tmp_path):
    task = load_sgd(write(tmp_path))
    (domain,), (dialogue,) = task.domains, task.dialogues
    assert (domain.label.slot, domain.schema.book) == ("vet_name", {"visit_date": "date"})
    assert domain.table.columns["is_open_late"] == ["yes", "no"]
    assert dialogue.booked == {NAME: "Ada Roe"}
    assert dialogue.goal == {NAME: Wish({"city": "New York"}, ["is_open_late"], {"visit_date": "2019-03-02"})}
    assert [[(act[0], act[3]) for act in turn.acts] for turn in dialogue.turns] == [
        [("Inform", "none"), ("Inform", "New York")],
        [("Recommend", "Ada Roe")],
        [("Book", "none"), ("Inform", "2019-03-02")],
        [("Confirm", "Ada Roe")],
        [("Request", "?"), ("Affirm", "none")],
        [("Book", "none")],
    ]


def test_what_is_not_sgd_is_refused_by_name(tmp_path):
    with pytest.raises(RejoinderError, match="not SGD"):
        load_sgd(tmp_path)
    with pytest.raises(RejoinderError, match="Did you mean 'Services_9'"):
        load_sgd(original(tmp_path), ["Services_8"])
    (tmp_path / "train/dialogues_001.json").write_text('[{"turns": 3}]')
    with pytest.raises(RejoinderError, match=r"dialogues_001\.json is not a file of SGD"):
        load_sgd(tmp_path)


def test_the_corpus(shared):
    task = load_sgd(shared / "data/sgd")
    assert len(task.domains) == 26 and len(task.split("train")) + len(task.split("selection")) == 12_174
    assert all(dialogue.id.startswith("dev/") for dialogue in task.split("test"))
    assert task.find("Restaurants_1").schema.book == {"time": "time", "date": "date", "party_size": "number"}
