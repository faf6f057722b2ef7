"""Names that a reader hears in small talk, while a form is being filled."""

import pytest

from rejoinder import TextAgent
from rejoinder.dialogue.acts import (
    Affirm,
    Book,
    Bye,
    Cancel,
    Decline,
    Describe,
    DontCare,
    Identify,
    Inform,
    Request,
    Suggest,
)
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


@pytest.fixture
def search(bazaar_run):
    reader = Scripted()
    chat = TextAgent.load(bazaar_run, understanding=reader).chat()

    def say(text, *acts):
        reader.acts = list(acts)
        return chat.say(text)

    say.wished = lambda: {
        slot for slot, held in chat.conversation.state.domains["car"].constraints.items() if held
    }
    return say


@pytest.mark.parametrize(("text", "stays"), [("no, under 900000", False), ("no dearer than 900000", True)])
def test_a_no_before_another_wish_answers_the_check(search, text, stays):
    assert "Did you mean" in search("diesel", Inform("car", "fuel", ("Diesel",), confidence=0.2)).text
    search(text, Inform("car", "price", ("900000",)))
    assert ("fuel" in search.wished()) == stays


@pytest.mark.parametrize("text", ["ok go with that", "that'll do nicely, thanks", "brill that one then"])
def test_taking_the_row_in_view_needs_no_reader(search, text):
    search("pick one", Suggest("car"))
    assert [type(act) for act in search(text).acts] == [Affirm]


def test_in_mid_search_nothing_is_cancelled_unless_a_booking_is_spoken_of(search):
    diesel, petrol = (Inform("car", "fuel", (fuel,)) for fuel in ("Diesel", "Petrol"))
    search("diesel", diesel)
    assert search("scrap that, petrol", Cancel(), petrol).acts == [petrol]
    assert search("forget petrol", Identify("car", "fuel", "Petrol")).acts == [DontCare("car", "fuel")]
    search("diesel", diesel)
    assert Cancel in map(type, search("cancel the petrol one", Cancel(), petrol).acts)


@pytest.mark.parametrize(("confidence", "changes"), [(0.6, False), (0.99, True)])
def test_a_doubtful_value_in_passing_unsettles_no_detail(say, confidence, changes):
    reply = say(
        "a@example.org, I am off on 9 June", Inform("car", "date", ("9 June",), confidence=confidence)
    )
    assert ("“9 June”" not in reply) == changes


@pytest.mark.parametrize(
    ("text", "is_quoted"), [("No, I mean will it last?", True), ("sorry, again?", False)]
)
def test_a_question_that_was_misread_is_not_answered_twice(search, text, is_quoted):
    search("pick one", Suggest("car"))
    search("how long will it go?", Request("car", "price"))
    assert ("“will it last”" in search(text, Request("car", "price")).text) == is_quoted
