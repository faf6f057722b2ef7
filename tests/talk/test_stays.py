"""Cottages, booked by two dates, whose table says how many each sleeps. The acts are scripted."""

from datetime import datetime

import pytest
from weights import with_the_expert

import rejoinder
from rejoinder.agent.booking import Booking
from rejoinder.agent.flows.totals import total_of
from rejoinder.dialogue.acts import Inform, Refer, Select, Sort, Total
from rejoinder.english.cues import leans_high
from rejoinder.english.slots import party_and_room
from rejoinder.talk.understanding import Heard
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.task import Task

TABLE = "name,county,sleeps,price\nNook,Devon,2,60\nBarn,Devon,6,120\nCroft,Kent,4,90\n"
TASK = """
name = "cottages"

[domains.cottage]
table = "cottages.csv"
label = "name"
search = ["name", "county", "sleeps"]
request = ["price"]
book = { check_in = "date", check_out = "date", guests = "number" }
"""


class Scripted:
    def understand(self, text, context):
        return Heard(self.acts)


def inform(slot, value):
    return Inform("cottage", slot, (value,))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cottages")
    (folder / "cottages.csv").write_text(TABLE)
    (folder / "task.toml").write_text(TASK)
    return with_the_expert(folder)


@pytest.fixture
def say(run):
    reader = Scripted()
    chat = rejoinder.TextAgent.load(run, understanding=reader, now=datetime(2027, 1, 5, 12)).chat()

    def say(text, *acts):
        reader.acts = list(acts)
        return chat.say(text).text

    say.conversation = chat.conversation
    return say


def test_a_party_is_offered_only_what_holds_it(say):
    reply = say("Devon, for 5", inform("county", "Devon"), inform("guests", "5"))
    assert "room for at least 5" in reply and say.conversation.focus("cottage").cells["name"] == "Barn"


@pytest.mark.parametrize(("guests", "fits"), [("2", True), ("3", False)])
def test_a_named_cottage_is_read_back_only_if_the_party_fits(say, guests, fits):
    say(
        "Nook, 5 to 7 March",
        inform("name", "Nook"),
        inform("check_in", "5 March"),
        inform("check_out", "7 March"),
    )
    assert say(guests, inform("guests", guests)).endswith("Shall I book it?") == fits


def test_nights_end_the_stay_and_are_no_party(say):
    say(
        "Barn, 5 March for three nights",
        inform("name", "Barn"),
        inform("check_in", "5 March"),
        inform("guests", "three"),
    )
    assert say.conversation.details("cottage") == {"check_in": "2027-03-05", "check_out": "2027-03-08"}


def test_nights_multiply_the_price_and_are_no_price(say):
    say("Barn", inform("name", "Barn"))
    assert "360" in say("how much for 3 nights?", inform("price", "3"), Total("cottage", "price"))


def test_the_same_day_is_the_one_in_the_draft(say):
    say("Barn on 5 March", inform("name", "Barn"), inform("check_in", "5 March"))
    assert "Nothing so far" not in say(
        "Croft, same day", inform("name", "Croft"), Refer("cottage", "check_in")
    )
    assert say.conversation.details("cottage") == {"check_in": "2027-03-05"}


def test_a_limit_in_a_column_is_drafted_to_admit_the_users_number(tmp_path):
    (tmp_path / "games.csv").write_text("title,min_age,max_players\nGo,8,2\nSnap,4,6\nTag,5,9\n")
    rejoinder.new_task(tmp_path)
    compare = rejoinder.load_task(tmp_path).domains[0].schema.compare
    assert dict(compare) == {"min_age": "at most", "max_players": "at least"}


def test_a_closest_row_can_be_chosen_after_a_name_has_clashed(say):
    say("book Nook", inform("name", "Nook"), inform("guests", "2"))
    assert "1. Croft" in say("in Kent instead", inform("county", "Kent"))
    assert "Which one" not in say("1", Select("cottage", 1))
    assert say.conversation.focus("cottage").cells["name"] == "Croft"


def test_an_offer_says_which_order_it_went_by(say):
    reply = say("the dearest", Sort("cottage", "price", descending=True))
    assert reply.startswith("Looking at all the cottages. I am going by the highest price. I suggest Barn.")


@pytest.mark.parametrize(("word", "of_an_age"), [("oldest", True), ("younger", False)])
def test_the_oldest_has_the_highest_age_and_the_lowest_year(word, of_an_age):
    assert leans_high(word, "the ") is of_an_age
    assert leans_high(word, "the ", is_dated=True) is not of_an_age


def test_a_read_back_gives_the_total_only_for_a_price_that_is_by_the_night():
    details = {"check_in": "2027-03-05", "check_out": "2027-03-08", "guests": "2"}
    book = {"check_in": "date", "check_out": "date", "guests": "number"}

    def total(price):
        domain = {"table": "t", "search": ["name"], "request": [price], "book": book}
        table = Table({"name": ["Nook"], price: ["£60"]}, "t")
        task = Task(TaskSchema(name="t", domains={"cottage": domain}), {"cottage": table})
        return total_of(task.domains[0], Booking("cottage", 0, {price: "£60"}, details))

    assert (total("price per night").total, total("price")) == ("£180", None)


def test_fits_names_a_column_of_any_name_and_a_detail_that_is_a_number():
    def schema(party):
        domain = {"table": "t", "search": ["name"], "book": {"crew": "number"}, "fits": {party: "bunks"}}
        return TaskSchema(name="t", domains={"boat": domain})

    task = Task(schema("crew"), {"boat": Table({"name": ["Tern"], "bunks": ["4"]}, "t")})
    assert [each.slot for each in party_and_room(task.domains[0])] == ["crew", "bunks"]
    assert any(mistake.startswith("domains.boat: fits") for mistake in schema("name").mistakes())
