"""Bookings over HTTP. Every turn is restored from the store, so nothing here may depend on memory."""

import pytest
from serving import BOOK, BOOKING, NO, TABLE, YES, Desk, Talk, client_of, inform, ledger_of

from rejoinder.web.desk import MOST_FAILURES

B = ("Tre Gatti", "friday", "19:00", "2")
ROOM = inform("hotel", name="Anchor Inn", day="friday", nights="3", people="2")


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def talk(speaker, sqlite, desk):
    talk = Talk(client_of(speaker, sqlite, **desk.hooks))
    yield talk
    recorded = {entry["reference"] for entry in ledger_of(sqlite) if entry["status"] == "standing"}
    assert recorded == set(desk.standing) == {each["reference"] for each in talk.state()["bookings"]}


def act(kind, domain="restaurant", **parts):
    return {"act": kind, "domain": domain, **parts}


@pytest.mark.parametrize(
    ("acts", "answer"),
    [
        ([*TABLE, act("availability"), act("decline")], "free"),
        ([*ROOM[1:], act("show", "hotel")], "listing"),
        ([*ROOM, ["Inform", "hotel", "Notbook", "none"]], None),
        ([*inform(name="Golden Dragon"), *BOOK[1:]], "unknownname"),
        ([*BOOK, *inform(people="0")], "invalid"),
        ([*BOOK, *inform(time="25:00")], "invalid"),
        ([*ROOM, *inform("hotel", nights="banana", people="-3"), act("book", "hotel")], "invalid"),
        ([*BOOK[:1], *BOOK[2:], act("inform", slot="day", values=["friday"], operator="is not")], "ask"),
        ([*BOOK[:1], *(act("dontcare", slot=slot) for slot in ("day", "time", "people"))], "readback"),
    ],
)
def test_nothing_is_booked_without_agreement(talk, desk, acts, answer):
    kinds = talk.kinds(acts)
    assert not desk.calls and answer in [None, *kinds]


@pytest.mark.parametrize(
    ("acts", "answer"),
    [
        ([*inform(name="El Faro"), act("request", slot="address")], "tell"),
        ([act("unmatched", words="open on Sunday", question=True)], "cannottell"),
        (NO, "remark"),
        ([act("recall", "")], "standing"),
        (TABLE[1:], "standing"),
        ([act("cancel"), *inform(day="friday", time="20:00")], "readbackcancel"),
        ([act("adjust", slot="people", by=1)], "readback"),
    ],
)
def test_a_standing_booking_is_left_alone(talk, desk, acts, answer):
    talk.say(BOOK)
    assert answer in talk.kinds(acts) and talk.standing() == [B] and len(desk.calls) == 1


def test_amend_add_and_cancel(talk):
    talk.say(BOOK)
    talk.say([act("adjust", slot="people", by=1)])
    talk.say(YES)
    talk.say(
        [*inform(name="El Faro", day="saturday", time="20:00", people="2"), act("book", additional=True)]
    )
    assert talk.standing() == [(*B[:3], "3"), ("El Faro", "saturday", "20:00", "2")]
    talk.say([act("cancel"), *inform(name="Tre Gatti")])
    assert talk.say(YES)["cancelled"][0]["name"] == "Tre Gatti" and len(talk.standing()) == 1


def test_a_taxi_back_is_a_second_booking(talk):
    talk.say([*inform("taxi", to="the pier", time="18:00", **{"from": "home"}), act("book", "taxi")])
    talk.say([*inform("taxi", time="22:00"), act("book", "taxi", back=True)])
    talk.say(YES)
    ends = [(each["details"]["from"], each["details"]["to"]) for each in talk.state()["bookings"]]
    assert ends == [("home", "the pier"), ("the pier", "home")]


def test_of_two_bookings_in_a_turn_the_reply_says_which_stands(talk, desk):
    desk.failures = [None, "after"]
    kinds = talk.kinds([*BOOK, *ROOM, act("book", "hotel")])
    assert {"booked", "deskfailed"} <= set(kinds) and len(talk.standing()) == 1
    talk.say(YES)
    assert len(talk.standing()) == 2 and desk.calls[1].key == desk.calls[2].key


def test_default_references_differ(speaker, sqlite):
    client = client_of(speaker, sqlite, book=lambda booking: True)
    assert len({Talk(client).say(BOOK)["bookings"][0]["reference"] for _ in range(3)}) == 3


def test_text_is_read_back_and_a_button_agrees(talk, desk):
    reply = talk.say(BOOKING)
    assert not desk.calls and [each["label"] for each in reply["quick_replies"]] == ["Yes", "No"]
    booked = talk.client.post(f"{talk.path}/turns", json={"quick_reply": reply["quick_replies"][0]}).json()
    assert (
        "R-1" in booked["text"] and "Tre Gatti on Friday" in booked["standing"][0] and talk.standing() == [B]
    )


@pytest.mark.parametrize(
    "text",
    [
        "Is El Faro free on Friday at 7pm for 2? Just checking, do not book",
        "What hotels do you have for 2 people, 3 nights from Friday?",
        "What's the address of El Faro?",
        "is it open on Sunday?",
        "no, that is wrong",
        "cancel the table for Friday at 8pm",
        "can you add one more person?",
        "Book me a table at the Golden Dragon for 2 on Friday at 7pm",
    ],
)
def test_no_single_message_of_text_changes_the_bookings(reader, sqlite, desk, text):
    talk = Talk(client_of(reader, sqlite, **desk.hooks))
    talk.say(BOOK)
    talk.say(text)
    assert talk.standing() == [B] and len(desk.calls) == 1


def test_a_no_after_a_failed_yes_hears_what_stands_and_can_cancel_it(talk, desk):
    desk.failures = ["after"]
    talk.say(TABLE)
    assert talk.post(YES).status_code == 502
    assert talk.kinds([{"act": "negate"}, {"act": "decline"}]) == ["booked", "standing", "readbackcancel"]
    talk.say(YES)
    assert not desk.standing and not talk.standing()


def test_a_booking_that_the_desk_never_confirmed_is_said_to_be_in_doubt(speaker, sqlite):
    talk = Talk(client_of(speaker, sqlite, **Desk(*["after"] * MOST_FAILURES).hooks))
    talk.say(TABLE)
    assert [talk.post(YES).status_code for _ in range(MOST_FAILURES)] == [502] * MOST_FAILURES
    assert talk.kinds(inform(time="20:00")) == ["indoubt", "readback"]
    assert "indoubt" in talk.kinds([{"act": "recall"}])
