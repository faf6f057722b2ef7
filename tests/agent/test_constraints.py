"""A constraint holds until the user changes it, every offer shows it, and no question nags."""

from typing import get_args

import pytest

from rejoinder import Agent
from rejoinder.agent import handlers
from rejoinder.agent import replies as said
from rejoinder.agent.dispatch import Handlers
from rejoinder.dialogue import acts as user

DOUBTFUL = user.Inform("hotel", "area", ("hillside",), confidence=0.3)


@pytest.fixture
def say(script):
    return script(read_back=True)


def shown(say):
    acts = say.all(said.Noted | said.Count | said.NoMatch)
    return {wish.slot for act in acts for wish in act.wishes}


def test_every_kind_of_act_has_a_handler():
    tables = [table for table in Handlers() if isinstance(table, dict)]
    assert set(get_args(user.UserAct)) == set(handlers.FOR_THE_PLANNER).union(*tables)


def test_a_check_that_is_passed_over_leaves_its_constraint_in_force(say):
    say(DOUBTFUL).the(said.Check)
    say("inform hotel day=friday", "inform hotel nights=2", "inform hotel people=2", "book hotel")
    assert say.the(said.ReadBack).booking.entity["area"] == "hillside"


def test_a_yes_to_a_check_keeps_the_other_constraints_and_ends_the_checking(say):
    say(DOUBTFUL, "inform hotel parking=yes")("affirm")
    assert shown(say) == {"area", "parking"} and not say.all(said.Check)
    assert not say("inform hotel stars=2").all(said.Check)


def test_a_no_to_a_check_says_that_the_constraint_goes(say):
    assert say(DOUBTFUL)("negate").the(said.Withdrawn).wishes[0].values == ("hillside",)


def test_a_fairly_sure_constraint_is_shown_and_not_checked(say):
    say(user.Inform("hotel", "area", ("harbour",), confidence=0.85))
    assert shown(say) == {"area"} and not say.all(said.Check)


@pytest.mark.parametrize(
    "turn", ["sort hotel rate=descending", "show hotel", "reqalts hotel", "inform hotel stars=3"]
)
def test_rows_come_with_every_constraint_that_they_were_searched_by(say, turn):
    say("between hotel rate=80", "between hotel rate=110", "inform hotel parking=yes")("request hotel phone")
    assert shown(say(turn)) >= {"rate", "parking"}


def test_two_compared_rows_stay_the_subject(say):
    say(user.Compare("hotel", "rate", of=("Anchor Inn", "The Watermill")))
    assert say("compare hotel stars=descending").the(said.Comparison).winners == ("The Watermill",)
    assert [tell.entity for tell in say("request hotel parking").all(said.Tell)] == [
        "Anchor Inn",
        "The Watermill",
    ]
    assert len(say("inform hotel area=hillside")("request hotel phone").all(said.Tell)) != 2


def test_a_list_has_as_many_rows_as_were_asked_for(say):
    rows = say("sort hotel rate", user.Show("hotel", count=3)).the(said.Listing).rows
    assert [row.cells["rate"] for row in rows] == ["50", "70", "75"]


def test_a_row_is_described_by_its_main_facts(say):
    assert [tell.slot for tell in say(user.Describe("hotel", ("anchor inn",))).all(said.Tell)][:3] == [
        "area",
        "stars",
        "rate",
    ]


def test_a_list_has_no_copies_and_tells_namesakes_apart(town_run, script):
    row = {
        "name": "Alder",
        "area": "north",
        "stars": "3",
        "rate": "80",
        "parking": "yes",
        "phone": "1",
        "address": "a",
    }
    rows = [row, row, row | {"address": "b"}, row | {"name": "Birch", "rate": "90"}]
    say = script(Agent.load(town_run, tables={"hotel": rows}).conversation(), read_back=True)
    listing = say("show hotel").the(said.Listing)
    assert [(row.entity, row.cells["address"]) for row in listing.rows] == [
        ("Alder", "a"),
        ("Alder", "b"),
        ("Birch", "a"),
    ]


def test_an_offer_to_book_is_made_twice_and_can_still_be_taken_up(say):
    say("inform restaurant name=El Faro")("request restaurant phone").the(said.OfferBooking)
    assert not say("request restaurant address").all(said.OfferBooking)
    assert say("affirm").the(said.Ask).slot == "day"


def test_a_question_that_must_be_answered_comes_as_a_choice_the_third_time(say):
    stuck = said.Remark("restaurant", "stuck")
    say("inform restaurant name=El Faro", "book restaurant")
    assert stuck not in say().reply.acts
    assert stuck in say("inform restaurant day=doomsday").reply.acts
    assert stuck not in say("inform restaurant day=friday").reply.acts


@pytest.mark.parametrize("move", ["show taxi", "reqalts taxi", "select taxi none=2"])
def test_a_move_that_needs_a_table_is_said_to_be_impossible_without_one(say, move):
    assert said.Remark("taxi", "no_rows") in say("inform taxi to=the pier")(move).reply.acts
    assert say.the(said.Ask).slot == "from"


def test_a_suggestion_after_a_booking_is_of_another_row(say):
    say(*(f"inform hotel {text}" for text in ("name=Anchor Inn", "day=friday", "nights=1", "people=2")))(
        "affirm"
    )
    assert say("inform hotel choice=any").the(said.Offer).entity != "Anchor Inn"


def test_an_order_waits_for_the_required_slots(say):
    assert say("sort ferry leaves=descending").the(said.Ask).slot == "destination"
    say("inform ferry destination=Puffin Island", "inform ferry day=monday", "inform ferry choice=any")
    assert say.the(said.Offer).entity == "F103"


@pytest.mark.parametrize("descending", [True, False])
def test_a_step_with_no_row_in_view_goes_to_that_end(say, script, descending):
    sorted_first = script(read_back=True)(user.Sort("hotel", "rate", not descending)).the(said.Offer)
    assert say(user.Step("hotel", "rate", descending)).the(said.Offer) == sorted_first


def test_the_cheaper_one_is_one_of_the_rows_compared(say):
    say(user.Describe("hotel", of=("Kingfisher Lodge", "Anchor Inn")))
    assert say(user.Step("hotel", "rate", descending=True)).the(said.Offer).entity == "Anchor Inn"
