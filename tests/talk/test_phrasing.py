"""Typed acts in, sentences out."""

from typing import get_args

import pytest
from msgspec.structs import replace

from rejoinder import RejoinderError, load_task
from rejoinder.agent import replies as said
from rejoinder.agent.booking import Booking
from rejoinder.talk.phrasing.phraser import Phraser
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.task import Task

TABLE = Booking("restaurant", 0, {}, {"day": "friday", "time": "19:00", "people": "2"}, name="Tre Gatti")
STANDING = replace(TABLE, reference="R1", simulated=False)
IN_WORDS = "Tre Gatti on Friday at 19:00 for 2 people"
SAILING = {"destination": "Seal Point", "day": "monday", "leaves": "08:10", "arrives": "08:45"}


def wish(slot, operator, *values):
    return Constraint(slot, operator, values)


def phrase(*acts, phrases=None, task=None):
    task = task or load_task("town")
    task.schema.phrases = phrases or {}
    return Phraser(task).word(acts).text


def one_column(slot, cells, book=None, **keys):
    domain = {"table": "t", "search": ["name", slot], "book": book or {}, **keys}
    schema = TaskSchema(name="t", domains={"university": domain})
    return Task(schema, {"university": Table({"name": ["Ash", "Elm"], slot: cells}, "t")})


@pytest.mark.parametrize(
    ("acts", "words"),
    [
        ([said.Count("ferry", 12, ()), said.Ask("ferry", "day")], "I found 12 ferries in all. On which day?"),
        (
            [said.Offer("hotel", "Elm"), said.Tell("hotel", "Elm", "stars", "1")],
            "I suggest Elm. It has 1 star. Would that suit you?",
        ),
        (
            [said.Offer("hotel", "Elm", False), said.Tell("hotel", "Elm", "phone", "016", True)],
            "The phone number of Elm is 016. Tell me if you need anything else.",
        ),
        (
            [said.NoMatch("hotel", (wish("stars", "below", "3"), wish("rate", "between", "60", "90")))],
            "Sorry, I have no hotel with fewer than 3 stars and a rate between £60 and £90. "
            "What would you like to change?",
        ),
        (
            [said.Verdict("restaurant", "Elm", "price", "moderate", False), said.Remark("", "reqmore")],
            "No. Elm is in the moderate price range. Can I help with anything else?",
        ),
        (
            [said.Listing("hotel", (said.Shown("Ash", {"stars": "2"}), said.Shown("Elm", {})), 4, 9)],
            "Here are 2 of the 9:\n4. Ash, with 2 stars\n5. Elm\n"
            "Say its number to choose one, or ask for more.",
        ),
        (
            [said.ReadBack("ferry", Booking("ferry", 0, SAILING, {"people": "1"}, name="F1"))],
            "Here is the booking: ferry F1 to Seal Point on Monday leaving at 08:10 arriving at 08:45 "
            "for 1 person. Shall I book it?",
        ),
        (
            [said.ReadBack("restaurant", replace(TABLE, name="Elm"), STANDING), said.Remark("", "reqmore")],
            "Here is the booking: Elm on Friday at 19:00 for 2 people. "
            f"It replaces {IN_WORDS} (reference R1). Shall I book it?",
        ),
        (
            [said.Booked("restaurant", STANDING)],
            f"I have booked {IN_WORDS}. Your reference is R1. Tell me if you need anything else.",
        ),
    ],
)
def test_defaults(acts, words):
    assert phrase(*acts) == words


