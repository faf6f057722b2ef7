"""Names that a reader hears in small talk, while a form is being filled."""

import pytest

from rejoinder import TextAgent
from rejoinder.dialogue.acts import Book, Bye, Decline, Describe, DontCare, Inform, Suggest
from rejoinder.talk.understanding import Heard


class Scripted:
    def __init__(self):
        self.acts = []

    def understand(self, text, context):
        return Heard(self.acts)


@pytest.fixture
def say(bazaar_run):
    reader = Scripted()
    chat = TextAgent.load(bazaar_run, understanding=reader).chat()
    name = chat.conversation.task.find("car").label.texts[0]
    given = {"name": name, "surname": "Okafor", "date": "tomorrow"}
    chat.say("book", [Book("car"), *(Inform("car", slot, (value,)) for slot, value in given.items())])

    def say(text, *acts, **values):
        values |= {"email": "a@example.org"}
        reader.acts = [*(Inform("car", slot, (value,)) for slot, value in values.items()), *acts]
        return chat.say(text).text

    return say


@pytest.mark.parametrize("slot", ["surname", "name"])
def test_a_name_in_passing_is_quoted_back_and_changes_nothing(say, slot):
    reply = say("a@example.org. I am a stubborn Taurus", **{slot: "Taurus"})
    assert "“Taurus”" in reply and "Okafor" in reply and reply.endswith("Shall I book it?")


def test_a_name_is_put_right_beside_an_answer(say):
    reply = say("a@example.org, and put it under Taurus", surname="Taurus")
    assert "Okafor" not in reply and "“" not in reply


def test_a_value_outweighs_indifference_to_its_slot(say):
    assert say("a@example.org, I don't care", DontCare("car", "email")).endswith("Shall I book it?")


@pytest.mark.parametrize(("date", "stays_open"), [("in 3 days", True), ("tomorrow", False)])
def test_a_change_of_mind_with_a_new_value_keeps_the_booking_open(say, date, stays_open):
    say("a@example.org")
    assert say("I changed my mind", Decline("car"), date=date).endswith("Shall I book it?") == stays_open


@pytest.fixture
def at_an_offer(town_run):
    reader = Scripted()
    chat = TextAgent.load(town_run, understanding=reader).chat()
    assert chat.say("any will do", [Suggest("restaurant")]).text.endswith("book it?")
    return chat, reader


@pytest.mark.parametrize("text", ["Yes, please.", "That would be great!", "Yes, I fancy that one"])
def test_a_yes_takes_an_offer_even_if_a_reader_hears_a_goodbye(at_an_offer, text):
    chat, reader = at_an_offer
    reader.acts = [Bye()]
    assert chat.say(text).text.endswith("On which day?")
    assert chat.say("that's all, cheers").text.endswith("Goodbye.")


@pytest.mark.parametrize(
    ("text", "kind"), [("I hear El Faro is good", Inform), ("tell me about El Faro", Describe)]
)
def test_a_row_that_is_named_at_an_offer_is_chosen_unless_it_is_asked_about(at_an_offer, text, kind):
    chat, reader = at_an_offer
    reader.acts = [Describe("restaurant", ("El Faro",))]
    assert list(map(type, chat.say(text).acts)) == [kind]
