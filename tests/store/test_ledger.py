"""The ledger keeps capacities, takes a key once, and opens what earlier releases wrote."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
import sqlalchemy as sql
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from rejoinder.store.database import connect, in_memory
from rejoinder.store.ledger import ChangedError, Entry, FullError, Ledger, caller_digest
from rejoinder.tasks.calendar.holds import Hold

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "stores" / "format-1.sqlite"


def entry(key, starts=0, ends=30, units=1, status="standing", **more):
    return Entry(key, status, b"{}", "doctor", key, hold=Hold("doctor/Li", starts, ends, units), **more)


def statuses(ledger, *keys):
    return [ledger.get([key])[key].status for key in keys]


@pytest.fixture
def ledger(store):
    yield Ledger(engine := connect(store), "clinic")
    engine.dispose()


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 4), st.integers(1, 3)), max_size=12))
def test_a_booking_is_entered_exactly_when_every_minute_has_room(wanted):
    ledger, load = Ledger(in_memory(), "clinic"), [0] * 14
    for key, (starts, length, units) in enumerate(wanted):
        minutes = range(starts, starts + length)
        with suppress(FullError):
            ledger.reserve(entry(str(key), starts, starts + length, units), capacity=4)
        fits = all(load[minute] + units <= 4 for minute in minutes)
        assert bool(ledger.get([str(key)])) == fits
        for minute in minutes if fits else ():
            load[minute] += units


def test_writers_that_race_fill_a_capacity_exactly(ledger, store):
    ledgers = [ledger, Ledger(connect(store), "clinic")]

    def reserve(number):
        with suppress(FullError):
            return ledgers[number % 2].reserve(entry(str(number)), capacity=3)

    with ThreadPoolExecutor(8) as pool:
        assert len(list(filter(None, pool.map(reserve, range(24))))) == 3
    ledgers[1].engine.dispose()


def test_a_key_takes_room_once_and_a_refusal_gives_it_back(ledger):
    asked = entry("a", status="unsettled")
    assert ledger.reserve(asked, 1) == ledger.reserve(asked, 1) == asked
    with pytest.raises(FullError):
        ledger.reserve(entry("b"), 1)
    ledger.settle(replace(asked, status="refused"))
    ledger.reserve(entry("b"), 1)
    assert [(change.key, bool(change.hold)) for change in sorted(ledger.changes(0, 0))] == [
        ("a", False),
        ("b", True),
    ]


def test_a_booking_is_replaced_once_and_may_overlap_its_successor(ledger):
    ledger.reserve(entry("old"), 1)
    moving = ledger.reserve(entry("new", 15, 45, status="unsettled", replaces="old"), 1)
    for _ in range(2):  # while the hook is at work, and after it
        with pytest.raises(ChangedError):
            ledger.reserve(entry("rival", 60, 90, replaces="old"), 1)
        ledger.settle(replace(moving, status="standing"))
    assert statuses(ledger, "old", "new") == ["replaced", "standing"]
    assert not ledger.mark("old", "standing")


def test_tasks_that_share_a_store_share_nothing(ledger):
    caller = caller_digest({"customer": 7})
    ledger.reserve(entry("a", caller=caller), 1)
    other = Ledger(ledger.engine, "another clinic")
    assert not (
        other.get(["a"]) or other.of_caller(caller) or other.changes(0, 0) or other.mark("a", "cancelled")
    )
    assert other.reserve(entry("b"), 1) and ledger.of_caller(caller)[0].key == "a"


def test_a_caller_is_all_of_their_data_and_blank_data_is_nobody():
    assert caller_digest({"a": 1, "b": 2}) == caller_digest({"b": 2, "a": 1}) != caller_digest({"a": 1})
    assert caller_digest({"customer": 0}) and not (caller_digest({}) or caller_digest({"customer": None}))


def test_guesses_are_limited_for_an_hour_and_a_right_one_is_not_counted(ledger, monkeypatch):
    ledger.forgive_guess(ledger.count_guess({"R-1": 2}))
    assert [bool(ledger.count_guess({"R-1": 2, "all": 9})) for _ in range(3)] == [True, True, False]
    assert ledger.count_guess({"R-2": 2, "all": 9})
    monkeypatch.setattr("rejoinder.store.ledger.GUESS_SECONDS", 0)
    assert ledger.count_guess({"R-1": 2})


def copy_of_format_1(store):
    """The fixture's tables and rows, in either database."""
    if isinstance(store, Path):
        return shutil.copy(FORMAT_1, store)
    engine = sql.create_engine(store.replace("postgresql", "postgresql+psycopg", 1))
    with closing(sqlite3.connect(f"file:{FORMAT_1}?immutable=1", uri=True)) as old, engine.begin() as new:
        for name, definition in old.execute(
            "SELECT name, sql FROM sqlite_master WHERE type = 'table'"
        ).fetchall():
            new.exec_driver_sql(
                definition.replace("BLOB", "BYTEA").replace("DOUBLE", "FLOAT").replace("BOOLEAN", "INT")
            )
            for row in old.execute(f"SELECT * FROM {name}"):
                new.exec_driver_sql(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(row))})", row)
    engine.dispose()


def test_a_store_of_format_1_opens_with_its_bookings_findable(store):
    copy_of_format_1(store)
    for _ in range(2):
        ledger = Ledger(connect(store), "town")
        history = [(each["reference"], each["status"]) for each in ledger.history()]
        assert history == [("R-4", "standing"), ("R-5", "cancelled"), ("FLBFYUCY", "unsettled")]
        (found,) = ledger.with_reference("r 4")
        assert (found.domain, found.hooked, found.unguessable) == ("restaurant", True, False)
        assert not ledger.with_reference("R-5")
        ledger.engine.dispose()


def test_postgresql_is_left_with_no_prepared_statement(postgres):
    """PgBouncer's transaction mode would hand the next transaction a connection that lacks it."""
    with connect(postgres).connect() as connection:
        for number in range(10):
            connection.execute(sql.text("SELECT :number"), {"number": number})
        assert not connection.exec_driver_sql("SELECT * FROM pg_prepared_statements").all()
