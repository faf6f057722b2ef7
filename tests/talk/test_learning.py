import json
import random
import shutil
import tomllib
from itertools import chain, islice
from pathlib import Path

import jax
import numpy as np
import pytest
from typer.testing import CliRunner

from rejoinder import RejoinderError, TextAgent
from rejoinder.cli import app
from rejoinder.dialogue import acts as user
from rejoinder.talk.context import Context
from rejoinder.talk.understanding import Heard
from rejoinder.talk.understanding.encoder import WIDTH, Encoder, unit
from rejoinder.talk.understanding.labels import MOVES, ROLES, SLOTLESS
from rejoinder.talk.understanding.network import NETWORK, Dense, Norm
from rejoinder.talk.understanding.reader import weights_in
from rejoinder.talk.understanding.written import businesses, read_business
from rejoinder.tasks.corpus import Dialogue, Turn
from rejoinder.tasks.loading import load_task
from rejoinder.tasks.values import words_of
from rejoinder.training.reader.adaptation import store_adapted_reader
from rejoinder.training.reader.descent import Model, new_network, scores_of
from rejoinder.training.reader.examples import logged_examples, own_lexicons
from rejoinder.training.reader.grammar.generator import generated_examples
from rejoinder.training.reader.lessons import Lesson, Shape, batches, lesson_of
from rejoinder.training.reader.scoring import business_task, outcomes
from rejoinder.training.reader.scoring import scores_of as written_scores
from rejoinder.training.reader.transformer import Block, encode, write_encoder
from rejoinder.training.reader.variation import Variations, examples_of
from rejoinder.training.understanding import evaluate_logs

FIXTURES = Path(__file__).parents[1] / "fixtures"


def logged(*turns):
    task = load_task("town")
    task.dialogues = [Dialogue([Turn("user", acts, text)]) for text, acts in turns]
    return task


def test_the_written_messages_teach_every_label_and_none_of_the_test_conversations():
    messages = [message for business in businesses(held_out=False) for message in business.messages]
    readings = [message.reading for message in messages]
    taught = {label for each in readings for label in (*each.moves, *(m.role for m in each.mentions))}
    assert taught == {*MOVES, *ROLES, *SLOTLESS}
    files = Path(__file__).with_name("conversations").glob("*.toml")
    turns = [t for file in files for c in tomllib.loads(file.read_text())["conversation"] for t in c["turns"]]
    said = {tuple(words_of(turn if isinstance(turn, str) else turn.get("say", ""))) for turn in turns}
    messages += generated_examples(300, random.Random(0))
    assert not {words for words in said if len(words) > 3} & {tuple(words_of(each.text)) for each in messages}


def test_businesses_that_were_held_out_are_mostly_read_rightly():
    some = businesses(held_out=True)[::6]
    scores = written_scores(
        chain.from_iterable(outcomes(business_task(each), each.messages) for each in some)
    )
    assert scores["wholly_right"] > 0.6 and scores["calibration_error"] < 0.08


@pytest.mark.parametrize("line", ["- | Hi | a [red](bike.colour =) one |", "- | Hi | hello | wave", "hello"])
def test_a_badly_labelled_message_is_named(line, tmp_path):
    (tmp_path / "shop.txt").write_text('{"bike": {"search": {"name": ["Trek"]}}}\n' + line)
    with pytest.raises(RejoinderError, match=r"shop\.txt, line 2"):
        read_business(tmp_path / "shop.txt")


def test_a_varied_message_keeps_a_label_on_each_mention():
    examples = [example for business in businesses(held_out=True)[:3] for example in examples_of(business)]
    variations = Variations(examples, random.Random(0))
    for example in examples:
        targets = variations.lesson(example).targets
        assert targets.allowed[1:].any(1).all()
        assert (targets.begins == 1).sum() >= len(example.reading.mentions) - 1


