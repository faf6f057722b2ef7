"""Values as users give them. The wordings are model-written."""

from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
    },
    {
        "name": "B",
        "rent": "£1,400.50",
        "length": "140 min",
        "built": "2011-11-30",
        "opens": "23:50",
        "size": "large",
    },
]
BOOK = {
    "date": "date", "time": "time", "people": "number", "nights": "number", "email": "email",
        "phone": "phone",
    "guest": "person", "note": "text", "day": list(WEEKDAYS), "slot": ["09:00",
        "14:30"], "children": "number",
    "lunch": "time", "birthday": "date", "litres": "number",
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
        "me and my 5 year old": "2",
    },
    "nights": {"a week": "7", "a fortnight": "14", "a couple of nights": "2", "one night": "1", "007": "7"},
    "children": {"0": "0", "zero": "0", "none": "0"},
    "litres": {"two and a half": "2.5", "750 ml": "0.75"},
    "rent": {
        "1,200 pounds": "1200", "twelve hundred": "1200", "£1.2k": "1200", "a grand": "1000",
        "a hundred and fifty": "150", "1.5 million": "1500000", "900 a month": "900", "1 200": "1200",
    },
    "length": {"2 hours": "120", "an hour and a half": "90", "1h 40min": "100", "2h15": "135"},
    "time": {
        "20 minutes before 7pm": "18:40", "12 at night": "00:00", "midnight": "00:00", "noon": "12:00",
        "half past seven in the evening": "19:30", "quarter to 1 in the afternoon": "12:45", "8ish": "08:00",
        "seven thirty pm": "19:30", "in an hour": "11:20", "in half an hour": "10:50", "1900 hours": "19:00",
        "an hour and a half after noon": "13:30", "ten to midnight": "23:50", "seven oh five am": "07:05",
        "at 3": "15:00", "03:00": "03:00", "tonight at 8:30": "20:30", "2 at night": "02:00",
        "730pm": "19:30", "half eight in the morning": "08:30", "12:10 am": "00:10", "24:30": "00:30",
        "6.15 p.m.": "18:15",
        "quarter to 12 in the morning": "11:45",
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
        "the Saturday before Valentine's Day": "2027-02-13",
    },
    "birthday": {"4 July 1980": "1980-07-04", "25/12/80": "1980-12-25"},
    "built": {"2010": "2010", "March 1998": "1998-03", "5 May": "2026-05-05"},
    "day": {"Fri": "friday", "tomorrow": "thursday", "8 January": "friday",
        "the day before Friday": "thursday"},
    "email": {"Tom@example.org": "Tom@example.org", "it is tom at example dot org.": "tom@example.org"},
    "phone": {"+44 20 7946 0958": "+44 20 7946 0958", "oh seven seven double zero 900118": "07700900118"},
    "guest": {"Patel": "Patel", "my name is Zoë O'Brien-Li": "Zoë O'Brien-Li", "李明": "李明"},
    "note": {"Two  Doors; <b>": "Two  Doors; <b>"},
}  # fmt: skip
REFUSED = {
    "people": {"0": "at least 1", "-3": "at least 1", "2.5": "whole", "3 or 4": "one number",
               "me and my kids": "number of people", "banana": "number", "the 5th of March": "number"},
    "nights": {"banana": "number", "a few": "number", "7pm": "number", "a month": "unit"},
    "children": {"5": "at most 4"},
    "time": {"25:00": "no such", "7:75": "no such", "the evening": "one time", "7 or 8": "one time",
             "19:00 in the morning": "no such", "7 to 9": "one time", "6-7pm": "one time"},
    "lunch": {"7pm": "by 15:00"},
    "slot": {"10am": "09:00, 14:30"},
    "date": {"30 February": "no such", "2027-13-01": "no such", "Monday 15 January": "is a Friday",
             "5/3": "Friday 5 March 2027 or Monday 3 May 2027", "yesterday": "past",
             "next week": "need a day", "March": "need a day", "tomorrow, Monday": "is a Thursday",
             "the 32nd": "no such", "in 99999999 days": "", "tomorrow the 9th": "Tomorrow is Thursday"},
    "day": {"Friday 15 January": "day of the week", "Friday in two weeks": "22 January",
        "4 July": "the week"},
    "email": {"tom@": "email", "tom@example": "email", "a@example.org, b@example.org": "email"},
    "phone": {"123": "phone", "+44 12345": "phone", "call me": "phone"},
    "guest": {"42": "name", "tom@example.org": "name"},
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
