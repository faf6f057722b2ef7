"""`calendar` in a task file: what is read, what is refused and where, and what a table suggests."""

import shutil
import tomllib
from datetime import date

import pytest
from calendars import EXAMPLES

import rejoinder
from rejoinder.tasks.calendar.hours import read_closed, read_hours, start_minutes
from rejoinder.tasks.values import clock_text

TABLE = "name,Hours,slot\nAda,Mo-Fr 09:00-17:00,30\nBo,Monday 10:00\u201312:00,45 min\n"
BOOK = 'book = { date = "date", time = "time" }'


def checked(folder, calendar, book=BOOK, table=TABLE):
    (folder / "t.csv").write_text(table, "utf-8")
    task = f'name = "t"\n[domains.vet]\ntable = "t.csv"\nsearch = ["name"]\n{book}\ncalendar = {calendar}\n'
    (folder / "task.toml").write_text(task)
    return rejoinder.check_task(folder)


@pytest.mark.parametrize(
    ("hours", "closed", "starts"),
    [
        ("Mo-Fr 09:00-10:40,14:00-15:00", [], ["09:00", "14:00"]),
        ("Mon-Thu 09:00-17:00", [], []),
        ("Th 22:30-02:00", [], ["00:30"]),
        ("Fr 23:00-01:00", [], ["23:00"]),
        ("09:00-10:00", ["2027-01-07", "Dec 25"], ["09:00"]),
        ("09:00-10:00", ["2027-01-01; 2027-01-07 to 2027-01-08"], []),
        ("09:00-10:00", ["December 24 to January 10"], []),
    ],
)
def test_the_starts_of_an_hour_on_a_friday(hours, closed, starts):
    minutes = start_minutes(
        read_hours(hours) + read_closed(closed), date(2027, 1, 8).toordinal(), 60, 60, None
    )
    assert [clock_text(minute) for minute in range(1440) if minutes >> minute & 1] == starts


@pytest.mark.parametrize(
    ("calendar", "problem"),
    [
        ('"always"', "calendar: write it as"),
        ("{ minuts = 30 }", "Did you mean 'minutes'?"),
        ("{ minutes = 0 }", "calendar.minutes: give a whole number from 1"),
        ("{ minutes = 7.5 }", "calendar.minutes: give a whole number, or"),
        ("{ capacity = 2 }", "say how long a booking lasts"),
        ('{ minutes = 30, hours = "9 to 5" }', "calendar.hours: '9 to 5' is no opening hours"),
        ('{ minutes = 30, hours = "Mo-Fr 09:00-17:00; PH off" }', "is no opening hours"),
        ('{ minutes = 30, closed = ["2027-02-30"] }', "calendar.closed: there is no such day"),
        ('{ minutes = 30, counts = "time" }', "calendar.counts: unknown"),
        ("{ minutes = 30, min_nights = 2 }", "only a stay has nights"),
        ('{ minutes = "length" }', "length"),
        ('{ minutes = "name" }', "t.csv, row 2: name is 'Ada'"),
        ('{ minutes = 30, hours = "name" }', "t.csv, row 3: 'Bo' is no opening hours"),
    ],
)
def test_a_bad_calendar_is_explained_with_its_place(tmp_path, calendar, problem):
    assert problem in "\n".join(checked(tmp_path, calendar)["problems"])


def test_a_calendar_needs_one_day_and_rows_that_it_can_tell_apart(tmp_path):
    def problem(*parts):
        return "".join(checked(tmp_path, *parts)["problems"])

    two_dates = 'book = { born = "date", date = "date", time = "time" }'
    assert "which detail is the booking's day" in problem("{ minutes = 30 }", two_dates)
    assert not problem('{ minutes = 30, day = "date" }', two_dates)
    assert 'Add day = "date"' in problem("{ minutes = 30 }", 'book = { day = ["monday"], time = "time" }')
    assert "row 3: another row has the name 'Ada'" in problem("{ minutes = 30 }", BOOK, "name\nAda\nAda\n")


def test_a_good_calendar_is_told_in_words_with_what_is_odd(tmp_path):
    found = checked(
        tmp_path, '{ hours = "Hours", minutes = "slot", closed = 2027-12-24 }', table=f"{TABLE}Cy,,30\n"
    )
    assert "Open: the column `Hours`. Closed: 2027-12-24." in found["domains"]["vet"]["calendar"]
    assert "never free: 4" in "".join(found["notes"])


@pytest.mark.parametrize("example", ["clinic", "guesthouse"])
def test_a_draft_finds_the_calendar_of_an_example(tmp_path, example):
    def calendar(folder):
        assert rejoinder.check_task(folder)["notes"] == []
        (domain,) = tomllib.loads((folder / "task.toml").read_text("utf-8"))["domains"].values()
        closed = {"closed": "away" in domain["calendar"]["closed"]}
        return domain.get("span"), domain.get("fits"), domain["calendar"] | closed

    rejoinder.new_task(shutil.copy(next((EXAMPLES / example).glob("*.csv")), tmp_path))
    assert calendar(tmp_path) == calendar(EXAMPLES / example)


def test_opening_hours_alone_make_a_draft_that_takes_no_bookings_until_it_is_switched_on(tmp_path):
    (tmp_path / "shops.csv").write_text("name,opening hours\nA,Mo-Fr 09:00-17:00\nB,Sa 10:00-12:00\n")
    text = rejoinder.new_task(tmp_path).read_text()
    assert "book" not in tomllib.loads(text)["domains"]["shop"]
    (tmp_path / "task.toml").write_text(
        text.replace("# book = {date", "book = {date").replace("# calendar", "calendar")
    )
    assert (
        "Open: the column `opening hours`." in rejoinder.check_task(tmp_path)["domains"]["shop"]["calendar"]
    )
