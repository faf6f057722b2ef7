"""Values as users give them. The wordings are model-written."""

from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder.english.ranges import read_end, split_range, whole_ends
from rejoinder.english.values import InvalidValueError, amount_of, proposal, read_value
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.tables.files import table_from_rows
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import WEEKDAYS

NOW = datetime(2027, 1, 6, 10, 20)  # a Wednesday
ROWS = [
    {
        "name": "A",
        "rent": "£800",
        "length": "95 min",
        "built": "1998-03-04",
        "opens": "05:30",
        "size": "small",
        "value": "95000",
        "takings (millions)": "0.5",
        "floor": "1",
    },
    {
        "name": "B",
        "rent": "£1,400.50",
        "length": "140 min",
        "built": "2011-11-30",
        "opens": "23:50",
        "size": "large",
        "value": "2400000",
        "takings (millions)": "310",
        "floor": "12",
    },
]
BOOK = {
    "date": "date", "time": "time", "people": "number", "nights": "number", "email": "email",
        "phone": "phone",
    "guest": "person", "note": "text", "day": list(WEEKDAYS), "slot": ["09:00",
        "14:30"], "children": "number",
    "lunch": "time", "birthday": "date", "litres": "number", "group": "number",
}  # fmt: skip
RANGES = {"children": [0, 4], "lunch": ["11:30", "15:00"], "litres": [0.5, 20]}
DOMAIN = {"table": "t", "search": list(ROWS[0]), "book": BOOK, "ranges": RANGES}
SCHEMA = TaskSchema.model_validate({"name": "t", "domains": {"hall": DOMAIN}})
FIELDS = Task(SCHEMA, {"hall": table_from_rows(ROWS, list(ROWS[0]), "t")}).domains[0].fields

