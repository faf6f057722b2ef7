"""Bookings outlive their conversations, and only their own customers reach them."""

from datetime import timedelta

import msgspec
import pytest
from calendars import NOW, appointment, given

from rejoinder import Agent
from rejoinder.agent import replies as said
from rejoinder.agent.booking import Hooks
from rejoinder.agent.calendar.records import GUESSES
from rejoinder.dialogue import acts as user
from rejoinder.store.database import connect, in_memory
from rejoinder.store.tables import bookings

YES, ANN, BOB = user.Affirm(), {"patient": 1}, {"patient": 2}
HER_PHONE, ANOTHER_PHONE = given(mobile="+44 7700 900123"), given(mobile="07700 900999")


@pytest.fixture(scope="module")
def loaded(calendar_run):
    return Agent.load(calendar_run, now=NOW)


@pytest.fixture
def clinic(loaded):
    return loaded.with_store(in_memory())


@pytest.fixture
def visit(clinic, script):
    return lambda agent=clinic, **options: script(agent.conversation(**options), read_back=True)


@pytest.fixture
def at_desk(visit, desk):
    """The desk gives references that anyone could guess: R-1, R-2."""
    return lambda **options: visit(hooks=Hooks(desk.book, desk.cancel), **options)


def booked(say, *when):
    return say(*appointment(*when))(YES).the(said.Booked).booking


def is_refused(say):
    return said.Remark("", "too_many_guesses") in say.reply.acts


def test_the_same_caller_moves_a_booking_from_another_process(calendar_run, visit, store):
    one, other = (Agent.load(calendar_run, now=NOW, store=store) for _ in range(2))
    first = booked(visit(one, caller=ANN))
    say = visit(other, caller=ANN)(user.Amend(), *given(date="friday"))
    assert not first.simulated and say.the(said.ReadBack).gives_up.reference == first.reference
    say(YES)
    assert [each[1] for each in visit(one, caller=ANN)(user.Recall()).standing] == ["2027-01-08"]
    assert booked(visit(one))
    for agent in (one, other):
        agent.store.dispose()


@pytest.mark.parametrize("caller", [BOB, None, {"patient": None}, {"patient": "1"}, ANN | {"admin": True}])
@pytest.mark.parametrize(
    "act", [user.Recall(), user.Cancel(all=True), user.Amend("doctor"), user.Identify("", "time", "10")]
)
def test_nobody_else_sees_a_booking(visit, caller, act):
    for owner, time in ((ANN, "10:00"), (None, "11:00"), ({"patient": None}, "12:00")):
        booked(visit(id="the same id", caller=owner), time)
    say = visit(id="the same id", caller=caller)(act)
    assert "Ann Lee" not in say.conversation.save() and not say(YES).reply.cancelled


def test_our_own_reference_is_enough_and_follows_from_no_id(loaded, visit):
    booking = booked(visit(id="1", caller=ANN))
    assert booking.reference != booked(visit(loaded.with_store(in_memory()), id="1", caller=ANN)).reference
    say = visit()(user.Cancel("", booking.reference.lower()))
    found = say.the(said.ReadBackCancel).booking
    assert (found.conversation, found.caller) == (say.conversation.id, {})
    assert say(YES).reply.cancelled and not visit(caller=ANN)(user.Recall()).standing


def test_a_reference_that_needs_proof_gets_the_reply_of_an_unknown_one(at_desk):
    booked(at_desk(caller=ANN))
    for proof in ([], ANOTHER_PHONE, given(patient="Ann Lee")):
        real, unknown = (at_desk()(user.Cancel("", text), *proof).reply for text in ("R-1", "R-7"))
        assert msgspec.json.encode(real.acts).replace(b"R-1", b"R-7") == msgspec.json.encode(unknown.acts)
        assert isinstance(real.acts[0], said.UnknownReference)


def test_a_change_waits_for_its_reference_and_its_proof(at_desk, desk):
    booked(at_desk(caller=ANN))
    say = at_desk()
    assert say(user.Amend("doctor"), *given(date="friday")).the(said.UnknownReference).reference == ""
    say(user.Recall("", "R-7"))(user.Pause())(*ANOTHER_PHONE)(*given(mobile="R-1"))
    assert say.the(said.UnknownReference).reference == "R-1"
    moved = say(*HER_PHONE)(YES).the(said.Booked).booking
    assert (moved.replaces, moved.details["date"], moved.details["mobile"]) == (
        "R-1",
        "2027-01-08",
        "07700 900123",
    )
    assert (moved.caller, desk.booked[-1].caller) == ({}, ANN)
    assert at_desk(caller=ANN)(user.Recall()).conversation.bookings[0].reference == "R-2"


