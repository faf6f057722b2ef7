"""Free times, capacities and stays, as small dialogues. Dr Li Wei has half hours from 09:00 to 17:00."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest
from calendars import NOW, appointment, given
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st
from icalendar import Calendar

from rejoinder import Agent, RejoinderError, TextAgent
from rejoinder.agent import replies as said
from rejoinder.agent.booking import Hooks, Refusal
from rejoinder.dialogue import acts as user
from rejoinder.experiments.benchmark.calendars import benchmark_calendar
from rejoinder.talk.understanding import Heard

YES, FREE, EARLIEST = user.Affirm(), user.Availability("doctor"), user.Sort("doctor", "time")
LI = given(name="Dr Li Wei")


@pytest.fixture(scope="module")
def loaded(calendar_run):
    return Agent.load(calendar_run, now=NOW)


@pytest.fixture
def clinic(loaded):
    return loaded.with_store(None)


@pytest.fixture
def visit(clinic, script):
    return lambda agent=clinic, **options: script(agent.conversation(**options), read_back=True)


def listed(say, *slots):
    times = say.the(said.FreeTimes).times
    return [" ".join(each.details.get(slot, each.entity) for slot in slots or ["time"]) for each in times]


def stay(name, arrival, nights, guests="2"):
    return given(
        "room", name=name, arrival=arrival, nights=nights, guests=guests, customer="Al", email="a@b.org"
    )


def test_a_free_time_is_told_before_a_name_is_asked_for(visit):
    say = visit()(FREE, *LI, *given(date="tomorrow", time="ten"))
    assert say.the(said.Free).free and not say.all(said.Ask)
    assert say(YES).the(said.Ask).slot == "patient"
    booking = say(*given(patient="Ann Lee", mobile="07700 900123"))(YES).the(said.Booked).booking
    assert (booking.starts, booking.ends, booking.simulated) == ("2027-01-06T10:00", "2027-01-06T10:30", True)


def test_a_booking_asks_for_the_day_and_then_lists_its_times(visit):
    say = visit()
    assert say(user.Book("doctor"), *given(speciality="cardiology")).the(said.Ask).slot == "date"
    assert listed(say(*given(date="friday")), "name", "time")[:2] == [
        "Dr Inês Rocha 09:00",
        "Dr Inês Rocha 09:45",
    ]


def test_a_time_that_is_taken_gives_the_nearest_and_others_of_the_kind(visit):
    visit()(*appointment())(YES)
    say = visit()(*appointment())
    assert say.the(said.Unavailable).why == "taken" and listed(say) == ["09:00", "09:30", "10:30"]
    say = visit()(*appointment(), *given(speciality="dermatology"))
    assert listed(say, "name", "time")[0] == "Dr Amara Okafor 10:00"
    assert say(user.Select())(YES).standing[0][:3] == ("Dr Amara Okafor", "2027-01-06", "10:00")


def test_a_yes_to_a_time_that_has_gone_meanwhile_books_nothing(visit):
    slow, quick = visit()(*appointment()), visit()(*appointment())
    quick(YES)
    assert not slow(YES).standing and "10:30" in listed(slow)


def test_a_time_that_goes_between_the_check_and_the_write_is_refused(clinic, visit):
    slow, quick = visit()(*appointment()), visit()(*appointment())
    slow.conversation.backend.before_write = lambda _: quick(YES)
    assert slow(YES).the(said.Refused) and "10:30" in listed(slow)
    assert quick.standing and not slow.standing


@pytest.mark.parametrize(
    ("wanted", "first"),
    [
        (given(date="friday", time="afternoon"), "2027-01-08 12:00"),
        (given(date="friday afternoon"), "2027-01-08 12:00"),
        (given(date="next week"), "2027-01-11 09:00"),
        (given(date="in March"), "2027-03-01 09:00"),
        (given(date="today"), "2027-01-05 12:30"),
        (given(operator="above", date="friday", time="10:00"), "2027-01-09 10:30"),
        (given(operator="between", time=("2pm", "3pm")), "2027-01-05 14:00"),
        (given(operator="any of", date=("monday", "thursday")), "2027-01-07 09:00"),
        (given(operator="is not", date=("today", "tomorrow")), "2027-01-07 09:00"),
        ([*given(date="saturday"), user.Sort("doctor", "time", descending=True)], "2027-01-09 11:30"),
    ],
)
def test_bounds_narrow_the_times(visit, wanted, first):
    assert listed(visit()(FREE, *LI, *wanted), "date", "time")[0] == first


@pytest.mark.parametrize(
    ("when", "why"),
    [
        (("10:00", "sunday"), "closed"),
        (("17:00", "friday"), "closed"),
        (("10:10", "friday"), "taken"),
        (("10:00", "16 February", "Dr Eva Novak"), "closed"),
    ],
)
def test_a_time_outside_the_calendar_is_never_read_back(visit, when, why):
    say = visit()(*appointment(*when))
    assert say.the(said.Unavailable).why == why and listed(say) and not say.all(said.ReadBack)


def test_neither_the_past_nor_a_skipped_hour_is_offered(visit):
    say = visit()(*appointment("9:30", "today"))
    assert say.the(said.Invalid).slot == "time" and listed(say)[0] == "12:30"
    say = visit()(user.Availability("studio"), *given("studio", name="Loft", date="28 March"))
    assert listed(say, "start") == ["00:00", "02:00", "02:30", "03:00", "03:30"]


def test_the_earliest_with_anyone_leaves_the_doctor_and_the_day(visit):
    say = visit()(FREE, *given(speciality="paediatrics", name="Dr Eva Novak", date="friday", time="9"))
    say(FREE, EARLIEST, user.DontCare("doctor", "name"))
    assert listed(say, "name", "date", "time")[0] == "Dr Sam Reed 2027-01-05 12:20"


@pytest.mark.parametrize(
    ("answer", "time"),
    [
        (user.Select(place=2), "09:30"),
        (user.Select(place=-1), "11:00"),
        (user.Select(place=10), "10:00"),
        (user.Select(place=12), "12:00"),
        (*given(time="half past ten"), "10:30"),
        (*given(time="3"), "15:00"),
        (user.Identify("", "time", "9:30"), "09:30"),
        (EARLIEST, "09:00"),
    ],
)
def test_a_list_is_answered_by_a_place_or_a_time(visit, answer, time):
    say = visit()(FREE, *LI, *given(date="friday"))(answer)
    assert say.conversation.details("doctor") == {"date": "2027-01-08", "time": time}
    assert say.the(said.Ask).slot == "patient"


def test_a_list_goes_on_and_back_and_a_yes_takes_only_a_list_of_one(visit):
    say = visit()(FREE, *LI, *given(date="friday"))
    assert listed(say(YES))[0] == listed(say(user.Request("doctor", "fee")))[0] == "09:00"
    assert listed(say(user.Show(more=True)))[0] == "11:30"
    assert listed(say(user.Step("doctor", "time")))[0] == "14:00"
    assert listed(say(user.Step("doctor", "time", descending=True)))[-1] == "13:30"
    assert say(user.Negate()).the(said.Ask).slot == "date"
    assert listed(say(*given(date="friday"), *given(operator="above", time="4pm"))) == ["16:30"]
    assert say(YES).the(said.Ask).slot == "patient" and not say.standing


def test_moving_or_cancelling_gives_the_time_back(visit):
    say = visit()(*appointment())(YES)(user.Amend("doctor"), *given(time="11:00"))(YES)
    assert listed(visit()(FREE, *LI, *given(date="tomorrow"))) == [
        "09:00",
        "09:30",
        "10:00",
        "10:30",
        "11:30",
    ]
    say(user.Cancel())(YES)
    assert listed(visit()(FREE, *LI, *given(date="tomorrow")))[-1] == "11:00"


def test_a_clash_with_the_callers_own_booking_is_mentioned(visit):
    visit(caller={"patient": 1})(*appointment())(YES)
    other = appointment("10:00", name="Dr Zoë Müller")
    assert visit(caller={"patient": 1})(*other).the(said.Clash).booking.name == "Dr Li Wei"
    assert not visit(caller={"patient": 2})(*other).all(said.Clash)
    assert not visit(caller={"patient": 1})(*appointment("10:30", name="Dr Amara Okafor")).all(said.Clash)


def test_the_time_is_held_while_a_hook_works_and_given_back_on_its_no(visit):
    seen = []

    def book(booking):
        seen.append(visit()(*appointment()).the(said.Unavailable).why)
        return Refusal("No new patients.")

    assert visit(hooks=Hooks(book))(*appointment())(YES).the(said.Refused).reason == "No new patients."
    assert seen == ["taken"] and visit()(*appointment()).the(said.ReadBack)


def test_a_hook_that_fails_leaves_the_time_to_its_own_retry(visit, desk):
    desk.answers = [ConnectionError()]
    say = visit(hooks=Hooks(desk.book))(*appointment())
    with pytest.raises(ConnectionError):
        say(YES)
    assert visit()(*appointment()).the(said.Unavailable)
    assert say(YES).the(said.Booked) and len({booking.key for booking in desk.booked}) == 1


def test_a_rehearsal_reaches_no_calendar(visit):
    assert visit(hooks=Hooks())(*appointment())(YES).standing and visit()(*appointment())(YES).standing


def test_an_owners_own_diary_lists_the_times(calendar_run, visit):
    queries = []

    def free_times(query):
        queries.append(query)
        starts = [
            NOW - timedelta(hours=2),
            datetime(2027, 1, 6, 10, 5),
            datetime(2027, 3, 29, 13, tzinfo=UTC),
        ]
        return [("Dr Li Wei", start) for start in starts] + [("Dr Nobody", starts[1])]

    agent = Agent.load(calendar_run, now=NOW, free_times=free_times)
    say = visit(agent)(FREE, *LI, EARLIEST)
    assert listed(say) == ["10:05", "14:00"]
    assert (list(queries[0].rows), queries[0].first_day) == (["Dr Li Wei"], NOW.date())
    assert say(*appointment("10:05"))(YES).standing
    assert listed(visit(agent)(*appointment("10:00"))) == ["14:00"]
    with pytest.raises(RejoinderError, match="list of pairs"):
        visit(hooks=Hooks(free_times=lambda query: ["10:00"]))(FREE, *LI)


def test_changed_hours_are_followed_and_a_bad_cell_closes_only_its_row(calendar_run, visit, tmp_path):
    table, header = tmp_path / "doctors.csv", "name,speciality,area,fee,phone,address,hours,minutes,away\n"
    table.write_text(
        f"{header}Dr A,skin,north,1,,,Mo-Fr 09:00-17:00,30,\nDr B,skin,north,1,,,We 09:00-10:00,30,\n"
    )
    agent = Agent.load(calendar_run, now=NOW, tables={"doctor": table})
    assert listed(visit(agent)(FREE, EARLIEST), "name", "time")[0] == "Dr A 12:30"
    table.write_text(f"{header}Dr A,skin,north,1,,,ask her,30,\nDr B,skin,north,1,,,We 08:00-10:00,60,\n")
    assert listed(visit(agent)(FREE, EARLIEST), "name", "time")[:2] == ["Dr B 08:00", "Dr B 09:00"]


def test_rows_in_a_database_have_a_calendar_too(calendar_run, visit, tmp_path):
    with closing(sqlite3.connect(tmp_path / "clinic.db")) as database, database:
        columns = "id INTEGER PRIMARY KEY, name, speciality, area, fee, phone, address, hours, minutes, away"
        database.execute(f"CREATE TABLE doctors ({columns})")
        database.execute(
            "INSERT INTO doctors VALUES (7, 'Dr A', 'skin', 'north', 1, '', '', 'We 09:00-10:00', 30, NULL)"
        )
    agent = Agent.load(calendar_run, now=NOW, tables={"doctor": f"sqlite:///{tmp_path / 'clinic.db'}"})
    assert visit(agent)(*appointment("9:00", name="Dr A"))(YES).standing
    assert listed(visit(agent)(FREE, *given(date="tomorrow"))) == ["09:30"]


def test_stays_overlap_by_the_night(visit):
    booking = visit()(*stay("Garden Room", "friday", "2"))(YES).the(said.Booked).booking
    assert (booking.starts, booking.ends) == ("2027-01-08", "2027-01-10")
    for arrival, nights, is_free in [
        ("thursday", "1", True),
        ("thursday", "2", False),
        ("saturday", "1", False),
        ("sunday", "3", True),
    ]:
        assert bool(visit()(*stay("Garden Room", arrival, nights)).all(said.ReadBack)) == is_free
    say = visit()(user.Availability("room"), *given("room", "between", arrival=("saturday", "sunday")))
    assert listed(say, "name") == ["Attic Room", "Courtyard Twin"]
    say = visit()(*given("room", "at least", arrival="friday"), user.Until("room", "arrival", "sunday"))
    assert say.conversation.details("room") == {"arrival": "2027-01-08", "nights": "2"}


def test_a_stay_keeps_to_its_rooms_limits(visit):
    refusals = [
        visit()(*stay(*wanted)).the(said.Unavailable)
        for wanted in [
            ("Harbour Room", "friday", "1"),
            ("Attic Room", "friday", "1"),
            ("Boathouse", "14 March", "3"),
        ]
    ]
    assert [(each.why, each.limit) for each in refusals] == [("too short", 2), ("too many", 1), ("closed", 0)]
    twins = [bool(visit()(*stay("Courtyard Twin", "friday", "1"))(YES).standing) for _ in range(4)]
    assert twins == [True, True, True, False]


def test_a_stay_may_grow_over_its_own_nights(visit):
    say = visit()(*stay("Garden Room", "friday", "2"))(YES)
    assert (
        say(user.Amend("room"), *given("room", nights="3"))(YES).the(said.Booked).booking.ends == "2027-01-11"
    )


def test_a_span_of_times_holds_all_of_it_and_may_pass_midnight(visit):
    def hire(day, start, end):
        return visit()(*given("studio", name="Loft", date=day, start=start, end=end))

    assert hire("friday", "23:00", "02:00")(YES).the(said.Booked).booking.ends == "2027-01-09T02:00"
    assert hire("saturday", "01:30", "03:00").the(said.Unavailable).why == "taken"
    assert hire("saturday", "02:00", "02:30").the(said.Unavailable).why == "too short"
    assert hire("saturday", "02:00", "03:00").the(said.ReadBack)


@settings(max_examples=15)
@for_all(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 7)), max_size=8))
def test_a_party_is_booked_exactly_when_there_is_room(loaded, wanted):
    """Against a count for each half hour. The sauna takes 6 people, for three half hours at a time."""
    agent, load = loaded.with_store(None), [0] * 8
    for start, people in wanted:
        conversation, clock = agent.conversation(), f"{17 + start // 2}:{30 * (start % 2):02}"
        reply = conversation.respond(given("sauna", date="friday", time=clock, people=str(people)))
        fits = max(load[start : start + 3]) + people <= 6
        assert any(isinstance(act, said.ReadBack) for act in reply.acts) == fits
        if fits:
            assert conversation.respond([YES]).bookings
            load[start : start + 3] = [held + people for held in load[start : start + 3]]


def test_a_list_survives_saving_and_its_buttons_answer_it(clinic):
    class Deaf:
        def understand(self, text, context):
            return Heard([])

    speaker = TextAgent(clinic, Deaf())
    chat = speaker.chat()
    text = chat.say("", [FREE, *LI, *given(date="friday", time="afternoon")]).text
    assert "Dr Li Wei is free on Friday 8 January 2027:\n1. At 12:00" in text
    chat = speaker.restore(chat.save())
    assert [button.label for button in chat.quick_replies][-2:] == ["At 14:00", "More"]
    chat.say("", chat.quick_replies[-1].acts)
    assert "14:30" in chat.say("", chat.quick_replies[0].acts).text


def test_later_earlier_and_anyone_are_read_whatever_the_reader(clinic):
    class Sorter:
        def understand(self, text, context):
            return Heard([EARLIEST] if "earliest" in text else [user.Bye()])

    def first(text):
        (option, *_) = chat.say(text).reply.acts[-1].times
        return option.entity, *option.details.values()

    chat = TextAgent(clinic, Sorter()).chat()
    chat.say("", appointment("11:00"))
    chat.say("yes")
    assert first("Can I come a bit later?") == ("Dr Li Wei", "2027-01-06", "11:30")
    assert first("earlier") == ("Dr Li Wei", "2027-01-06", "09:00")
    assert first("a later day, please") == ("Dr Li Wei", "2027-01-07", "09:00")
    assert first("the earliest with anyone") == ("Dr Zoë Müller", "2027-01-05", "12:15")
    assert chat.say("see you later").acts == [user.Bye()]


def test_a_calendar_file_has_the_true_time_and_keeps_text_as_text(clinic, visit, agent, script):
    def event(agent, say):
        return Calendar.from_ical(agent.calendar_file(say.conversation.bookings[0])).walk("VEVENT")[0]

    say = visit()(*appointment(date="1 June", name="Dr Amara Okafor"))(YES)
    say.conversation.bookings[0].details["patient"] = "Ann\r\nLOCATION:elsewhere;"
    summer = event(clinic, say)
    assert (summer["DTSTART"].dt, summer["DTEND"].dt.minute) == (datetime(2027, 6, 1, 9, tzinfo=UTC), 30)
    assert summer["LOCATION"] == "4 Elm Row, Upper Town"
    weekend = event(
        agent, script()(*given("hotel", name="Anchor Inn", day="friday", nights="2", people="2"))(YES)
    )
    assert (weekend["DTSTART"].dt, weekend["DTEND"].dt) == (date(2027, 1, 8), date(2027, 1, 10))


def test_the_benchmark_books_the_earliest_times_of_a_full_calendar(calendar_run, sqlite):
    benchmark_calendar(calendar_run, str(sqlite), doctors=5, booked=100, conversations=5)
    history = Agent.load(calendar_run, store=sqlite).conversation().backend.records.ledger.history()
    assert [each["starts"][5:] for each in history if "starts" in each] == ["01-05T11:00"] * 5 + [
        "01-05T11:30"
    ]


def test_opening_hours_are_told_and_open_no_booking(clinic):
    chat = TextAgent(clinic).chat()
    chat.say("Dr Li Wei", LI)
    reply = chat.say("what time do you close?").text
    assert "opening hours of Dr Li Wei are Monday to Friday 09:00 to 17:00" in reply
    assert said.FreeTimes not in map(type, chat.conversation.last)
