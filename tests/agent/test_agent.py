import io
import json
from pathlib import Path

import pytest
from bench import acts, short
from hypothesis import given
from hypothesis import strategies as st

from rejoinder import Agent, RejoinderError, TextAgent
from rejoinder.agent.booking import Hooks
from rejoinder.agent.pipe import LONGEST_LINE, serve_lines
from rejoinder.agent.replies import ReadBack

SAVED = Path(__file__).parents[1] / "fixtures" / "conversations"
BOOK = acts(*(f"inform restaurant {text}" for text in ("food=thai", "day=monday", "time=19:00", "people=2")))


def over_the_wire(agent, *lines):
    replies = io.BytesIO()
    serve_lines(agent, io.BytesIO(b"\n".join(lines)), replies)
    return [json.loads(line) for line in replies.getvalue().splitlines()]


def test_conversations_do_not_mix(agent):
    one, other = agent.conversation(), agent.conversation()
    one.respond(acts("INFORM Hotel Name=anchor inn"))
    other.respond(acts("inform hotel name=The Old Mint"))
    assert "inform hotel phone=01632960500" in short(one.respond(acts("request hotel phone")))
    assert other.belief == {"hotel": {"name": "The Old Mint"}}


def test_a_booking_tells_the_row_and_is_simulated_without_a_hook(agent):
    reply = agent.conversation().respond(BOOK)
    assert "book restaurant ref=00000019" in short(reply)
    assert [(booking.entity["name"], booking.simulated) for booking in reply.bookings] == [
        ("Lemongrass House", True)
    ]


def test_a_saved_conversation_goes_on_without_booking_again(agent, script, desk):
    conversation = script()(*BOOK, *acts("book restaurant"))("affirm").conversation
    restored = agent.restore(conversation.save(), conversation.hooks)
    question = acts("request restaurant phone", "request restaurant ref")
    assert restored.respond(question) == conversation.respond(question)
    assert len(desk.booked) == 1


@pytest.mark.parametrize("name", ["format-1-hook", "format-2-hook"])
def test_a_stored_conversation_opens_whole_and_is_as_safe_as_a_new_one(agent, script, desk, name):
    say = script(agent.restore((SAVED / f"{name}.json").read_text(), Hooks(desk.book, desk.cancel)))
    assert say.standing == [("Tre Gatti", "friday", "19:00", "3")]
    assert say.conversation.belief["hotel"] == {
        "area": "harbour",
        "stars": "3",
        "day": "friday",
        "nights": "2",
    }
    assert say("inform hotel people=3").the(ReadBack).booking.name == "The Grand Pavilion"
    assert not desk.booked
    say("cancel restaurant")("affirm")
    assert [(booking.reference, booking.simulated) for booking in desk.cancelled] == [("R-2", False)]


@pytest.mark.parametrize(
    ("name", "turns", "standing"),
    [
        ("read-back", [], [("Tre Gatti", "friday", "19:00", "2")]),
        ("amending", [], [("Tre Gatti", "friday", "19:00", "3")]),
        ("cancelling", [], []),
        (
            "half-done",
            ["inform hotel day=friday", "inform hotel nights=1"],
            [("Tre Gatti", "friday", "19:00", "2"), ("Anchor Inn", "friday", "1", "2")],
        ),
    ],
)
def test_a_chat_that_the_last_release_saved_goes_on_from_where_it_was(script, desk, name, turns, standing):
    speaker = TextAgent(Agent.load(SAVED.with_name("town-run-v2")), understanding=object())
    chat = speaker.restore((SAVED / f"format-2-{name}.json").read_text(), Hooks(desk.book, desk.cancel))
    assert chat.transcript and chat.conversation.state.caller == {"customer": 7}
    say = script(chat.conversation)
    for turn in turns:
        say(turn)
    assert say("affirm").standing == standing
    if name == "read-back":
        assert say("select hotel none=2").conversation.focus("hotel").cells["name"] == "Gull's Rest"
        assert say.conversation.belief["hotel"] == {"area": "harbour", "rate": "below 120"}