def test_an_unknown_reference_never_becomes_a_new_booking(visit):
    say = visit()
    for turn in (
        [user.Amend("doctor", "ZZZZ1111"), user.Book("doctor"), *appointment()],
        [YES],
        appointment("11:00"),
        [YES],
    ):
        assert say(*turn).the(said.UnknownReference) and not say.all(said.ReadBack) and not say.standing
    assert say(user.Negate())(*appointment()).the(said.ReadBack)


def test_guesses_are_limited_across_conversations(at_desk):
    booked(at_desk(caller=ANN))
    booked(at_desk(caller=BOB), "11:00", "friday", "Dr Li Wei", "07700 900456")
    for _ in range(GUESSES["reference"] + 1):
        assert at_desk()(user.Recall("", "R-1"), *HER_PHONE).standing
    for guess in range(GUESSES["reference"]):
        assert not is_refused(at_desk()(user.Recall("", "R-1"), *given(mobile=f"07700 90000{guess}")))
    assert is_refused(say := at_desk()(user.Recall("", "R-1"), *HER_PHONE)) and not say.standing
    assert at_desk(caller=ANN)(user.Recall("", "R-1")).standing
    assert at_desk()(user.Recall("", "R-2"), *given(mobile="07700 900456")).standing


@pytest.mark.parametrize("kind", ["contact", "caller", "all"])
def test_guesses_at_many_references_are_limited_too(visit, monkeypatch, kind):
    monkeypatch.setitem(GUESSES, kind, 2)
    options, proof = {"caller": BOB} if kind == "caller" else {}, HER_PHONE if kind == "contact" else []
    tries = [visit(**options)(user.Recall("", f"R-{number}"), *proof) for number in range(3)]
    assert list(map(is_refused, tries)) == [False, False, True]


@pytest.mark.parametrize("wanted", [[user.Cancel()], [user.Amend("doctor"), *given(time="14:00")]])
def test_a_yes_does_nothing_to_a_booking_that_has_changed_elsewhere(visit, wanted):
    booked(say := visit(caller=ANN))
    say(*wanted)
    visit(caller=ANN)(user.Amend("doctor"), *given(time="11:00"))(YES)
    assert say(YES).the(said.Lapsed) and not say(YES).standing
    assert [each[2] for each in say(user.Recall()).standing] == ["11:00"]


def test_a_hooks_booking_is_changed_only_through_a_hook(visit, at_desk, desk):
    booked(at_desk(caller=ANN))
    assert visit(caller=ANN)(user.Cancel()).the(said.NotCancelled)
    assert visit(caller=ANN)(user.Amend("doctor"), *given(time="11:00"))(YES).the(said.Refused)
    assert at_desk(caller=ANN)(user.Cancel())(YES).reply.cancelled and desk.cancelled[0].reference == "R-1"


def test_a_booking_that_is_over_is_not_found(calendar_run, clinic, visit):
    booking = booked(visit(caller=ANN))
    later = Agent.load(calendar_run, now=NOW + timedelta(1)).with_store(clinic.store)
    assert not visit(later, caller=ANN)(user.Cancel("", booking.reference)).standing


def test_a_booking_from_before_the_calendar_takes_up_its_time(loaded, clinic, visit):
    booked(visit())
    with clinic.store.begin() as connection:
        connection.execute(bookings.update().values(resource=None, starts=None, ends=None, units=None))
    assert visit(loaded.with_store(clinic.store))(*appointment()).the(said.Unavailable)


def test_a_store_makes_any_tasks_bookings_real_and_needs_a_yes(agent, script, sqlite):
    town = agent.with_store(connect(sqlite))
    say = script(town.conversation(caller=ANN))(
        *given("restaurant", name="Tre Gatti", day="friday", time="7pm", people="2")
    )
    assert not say.standing and not say(YES).the(said.Booked).booking.simulated
    assert script(town.conversation(caller=ANN))(user.Cancel())(YES).reply.cancelled
