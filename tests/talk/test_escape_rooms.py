"""Limits on a party, words beside a value, and moving a booking, through the real reader."""

from datetime import datetime

import pytest
from weights import with_the_expert

import rejoinder
from rejoinder.dialogue import acts as user
from rejoinder.talk.repairs import repaired
from rejoinder.talk.repairs.subjects import with_subjects
from rejoinder.tasks.loading import load_task
from rejoinder.tasks.schema.drafting import new_task

GAMES = """Game,Theme,City,Difficulty,Min players,Max players,Age from,£ each,Good first room
Vault,Heist,Bristol,Medium,2,6,10,24,yes
Casino,Heist,Cardiff,Hard,3,8,16,28,no
Attic,Horror,Bath,Easy,2,5,10,25,yes
Europa,Space,Cardiff,Hard,4,10,12,22,no
Seance,Horror,Bristol,Medium,2,4,14,26,no
Lander,Space,Bath,Easy,2,6,12,20,yes
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("escape")
    (folder / "games.csv").write_text(GAMES, "utf-8")
    with new_task(folder).open("a") as file:
        file.write('book = { date = "date", time = "time", days = "number" }\n')
    return folder


@pytest.fixture(scope="module")
def speaker(folder):
    return rejoinder.TextAgent.load(with_the_expert(folder), now=datetime(2027, 1, 4, 10))


def wishes_after(speaker, *texts):
    chat = speaker.chat()
    for text in texts:
        chat.say(text)
    return {each.slot: (each.operator, *each.values) for each in chat.conversation.wishes("game")}


def test_a_draft_knows_which_way_an_age_and_a_price_go(folder):
    compare = load_task(folder).domains[0].schema.compare
    assert (compare["Age from"], compare["£ each"]) == ("at most", "at most")


def test_a_party_lies_between_the_fewest_and_the_most(speaker):
    assert wishes_after(speaker, "a game for 3 people") == {
        "Min players": ("at most", "3"),
        "Max players": ("at least", "3"),
    }
    asked = speaker.chat().say("can 2 people play Europa?").text
    assert asked.startswith(("No.", "Sorry, I have no game called Europa with at most 2 min players"))


@pytest.mark.parametrize(
    ("texts", "wishes"),
    [
        (["a game in Bath, UK"], {"City": ("is", "Bath")}),
        (["any theme but horror"], {"Theme": ("is not", "Horror")}),
        (["any theme but easy"], {"Difficulty": ("is", "Easy")}),
        (["a heist game", "it doesn't have to be heist"], {}),
        (["what is your cheapest room"], {}),
        (
            ["a game under £25", "horror then, same budget"],
            {"£ each": ("below", "25"), "Theme": ("is", "Horror")},
        ),
    ],
)
def test_the_words_around_a_value(speaker, texts, wishes):
    assert wishes_after(speaker, *texts) == wishes


def test_a_number_of_days_leaves_the_date_alone(speaker):
    assert "Saturday 9 January" in speaker.chat().say("book the Vault for one day from the 9th").text


@pytest.fixture
def booked(speaker):
    chat = speaker.chat()
    chat.say("book the Vault on 14 January at 3pm for 1 day")
    assert "I have booked" in chat.say("yes").text
    return chat


def test_a_bare_weekday_is_the_one_nearest_the_booking(booked):
    acts = [user.Amend("game"), user.Inform("game", "date", ("Friday",))]
    assert "Here is the booking: Vault on Friday 15 January" in booked.say("...", acts).text


def test_a_day_that_no_booking_has_is_the_new_one(booked):
    reply = booked.say("Sorry, just realised the party's on the 17th. Can you move it?").text
    assert "Here is the booking: Vault on Sunday 17 January" in reply


def test_which_one_is_asked_only_once(speaker):
    chat = speaker.chat()
    chat.say("...", [user.Inform("game", "City", ("Bath",)), user.Show("game")])
    assert chat.say("...", [user.Book("game")]).text == "Which one do you mean?"
    assert "I suggest Attic" in chat.say("...", [user.Inform("game", "date", ("Friday",))]).text


def test_a_bare_ordinal_is_in_the_month_of_the_booking(speaker):
    chat = speaker.chat()
    chat.say("book the Vault on 6 February at 3pm for 1 day")
    assert "Saturday 13 February" in chat.say("could we make it the 13th?").text


@pytest.fixture
def chat_with_an_offer(speaker):
    chat = speaker.chat()
    chat.say("...", [user.Inform("game", "Theme", ("Heist",)), user.Suggest("game")])
    return chat


def test_a_question_before_a_move_is_about_the_row_that_is_left(chat_with_an_offer):
    chat = chat_with_an_offer
    acts = [user.Verify("game", "City", ("Bristol",)), user.Another("game")]
    heard = with_subjects("That's in Bristol isn't it? Anything else?", chat.conversation, acts)
    reply = chat.say("...", heard).text
    assert "Yes. Vault is in Bristol" in reply and "Casino" in reply
    assert chat.conversation.focus("game").cells["Game"] == "Casino"


def test_either_is_about_every_match(chat_with_an_offer):
    chat = chat_with_an_offer
    reply = chat.say("is either of them in Cardiff?").text
    assert "Casino" in reply and "Cardiff" in reply


def test_what_is_named_in_place_of_a_checked_value_is_not_dropped(speaker):
    chat = speaker.chat()
    chat.say("...", [user.Inform("game", "Theme", ("Heist",), confidence=0.4)])
    heard = repaired("no, for my niece", chat.conversation, [user.Negate()])
    assert heard == [user.Negate(), user.Unmatched("game", "niece")]


def test_a_question_leaves_room_to_ask_for_others(chat_with_an_offer):
    chat = chat_with_an_offer
    reply = chat.say("how much is it and are there any others").text
    assert "£24" in reply and "Casino" in reply


def test_which_of_them_gets_every_one(speaker):
    chat = speaker.chat()
    chat.say("...", [user.Inform("game", "Theme", ("Heist", "Space"), "any of")])
    reply = chat.say("which of them are in Cardiff?").text
    assert "Casino" in reply and "Europa" in reply


def test_a_wish_for_none_of_a_category_is_quoted_back(speaker):
    assert "theme”" in speaker.chat().say("a game in Bath with no theme").text


@pytest.mark.parametrize("text", ["No, is there anything available at 11am?", "is 11am free instead?"])
def test_a_time_that_is_asked_after_is_the_one_read_back(speaker, text):
    chat = speaker.chat()
    chat.say("book the Vault on 14 January at 3pm for 1 day")
    assert "Here is the booking: Vault on Thursday 14 January 2027 at 11:00" in chat.say(text).text