READ = {
    "people": {
        "2 adults and 2 kids": "4", "me and my two kids": "3", "two dozen": "24", "half a dozen": "6",
        "just me": "1", "a couple": "2", "three couples": "6", "a family of five": "5", "both of us": "2",
        "me, my wife and our twins": "4", "5 including me": "5", "four plus me": "5", "with 3 friends": "4",
        "2 adults 1 child and a highchair": "3", "two adults and two kids aged 5 and 7": "4",
        "my boss and I": "2", "me and Sam, so 2": "2", "twenty-one": "21", "the four of us and a baby": "5",
        "a single ticket": "1", "us two": "2",
        "4 (2 adults, 2 kids)": "4", "2 adults + 2 children under 10": "4", "4 adults and no kids": "4",
        "me and my 5 year old": "2", "me n mum": "2", "me my wife and 2 kids": "4", "with no one": "1",
        "4 people, 3 adults and 1 baby": "4", "3, 2 kids and 2 nannies": "7", "me and the missus": "2",
        "gran, me and 3 little ones": "5", "myself, my husband and my triplets": "5",
    },
    "nights": {"a week": "7", "a fortnight": "14", "a couple of nights": "2", "one night": "1", "007": "7",
               "fortnight": "14"},
    "group": {"me and my wife": "2", "3": "3", "2 adults, 1 teen": "3"},
    "value": {"0.7m": "700000", "1.2 M": "1200000", "quarter of a million": "250000", "Rs.90000": "90000"},
    "takings (millions)": {"700k": "0.7", "50m": "50", "2.5 million": "2.5", "80": "80"},
    "floor": {"3rd": "3", "the first": "1"},
    "children": {"0": "0", "zero": "0", "none": "0"},
    "litres": {"two and a half": "2.5", "750 ml": "0.75"},
    "rent": {
        "1,200 pounds": "1200", "twelve hundred": "1200", "£1.2k": "1200", "a grand": "1000",
        "a hundred and fifty": "150", "1.5 million": "1500000", "900 a month": "900", "1 200": "1200",
    },
    "length": {"2 hours": "120", "an hour and a half": "90", "1h 40min": "100", "2h15": "135",
               "2h15m": "135", "90m": "90"},
    "time": {
        "20 minutes before 7pm": "18:40", "12 at night": "00:00", "midnight": "00:00", "noon": "12:00",
        "half past seven in the evening": "19:30", "quarter to 1 in the afternoon": "12:45", "8ish": "08:00",
        "seven thirty pm": "19:30", "in an hour": "11:20", "in half an hour": "10:50", "1900 hours": "19:00",
        "an hour and a half after noon": "13:30", "ten to midnight": "23:50", "seven oh five am": "07:05",
        "at 3": "15:00", "03:00": "03:00", "tonight at 8:30": "20:30", "2 at night": "02:00",
        "730pm": "19:30", "half eight in the morning": "08:30", "12:10 am": "00:10", "24:30": "00:30",
        "6.15 p.m.": "18:15",
        "quarter to 12 in the morning": "11:45", "in 2h15m": "12:35", "in 1h 30": "11:50", "in 2h": "12:20",
        "in 45m": "11:05", "in 2 hours 5 mins": "12:25", "at 1930": "19:30", "0830": "08:30",
        "19h30": "19:30",
        "1430hrs": "14:30", "nineteen hundred hours": "19:00", "7;30pm": "19:30", "12noon": "12:00",
        "9am local time": "09:00", "1 at lunch time": "13:00", "in 2 hours' time": "12:20",
    },
    "lunch": {"1": "13:00", "11:45": "11:45"},
    "opens": {"5:45": "05:45", "midnight": "24:00", "24:08": "24:08", "9am": "09:00"},
    "slot": {"half past two": "14:30", "9": "09:00"},
    "date": {
        "Friday 15 January": "2027-01-15", "Friday in two weeks": "2027-01-22",
        "the 5th of March": "2027-03-05", "the day before Friday": "2027-01-07", "the 5th": "2027-02-05",
        "6 January": "2027-01-06", "tonight": "2027-01-06", "the day after tomorrow": "2027-01-08",
        "next Friday": "2027-01-15", "Wednesday": "2027-01-13", "this Wednesday": "2027-01-06",
        "a week on Friday": "2027-01-15", "the Friday after next": "2027-01-22",
        "in 3 weeks and two days": "2027-01-29", "13/3": "2027-03-13",
        "the last Friday of this month": "2027-01-29", "first Monday in March": "2027-03-01",
        "Fri 5/3": "2027-03-05", "Christmas Eve": "2027-12-24", "febuary ninth": "2027-02-09",
        "the 3rd of next month": "2027-02-03", "Tue., Feb. 9, 2027": "2027-02-09",
        "tomorow at 7pm": "2027-01-07", "a month from today": "2027-02-06", "2027-02-09": "2027-02-09",
        "tomorrow, Thursday": "2027-01-07", "Monday the 1st of February": "2027-02-01",
        "end of February": "2027-02-28", "a week today": "2027-01-13",
        "a week on Thursday": "2027-01-14", "two weeks on Friday": "2027-01-22",
        "a week Friday": "2027-01-15",
        "a fortnight on Sunday": "2027-01-24", "a week this Saturday": "2027-01-16", "tues wk": "2027-01-19",
        "next week Monday": "2027-01-11", "Good Friday": "2027-03-26", "Easter Monday": "2027-03-29",
        "the Friday before Easter": "2027-03-26", "Easter 2028": "2028-04-16", "Black Friday": "2027-11-26",
        "the Sunday after Thanksgiving": "2027-11-28", "Memorial Day": "2027-05-31", "tmw": "2027-01-07",
        "in 14h30m": "2027-01-07", "nxt fri": "2027-01-15",
        "the Saturday before Valentine's Day": "2027-02-13",
    },
    "birthday": {"4 July 1980": "1980-07-04", "25/12/80": "1980-12-25"},
    "built": {"2010": "2010", "March 1998": "1998-03", "5 May": "2026-05-05"},
    "day": {"Fri": "friday", "tomorrow": "thursday", "8 January": "friday",
        "the day before Friday": "thursday"},
    "email": {"Tom@example.org": "Tom@example.org", "it is tom at example dot org.": "tom@example.org",
              "o'neil@example.org": "o'neil@example.org", "d\u2019arcy@example.org": "d'arcy@example.org",
              "nora @ example. org": "nora@example.org", "'a+b@example.co.uk'": "a+b@example.co.uk",
              "m underscore li at example dot org": "m_li@example.org",
              "Sure. li@example.org": "li@example.org",
              "li(at)example(dot)org": "li@example.org", "reach me at li@example.org": "li@example.org"},
    "phone": {"+44 20 7946 0958": "+44 20 7946 0958", "oh seven seven double zero 900118": "07700900118",
              "+44 (0)7700 900123": "+44 (0)7700 900123", "06 39 98 12 34": "06 39 98 12 34",
              "020 7946 0958 ext 12": "020 7946 0958 ext 12",
              "(202) 555-0143, extension 7": "(202) 555-0143, extension 7",
              "zero seven seven zero zero, nine treble zero one two": "07700900012",
              "O7700 900123": "07700 900123",
              "it's 202\u2013555\u20130143 thanks": "202-555-0143"},
    "guest": {"Patel": "Patel", "my name is Zoë O'Brien-Li": "Zoë O'Brien-Li", "李明": "李明",
              "Alexis": "Alexis",
              "Sunday Adeyemi": "Sunday Adeyemi", "I'm Will May.": "Will May", "i am ming": "ming",
              "put it under the name of Ng please": "Ng", "my colleague Ben": "Ben",
              "Sam Hill Jr.": "Sam Hill Jr.",
              "Hi, this is Dr. van der Berg": "Dr. van der Berg", "Ines here": "Ines",
              "Im Yoon-ah": "Im Yoon-ah"},
    "note": {"Two  Doors; <b>": "Two  Doors; <b>"},
}  # fmt: skip
REFUSED = {
    "people": {"0": "at least 1", "-3": "at least 1", "2.5": "whole", "3 or 4": "one number",
               "me and my kids": "number of people", "banana": "number", "the 5th of March": "number"},
    "nights": {"banana": "number", "a few": "number", "7pm": "number", "a month": "unit"},
    "children": {"5": "at most 4"},
    "time": {"25:00": "no such", "7:75": "no such", "the evening": "one time", "7 or 8": "one time",
             "19:00 in the morning": "no such", "7 to 9": "one time", "6-7pm": "one time", "in 5": "one time",
             "20 minutes": "one time", "9am Pacific time": "local time", "14:00 UTC": "local time",
             "3pm EST": "local time", "8 New York time": "local time", "noon my time": "local time"},
    "lunch": {"7pm": "by 15:00"},
    "slot": {"10am": "09:00, 14:30"},
    "date": {"30 February": "no such", "2027-13-01": "no such", "Monday 15 January": "is a Friday",
             "5/3": "Friday 5 March 2027 or Monday 3 May 2027", "yesterday": "past",
             "next week": "need a day", "March": "need a day", "tomorrow, Monday": "is a Thursday",
             "the 32nd": "no such", "in 99999999 days": "", "tomorrow the 9th": "Tomorrow is Thursday",
             "this weekend": "Saturday 9 January 2027 or Sunday 10", "11 in the morning": "need a day",
             "two": "need a day", "Mother's Day": "need a day", "bank holiday Monday": "need a day"},
    "day": {"Friday 15 January": "day of the week", "Friday in two weeks": "22 January",
        "4 July": "the week", "two": "the week"},
    "email": {"tom@": "email", "tom@example": "email", "a@example.org, b@example.org": "email",
              "nora. quill@example.org": "no spaces", "nora quill@example.org": "no spaces",
              "the green family at example dot org": "no spaces"},
    "phone": {"123": "phone", "+44 12345": "phone", "call me": "phone"},
    "guest": {"42": "name", "tom@example.org": "name", "I am suffering": "name", "I'm not sure": "name",
              "why do you need it": "name", "yes please": "name", "my name": "name", "...": "name"},
}  # fmt: skip


