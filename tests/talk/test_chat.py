import subprocess
import sys

import pytest

from rejoinder import RejoinderError, TextAgent
from rejoinder.agent.booking import Hooks, Refusal
from rejoinder.dialogue import acts as user
from rejoinder.talk.chat import MOST_LINES
from rejoinder.talk.repairs.answers import as_typed
from rejoinder.talk.understanding import Heard

BOOKING = "book the Lobster Pot for 2 people on friday at 7pm"
READ_BACK = "The Lobster Pot on Friday at 19:00 for 2 people. Shall I book it?"


class Scripted:
    """Hears the acts that a message names, so that these tests do not depend on the reader."""

    def understand(self, text, context):
        details = {"name": "The Lobster Pot", "people": "2", "day": "friday", "time": "19:00"}
        order = [user.Book("restaurant"), *(user.Inform("restaurant", s, (v,)) for s, v in details.items())]
        known = {BOOKING: order, "yes": [user.Affirm()], "no": [user.Negate()], "person": [user.Handoff()]}
        return Heard(known.get(text, []))


@pytest.fixture(scope="module")
def speaker(town_run):
    return TextAgent.load(town_run, understanding=Scripted())


def with_handoff(speaker, hook):
    return TextAgent(speaker.agent, Scripted(), handoff=hook).chat("c1", {"account": 7})


def press(chat, label):
    return chat.say(label, next(button.acts for button in chat.quick_replies if button.label == label))


def test_a_booking_is_read_back_and_without_a_hook_is_plainly_simulated(speaker):
    chat = speaker.chat()
    assert chat.say(BOOKING).text.endswith(READ_BACK) and not chat.conversation.bookings
    text = chat.say("yes").text
    assert chat.conversation.bookings[0].reference in text and "simulated" in text


def test_buttons_answer_a_read_back_a_refusal_and_a_list(speaker):
    def book(booking):
        return "LP-7" if booking.details["time"] == "21:00" else Refusal("we are full", [{"time": "21:00"}])

    chat = speaker.chat(hooks=Hooks(book))
    chat.say(BOOKING)
    assert "We are full." in press(chat, "Yes").text
    assert "at 21:00 for 2 people. Shall I book it?" in press(chat, "At 21:00").text
    text = press(chat, "Yes").text
    assert "Your reference is LP-7." in text and "simulated" not in text
    chat.say("list", [user.Inform("hotel", "area", ("harbour",)), user.Show("hotel")])
    press(chat, "Gull's Rest")
    assert chat.conversation.focus("hotel").cells["name"] == "Gull's Rest"


def test_what_is_not_understood_gets_help_or_the_open_question(speaker):
    chat = speaker.chat()
    answer = chat.say("blorp \ud800")
    assert answer.failed and "restaurants, hotels, ferries" in answer.text and chat.save()
    chat.say(BOOKING)
    assert chat.say("blorp").text.endswith(READ_BACK)
    with pytest.raises(RejoinderError, match="2000 characters"):
        chat.say("a" * 2001)


def test_a_free_answer_is_taken_as_typed_at_the_second_failure_and_shown(speaker):
    chat = speaker.chat()
    chat.say("taxi", [user.Inform("taxi", "to", ("the pier",))])
    assert chat.say("Blorp Hall").failed
    assert "from Blorp Hall" in chat.say("Blorp Hall").text


def test_a_question_is_not_put_a_third_time_and_has_buttons_instead(speaker):
    chat = speaker.chat()
    question = chat.say("taxi", [user.Inform("taxi", slot, ("a pier",)) for slot in ("from", "to")]).text[
        -13:
    ]
    assert question == "At what time?" and chat.say("blorp").text.endswith(question)
    assert question not in chat.say("blorp").text
    assert "at 12:00" in press(chat, "12:00").text
    chat.say("blorp")
    assert "just “yes” or “no”" in chat.say("blorp").text
    assert "not booked" in press(chat, "Stop").text


def test_a_reply_that_leans_to_yes_gets_one_more_question_though_the_reader_hears_a_refusal(speaker):
    class Gloomy:
        def understand(self, text, context):
            return Heard([user.Negate(), user.Decline()])

    chat = speaker.chat()
    chat.say(BOOKING)
    chat = TextAgent(speaker.agent, Gloomy()).restore(chat.save())
    text = chat.say("Yeah, I can't wait, it's never let me down, let's do it!").text
    assert text.startswith("To be sure") and text.endswith(READ_BACK) and not chat.conversation.bookings
    assert press(chat, "Yes").reply.bookings


def test_one_tap_on_a_chip_removes_a_constraint_or_turns_it_round(speaker):
    chat = speaker.chat()
    chat.say(
        "hotel",
        [user.Inform("hotel", "area", ("harbour",)), user.Inform("hotel", "rate", ("100",), "at least")],
    )
    area, rate = chat.chips
    assert area.label == "In the harbour area" and "In the old town area" in [
        each.label for each in area.choices
    ]
    chat.say(area.remove.label, area.remove.acts)
    chat.say(rate.choices[0].label, rate.choices[0].acts)
    assert [(each.operator, each.values) for each in chat.conversation.wishes("hotel")] == [
        ("at most", ("100",))
    ]


