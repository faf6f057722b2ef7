"""What a simulated user hears of a chat's checks and lists."""

import jax
import numpy as np
import pytest
from bench import town

from rejoinder.agent import replies as said
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.ontology import NONE
from rejoinder.dialogue.turns import silent_system
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.corpus import Wish
from rejoinder.tasks.goals import encode_goals
from rejoinder.training.outside.live import as_heard
from rejoinder.training.outside.referee import Referee

TASK, WORLD = town()
FOOD = TASK.domains[0].fields["food"]
LIST = [("List", "restaurant", "name", name) for name in ("Tre Gatti", "La Lanterna")]


@pytest.fixture
def referee():
    goal = encode_goals(TASK, [{"restaurant": Wish(search={"food": "thai"})}]).select(0)
    return Referee(TASK, goal, jax.tree.map(np.asarray, silent_system(WORLD.ontology())))


@pytest.mark.parametrize(
    ("given", "taken", "agrees"), [(None, "is", True), ("is not", "is not", True), ("is not", "is", False)]
)
def test_a_check_with_the_opposite_operator_is_heard_as_wrong(referee, given, taken, agrees):
    referee.hear_user([user.Inform("restaurant", "food", ("thai",), given)])
    turn = referee.hear_agent(
        [("Check", "restaurant", "food", "thai"), ("Operator", "restaurant", "food", taken)]
    )
    assert turn.checks[FOOD.number]
    assert (turn.echoes[FOOD.number] == FOOD.vocabulary.code("thai")) == agrees


def test_a_list_puts_its_first_row_before_the_user_unless_it_is_of_near_misses(referee):
    turn = referee.hear_agent(LIST)
    assert turn.lists[0] and TASK.domains[0].label.texts[turn.row[0]] == "Tre Gatti"
    assert not referee.hear_agent([("NoOffer", "restaurant", "food", "thai"), *LIST]).lists.any()


def test_a_check_of_more_or_fewer_values_than_the_user_gave_is_heard_as_wrong(referee):
    def agrees(*values):
        checks = [("Check", "restaurant", "food", value) for value in values]
        turn = referee.hear_agent([*checks, ("Operator", "restaurant", "food", "any of")])
        return turn.echoes[FOOD.number] == 77

    codes = np.full(len(TASK.fields), 77)
    referee.hear_user([user.Inform("restaurant", "food", ("thai", "italian"), "any of")], codes)
    assert agrees("thai", "italian")
    assert not agrees("thai")
    assert not agrees("seafood", "thai", "italian")


def test_a_shown_constraint_is_heard_if_it_is_wrong_and_is_never_a_fact_of_a_row(referee):
    referee.hear_user([user.Inform("restaurant", "food", ("thai",))])
    noted = said.Noted("restaurant", (Constraint("food", "is", ("italian",)),))
    turn = referee.hear_agent(as_heard(TASK, [noted]))
    assert turn.values[FOOD.number] == FOOD.vocabulary.code("italian")
    assert (referee.told == NONE).all() and (referee.spoken == NONE).all()


def test_a_shown_constraint_does_not_take_the_users_eye_off_a_list(referee):
    noted = said.Noted("restaurant", (Constraint("food", "is", ("italian",)),))
    turn = referee.hear_agent([*as_heard(TASK, [noted]), *LIST[::-1]])
    assert TASK.domains[0].label.texts[turn.row[0]] == "La Lanterna"


def test_a_fact_is_of_the_row_that_its_sentence_names(referee):
    referee.hear_agent([("Recommend", "restaurant", "name", "Tre Gatti")])
    referee.hear_agent(as_heard(TASK, [said.Verdict("restaurant", "La Lanterna", "food", "italian", True)]))
    assert TASK.domains[0].label.texts[referee.spoken[0]] == "La Lanterna"
    assert referee.told[FOOD.number] == FOOD.vocabulary.code("italian")
