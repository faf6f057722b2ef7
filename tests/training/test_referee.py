"""What a simulated user hears of a chat's checks and lists."""

import jax
import numpy as np
import pytest
from bench import town

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.turns import silent_system
from rejoinder.tasks.corpus import Wish
from rejoinder.tasks.goals import encode_goals
from rejoinder.training.outside.referee import Referee

TASK, WORLD = town()
FOOD = TASK.domains[0].fields["food"]
LIST = [("List", "restaurant", "name", name) for name in ("Tre Gatti", "La Lanterna")]


@pytest.fixture
def referee():
    goal = encode_goals(TASK, [{"restaurant": Wish(search={"food": "thai"})}]).select(0)
    return Referee(TASK, goal, jax.tree.map(np.asarray, silent_system(WORLD.ontology())))


@pytest.mark.parametrize(
    ("said", "taken", "agrees"), [(None, "is", True), ("is not", "is not", True), ("is not", "is", False)]
)
def test_a_check_with_the_opposite_operator_is_heard_as_wrong(referee, said, taken, agrees):
    referee.hear_user([user.Inform("restaurant", "food", ("thai",), said)])
    turn = referee.hear_agent(
        [("Check", "restaurant", "food", "thai"), ("Operator", "restaurant", "food", taken)]
    )
    assert turn.checks[FOOD.number]
    assert (turn.echoes[FOOD.number] == FOOD.vocabulary.code("thai")) == agrees


def test_a_list_puts_its_first_row_before_the_user_unless_it_is_of_near_misses(referee):
    turn = referee.hear_agent(LIST)
    assert turn.lists[0] and TASK.domains[0].label.texts[turn.row[0]] == "Tre Gatti"
    assert not referee.hear_agent([("NoOffer", "restaurant", "food", "thai"), *LIST]).lists.any()