def cases(table):
    return [(slot, text, result) for slot, texts in table.items() for text, result in texts.items()]


@pytest.mark.parametrize(("slot", "text", "value"), cases(READ))
def test_a_value_is_read_and_then_reads_as_itself(slot, text, value):
    assert read_value(FIELDS[slot], text, NOW) == value
    assert read_value(FIELDS[slot], value, NOW) == value


@pytest.mark.parametrize(("slot", "text", "reason"), cases(REFUSED))
def test_a_value_is_refused_with_its_reason(slot, text, reason):
    with pytest.raises(InvalidValueError, match=reason or None):
        read_value(FIELDS[slot], text, NOW)


def test_an_earlier_time_settles_an_hour_that_is_in_doubt():
    read = [
        read_value(FIELDS["time"], text, NOW, near=20 * 60) for text in ("7:30", "07:30", "7:30 am", "10:30")
    ]
    assert read == ["19:30", "07:30", "07:30", "22:30"]


def test_hours_are_counted_through_a_change_of_the_clocks():
    london = ZoneInfo("Europe/London")
    assert read_value(FIELDS["time"], "in 2 hours", datetime(2027, 3, 28, 0, 30, tzinfo=london)) == "03:30"
    assert read_value(FIELDS["time"], "in 2 hours", datetime(2027, 10, 31, 0, 30, tzinfo=london)) == "01:30"


def test_a_time_may_name_the_zone_that_the_task_is_in():
    london = NOW.replace(tzinfo=ZoneInfo("Europe/London"))
    for text in ("9am GMT", "9am UK time", "9am London time"):
        assert read_value(FIELDS["time"], text, london) == "09:00"
    with pytest.raises(InvalidValueError, match="now 10:20"):
        read_value(FIELDS["time"], "9am Paris time", london)


