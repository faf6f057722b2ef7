import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.experiments.story.training import describe_case
from rejoinder.story.case import parse_case
from rejoinder.story.optimum import fewest_pacifies, optimal_steps
from rejoinder.story.scene import Scene, draw_all


def optimum(case):
    scene = Scene.of(case)
    return optimal_steps(scene, draw_all(scene, np.uint32([0])))


def test_the_papers_scene():
    steps = [describe_case("cards", name)["optimal_steps"] for name in ("bold", "cowardly", "unknown")]
    told = np.mean([61 + math.ceil((174 - threshold + 1) / 6) for threshold in range(30, 71)])
    assert steps == [82, 84, pytest.approx(told, abs=0.15)]


@given(
    st.lists(st.integers(0, 14), min_size=1, max_size=5),
    st.integers(0, 30),
    st.integers(1, 30),
    st.integers(1, 12),
)
def test_the_solver_agrees_with_a_search_of_all_moves(effects, fear, threshold, calm):
    frontier, steps = {(frozenset(range(len(effects))), fear)}, 0
    while steps < 200 and all(left for left, _ in frontier):
        asked = {
            (left - {n}, f + effects[n]) for left, f in frontier for n in left if f + effects[n] < threshold
        }
        frontier, steps = asked | {(left, max(f - calm, 0)) for left, f in frontier}, steps + 1
    expected = steps - len(effects) if steps < 200 else math.inf
    assert fewest_pacifies(tuple((effect, 1) for effect in effects), fear, threshold, calm) == expected


def test_shared_questions_go_to_whoever_can_bear_them(tables):
    assert optimum(parse_case(tables)) == 5
    tables["suspects"]["bob"] = {"name": "Bob", "personality": "cowardly"}
    assert optimum(parse_case(tables)) == 4


def test_a_cover_story_costs_one_confirm_and_evidence_no_pacify(tables):
    tables["suspects"]["ann"] |= {"cover": 1, "cover_after": 3}
    assert optimum(parse_case(tables)) == 6
    assert optimum(parse_case(tables).varied(without=["confirm"])) is None
    tables["rules"], tables["facts"][4]["evidence"] = {"acts": ["ask", "show"]}, "a shard"
    assert optimum(parse_case(tables)) == 4


def test_there_is_no_optimum_where_the_truth_is_not_certain(tables):
    assert optimum(parse_case(tables | {"rules": {"lying": "chance"}})) is None
    assert optimum(parse_case(tables | {"topics": {"vase": 0.39}})) is None
