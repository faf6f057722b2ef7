import subprocess
import sys

import pytest

from rejoinder import RejoinderError, TextAgent
from rejoinder.experiments.text.users import evaluate_through_text
from rejoinder.talk.understanding import Heard

BOOKING = "book the Lobster Pot for 2 people on friday at 7pm"


@pytest.fixture(scope="module")
def speaker(town_run):
    return TextAgent.load(town_run)


def test_a_booking_without_a_hook_is_plainly_simulated(speaker):
    text = speaker.chat().say(BOOKING).text
    assert (
        "I have booked The Lobster Pot on friday at 19:00 for 2 people. Your reference is 00000002." in text
    )
    assert "simulated" in text


def test_the_hook_gives_the_reference_or_refuses(speaker):
    chat = speaker.with_hook(lambda booking: booking.details["day"] == "sunday" and "LP-7").chat()
    assert "could not book" in chat.say(BOOKING).text
    text = chat.say("sunday then").text
    assert "Your reference is LP-7." in text and "simulated" not in text
    assert chat.say("cancel it").text == "I cannot cancel a booking, so LP-7 still stands."


def test_what_is_not_understood_changes_nothing_and_gets_help(speaker):
    chat = speaker.chat()
    answer = chat.say("blorp")
    assert (
        answer.text.startswith("Sorry, I did not understand")
        and "restaurants, hotels, ferries" in answer.text
    )
    assert "seafood, italian" in chat.say("what kinds of food are there?").text
    assert chat.conversation.turns == 0
    with pytest.raises(RejoinderError, match="2000 characters"):
        chat.say("a" * 2001)


def test_a_new_wish_retracts_the_old_one_that_it_contradicts(speaker):
    chat = speaker.chat()
    for text in (
        "the Salt Cellar",
        "vegetarian, actually",
        "a ferry to Seal Point after 3pm",
        "be there by noon",
    ):
        chat.say(text)
    assert chat.conversation.belief == {
        "restaurant": {"name": "dontcare", "food": "vegetarian"},
        "ferry": {"destination": "Seal Point", "leaves": "dontcare", "arrives": "12:00"},
    }


def test_text_may_follow_acts(speaker):
    chat = speaker.chat()
    chat.respond([["Inform", "hotel", "name", "Anchor Inn"]])
    assert "01632960500" in chat.say("phone number?").text


def test_both_parts_can_be_replaced(speaker):
    class Parts:
        def understand(self, text, context):
            return Heard([("Inform", "hotel", "name", text), ("Request", "hotel", "phone", "?")])

        def phrase(self, acts, context):
            return next(value for _, _, slot, value in acts if slot == "phone")

    assert TextAgent(speaker.agent, Parts(), Parts()).chat().say("Anchor Inn").text == "01632960500"


def test_simulated_users_succeed_only_when_they_are_understood(town_run):
    class Deaf:
        def understand(self, text, context):
            return Heard([])

    assert evaluate_through_text(town_run, wordings="practice", dialogues=40)["strict_success"] >= 0.9
    assert evaluate_through_text(town_run, dialogues=5, understanding=Deaf())["strict_success"] == 0


def test_the_command_on_a_pipe(town_run, tmp_path):
    (tmp_path / "desk.py").write_text(
        "def book(booking):\n    return 'R\\x1b[2J' + booking.details['people']\n"
    )
    lines = [
        b"\xef\xbb\xbf" + BOOKING.encode() + b"\r",
        b"",
        b"\xff\xfe",
        b"x" * 3000,
        b"/new",
        b"/quit",
        b"hello",
    ]
    command = [sys.executable, "-m", "rejoinder", "chat", town_run, "--show", "--book", "desk:book"]
    done = subprocess.run(command, input=b"\n".join(lines), capture_output=True, cwd=tmp_path, timeout=300)
    out = done.stdout.decode().splitlines()
    replies = [line for line in out if not line.startswith("  ")]
    assert done.returncode == 0 and len(replies) == 4
    assert "Your reference is R [2J2." in replies[0] and "2000 characters" in replies[2]
    assert {line.split()[0] for line in out if line.startswith("  ")} == {"heard", "said", "belief", "reward"}