def test_days_ahead_do_not_depend_on_the_zone_of_the_machine(monkeypatch):
    monkeypatch.setenv("TZ", "UTC0")
    assert read_value(FIELDS["date"], "in 3 days", NOW) == "2027-01-09"


SPANS = {
    "value": {
        "90-150k": ("90000", "150000"), "between 100 and 250 thousand": ("100000", "250000"),
        "900 to 1.2k": ("900", "1200"), "90k to 150": ("90000", "150000"),
        "1 to 1.5m": ("1000000", "1500000"),
        "two to three hundred": ("200", "300"), "50 to two hundred": ("50", "200"),
        "2015-18": ("2015", "2018"),
    },
    "length": {"1 to 2 hours": ("60", "120"), "90 to 2 hours": ("90", "120")},
    "time": {
        "from 7 to 9pm": ("19:00", "21:00"), "11-1pm": ("11:00", "13:00"), "9am to 5": ("09:00", "17:00"),
        "8pm till 11": ("20:00", "23:00"), "10 until 2am": ("22:00", "02:00"), "9 to 12": ("09:00", "12:00"),
        "6 - 7.30 in the morning": ("06:00", "07:30"),
    },
    "date": {
        "friday to sunday": ("2027-01-08", "2027-01-10"), "May 8th to 22nd": ("2027-05-08", "2027-05-22"),
        "12th to 15th feb": ("2027-02-12", "2027-02-15"), "28th to 2nd March": ("2027-02-28", "2027-03-02"),
        "30 Jan until the 2nd": ("2027-01-30", "2027-02-02"), "12-15 February": ("2027-02-12", "2027-02-15"),
        "next Friday to Monday": ("2027-01-15", "2027-01-18"),
        "Dec 30 to Jan 2 2029": ("2028-12-30", "2029-01-02"),
        "Friday through the following Friday": ("2027-01-08", "2027-01-15"),
    },
    "built": {"March to May 2010": ("2010-03", "2010-05"), "2001 to 2009": ("2001", "2009")},
    "day": {"fri-sun": ("friday", "sunday")},
}  # fmt: skip


@pytest.mark.parametrize(("slot", "text", "ends"), cases(SPANS))
def test_the_ends_of_a_range_complete_each_other(slot, text, ends):
    found = split_range(FIELDS[slot], text, NOW)
    assert tuple(read_value(FIELDS[slot], end, NOW) for end in found) == ends


@pytest.mark.parametrize(
    ("slot", "text"),
    [("time", "quarter to 8"), ("date", "2027-02-09"), ("value", "twenty-one"), ("date", "a-b")],
)
def test_one_value_is_no_range(slot, text):
    assert split_range(FIELDS[slot], text, NOW) is None


def test_an_end_is_the_first_such_after_its_start():
    ends = [read_end(FIELDS["date"], text, "2027-05-08", NOW) for text in ("the 22nd", "Sat", "the next day")]
    assert ends == ["2027-05-22", "2027-05-15", "2027-05-09"]
    assert [read_end(FIELDS["time"], "11", start, NOW) for start in ("09:00", "20:00")] == ["11:00", "23:00"]


def test_an_end_may_be_a_length():
    assert read_end(FIELDS["date"], "3 nights", "2027-05-08", NOW) == "2027-05-11"
    ends = [read_end(FIELDS["time"], text, "15:00", NOW) for text in ("two hours", "90 mins", "1900 hours")]
    assert ends == ["17:00", "16:30", "19:00"]
    assert whole_ends(FIELDS["time"], "1 pm", "2-hour", NOW) == ("1 pm", "15:00")


def test_every_proposal_is_a_valid_value():
    proposed = {slot: proposal(FIELDS[slot], NOW) for slot in BOOK}
    assert (proposed["date"], proposed["day"], proposed["email"]) == ("2027-01-07", "thursday", None)
    assert all(read_value(FIELDS[slot], text, NOW) == text for slot, text in proposed.items() if text)


def test_amounts_of_cells():
    assert amount_of(FIELDS["rent"], "£1,400.50") == 1400.5
    assert amount_of(FIELDS["size"], "small") < amount_of(FIELDS["size"], "large")
    assert amount_of(FIELDS["name"], "A") is None


WORDS = sorted(
    {word for _, text, _ in cases(READ) + cases(REFUSED) for word in text.split()} | {"1e999", "²"}
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join) | st.text(max_size=12))
def test_no_text_raises_another_error(text):
    for each in FIELDS.values():
        with suppress(InvalidValueError):
            assert isinstance(read_value(each, text, NOW), str)
        assert len(whole_ends(each, text[: len(text) // 2], text[len(text) // 2 :], NOW)) == 2
