"""The FAQ. The paraphrases and near misses in faq/ are model-written."""

from pathlib import Path

import pytest

from rejoinder import TextAgent
from rejoinder.dialogue import acts as user
from rejoinder.english.clauses import split_clauses
from rejoinder.talk.faq import Faq

HOURS = "“What are your opening hours?” We are open from 9 to 5, Monday to Saturday."
CARDS = "“Can I pay by card?” We take all cards."
DOGS = "“Can I bring my dog?” Yes, dogs are welcome."
DEPOSIT = "“Do you take a deposit?” Only for long stays."


@pytest.fixture(scope="module")
def speaker(bazaar_run):
    speaker = TextAgent.load(bazaar_run)
    more = [
        ("Can I bring my dog?", "Yes, dogs are welcome."),
        ("Do you take a deposit?", "Only for long stays."),
    ]
    speaker.faq = Faq([*speaker.agent.task.faq, *more])
    return speaker


def booking(speaker, **details):
    chat = speaker.chat()
    informs = [user.Inform("lodge", slot, (value,)) for slot, value in details.items()]
    chat.say("book", [user.Book("lodge"), user.Inform("lodge", "name", ("Otter Holt",)), *informs])
    return chat


@pytest.fixture
def at_read_back(speaker):
    return booking(speaker, rooms="1", days="2")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("what are your opening hours", HOURS),
        ("when are you open?", HOURS),
        ("is there a deposit for 6 rooms?", DEPOSIT),
        ("Hello, are dogs allowed? And can I pay by card", f"{DOGS} {CARDS}"),
    ],
)
def test_a_question_is_shown_and_answered_and_changes_nothing(at_read_back, text, words):
    answer = at_read_back.say(text)
    assert answer.faq and answer.text.startswith(words)
    assert answer.text.endswith("Otter Holt for 1 room and 2 days. Shall I book it?")
    assert not at_read_back.say("yes").faq and at_read_back.conversation.bookings


@pytest.mark.parametrize(
    "text",
    [
        "3 days please. Can I pay by card?",
        "can I pay by card, and I want 3 days",
        "3 days can i pay by card",
    ],
)
def test_the_rest_of_a_message_is_read(at_read_back, text):
    answer = at_read_back.say(text)
    assert answer.text.startswith(CARDS) and answer.text.endswith("1 room and 3 days. Shall I book it?")


def test_an_answer_to_the_agent_may_come_with_a_question(speaker):
    answer = booking(speaker, rooms="1").say("2 days, and is my dog ok?")
    assert answer.text.startswith(DOGS) and answer.text.endswith("2 days. Shall I book it?")


def test_a_yes_beside_a_question_books_nothing(at_read_back):
    assert at_read_back.say("yes. Can I pay by card?").faq
    assert not at_read_back.conversation.bookings
    at_read_back.say("yes")
    assert at_read_back.conversation.bookings


@pytest.mark.parametrize("text", ["can I bring my kids?", "can I bring a cake?", "can I buy a gift card?"])
def test_a_near_miss_is_not_answered(speaker, text):
    assert not speaker.chat().say(text).faq


def test_an_order_to_cancel_is_taken_up_and_a_question_about_it_is_not(at_read_back):
    at_read_back.say("yes")
    assert "Shall I" not in at_read_back.say("is it free to cancel my booking?").text
    answer = at_read_back.say("cancel my booking")
    assert not answer.faq and answer.text.endswith("Shall I cancel it?")


@pytest.mark.parametrize(
    "clauses",
    [
        ["make it 8 p.m. please.", "Is there a dress code?"],
        ["2 nights,", "and is my dog ok?"],
        ["friday at 7.30", "and do you have wifi"],
        ["what are your terms and conditions"],
        ["do you take cash, or only cards?"],
        ["Dr. Li on May 3, 2027"],
    ],
)
def test_a_message_is_split_into_its_clauses(clauses):
    assert split_clauses(" ".join(clauses)) == clauses


def shares_answered(name):
    """The share of paraphrases that get their own answer, and of all messages that get a wrong one."""
    found = []
    for business in (Path(__file__).with_name("faq") / name).read_text().split("= ")[1:]:
        entries, messages = [], []
        for line in business.splitlines()[1:]:
            if line.startswith("?"):
                entries.append(tuple(line[2:].split(" | ")))
            else:
                messages.append((line[2:], [entries[-1]] if line.startswith("+") else []))
        faq = Faq(entries)
        found += [(faq.split(text, lambda _: []).entries, meant) for text, meant in messages]
    right = [given == meant for given, meant in found if meant]
    wrong = [bool(given) and given != meant for given, meant in found]
    return sum(right) / len(right), sum(wrong) / len(wrong)


def test_most_paraphrases_are_answered_and_few_near_misses():
    right, wrong = shares_answered("held_out.txt")
    assert right > 0.6 and wrong < 0.06
