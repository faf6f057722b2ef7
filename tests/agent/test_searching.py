"""Scripted searches on `town`."""

import pytest

from rejoinder import Agent
from rejoinder.agent import replies as said
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.dialogue import acts as user

MONDAY = ("inform ferry destination=Puffin Island", "inform ferry day=monday")


def names(say, domain):
    return [row.entity for row in say(f"show {domain}").the(said.Listing).rows]


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (["anyof restaurant food=thai;anyof restaurant food=chinese", "inform restaurant area=riverside"], 2),
        (["exclude restaurant food=seafood", "exclude restaurant food=italian"], 18),
        (["inform restaurant food=seafood", "exclude restaurant food=seafood"], 22),
        (["exclude restaurant food=seafood", "inform restaurant food=seafood"], 4),
        (["below hotel stars=3"], 4),
        (["above hotel rate=120"], 4),
        (["between hotel rate=90;between hotel rate=60"], 5),
        (["atleast hotel rate=60", "atmost hotel rate=90"], 5),
        (["atleast hotel rate=130", "atmost hotel rate=70"], 2),
        (["inform hotel rate=70", "inform hotel rate=dontcare"], 16),
        (["inform hotel name=lodge"], 2),
        (["inform hotel rate=1,200"], 16),
    ],
)
def test_wishes_add_up_or_replace_each_other(say, turns, expected):
    for turn in turns:
        say(*turn.split(";"))
    assert say(f"show {turns[0].split()[1]}").the(said.Listing).count == expected


def test_order_is_within_the_matches(say):
    say("inform hotel area=harbour")("sort hotel rate")
    assert (say.the(said.Offer).entity, say.the(said.Tell).value) == ("Gull's Rest", "75")


def test_the_last_has_none_later_and_one_earlier(say):
    assert say(*MONDAY, "sort ferry leaves=descending").all(said.Tell)[0].value == "16:40"
    say("step ferry leaves").the(said.NoMore)
    assert say("step ferry leaves=descending").the(said.Tell).value == "12:10"


def test_a_step_past_the_users_own_bound_says_that_it_goes(say):
    say(*MONDAY, "inform ferry leaves=16:00", "inform ferry choice=any")("step ferry leaves=descending")
    assert say.the(said.Withdrawn).wishes[0].values == ("16:00",)
    assert say.the(said.Tell).value == "12:10"


def test_lists_go_on_and_keep_their_numbers(say):
    first = names(say, "hotel")
    more = say("show hotel none=more").the(said.Listing)
    assert (more.first, more.count, list(more.rows[0].cells)) == (6, 16, ["rate", "area", "stars"])
    assert say("select hotel none=7").the(said.Offer).entity == more.rows[1].entity
    assert say("select hotel none=1").the(said.Offer).entity == first[0]
    assert say("select hotel none=40").the(said.Remark).kind == "ask_which"


def test_the_first_of_three_offers(say):
    first = say("inform restaurant food=italian", "inform restaurant choice=any").the(said.Offer).entity
    offers = {say("reqalts restaurant").the(said.Offer).entity for _ in range(2)}
    assert len(offers | {first}) == 3
    assert say("select restaurant none=1").the(said.Offer).entity == first


def test_two_entities_are_compared(say):
    compared = say(user.Compare("hotel", "rate", of=("the Anchor Inn", "Gull's Rest"))).the(said.Comparison)
    assert ([row.cells["rate"] for row in compared.rows], compared.winners) == (
        ["100", "75"],
        ("Gull's Rest",),
    )


def test_a_yes_or_no_question_is_no_wish(say):
    verdict = say("inform restaurant name=Tre Gatti", "verify restaurant price=cheap").the(said.Verdict)
    assert (verdict.holds, verdict.value) == (False, "moderate")
    assert say.conversation.belief == {"restaurant": {"name": "Tre Gatti"}}