def test_a_restored_chat_goes_on_as_the_first_and_a_save_is_bounded(speaker):
    chat = speaker.chat()
    for text in [BOOKING] * MOST_LINES:
        chat.say(text)
    twin = speaker.restore(chat.save())
    assert len(twin.transcript) == MOST_LINES and twin.quick_replies == chat.quick_replies
    assert twin.say("yes").text == chat.say("yes").text and twin.save() == chat.save()
    assert speaker.restore(chat.conversation.save()).conversation.bookings == chat.conversation.bookings
    with pytest.raises(RejoinderError, match="not a saved"):
        speaker.restore('{"transcript": 3}')


def test_a_failing_hook_leaves_the_chat_as_it_was(speaker):
    chat = speaker.chat(hooks=Hooks(lambda booking: 1 / 0))
    chat.say(BOOKING)
    before = chat.save()
    with pytest.raises(ZeroDivisionError):
        chat.say("yes")
    assert chat.save() == before


def test_a_person_is_offered_after_two_failures_and_that_yes_books_nothing(speaker):
    requests = []
    chat = with_handoff(speaker, requests.append)
    chat.say(BOOKING)
    assert "person" not in chat.say("blorp").text
    assert chat.say("blorp again").text.endswith("pass you to a person?")
    assert chat.say("yes").handed_off
    (request,) = requests
    assert (request.conversation, request.caller) == ("c1", {"account": 7})
    assert [line.text for line in request.transcript][::2] == [BOOKING, "blorp", "blorp again", "yes"]
    assert chat.say("yes").text.endswith(READ_BACK) and not chat.conversation.bookings


def test_a_person_is_promised_only_if_the_hook_took_the_chat(speaker):
    assert with_handoff(speaker, lambda _: "Ring us.").say("person").text == "Ring us."
    for chat in (speaker.chat(), with_handoff(speaker, lambda _: 1 / 0)):
        answer = chat.say("person")
        assert answer.text.startswith("Sorry") and not answer.handed_off
    assert answer.handoff_failed


def test_a_person_gets_the_whole_transcript_and_gets_it_once(speaker):
    requests = []
    owner = TextAgent(
        speaker.agent, Scripted(), handoff=lambda request: requests.append(request) or "Ring us."
    )
    chat = owner.chat()
    for text in ["first", *[BOOKING] * MOST_LINES, "person"]:
        chat.say(text)
    assert owner.restore(chat.save()).say("person").text == "Ring us."
    (request,) = requests
    assert (request.transcript[0].text, len(request.transcript)) == ("first", 2 * MOST_LINES + 3)


def test_a_transcript_too_long_to_keep_says_what_it_lacks(speaker, monkeypatch):
    monkeypatch.setattr("rejoinder.talk.chat.LARGEST_HANDOFF", 1000)
    requests = []
    chat = with_handoff(speaker, requests.append)
    for text in [*[BOOKING] * 10, "person"]:
        chat.say(text)
    assert requests[0].lines_lost > 0 and requests[0].lines_lost + len(requests[0].transcript) == 21


def test_both_parts_can_be_replaced_but_no_phrasing_hides_a_read_back(speaker):
    class Parts:
        def understand(self, text, context):
            return Heard([("Inform", "hotel", "name", text), ("Request", "hotel", "phone", "?")])

        def phrase(self, acts, context):
            return next((value for _, _, slot, value in acts if slot == "phone"), "Fine?")

    assert TextAgent(speaker.agent, Parts(), Parts()).chat().say("Anchor Inn").text == "01632960500"
    chat = TextAgent(speaker.agent, Scripted(), Parts()).chat()
    assert chat.say(BOOKING).text.endswith(READ_BACK)
    assert "simulated" in chat.say("yes").text


def test_text_may_follow_acts(town_run):
    chat = TextAgent.load(town_run).chat()
    chat.respond([["Inform", "hotel", "name", "Anchor Inn"]])
    assert "01632960500" in chat.say("phone number?").text


def test_the_command_on_a_pipe(town_run, tmp_path):
    (tmp_path / "desk.py").write_text("def book(booking):\n    return 'R\\x1b[2J' + booking.details['day']\n")
    (tmp_path / "new.csv").write_text("name,food,area,price,phone,address\nKelp,thai,harbour,cheap,1,Quay\n")
    first = b"\xef\xbb\xbfbook Kelp for 2 people tomorrow at 7pm\r"
    lines = [first, b"yes", b"", b"\xff\xfe", b"x" * 3000, b"/new", b"/quit", b"hello"]
    options = ["--show", "--book", "desk:book", "--now", "2027-01-04", "--table", "restaurant=new.csv"]
    command = [sys.executable, "-m", "rejoinder", "chat", town_run, *options]
    done = subprocess.run(command, input=b"\n".join(lines), capture_output=True, cwd=tmp_path, timeout=300)
    out = done.stdout.decode().splitlines()
    replies = [line for line in out if not line.startswith("  ")]
    assert done.returncode == 0 and len(replies) == 5
    assert "Your reference is R [2Jtuesday." in replies[1] and "2000 characters" in replies[3]
    assert {"heard", "said", "belief"} <= {line.split()[0] for line in out if line.startswith("  ")}


def test_a_free_answer_that_is_twice_misread_as_another_detail_is_taken_as_typed(speaker):
    chat = speaker.chat()
    chat.say("taxi", [user.Inform("taxi", "to", ("the pier",))])
    misread = [user.Inform("taxi", "time", ("9am",))]
    assert as_typed("Cafe 9am", chat.conversation, misread) == misread
    chat.say("Cafe 9am", misread)
    chat.say("Cafe 9am", misread)
    assert as_typed("Cafe 9am", chat.conversation, misread) == [user.Inform("taxi", "from", ("Cafe 9am",))]
