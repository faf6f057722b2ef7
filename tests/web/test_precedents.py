"""A correction reaches other wordings. The bot says how it took them, and no wish or consent is made up."""

import pytest
from serving import BOOKING, Owner

from rejoinder import TextAgent

WIFI = {"words": "wifi", "means": "Is there wifi?", "answer": "Yes, and it is free."}
INDIAN, PARKING = ["Inform", "restaurant", "food", "indian"], ["Inform", "hotel", "parking", "yes"]


@pytest.fixture
def owner(reader, sqlite):
    return Owner(reader, sqlite)


def correct(owner, *turns, to, **more):
    """The last turn. `to` is a plainer wording, or acts."""
    turn = f"conversations/{owner.talk(*turns).id}/turns/{len(turns)}"
    is_text = isinstance(to, str)
    heard = owner("POST", f"{turn}/trial", {"text": to})["heard"] if is_text else to
    correction = {"heard": heard, "plainer": to if is_text else "", **more}
    effect = owner("POST", f"{turn}/check", correction)
    owner("PUT", turn, correction)
    return effect


def test_an_expression_is_followed_in_any_form_and_the_customer_is_told(owner):
    earlier = owner.talk("ruby murrays near the harbour")
    effect = correct(owner, "I fancy a ruby murray", to="I fancy indian food")
    assert effect["reach"] == ["ruby murray", "indian"] and not effect["changed"]
    assert [each["id"] for each in effect["mended"]] == [earlier.id]
    for words in ("ruby murray", "Ruby Murrays", "ruby murrey", "rubymurray"):
        reply = owner.talk(f"a cheap {words} in the old town").last
        assert {act[3] for act in reply["heard"]} == {"indian", "cheap", "old town"}
        assert reply["text"].startswith(f"I take “{words}” to mean “indian”.")


def test_a_negation_on_one_side_stops_it(owner):
    correct(owner, "a hotel with room for the jalopy", to=[PARKING])
    assert PARKING in owner.talk("a hotel by the harbour, and I have a jalopy").last["heard"]
    assert "I take" not in owner.talk("a hotel, I don't need room for the jalopy").last["text"]


def test_words_that_are_only_close_in_meaning_are_checked_and_listed(owner):
    correct(owner, "I'd love some patatas bravas", to=[["Inform", "restaurant", "food", "spanish"]])
    reply = owner.talk("craving bravas").last
    assert reply["guessed"] == "craving bravas" and reply["text"].endswith("serving spanish food?")
    assert ("guess", "craving bravas") in [(each["kind"], each["label"]) for each in owner("GET", "gaps")]
    for text in ("I'd love some thai food", "is there a lift?"):
        assert "guessed" not in owner.talk(text).last


def test_a_message_stays_in_its_own_domain(owner):
    correct(owner, "a restaurant in the Shambles", to="a restaurant in the old town")
    correct(owner, "a ferry to the Rock on monday", to="a ferry to Puffin Island on monday")
    old_town = ["Inform", "hotel", "area", "old town"]
    for turns in (["a hotel in the shambles"], ["a hotel with parking", "in the shambles"]):
        heard = owner.talk(*turns).last["heard"]
        assert old_town in heard and {act[1] for act in heard} == {"hotel"}
    assert "Puffin" not in owner.talk("a restaurant with rock music").last["text"]


def test_no_guess_leads_away_from_the_topic(owner):
    correct(owner, "we need a roof over our heads", to="we need a hotel")
    assert "guessed" not in owner.talk("a restaurant with a roof terrace").last
    assert "guessed" not in owner.talk("book Tre Gatti on friday", "we'd like to be sitting outside").last
    assert "hotel" in owner.talk("an italian restaurant", "and a roof over our heads").last["heard"][0]


def test_a_word_for_a_form_opens_that_form(owner):
    correct(owner, "can you get me a sherbet dab", to="can you get me a taxi")
    reply = owner.talk("I need a sherbet dab").last
    assert reply["text"].startswith("I take “sherbet dab” to mean “taxi”.") and reply["heard"][0][1] == "taxi"


def test_the_second_is_not_the_first(owner):
    opening = "book Tre Gatti on friday for 2 people"
    correct(owner, opening, "the first sitting", to="at 5pm")
    assert "17:00" in owner.talk(opening, "could we have the 1st sitting?").last["text"]
    for text in ("the second sitting", "the last sitting", "we'd like to be sitting outside"):
        assert "I take" not in owner.talk(opening, text).last["text"]