def test_after_a_miss_each_near_row_names_the_wish_that_it_gives_up(say):
    say(*(f"inform restaurant {text}" for text in ("food=chinese", "area=riverside", "price=cheap"))).the(
        said.NoMatch
    )
    rows = say("nearest restaurant").the(said.Listing).rows
    assert {row.entity: row.cells for row in rows}["Paper Lantern"] == {"price": "moderate"}
    assert all(len(row.misses) == 1 for row in rows)
    say("select restaurant none=1")("request restaurant phone")
    assert say.the(said.Tell).entity == rows[0].entity


def test_a_wish_with_no_column_is_named(say):
    assert say("inform hotel area=harbour", "inform hotel pool=yes").the(said.CannotTell).words == "pool"


def test_a_doubtful_wish_is_checked_and_a_no_takes_it_back(say):
    say(user.Inform("hotel", "area", ("harbour",), confidence=0.3)).the(said.Check)
    assert say("negate").the(said.Ask).slot == "area"
    assert say.conversation.wishes("hotel") == ()


def test_a_no_to_a_misread_name_brings_back_the_wishes_that_it_pushed_out(say):
    say("inform restaurant food=seafood")
    say(user.Inform("restaurant", "name", ("Tre Gatti",), confidence=0.3)).the(said.Withdrawn)
    say("negate", "inform restaurant area=harbour")
    assert {wish.slot for wish in say.conversation.wishes("restaurant")} == {"food", "area"}


def test_a_wish_that_was_denied_stays_away_after_the_next_no(say):
    say(user.Inform("hotel", "area", ("harbour",), confidence=0.3))
    say("negate", user.Inform("hotel", "stars", ("4",), confidence=0.3)).the(said.Check)
    say("negate")
    assert say.conversation.wishes("hotel") == ()


def test_a_wish_that_the_named_row_meets_is_not_checked(script):
    say = script(read_back=True)
    say("inform restaurant name=Tre Gatti", user.Inform("restaurant", "area", ("harbour",), confidence=0.3))
    assert say.the(said.Offer).entity == "Tre Gatti" and not say.all(said.Check)


def test_a_source_that_is_down_costs_no_wish(agent, say, monkeypatch):
    def down(*_, **__):
        raise SourceDownError("down")

    with monkeypatch.context() as patched:
        patched.setattr(agent.sources["hotel"], "search", down)
        say("inform hotel area=hillside").the(said.SourceDown)
    assert names(say, "hotel")[0] == "Beacon View"


def test_a_row_that_is_gone_is_not_booked(town_run, tmp_path, script, desk):
    path, head = tmp_path / "hotels.csv", "name,area,stars,rate,parking,phone,address\n"
    path.write_text(head + "Alder,north,3,80,yes,1,a\nBirch,north,3,80,yes,2,b\n")
    say = script(Agent.load(town_run, tables={"hotel": path}, book=desk.book).conversation())
    say(
        *(f"inform hotel {text}" for text in ("area=north", "day=friday", "nights=1", "people=2")),
        "book hotel",
    )
    assert say.the(said.ReadBack).booking.name == "Alder"
    path.write_text(head + "Birch,north,3,80,yes,2,b\n")
    assert say("affirm").the(said.UnknownName).gone
    assert not desk.booked


def test_the_last_with_no_list_is_the_last_of_the_timetable(say):
    assert say(*MONDAY)("select ferry none=-1").the(said.Offer).entity == "F103"


def test_two_names_are_both_listed(say):
    say("anyof hotel name=Anchor Inn", "anyof hotel name=The Old Mint").the(said.Listing)
    assert say("compare hotel stars=descending").the(said.Comparison).winners == ("The Old Mint",)


def test_in_words_a_miss_ends_on_a_question_that_a_yes_resolves(script):
    say = script(read_back=True)("inform restaurant food=lobster", "inform restaurant area=harbour")
    assert say("book restaurant").the(said.AskToRelax).wish.slot == "food"
    assert say("affirm").conversation.focus("restaurant").cells["area"] == "harbour"


def test_a_name_that_is_being_booked_outlasts_a_wish_that_it_misses(script):
    say = script(read_back=True)("inform hotel name=Anchor Inn", "book hotel")("inform hotel stars=4")
    assert say.the(said.AskToRelax).wish.slot == "stars"
    assert say("affirm").conversation.focus("hotel").cells["name"] == "Anchor Inn"
