"""A table with several rates, bands of ages and lists of days, read by the real reader."""

from datetime import datetime

import pytest
from weights import with_the_expert

import rejoinder
from rejoinder.agent.flows.totals import multiple
from rejoinder.dialogue import acts as user
from rejoinder.english.ages import age_band
from rejoinder.english.rates import period_in, periods_said
from rejoinder.tasks.loading import load_task
from rejoinder.tasks.schema.drafting import new_task

BOATS = """Boat,Type,Base,Seats,Half day £,Full day £,Week rate,Dogs OK,Jackets,Days free
Bittern,Cruiser,Wroxham,4,115,180,700,Y,Age 3-5,"Mon, Sat"
Harrier,Cruiser,Horning,10,135,215,900,N,Age 6-8,"Tue, Wed"
Minnow,Kayak,Wroxham,1,20,32,120,N,Age 9-11,"Sun, Mon"
Otter,Canoe,Hickling,3,30,46,150,Y,Age 6-8,"Wed, Fri"
"""
TASK = """
name = "boatyard"
[domains.boat]
table = "boats.csv"
label = "Boat"
search = ["Boat", "Type", "Base", "Seats", "Dogs OK", "Jackets", "Days free"]
request = ["Half day £", "Full day £", "Week rate"]
lists = ["Days free"]
compare = { Seats = "at least" }
book = { day = "date", start = "time", passengers = "number" }
"""


@pytest.fixture(scope="module")
def speaker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boatyard")
    (folder / "boats.csv").write_text(BOATS, "utf-8")
    (folder / "task.toml").write_text(TASK, "utf-8")
    return rejoinder.TextAgent.load(with_the_expert(folder), now=datetime(2027, 1, 4, 10))


def wishes(chat):
    return {each.slot: each.values for each in chat.conversation.wishes("boat")}


@pytest.mark.parametrize(
    ("name", "period"),
    [
        ("Half day £", "half day"),
        ("Full day £", "day"),
        ("Week rate", "week"),
        ("Days free", ""),
        ("4-Wk Rate", "4 week"),
        ("24 hrs (£)", "24 hour"),
    ],
)
def test_the_period_of_a_column(name, period):
    assert period_in(name) == period


def test_a_period_that_is_refused_or_only_says_when_is_not_meant():
    assert periods_said("under £100 a week, not per day, from next month") == {"week"}


@pytest.mark.parametrize(
    ("text", "slot"),
    [
        ("a boat for no more than £70 for half a day", "Half day £"),
        ("a boat under £70 a day", "Full day £"),
        ("a boat for less than £70", "Full day £"),
        ("a boat under £130 for the week", "Week rate"),
    ],
)
def test_a_budget_is_for_the_period_that_is_named(speaker, text, slot):
    chat = speaker.chat()
    chat.say(text)
    assert list(wishes(chat)) == [slot]


def test_a_week_costs_the_weekly_rate_once(speaker):
    reply = speaker.chat().say("how much is the Otter for a week?").text
    assert "150" in reply and "comes to" not in reply


@pytest.mark.parametrize(
    ("text", "slot", "values"),
    [
        ("a boat that is free at weekends", "Days free", ("Sat", "Sun")),
        ("a boat with jackets for my 7 year old", "Jackets", ("Age 6-8",)),
        ("a canoe instead of a kayak", "Type", ("Canoe",)),
    ],
)
def test_words_that_cover_cells(speaker, text, slot, values):
    chat = speaker.chat()
    chat.say(text)
    assert wishes(chat) == {slot: values}


def test_a_range_is_of_ages_only_if_it_says_so():
    assert age_band("8+", "age") == range(8, 121) and age_band("2-4", "players") is None


def test_one_town_is_not_guessed_for_another(speaker):
    chat = speaker.chat()
    assert "Rotherham" in chat.say("do you have a base in Rotherham?").text
    assert not {"Wroxham", "Horning", "Hickling"} & set(wishes(chat).get("Base", ()))


def test_passengers_need_seats(speaker):
    chat = speaker.chat()
    acts = [user.Inform("boat", "Type", ("Cruiser",)), user.Inform("boat", "passengers", ("8",))]
    assert "Harrier" in chat.say("...", acts).text


def test_half_seven_is_one_time(speaker):
    chat = speaker.chat()
    assert "07:30" in chat.say("book the Otter on 30th jan at half 7 in the morning").text


@pytest.mark.parametrize("text", ["We will think about it, thanks", "not booking yet. how many seats?"])
def test_whoever_puts_a_booking_off_is_asked_for_no_more_details(speaker, text):
    chat = speaker.chat()
    assert chat.say("book the Otter").text.endswith("On which day?")
    assert "On which day?" not in chat.say(text).text


def test_headers_are_put_into_words(speaker):
    reply = speaker.chat().say("tell me about the Otter").text
    assert all(part in reply for part in ("allows dogs", "half day price is £30", "available on Wed and Fri"))


@pytest.mark.parametrize(
    ("rate", "products"), [("Weekly rent", ["£800", ""]), ("4-Wk Rate", ["", ""]), ("Price", ["£800", "£80"])]
)
def test_a_price_is_multiplied_only_if_it_is_paid_each_time(tmp_path, rate, products):
    (tmp_path / "boards.csv").write_text(f"name,{rate},Printing\nGate,£100,£10\nExit,£200,£20\n", "utf-8")
    fields = load_task(new_task(tmp_path)).domains[0].fields
    assert [multiple(fields[rate], "£100", 8), multiple(fields["Printing"], "£10", 8)] == products