def test_a_padded_batch_in_jax_is_scored_as_one_message_is_in_numpy():
    rng = np.random.default_rng(0)
    network, (inputs, targets) = new_network(rng), lesson_of(examples_of(businesses(held_out=True)[0])[0])
    states = weights_in().states(inputs)
    (batch,) = islice(batches([Lesson(inputs._replace(pieces=states), targets)], [Shape(1, 88, 64, 60)]), 1)
    padded = jax.jit(scores_of)(Model([], network), batch.inputs)
    for alone, in_batch in zip(network(inputs, states), padded, strict=True):
        assert np.allclose(alone, in_batch[0][tuple(map(slice, alone.shape))], atol=0.01)


def test_an_exported_encoder_computes_what_the_trained_one_does(tmp_path):
    pytest.importorskip("onnx")
    rng = np.random.default_rng(0)

    def drawn(*shape):
        return rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32)

    def dense(inputs, outputs):
        return Dense(drawn(inputs, outputs), drawn(outputs))

    norm = Norm(1 + drawn(WIDTH), drawn(WIDTH))
    block = Block(
        dense(WIDTH, 3 * WIDTH), dense(WIDTH, WIDTH), norm, dense(WIDTH, 64), dense(64, WIDTH), norm
    )
    write_encoder(tmp_path / "encoder.onnx", [block])
    x = 3 * drawn(9, WIDTH)
    trained = np.asarray(jax.jit(encode)([block], x[None], np.ones((1, 9))))[0]
    assert (unit(trained) * unit(Encoder(tmp_path / "encoder.onnx")(x))).sum(1).min() > 0.999


def test_logged_values_are_found_in_the_words_that_said_them():
    acts = [
        ("Inform", "hotel", "nights", "2"),
        ("Inform", "hotel", "people", "2"),
        ("Exclude", "hotel", "area", "harbour"),
    ]
    task = logged(("2 nights for two people, away from the waterfront", acts))
    (example,) = logged_examples(task, task.dialogues, own_lexicons(task))
    found = {(m.key[1], example.text[m.start : m.end], m.role) for m in example.reading.mentions}
    assert found == {("nights", "2", "="), ("people", "two", "="), ("area", "waterfront", "!=")}


def test_a_reader_that_0_2_adapted_is_set_aside_and_adapted_again_by_one_command(tmp_path):
    """In these logs, to scupper a booking is to cancel it, and the blower is the telephone."""
    run = shutil.copytree(FIXTURES / "town-run-v2", tmp_path / "run")
    shutil.copy(FIXTURES / "adapted-reader" / NETWORK, run)

    def heard():
        notices = []
        speaker = TextAgent.load(run, notify=notices.append)
        texts = ["what's the blower for the hotel?", "I'd like to scupper the dinner", "a french restaurant"]
        acts = [speaker.understanding.understand(text, Context(speaker.agent.task)).acts for text in texts]
        return acts, [notice for notice in notices if "reader adapt" in notice]

    before, notices = heard()
    assert notices and user.Request("hotel", "phone") not in before[0]
    refused = CliRunner().invoke(app, ["reader", "adapt", str(run)])
    assert refused.exit_code and "--logs" in f"{refused.output}{refused.exception}"

    things = ["my table", "our room", "the taxi", "that booking", "it for me"]
    texts = [f"{opening} scupper {thing}" for opening in ("please", "can you") for thing in things]
    turns = [
        {"speaker": "user", "text": text, "acts": [["Cancel", "general", "none", "none"]]} for text in texts
    ]
    logs = Path(shutil.copy(FIXTURES / "adapted-reader" / "logs.jsonl", tmp_path))
    logs.write_text(logs.read_text() + "".join(json.dumps({"turns": [turn]}) + "\n" for turn in turns))
    assert CliRunner().invoke(app, ["reader", "adapt", str(run), "--logs", str(logs)]).exit_code == 0
    after, notices = heard()
    assert not notices and after[0] == [user.Request("hotel", "phone")]
    assert user.Cancel in map(type, after[1]) and [act.values for act in after[2]] == [("french",)]
    assert b"scupper" not in (run / NETWORK).read_bytes()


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