@pytest.mark.parametrize(
    ("slot", "cells", "fact", "wished"),
    [
        (
            "Runtime (Minutes)",
            ["148", "90"],
            "The runtime of Ash is 148 minutes.",
            "with a runtime of 148 minutes",
        ),
        ("duration", ["148", "90"], "The duration of Ash is 148.", "with a duration of 148"),
        (
            "actors",
            ["Li and Ng", "Roe"],
            "The actors of Ash are Li and Ng.",
            "with Li and Ng among the actors",
        ),
        ("price_gbp", ["45.5", "9"], "The price of Ash is £45.50.", "with a price of £45.50"),
        ("Fee ($)", ["125000", "9"], "The fee of Ash is $125,000.", "with a fee of $125,000"),
        ("weight_pounds", ["45", "9"], "The weight of Ash is 45 pounds.", "with a weight of 45 pounds"),
        (
            "ready_on",
            ["2027-02-09", "2027-02-10"],
            "Ash is ready on Tuesday 9 February 2027.",
            "ready on Tuesday 9 February 2027",
        ),
        (
            "arrives",
            ["24:35", "10:00"],
            "Ash arrives at 00:35 the next day.",
            "arriving at 00:35 the next day",
        ),
        ("US Gross", ["7", "9"], "The US gross of Ash is 7.", "with a US gross of 7"),
        ("cost for two", ["7", "9"], "The cost for two of Ash is 7.", "with a cost for two of 7"),
        ("borough", ["Brent", "Ealing"], "Ash is in Brent.", "in Brent"),
        ("in_stock", ["8", "0"], "Ash has 8 in stock.", "with 8 in stock"),
        (
            "mins_to_station",
            ["14", "2"],
            "Ash is 14 minutes from the station.",
            "14 minutes from the station",
        ),
        ("max_players", ["6", "2"], "Ash takes up to 6 players.", "with room for 6 players"),
        ("weeks", ["4", "2"], "Ash lasts 4 weeks.", "lasting 4 weeks"),
        ("ram_gb", ["16", "8"], "The RAM of Ash is 16 GB.", "with a RAM of 16 GB"),
        ("os", ["Linux", "BSD"], "The OS of Ash is Linux.", "with Linux as the OS"),
        (
            "rent_pcm",
            ["£1,250", "£900"],
            "The monthly rent of Ash is £1,250.",
            "with a monthly rent of £1,250",
        ),
        ("opens", ["09:00", "10:00"], "Ash opens at 09:00.", "opening at 09:00"),
        ("pets_allowed", ["no", "yes"], "Ash does not allow pets.", "not allowing pets"),
        ("rooms", ["1", "2"], "Ash has 1 room.", "with 1 room"),
        ("numberOfChildren", ["2", "3"], "Ash has 2 children.", "with 2 children"),
        ("age", ["12", "30"], "The age of Ash is 12.", "with an age of 12"),
        ("status", ["open", "shut"], "The status of Ash is open.", "with open as the status"),
        ("has_wifi", ["no", "yes"], "Ash has no wifi.", "without wifi"),
        ("furnished", ["no", "yes"], "Ash is not furnished.", "listed as not furnished"),
        ("serves_alcohol", ["no", "yes"], "Ash does not serve alcohol.", "known not to serve alcohol"),
        ("directed_by", ["Ng", "Li"], "Ash is directed by Ng.", "directed by Ng"),
        (
            "date",
            ["2027-01-15", "2027-02-01"],
            "Ash is on Friday 15 January 2027.",
            "on Friday 15 January 2027",
        ),
    ],
)
def test_any_column_reads_as_english(slot, cells, fact, wished):
    task = one_column(slot, cells)
    assert phrase(said.Tell("university", "Ash", slot, cells[0]), task=task).startswith(fact)
    noted = said.Noted("university", (wish(slot, "is", cells[0]),))
    assert phrase(noted, task=task).startswith(f"Looking for a university {wished}.")


def test_a_detail_that_counts_is_asked_for_by_how_many():
    task = one_column("fee", ["1", "2"], {"rooms": "number"})
    assert phrase(said.Ask("university", "rooms"), task=task) == "For how many rooms?"


@pytest.mark.parametrize("slot", ["stars", "rate", "area", "name", "parking"])
def test_no_two_operators_read_alike_whatever_the_template(slot):
    operators = ["is", "is not"] + ["at least", "at most", "above", "below"] * (slot != "parking")
    for phrases in ({}, {"wish": "with {slot} {value}"}):
        replies = {
            phrase(said.NoMatch("hotel", (wish(slot, each, "1"),)), phrases=phrases) for each in operators
        }
        assert len(replies) == len(operators)


def test_no_fact_is_said_twice():
    harbour = (wish("area", "is", "harbour"),)
    acts = said.Noted("hotel", harbour), said.Count("hotel", 2, harbour), said.Offer("hotel", "Elm")
    assert phrase(*acts, said.Tell("hotel", "Elm", "area", "harbour")).count("harbour") == 1


@pytest.mark.parametrize("kind", get_args(said.Remark.__annotations__["kind"]))
def test_every_remark_has_words(kind):
    assert phrase(said.Remark("hotel", kind))[-1] in ".?"


