"""Corrections and lessons hold at once, on every server, and change nothing else unasked."""

from time import monotonic, sleep

import pytest
from serving import BOOKING, Owner, Phrasebook

from rejoinder import TextAgent
from rejoinder.talk.context import Context
from rejoinder.talk.lessons import Lesson, Lessons, differing_words

THAI, HOTEL = [["Inform", "restaurant", "food", "thai"]], [["Inform", "hotel", "none", "none"]]
DOGS = {"words": "dogs", "means": "Are dogs allowed?", "answer": "Only guide dogs."}


@pytest.fixture
def owner(speaker, sqlite):
    return Owner(speaker, sqlite)


def turn_of(talk, number=1):
    return f"conversations/{talk.id}/turns/{number}"


@pytest.mark.parametrize(
    ("text", "reworded"),
    [
        ("It WON\u2019T break the bank, I hope", "It cheap, I hope"),
        ("wont break the bank or bank", "cheap or river"),
        ("any banks?", "any river?"),
        ("an embankment", "an embankment"),
    ],
)
def test_the_longest_phrase_of_whole_words_is_reworded(speaker, text, reworded):
    lessons = Lessons(
        speaker.agent.task,
        [Lesson("phrase", "bank", "river"), Lesson("phrase", "won't break the bank", "cheap")],
    )
    assert lessons.reworded(text, Context(speaker.agent.task)) == reworded


@pytest.mark.parametrize(
    ("text", "reworded"),
    [
        ("a 5 piece, or a 12-piece", "a band of 5 people, or a band of 12 people"),
        ("Six piece", "band of six people"),
        ("a 2 piece", "a suit"),
        ("a nice piece", "a nice piece"),
        ("route 66 or route 67", "the diner or route 67"),
    ],
)
def test_a_phrase_holds_for_other_numbers_if_its_meaning_repeats_its_own(speaker, text, reworded):
    taught = {"2 piece": "suit", "5 piece": "band of 5 people", "route 66": "the diner"}
    lessons = Lessons(speaker.agent.task, [Lesson("phrase", *each) for each in taught.items()])
    assert lessons.reworded(text, Context(speaker.agent.task)) == reworded


def test_a_phrase_with_a_number_is_taken_and_checked_on_other_numbers(owner):
    owner.talk("6 piece")
    assert owner("POST", "lessons/check", {"words": "5 piece", "means": "5 people"})["checked"] == 1
    for words in ("5", "for 5", "5 people"):
        assert "everyday words" in owner.send("POST", "lessons", {"words": words, "means": "cheap"}).text


def test_a_phrase_is_what_two_wordings_do_not_share():
    assert differing_words("I need somewhere to crash, please", "i need a hotel please") == (
        "somewhere to crash", "a hotel",
    )  # fmt: skip


def test_a_correction_holds_at_once_on_every_server_until_it_is_undone(speaker, store, monkeypatch):
    monkeypatch.setattr("rejoinder.web.sessions.SWEEP_SECONDS", 0.05)
    owner, other = Owner(speaker, store), Owner(speaker, store)
    talk, open_talk = owner.talk("somewhere to crash"), owner.talk("hello")
    owner("PUT", turn_of(talk), {"heard": HOTEL})
    assert open_talk.say("Somewhere to crash!")["heard"] == HOTEL
    assert owner.talk("I'm starving").last["failed"] and speaker.chat().say("somewhere to crash").failed
    with other.client:
        deadline = monotonic() + 60
        while other.talk("somewhere to crash").last["heard"] != HOTEL:
            assert monotonic() < deadline
            sleep(0.05)
    owner("PUT", turn_of(talk), {})
    assert owner.talk("somewhere to crash").last["failed"] and not owner("GET", "lessons")


def test_a_corrected_answer_holds_only_after_its_question(owner):
    booking = [["Inform", "restaurant", "name", "Tre Gatti"], ["Book", "restaurant", "day", "friday"]]
    asks_people = [*booking, ["Inform", "restaurant", "time", "19:00"]]
    people = [["Inform", "restaurant", "people", "2"]]
    owner("PUT", turn_of(owner.talk(asks_people, "the usual"), 2), {"heard": people})
    assert owner.talk(asks_people, "the usual").last["heard"] == people
    assert owner.talk([*booking, *people], "the usual").last["heard"] != people