def test_a_stored_conversation_keeps_its_simulated_bookings(agent, script):
    say = script(agent.restore((SAVED / "format-1-simulated.json").read_text()))
    assert say.standing == [("Anchor Inn", "friday", "2", "2"), ("", "Anchor Inn", "the pier", "09:00")]
    assert "book hotel ref=00000000" in short(say("request hotel ref").reply)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ('{"format": 4}', "Upgrade"),
        (
            '{"format": 2, "id": "a", "caller": {"a": ' + "[" * 100_000 + "]" * 100_000 + "}}",
            "nested too deeply",
        ),
        ('{"format": 2, "id": "a", "domains": {"zoo": {}}}', "another task"),
        ("[]", "not a saved conversation"),
    ],
    ids=["newer", "deep", "foreign", "other"],
)
def test_what_cannot_be_restored_gets_a_clear_error(agent, saved, message):
    with pytest.raises(RejoinderError, match=message):
        agent.restore(saved)


def test_changed_rows_need_no_training(town_run):
    row = {
        "name": "Nuevo",
        "food": "peruvian",
        "area": "docks",
        "price": "cheap",
        "phone": "007",
        "address": "",
    }
    agent = Agent.load(town_run, tables={"restaurant": [row]})
    reply = agent.respond(acts("inform restaurant food=peruvian", "request restaurant phone"))
    assert "inform restaurant phone=007" in short(reply)


def test_the_wire_survives_malformed_lines(agent):
    search = b'{"user": [["Inform", "hotel", "name", "Anchor Inn"], ["Inform", "hotel", "pool", "yes"]]}'
    bad = [
        b"{",
        b"[]",
        b'{"user": [["Inform"]]}',
        b'{"user": [[1, 2, 3, 4]]}',
        b"\xff",
        b"x" * 3 * LONGEST_LINE,
    ]
    replies = over_the_wire(
        agent, b'{"reset": true}', search, *bad, b'{"user": [["Request", "hotel", "phone", "?"]]}'
    )
    assert replies[0] == {"ok": True}
    assert "pool" in replies[1]["diagnostics"][0]
    assert [reply["error"].split(":")[0] for reply in replies[2:-1]] == [f"line {n}" for n in range(3, 9)]
    assert ["Inform", "hotel", "phone", "01632960500"] in replies[-1]["system"]


WORDS = st.sampled_from(
    "inform|request|book|thank|hotel|name|area|day|time|from|leaves|rate|ref|choice|notbook|none|"  # noqa: SIM905
    "dontcare|?|9:05|1,200|monday|the hotel|the same day|Anchor Inn".split("|")
)
ACT = st.tuples(
    st.sampled_from(["inform", "inform", "request", "reqalts"]) | WORDS,
    st.sampled_from(["hotel", "ferry", "taxi", "restaurant", "booking"]),
    WORDS,
    WORDS | st.text(max_size=8),
)


@given(st.lists(st.lists(ACT, max_size=8), max_size=12))
def test_any_acts_get_a_reply(agent, turns):
    conversation = agent.conversation()
    assert all(conversation.respond(turn) for turn in turns)
    assert agent.restore(conversation.save()).belief == conversation.belief


@given(
    st.binary(max_size=40)
    | st.recursive(st.none() | WORDS, st.lists).map(lambda x: json.dumps({"user": x}).encode())
)
def test_any_line_gets_one_object(agent, line):
    line = line.replace(b"\n", b"")
    assert len(over_the_wire(agent, line)) == bool(line.strip())


@pytest.mark.parametrize(
    "act",
    [
        ["Inform", "restaurant", "food", "thai\ud800"],
        ["Inform", "\ud800", "food", "thai"],
        {"act": "inform", "domain": "restaurant", "slot": "food", "values": ["\udc00"]},
        {"act": "\ud800"},
    ],
)
def test_half_a_surrogate_pair_is_refused_and_changes_nothing(town_run, act):
    conversation = Agent.load(town_run).conversation()
    before = conversation.save()
    with pytest.raises(RejoinderError, match="surrogate"):
        conversation.respond([act])
    assert conversation.save() == before


def test_the_policy_does_not_repeat_what_a_handler_has_told(agent):
    conversation = agent.conversation()
    conversation.respond([["Inform", "hotel", "area", "harbour"], ["Request", "hotel", "phone", "?"]])
    for turn in ["Sort", "hotel", "stars", "descending"], ["Request", "hotel", "phone", "Anchor Inn"]:
        slots = [slot for _, _, slot, _ in conversation.respond([turn])]
        assert turn[2] in slots and len(slots) == len(set(slots)), slots
