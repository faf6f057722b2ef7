import numpy as np
import pytest

from rejoinder.errors import RejoinderError
from rejoinder.experiments.story.paper import run_paper
from rejoinder.runs.story import Interrogation
from rejoinder.story.case import parse_case
from rejoinder.story.schema import PaperRewards
from rejoinder.story.tabular import Learner, PaperModel, converse, learn

ASK, CONFIRM, PACIFY = 0, 5, 10  # the first pair of each act, with five facts
PAIRS = [ASK + 2, ASK + 3, ASK + 4, CONFIRM, CONFIRM, PACIFY, ASK + 1]


def scripted(model):
    pairs = iter(PAIRS)
    return converse(model, lambda *_: np.array([next(pairs)]), 1, blind=False)


def test_the_five_cases_keep_the_papers_order(tmp_path):
    result = run_paper(seeds=2, out=tmp_path)
    blind, bold, cowardly, merciful, _ = cases = result["cases"]
    assert all(
        blind["steps"] < case["steps"] and blind["correct_rate"] < case["correct_rate"] for case in cases[1:]
    )
    assert bold["correct_rate"] == 1
    assert merciful["steps"] > cowardly["steps"] > bold["steps"]
    asked, answers = blind["transcript"][::2], blind["transcript"][1::2]
    assert len(asked) == 61 and all(line.startswith("Wheeler: [ASK] ") for line in asked)
    assert "[True, Emotion: 0.0" in answers[0] and "[Lie, Emotion: " in answers[-1]
    assert [path.read_bytes()[1:4] for path in tmp_path.iterdir()] == [b"PNG"] * 2


def test_the_tables_hold_the_papers_rewards(tables):
    model = PaperModel.of(parse_case(tables))
    table = learn(model, scripted(model), PaperRewards(), False, Learner(discount=0))
    bands = [0, 0, 1, 1, 1, 1, 1]
    # An answer pays only when true, and a caught lie once a spell.
    expected = [-500 + 200 - 260, -500 + 200 - 260, -500 - 260, 1000, -500, -250 + 120, -500 + 200]
    assert table[bands, [PACIFY, *PAIRS[:-1]], PAIRS].tolist() == expected


def test_the_papers_suspect_is_the_environments(tables):
    case = parse_case(tables)
    scene, heard = Interrogation(case), scripted(PaperModel.of(case))
    for act, fact in (divmod(pair, 5) for pair in PAIRS):
        name = ("ask", "confirm", "pacify")[act]
        scene.make(next(one for one in scene.options() if one.act == name and one.fact in (fact, None)))
    reveal = scene.reveal()
    assert (reveal.fear[0][1:], reveal.lies) == (
        (heard.fear[0] / 100).tolist(),
        heard.lied[0].nonzero()[0].tolist(),
    )


def test_a_case_beyond_the_papers_model_is_refused():
    with pytest.raises(RejoinderError, match="one suspect"):
        run_paper("lighthouse")