def test_no_lesson_gives_consent_or_takes_it_away(owner):
    yes = [["Affirm", "general", "none", "none"]]
    phrase = {"words": "blorp", "means": "yes"}
    owner("PUT", turn_of(owner.talk(BOOKING, "blorp"), 2), {"heard": yes, "phrase": phrase})
    for text in ("blorp", "Blorps"):
        reply = owner.talk(BOOKING, text).last
        assert reply["heard"] == yes and "bookings" not in reply
    no = {"heard": [["Negate", "general", "none", "none"]]}
    owner("PUT", turn_of(owner.talk(BOOKING, "yes"), 2), no, anyway=True)
    assert owner.talk(BOOKING, "yes").last["bookings"]


def test_later_turns_are_tried_after_earlier_corrections(owner):
    talk = owner.talk("the salty one", "and it's where?")
    owner("PUT", turn_of(talk), {"heard": [["Inform", "restaurant", "name", "The Salt Cellar"]]})
    tried = owner("POST", f"{turn_of(talk, 2)}/trial", {"text": "what is the address?"})
    assert tried["meant"] == ["restaurant: asks for the address"]
    assert tried["reply"] == owner.talk("the Salt Cellar", "what is the address?").last["text"]


def test_saving_no_change_is_refused_and_clears_no_badge(owner):
    failed, fine = owner.talk("blorp"), owner.talk("thai food")
    for correction in ({"heard": []}, {"said": failed.last["acts"]}):
        assert owner.send("PUT", turn_of(failed), correction).status_code == 422
    assert owner.send("PUT", turn_of(fine), {"heard": THAI}).status_code == 422
    assert owner.found(only="failed") == [failed.id] and not owner.found(only="corrected")


def test_a_phrase_that_would_change_a_right_reading_is_shown_and_needs_a_second_yes(owner):
    owner.talk("thai food")
    owner.talk("tom yum")
    lesson = {"words": "tom yum", "means": "thai food", "group": {"kind": "words", "key": "tom yum"}}
    effect = owner("POST", "lessons/check", lesson)
    assert [each["after"] for each in effect["mended"]] == [["restaurant: food is thai"]]
    owner("POST", "lessons", lesson)
    assert not owner("GET", "gaps") and owner.talk("Tom Yum").last["heard"] == THAI

    harmful = {"words": "thai food", "means": "a hotel"}
    assert [each["text"] for each in owner("POST", "lessons/check", harmful)["changed"]] == ["thai food"]
    assert owner.send("POST", "lessons", harmful).status_code == 409
    assert owner.talk("thai food").last["heard"] == THAI
    owner("POST", "lessons", harmful, anyway=True)
    assert owner.talk("thai food").last["heard"] == HOTEL
    owner("DELETE", f"lessons/{owner('GET', 'lessons')[0]['id']}")
    assert owner.talk("thai food").last["heard"] == THAI
    assert owner.send("POST", "lessons", {"words": "the", "means": "cheap"}).status_code == 422


def test_a_correction_to_the_faq_is_kept_and_never_shows_the_customers_words(speaker, town_run, sqlite):
    before = {path: path.read_bytes() for path in town_run.rglob("*") if path.is_file()}
    owner = Owner(speaker, sqlite)
    owner("POST", "lessons", DOGS)
    talk = owner.talk("Rex comes too")
    tried = owner("POST", f"{turn_of(talk)}/trial", {"text": "can I bring my dog?"})
    assert talk.last["failed"] and tried["faq"] == DOGS["means"]
    owner("PUT", turn_of(talk), {"faq": tried["faq"]})
    assert owner("GET", f"conversations/{talk.id}")[0]["correction"]["faq"] == DOGS["means"]
    restarted = Owner(TextAgent(speaker.agent, Phrasebook()), sqlite)
    reply = restarted.talk("rex comes too").last["text"]
    assert DOGS["answer"] in reply and "rex" not in reply.lower()
    assert owner.send("PUT", turn_of(talk), {"faq": "Is it raining?"}).status_code == 422
    assert before == {path: path.read_bytes() for path in town_run.rglob("*") if path.is_file()}


def test_a_synonym_and_an_alias_reach_the_learned_reader(reader, sqlite):
    owner = Owner(reader, sqlite)
    owner("POST", "lessons", {"words": "won't break the bank", "means": "cheap"})
    owner("POST", "lessons", {"words": "dog and bone", "means": "phone"})
    talk = owner.talk("a restaurant that won't break the bank")
    assert ["Inform", "restaurant", "price", "cheap"] in talk.last["heard"]
    talk = owner.talk("I'm looking for Tre Gatti", "what's their dog and bone?")
    assert talk.last["heard"] == [["Request", "restaurant", "phone", "?"]]
