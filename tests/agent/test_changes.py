"""Scripted conversations in which bookings are cancelled, amended and added while another is half done."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from rejoinder import Agent
from rejoinder.agent import replies as said
from rejoinder.agent.booking import Hooks
from rejoinder.dialogue import acts as user

B = ("Tre Gatti", "friday", "19:00", "2")
SATURDAY = ("El Faro", "saturday", "20:00", "4")
YES, NO = "affirm", "negate"


def table(*values):
    return [
        f"inform restaurant {s}={v}" for s, v in zip(("name", "day", "time", "people"), values, strict=False)
    ]


def room(**details):
    return [f"inform hotel {slot}={value}" for slot, value in ({"name": "Anchor Inn"} | details).items()]


@pytest.fixture
def booked(say):
    return say(*table(*B))(YES)


@pytest.fixture
def two(booked):
    booked(*table(*SATURDAY), user.Book("restaurant", confidence=0.5))(YES)
    assert booked.standing == [B, SATURDAY]
    return booked("request restaurant phone")


def test_cancel_in_the_middle_of_an_amendment_is_about_the_booking(booked):
    booked("amend")("cancel").the(said.ReadBackCancel)
    assert booked(YES).standing == []
    assert not booked.conversation.questions


def test_cancel_beside_a_half_done_booking_is_about_the_one_that_stands(booked):
    booked(*table("El Faro", "saturday"), "book restaurant")
    assert booked("cancel").the(said.ReadBackCancel).booking.name == "Tre Gatti"
    assert booked(YES).the(said.Resumption).entity == "El Faro"
    assert booked("inform restaurant time=8pm", "inform restaurant people=4")(YES).standing == [SATURDAY]


def test_cancel_at_a_read_back_drops_the_draft_and_says_what_stands(booked):
    booked(*table(*SATURDAY), user.Book("restaurant", confidence=0.5))("cancel")
    assert [each.name for each in booked.the(said.Standing).bookings] == ["Tre Gatti"]
    assert booked(YES).standing == [B]


def test_an_amendment_takes_nothing_from_a_half_done_booking_which_then_goes_on(booked):
    booked(*table("El Faro", "saturday"), "book restaurant")
    booked("amend restaurant", "identify restaurant name=Tre Gatti", "inform restaurant people=3")(YES)
    assert booked.standing == [("Tre Gatti", "friday", "19:00", "3")]
    assert booked.all(said.Ask)[0].slot == "time"
    assert booked("inform restaurant time=8pm", "inform restaurant people=4")(YES).standing[1] == SATURDAY


def test_a_further_booking_leaves_a_half_done_one_for_later(say):
    say(*table("Tre Gatti", "friday"))
    say(*table(*SATURDAY), user.Book("restaurant", additional=True, confidence=0.5))(YES)
    assert say("inform restaurant time=7pm", "inform restaurant people=2")(YES).standing == [SATURDAY, B]


@pytest.mark.parametrize("turns", [[user.Cancel(all=True)], ["cancel", user.Cancel(all=True)]], ids=str)
def test_all_bookings_are_read_back_and_cancelled_by_one_yes(two, desk, turns):
    for turn in turns:
        two(turn)
    assert len(two.all(said.ReadBackCancel)) == 2 and not desk.cancelled
    assert two(YES).standing == [] and len(desk.cancelled) == 2


@pytest.mark.parametrize("which", ["day=friday", "time=7", "people=2", "name=gatti", "food=italian"])
def test_a_booking_is_picked_by_any_of_its_details(two, which):
    two("amend", f"identify restaurant {which}", "inform restaurant day=thursday")(YES)
    assert two.standing == [SATURDAY, ("Tre Gatti", "thursday", "19:00", "2")]


def test_the_first_of_two_values_picks_the_booking(two):
    two("amend", "inform restaurant day=friday", "inform restaurant day=thursday")
    assert two.the(said.ReadBack).gives_up.name == "Tre Gatti"


@pytest.mark.parametrize("answer", ["select restaurant none=1", "inform restaurant day=friday"])
def test_a_change_waits_for_the_booking_that_it_is_for(two, answer):
    assert two("amend", "inform restaurant people=5").the(said.Standing).which == "amend"
    assert two(answer)(YES).standing == [SATURDAY, ("Tre Gatti", "friday", "19:00", "5")]


def test_somewhere_else_replaces_the_booking_and_keeps_its_details(booked):
    booked("amend", "reqalts restaurant", "inform restaurant food=indian")
    assert booked.the(said.ReadBack).facts["food"] == "indian"
    assert booked(YES).standing == [("Saffron Steps", *B[1:])]


def test_a_change_may_be_relative(say):
    say(*room(day="sunday", nights=2, people="2 adults"))("adjust hotel people=3")(YES)
    assert say("amend", "adjust hotel day=1")(YES).standing == [("Anchor Inn", "monday", "2", "5")]


@pytest.mark.parametrize(
    "stay",
    [
        ["inform hotel day=friday", "until hotel day=sunday"],
        ["between hotel day=friday", "between hotel day=sunday"],
    ],
)
def test_the_end_of_a_stay_gives_its_nights(say, stay):
    assert say(*room(people=2), *stay)(YES).standing == [("Anchor Inn", "friday", "2", "2")]


def test_a_reference_to_nothing_is_asked_about(say):
    say("inform restaurant none", "inform taxi from=the pier", "inform taxi to=the restaurant")
    assert say.the(said.Invalid).slot == "to" and "to" not in say.conversation.details("taxi")


def test_a_taxi_is_offered_a_move_with_its_restaurant(booked):
    booked("inform taxi from=the pier", "inform taxi to=the restaurant", "inform taxi time=6.30pm")(YES)
    booked("amend restaurant", "inform restaurant name=El Faro")(YES).the(said.Dependent)
    assert booked.standing[0] == ("", "the pier", "Tre Gatti", "18:30")
    assert booked(YES).standing == [("El Faro", *B[1:]), ("", "the pier", "El Faro", "18:30")]
    assert booked("cancel restaurant")(YES).the(said.Dependent).booking.domain == "taxi"


def test_two_bookings_in_one_message_share_their_day_and_party(script):
    say = script(read_back=True)(*table(*B), "book restaurant", *room(nights=1), "book hotel")
    assert len(say.all(said.ReadBack)) == 2
    assert say(YES).standing == [B, ("Anchor Inn", "friday", "1", "2")]


@pytest.mark.parametrize("intent", ["amend", "cancel", "recall"])
def test_an_unknown_reference_never_becomes_a_booking(say, desk, intent):
    say(f"{intent} restaurant ref=4FQ24CN6", *(table(*B) if intent != "recall" else []))
    assert say.the(said.UnknownReference).reference == "4FQ24CN6"
    assert not say(YES).all(said.ReadBack) and not desk.booked


def test_a_change_with_nothing_to_change_starts_no_booking(say):
    assert say("amend restaurant", "inform restaurant day=monday").the(said.Standing).bookings == ()
    assert not say.conversation.details("restaurant")


def test_too_late_to_decline_it_says_what_stands_and_offers_to_cancel(booked):
    assert booked(NO, "inform restaurant notbook").the(said.Standing).bookings
    assert booked(YES).standing == []


@pytest.fixture
def in_doubt(say, desk):
    desk.answers = [TimeoutError()]
    with pytest.raises(TimeoutError):
        say(*table(*B))(YES)
    return say


def test_a_booking_in_doubt_is_never_said_not_to_have_been_made(in_doubt, desk):
    in_doubt(NO, "inform restaurant notbook").the(said.InDoubt)
    assert not in_doubt.all(said.Remark)
    in_doubt(YES).the(said.Cancelled)
    assert desk.cancelled[0].key == desk.booked[0].key
    assert not in_doubt("recall").all(said.InDoubt)
    in_doubt(*table(*B))(YES)
    assert desk.booked[1].key != desk.booked[0].key


def test_another_booking_comes_with_word_of_the_one_in_doubt(in_doubt, agent, script):
    in_doubt("inform restaurant time=8pm")
    assert in_doubt.the(said.InDoubt).booking.details["time"] == "19:00"
    assert in_doubt.the(said.ReadBack).booking.details["time"] == "20:00"
    script(agent.restore(in_doubt.conversation.save()))("recall").the(said.InDoubt)


def test_the_past_is_refused_and_midnight_is_the_coming_one(town_run, script):
    tuesday_evening = Agent.load(town_run, now=datetime(2027, 1, 5, 21))
    say = script(tuesday_evening.conversation(), read_back=True)
    assert say(*table("El Faro", "today", "2pm", "2")).the(said.Invalid).slot == "time"
    assert say("inform restaurant time=midnight")(YES).standing == [("El Faro", "wednesday", "00:00", "2")]
    next_week = script(tuesday_evening.conversation(), read_back=True)
    next_week(*table("El Faro", "tuesday", "2pm", "2")).the(said.ReadBack)


def test_an_hour_that_the_clocks_skip_is_refused(town_run, script):
    agent = Agent.load(town_run, now=datetime(2027, 3, 28, 0, 30, tzinfo=ZoneInfo("Europe/London")))
    say = script(agent.conversation(), read_back=True)(*table("El Faro", "today", "1:30am", "2"))
    assert "clocks" in say.the(said.Invalid).reason


def test_a_yes_is_to_the_price_that_was_read_back(town_run, tmp_path, script, desk):
    path, head = tmp_path / "hotels.csv", "name,area,stars,rate,parking,phone,address\n"
    path.write_text(head + "Anchor Inn,north,3,80,yes,1,a\n")
    say = script(Agent.load(town_run, tables={"hotel": path}).conversation(hooks=Hooks(desk.book)))
    assert say(*room(day="friday", nights=1, people=2)).the(said.ReadBack).facts == {"rate": "80"}
    path.write_text(head + "Anchor Inn,north,3,180,yes,1,a\n")
    assert say(YES).the(said.ReadBack).facts == {"rate": "180"} and not desk.booked
    assert say(YES).standing


def test_a_read_back_names_the_constraints_that_its_row_misses(say):
    say("inform hotel area=old town")(*room(day="friday", nights=1, people=2))
    assert [miss.values for miss in say.the(said.ReadBack).misses] == [("old town",)]