def test_the_most_specific_template_wins():
    phrases = {"ask": "{slot}?", "ask.hotel": "The {domain}'s {slot}?", "ask.hotel.area": "Whereabouts?"}
    asks = [said.Ask("hotel", "area"), said.Ask("hotel", "day"), said.Ask("ferry", "day")]
    assert [phrase(ask, phrases=phrases) for ask in asks] == ["Whereabouts?", "The hotel's day?", "day?"]


def test_no_template_hides_a_part_of_a_read_back():
    phrases = {"wish.restaurant.people": "for your party", "wish.restaurant.day": "this {value}"}
    words = phrase(said.ReadBack("restaurant", TABLE), phrases=phrases)
    assert "Tre Gatti this Friday at 19:00 for 2 people" in words


def test_a_value_is_never_read_as_a_template():
    value = "{domain}|{0.__class__}"
    assert f"in the {value} area" in phrase(said.NoMatch("hotel", (wish("area", "is", value),)))


@pytest.mark.parametrize(
    ("key", "template", "complaint"),
    [
        ("tell", "{value.__class__}", "unknown placeholder 'value.__class__'"),
        ("recomend", "Try it.", "Did you mean 'recommend'"),
        ("ask.hotle", "What?", "Did you mean 'hotel'"),
        ("ask.hotel.colour", "What?", "unknown slot 'colour'"),
        ("bye.hotel", "Bye.", "does not vary by domain"),
        ("reference", "Done.", "leaves out what it is for"),
        ("read_back", "Ready?|{booking}", "leaves out what it is for"),
    ],
)
def test_a_bad_template_is_refused_by_its_key(key, template, complaint):
    with pytest.raises(RejoinderError, match=f'phrases."{key}".*{complaint}'):
        phrase(phrases={key: template})


@pytest.mark.parametrize(("cells", "shown"), [(["£45", "£9"], "£30"), (["90 min", "45 min"], "30 min")])
def test_a_bound_takes_the_unit_of_its_columns_cells(cells, shown):
    count = said.Count("university", 2, (wish("cost", "at most", "30"),))
    assert f"at most {shown}." in phrase(count, task=one_column("cost", cells))


def test_a_person_is_never_it():
    domain = {"table": "t", "search": ["name", "area"], "book": {"day": "date"}}
    task = Task(
        TaskSchema(name="t", domains={"doctor": domain}),
        {"doctor": Table({"name": ["Li Wei"], "area": ["north"]}, "t")},
    )
    acts = said.Offer("doctor", "Li Wei", False), said.OfferBooking("doctor", "Li Wei")
    assert phrase(*acts, task=task) == "Would you like to book with Li Wei?"


def test_a_fact_that_two_entities_share_is_said_of_each():
    facts = [
        said.Tell("hotel", name, *cell)
        for name in ("Ash", "Elm")
        for cell in (("stars", "2"), ("rate", "90"))
    ]
    assert phrase(*facts).count("£90") == 2


def test_a_description_names_each_row_once_and_before_its_facts():
    cells = {"rate": "90", "stars": "2", "phone": "016"}
    facts = [said.Tell("hotel", name, *cell) for name in ("Ash", "Elm") for cell in cells.items()]
    about = "has 2 stars. The rate is £90 and the phone number is 016."
    assert phrase(*facts).startswith(f"Ash {about} Elm {about}")


def test_each_row_gets_its_own_yes():
    verdicts = [said.Verdict("hotel", name, "stars", "2", True) for name in ("Ash", "Elm")]
    assert phrase(*verdicts).startswith("Yes. Ash has 2 stars. Yes. Elm has 2 stars.")


def test_an_occasion_is_named_once_for_its_day_and_time():
    task = one_column(
        "fee", ["1", "2"], {"viewing_date": "date", "viewing_time": "time", "student": "person"}
    )
    details = {"viewing_date": "2027-01-08", "viewing_time": "14:00", "student": "Li Wei"}
    words = phrase(said.ReadBack("university", Booking("university", 0, {}, details, name="Ash")), task=task)
    assert "Ash for viewing on Friday 8 January 2027 at 14:00 in the name of Li Wei." in words


def test_a_reply_apologises_once_and_waits_for_nobody_who_has_declined():
    acts = said.Remark("hotel", "cannot_book"), said.CannotTell("hotel", "pool", question=True)
    assert phrase(*acts).count("Sorry") == 1
    assert phrase(said.Remark("", "waiting"), said.Remark("hotel", "not_booked")).startswith("All right")