def test_a_word_for_a_domain_is_found_though_the_reader_had_the_rest(owner):
    assert correct(owner, "I need somewhere to kip tonight", to="I need a hotel tonight")["reach"] == [
        "kip",
        "hotel",
    ]
    assert (
        owner.talk("any place to kip in the old town?")
        .last["text"]
        .startswith("I take “kip” to mean “hotel”")
    )
    for wish in ("a sauna", "cocktails", "a terrace"):
        assert "guessed" not in owner.talk(f"a hotel with {wish}").last


def test_a_part_of_an_expression_is_checked(owner):
    correct(owner, "I fancy a ruby murray tonight", to="I fancy indian food tonight")
    reply = owner.talk("we're up for a ruby near the harbour").last
    assert INDIAN in reply["heard"] and "ruby" in reply["guessed"]


def test_an_expression_beside_its_own_meaning_is_a_precedent(owner):
    effect = correct(owner, "anywhere that does pad thai or tom yum", to="I want a thai restaurant")
    assert effect["reach"] == ["tom yum", "thai"]


def test_no_precedent_overrides_reverses_or_drops_what_else_was_said(owner):
    correct(owner, "is there a chippy about", to="I want a seafood restaurant")
    correct(owner, "a restaurant", "somewhere down by the boats", to="a restaurant in the harbour area")
    texts = "had a chippy last night so italian today", "anything but a chippy", "somewhere down by the river"
    for text in texts:
        assert not {"seafood", "harbour"} & {act[3] for act in owner.talk("a restaurant", text).last["heard"]}
    correct(owner, "a boat out to bird island on tuesday", to="a ferry to Puffin Island on tuesday")
    assert "menu" in owner.talk("is there an early bird menu anywhere").last["text"]


def test_one_name_is_not_guessed_for_another(owner):
    correct(owner, "a room at the GP", to="a room at The Grand Pavilion")
    assert "guessed" not in owner.talk("a room at the Hilton").last


def test_an_exact_correction_reaches_no_further(owner):
    assert correct(owner, "I fancy a ruby murray", to=[INDIAN], exact=True)["reach"] is None
    assert INDIAN not in owner.talk("a cheap ruby murray").last["heard"]


def test_a_number_is_the_customers_own_or_else_must_be_the_same(owner):
    people = ["Inform", "restaurant", "people"]
    correct(owner, "a 4 banger hotel", to=[["Inform", "hotel", "people", "4"]])
    assert ["Inform", "hotel", "people", "6"] in owner.talk("six bangers").last["heard"]
    correct(owner, "a restaurant, 2 brace", to=[[*people, "4"]])
    assert [*people, "4"] in owner.talk("2 brace please").last["heard"]
    assert [*people, "4"] not in owner.talk("3 brace please").last["heard"]


def test_no_precedent_agrees_or_passes_on_a_customers_own_data(owner):
    correct(owner, BOOKING, "blorp", to=[["Affirm", "general", "none", "none"]])
    owner("POST", "lessons", {"words": "zzyzx", "means": ""})
    for text in ("blorp then", "yes zzyzx", "yes zzyzxx"):
        assert "bookings" not in owner.talk(BOOKING, text).last
    home = [["Inform", "taxi", "to", "9 Quillfeather Row"]]
    assert correct(owner, "a taxi to my gaff", to=home)["reach"] is None


def test_the_faq_goes_first(owner):
    owner("POST", "lessons", WIFI)
    correct(owner, "a hotel with wifi for the jalopy", to=[PARKING])
    assert owner.talk("do you have wifi?").last["text"].startswith("“Is there wifi?”")


def test_what_was_taught_holds_in_python_with_that_store(owner, town_run, sqlite):
    correct(owner, "I fancy a ruby murray", to=[INDIAN])
    owner("POST", "lessons", WIFI)
    speaker = TextAgent.load(town_run, store=sqlite)
    assert tuple(INDIAN) in speaker.chat().say("a cheap ruby murray").heard
    assert WIFI["answer"] in speaker.chat().say("is there wifi").text
    owner("DELETE", f"lessons/{owner('GET', 'lessons')[0]['id']}")
    assert "faq" not in Owner(speaker, sqlite).talk("is there wifi").last
