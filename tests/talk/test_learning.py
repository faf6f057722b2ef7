import json
import tomllib
from pathlib import Path

import pytest

from rejoinder import RejoinderError
from rejoinder.agent.sources import open_sources
from rejoinder.dialogue import acts as user
from rejoinder.talk.context import Context
from rejoinder.talk.understanding import Heard
from rejoinder.talk.understanding.adaptation import store_adapted_reader
from rejoinder.talk.understanding.encoder import Encoder, default_encoder
from rejoinder.talk.understanding.examples import logged_examples, own_lexicons
from rejoinder.talk.understanding.generator import generated_examples
from rejoinder.talk.understanding.labels import MARKS, MOVES, ROLES
from rejoinder.talk.understanding.reader import ADAPTED, Reader, read_weights
from rejoinder.tasks.corpus import Dialogue, Turn
from rejoinder.tasks.loading import load_task
from rejoinder.tasks.values import words_of
from rejoinder.training.understanding import evaluate_logs


def logged(*turns):
    task = load_task("town")
    task.dialogues = [Dialogue([Turn("user", acts, text)]) for text, acts in turns]
    return task


def test_the_generator_teaches_every_label_and_none_of_the_test_conversations():
    examples = list(generated_examples(6000, Encoder()))
    readings = [example.reading for example in examples]
    taught = {
        label
        for r in readings
        for label in (*r.moves, *(m for _, m in r.marks), *(m.role for m in r.mentions))
    }
    assert taught == {*MOVES, *MARKS, *ROLES}
    files = Path(__file__).with_name("conversations").glob("*.toml")
    turns = [t for file in files for c in tomllib.loads(file.read_text())["conversation"] for t in c["turns"]]
    said = {tuple(words_of(turn if isinstance(turn, str) else turn.get("say", ""))) for turn in turns}
    assert not {words for words in said if len(words) > 3} & {tuple(words_of(e.text)) for e in examples}


def test_logged_values_are_found_in_the_words_that_said_them():
    acts = [
        ("Inform", "hotel", "nights", "2"),
        ("Inform", "hotel", "people", "2"),
        ("Exclude", "hotel", "area", "harbour"),
    ]
    task = logged(("2 nights for two people, away from the waterfront", acts))
    (example,) = logged_examples(task, task.dialogues, own_lexicons(task, Encoder()))
    found = {(m.key[1], example.text[m.start : m.end], m.role) for m in example.reading.mentions}
    assert found == {("nights", "2", "is"), ("people", "two people", "is"), ("area", "waterfront", "is not")}


def test_twenty_corrections_teach_a_wording_and_store_none_of_it(tmp_path):
    """In this town, to scupper a booking is to cancel it, and the blower is the telephone."""
    things = ["my table", "our room", "the taxi", "that booking", "it for me"]
    cancel, phone = [("Cancel", "general", "none", "none")], [("Request", "hotel", "phone", "?")]
    turns = [(f"{opening} scupper {thing}", cancel) for opening in ("please", "can you") for thing in things]
    asks = ["what is", "give me", "I need", "do you have", "tell me"]
    turns += [(f"{ask} {whose} blower", phone) for ask in asks for whose in ("the hotel's", "that hotel's")]
    task = logged(*turns)
    store_adapted_reader(task, tmp_path)

    def heard(weights):
        reader = Reader(task, open_sources(task), default_encoder(), weights)
        texts = [
            "what's the blower for the hotel?",
            "I'd like to scupper the dinner",
            "a french restaurant",
        ]
        return [reader.understand(text, Context(task)).acts for text in texts]

    before, after = heard(None), heard(read_weights(tmp_path / ADAPTED))
    assert user.Request("hotel", "phone") not in before[0] and after[0] == [user.Request("hotel", "phone")]
    assert user.Cancel not in map(type, before[1])
    assert user.Cancel in map(type, after[1]) and [act.values for act in after[2]] == [("french",)]
    assert b"scupper" not in (tmp_path / ADAPTED).read_bytes()


def test_logs_that_are_read_rightly_leave_the_weights_alone(tmp_path):
    store_adapted_reader(
        logged(("a french restaurant", [("Inform", "restaurant", "food", "french")])), tmp_path
    )
    assert not list(tmp_path.iterdir())


def test_scores_on_logs_count_meanings_and_false_agreement(town_run, tmp_path):
    class Eager:
        def understand(self, text, context):
            return Heard([user.Affirm(confidence=0.6), user.Inform("taxi", "time", ("7pm",), confidence=0.9)])

    turns = [
        {"speaker": "user", "text": "a taxi at 7pm", "acts": [["Inform", "taxi", "time", "19:00"]]},
        {"speaker": "user", "text": "a taxi at 8pm", "acts": [["Inform", "taxi", "time", "20:00"]]},
    ]
    logs = tmp_path / "logs.jsonl"
    logs.write_text("\n".join(json.dumps({"turns": [turn]}) for turn in turns))
    scores = evaluate_logs(town_run, logs, understanding=Eager(), failures=1)
    assert (scores["values_f1"], scores["false_agreement"], scores["sure_false_agreement"]) == (0.5, 1, 0)
    assert scores["every_act_f1"] == pytest.approx(1 / 3) and scores["calibration_error"] == pytest.approx(
        0.4
    )
    assert scores["misread"][0]["text"] == "a taxi at 7pm"
    assert evaluate_logs(town_run, logs)["act_f1"] == 1
    logs.write_text(json.dumps({"turns": [turns[0] | {"text": ""}]}))
    with pytest.raises(RejoinderError, match="no user turn"):
        evaluate_logs(town_run, logs)


@pytest.mark.parametrize("pretrained", [True, False])
def test_a_name_alone_tells_its_domain(pretrained):
    task = load_task("town")
    reader = Reader(task, open_sources(task), default_encoder() if pretrained else Encoder())
    for domain in (task.find("restaurant"), task.find("hotel")):
        for name in domain.label.texts:
            for text in (f"I'm looking for {name}", name):
                heard = reader.understand(text, Context(task)).acts
                assert (domain.name, "name") in [(act.domain, getattr(act, "slot", "")) for act in heard], (
                    text
                )
