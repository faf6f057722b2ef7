import json

import numpy as np
import pytest
from typer.testing import CliRunner

from rejoinder import RejoinderError, score
from rejoinder.cli import app
from rejoinder.tasks.corpus import Dialogue, Turn
from rejoinder.training.evaluation.reward import MISPLACED_COST, rank_against_shuffled, shuffled

ANSWER = [["inform", "hotel", "phone", "01632960500"]]
REPLIES = {"answers": ANSWER, "silent": [], "denies": [*ANSWER, ["nooffer", "hotel"], ["book", "hotel"]]}


def dialogue(name, reply):
    acts = [
        [["inform", "hotel", "name", "Anchor Inn"], ["inform", "hotel", "pool", "yes"]],
        [["recommend", "hotel", "name", "Anchor Inn"]],
        [["request", "hotel", "phone"]],
        reply,
        [["thank"]],
        [["bye"]],
    ]
    return {"id": name, "turns": [{"speaker": ("user", "bot")[n % 2], "acts": a} for n, a in enumerate(acts)]}


def write(path, dialogues):
    path.write_text("\n".join(map(json.dumps, dialogues)))
    return path


@pytest.fixture
def logs(tmp_path):
    return write(tmp_path / "logs.jsonl", [*map(dialogue, REPLIES, REPLIES.values()), {"turns": []}])


def test_silence_and_untruths_count_against_their_turn(town_run, logs):
    found = score(town_run, logs)
    turn = {each["id"]: each["turns"][3] for each in found["dialogues"]}
    assert list(turn)[-1] == "answers"
    assert turn["silent"]["reward"] < turn["answers"]["reward"] - 2
    assert "inform hotel.phone" in turn["silent"]["expected"]
    assert turn["denies"]["misplaced"] == ["no offer hotel", "book hotel"]
    assert turn["denies"]["score"] == pytest.approx(turn["denies"]["reward"] - 2 * MISPLACED_COST)
    assert "unknown slot 'pool'" in found["notes"][0]
    assert "1 dialogues have no system turn" in found["notes"][1]


def test_the_command_prints_the_worst(town_run, logs):
    printed = CliRunner().invoke(app, ["score", str(town_run), str(logs), "--worst", "2"]).stdout
    assert "untrue or out of place: no offer hotel, book hotel" in printed
    assert "logs.jsonl, line 2" in printed
    assert "unanswered requests: 1" in printed
    assert "answers" not in printed


def test_logs_in_which_nobody_says_goodbye_get_a_note(town_run, tmp_path):
    cut_short = {"turns": dialogue("a", ANSWER)["turns"][:4]}
    assert "Read only their order" in score(town_run, write(tmp_path / "cut.jsonl", [cut_short]))["notes"][-1]


def test_a_good_dialogue_outranks_its_shuffled_copies(town_run, tmp_path):
    found = rank_against_shuffled(town_run, write(tmp_path / "good.jsonl", [dialogue("a", ANSWER)] * 12))
    assert (found["pairs"], found["by_score"], found["by_reward"]) == (12, 1, 1)


def test_logs_of_another_task_are_refused(town_run, tmp_path):
    other = {"turns": [{"speaker": "user", "acts": [["inform", "doctor", "area", "north"]]}]}
    with pytest.raises(RejoinderError, match="unknown domain 'doctor'"):
        score(town_run, write(tmp_path / "other.jsonl", [other]))


def test_a_shuffled_copy_always_differs_and_keeps_the_users_turns():
    one, two = (Turn("system", [(intent, "general", "none", "none")]) for intent in ("greet", "bye"))
    user, rng = Turn("user"), np.random.default_rng(0)
    assert all(
        shuffled(Dialogue([user, one, user, two]), rng).turns == [user, two, user, one] for _ in range(9)
    )
    assert shuffled(Dialogue([user, one, user, one]), rng) is None
