"""Rows that are hired by the hour, and answers that lean on the last reply. The acts are scripted."""

from datetime import datetime

import pytest
from weights import with_the_expert

import rejoinder
from rejoinder.agent import replies as said
from rejoinder.dialogue.acts import (
    Affirm,
    Availability,
    Book,
    Compare,
    DontCare,
    Inform,
    Options,
    Show,
    Until,
)

STUDIOS = """name,kind,area,piano,Hourly rate,Price to buy,You get,description
Mend with Gold,Pottery,north,no,£30,£9000,a bowl,Clay and kiln with no added charge
Long Room,Dance,east,yes,£70,£8000,a locker,Sprung floor and mirrors on two walls
Attic,Music,north,yes,£20,£7000,a key,Quiet and warm with a view of roofs
"""
TASK = """
name = "studios"
[domains.studio]
table = "studios.csv"
search = ["name", "kind", "area", "piano", "Hourly rate"]
request = ["Price to buy", "You get", "description"]
compare = { "Hourly rate" = "at most" }
book = { date = "date", start_time = "time", hours = "number" }
"""


def wish(slot, *values, operator=None):
    return Inform("studio", slot, values, operator)


@pytest.fixture(scope="module")
def speaker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studios")
    (folder / "studios.csv").write_text(STUDIOS, "utf-8")
    (folder / "task.toml").write_text(TASK)
    return rejoinder.TextAgent.load(with_the_expert(folder), now=datetime(2027, 1, 5, 12))


@pytest.fixture
def say(say_to_speaker):
    return say_to_speaker


def test_an_end_gives_the_hours_and_the_hours_a_total(say):
    start = wish("name", "Attic"), wish("date", "9 January"), wish("start_time", "10am")
    reply = say(Book("studio"), *start, Until("studio", "start_time", "1pm"))
    assert "for 3 hours" in reply and "that comes to £60." in reply


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("the following Saturday", "2027-01-23"),
        ("the week after", "2027-01-23"),
        ("the day before", "2027-01-15"),
    ],
)
def test_a_day_is_counted_from_the_one_that_is_held(say, words, day):
    say(Book("studio"), wish("name", "Attic"), wish("date", "16 January"))
    say(wish("date", words))
    assert say.conversation.details("studio")["date"] == day


def test_indifference_leaves_an_exclusion_of_the_same_turn(say):
    say(wish("area", "east", operator="is not"), DontCare("studio", "area"))
    assert [(each.operator, each.values) for each in say.conversation.wishes("studio")] == [
        ("is not", ("east",))
    ]


@pytest.mark.parametrize(("word", "operator"), [("charge", "contains"), ("mirrors", "lacks")])
def test_a_description_that_denies_a_thing_suits_whoever_does_not_want_it(say, word, operator):
    say(wish("description", word, operator="is not"))
    assert [each.operator for each in say.conversation.wishes("studio")] == [operator]


def test_the_same_comparison_again_chooses_its_winner(say):
    say(wish("area", "north"), Show("studio"))
    assert "Attic has the lowest" in say(Compare("studio", "Hourly rate"))
    assert say(Compare("studio", "Hourly rate")).endswith("Would you like to book Attic?")


def test_an_unknown_name_gets_those_that_share_a_word_and_is_then_forgotten(say):
    assert "The closest name is Mend with Gold." in say(wish("name", "gold repair"))
    assert "Long Room" in say(wish("kind", "Dance"))


def test_a_dearer_row_of_the_right_kind_is_the_nearest(say):
    say(wish("kind", "Dance"), wish("Hourly rate", "50"))
    assert say.conversation.listed("studio")[0].cells["name"] == "Long Room"


def test_a_fact_of_the_row_in_view_is_told_in_place_of_all_its_values(say):
    say(wish("name", "Attic"))
    assert say(Options("studio", "You get")).startswith("Under “you get”, the entry of Attic is a key.")


def test_a_search_for_what_is_on_gets_its_row(say):
    reply = say(Availability("studio"), wish("kind", "Dance"))
    assert "Long Room" in reply and "cannot tell" not in reply


@pytest.mark.parametrize(
    ("slot", "acts", "books"),
    [("kind", [Affirm()], True), ("piano", [Affirm()], False), ("piano", [Affirm(), Book("studio")], True)],
)
def test_a_yes_after_a_suggestion_and_a_question(say, slot, acts, books):
    say(wish("name", "Attic"))
    state, question = say.conversation.state, said.Ask("studio", slot)
    state.last, state.questions = (said.Offer("studio", "Attic", True), question), (question,)
    assert say(*acts).endswith("On which day?") == books
    assert ("piano" in [each.slot for each in say.conversation.wishes("studio")]) != books
