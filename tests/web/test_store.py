"""Conversations outlive their server, turns happen once, and words are deleted on time."""

import asyncio
import csv
import shutil
import sqlite3
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sql
from fastapi import FastAPI
from fastapi.testclient import TestClient
from serving import BOOK, TABLE, YES, Desk, Phrasebook, Talk, client_of, inform, ledger_of

from rejoinder import RejoinderError, TextAgent
from rejoinder.agent.booking import Refusal
from rejoinder.store.database import BUSY_MS, connect, default_store
from rejoinder.tasks.loading import TOWN
from rejoinder.web import hooks, sessions
from rejoinder.web.desk import MOST_FAILURES
from rejoinder.web.server import create_app
from rejoinder.web.store import Store

B = ("Tre Gatti", "friday", "19:00", "2")


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def statuses(store):
    return [entry["status"] for entry in ledger_of(store)]


@pytest.fixture
def quick_sweeps(monkeypatch):
    monkeypatch.setattr(sessions, "SWEEP_SECONDS", 0.05)


def test_another_server_carries_on_and_repeats_a_reply(speaker, store):
    desk = Desk()
    talk = Talk(client_of(speaker, store, **desk.hooks))
    assert "readback" in talk.kinds(TABLE, "first")
    booked = talk.say(YES, "second")
    talk.client = client_of(speaker, store, **desk.hooks)
    assert talk.say(YES, "second") == booked and booked["bookings"][0]["reference"] == "R-1"
    assert "readback" in talk.kinds(TABLE, "first")
    assert (talk.state()["turns"], talk.standing(), len(desk.calls)) == (2, [B], 1)
    assert "another message" in talk.post(BOOK, "second").json()["error"]


def test_turns_sent_to_two_servers_at_once_all_count_once(speaker, store):
    with client_of(speaker, store) as one, client_of(speaker, store) as other, ThreadPoolExecutor(8) as pool:
        path = f"{Talk(one).path}"
        turn = {"acts": inform(area="harbour")}
        sent = [
            pool.submit(client.post, f"{path}/turns", json=turn, headers={"idempotency-key": str(key)})
            for key in range(20)
            for client in (one, other)
        ]
        assert {call.result().status_code for call in sent} == {200}
        assert other.get(path).json()["turns"] == 20


def test_saves_that_may_wait_share_the_next_commit_and_need_none_to_come(sqlite):
    store, commits = Store(connect(sqlite), "town"), []

    async def saved_states():
        await asyncio.gather(*(store.add(id, b"old", time.time() + 60) for id in "abc"))
        first, second, third = await asyncio.gather(*map(store.load, "abc"))
        await store.save(third, b"alone", delay=0.01)
        sql.event.listen(store.engine, "commit", commits.append)
        waiting = asyncio.create_task(store.save(first, b"waited", delay=3600))
        await asyncio.sleep(0.05)
        await asyncio.wait_for(asyncio.gather(waiting, store.save(second, b"at once")), 60)
        assert len(commits) == 1
        return [(await store.load(id)).state for id in "abc"]

    assert asyncio.run(saved_states()) == [b"waited", b"at once", b"alone"]


def test_a_conversation_resumes_over_changed_tables(speaker, town_run, sqlite):
    talk = Talk(client_of(speaker, sqlite))
    talk.say(inform(name="Tre Gatti"))
    rows = list(csv.DictReader((TOWN / "restaurants.csv").read_text(encoding="utf-8").splitlines()))
    changed = [row | {"phone": "555"} if row["name"] == "Tre Gatti" else row for row in reversed(rows[1:])]
    talk.client = client_of(
        TextAgent.load(town_run, tables={"restaurant": changed}, understanding=Phrasebook()), sqlite
    )
    assert ["Inform", "restaurant", "phone", "555"] in talk.say([["Request", "restaurant", "phone", "?"]])[
        "acts"
    ]


@pytest.mark.parametrize("failure", ["before", "after"])
@pytest.mark.parametrize("keys", [("a", "a"), ("a", "b"), (None, None)])
def test_a_failed_hook_is_asked_again_with_the_same_key(speaker, sqlite, failure, keys):
    desk = Desk(failure)
    talk = Talk(client_of(speaker, sqlite, **desk.hooks))
    talk.say(TABLE)
    failed = talk.post(YES, keys[0])
    assert failed.status_code == 502 and "secret" not in failed.text
    assert (talk.standing(), statuses(sqlite)) == ([], ["unsettled"])
    booked = talk.say(YES, keys[1])
    assert booked["bookings"][0]["reference"] == "R-1" and desk.calls[0].key == desk.calls[1].key
    assert (talk.standing(), statuses(sqlite), list(desk.standing)) == ([B], ["standing"], ["R-1"])
    assert not keys[0] or talk.say(YES, keys[0]) == booked


def test_an_unfinished_turn_is_finished_before_another(speaker, store):
    desk = Desk("after")
    talk = Talk(client_of(speaker, store, **desk.hooks))
    talk.say(TABLE)
    assert talk.post(YES, "yes").status_code == 502
    kinds = talk.kinds(inform(time="20:00"))
    assert kinds.index("booked") < kinds.index("readback")
    assert talk.say(YES, "yes")["bookings"][0]["reference"] == "R-1" and talk.standing() == [B]
    talk.say(YES)
    assert (list(desk.standing), sorted(statuses(store))) == (["R-2"], ["replaced", "standing"])


def test_a_yes_never_answers_a_reply_that_the_user_has_not_seen(speaker, sqlite):
    desk = Desk("before")
    talk = Talk(client_of(speaker, sqlite, **desk.hooks))
    talk.say(TABLE)
    stay = inform("hotel", name="Anchor Inn", day="friday", nights="1", people="2")
    assert talk.post([*YES, *stay]).status_code == 502
    reply = talk.say(YES)
    assert [act["act"] for act in reply["typed_acts"]] == ["booked", "readback"] and len(desk.standing) == 1
    assert "send the last one again" in reply["diagnostics"][0]


def test_a_booking_that_nobody_resends_is_settled_and_told_later(speaker, store, quick_sweeps, monkeypatch):
    monkeypatch.setattr("rejoinder.web.desk.RETRY_SECONDS", 0.01)
    desk = Desk("after", "before")
    with client_of(speaker, store, **desk.hooks) as client:
        talk = Talk(client)
        talk.say(TABLE)
        assert talk.post(YES).status_code == 502
        until(talk.standing)
        assert statuses(store) == ["standing"] and len({call.key for call in desk.calls}) == 1
        assert "booked" in talk.kinds(inform("hotel", area="harbour"))
        assert "booked" not in talk.kinds(inform("hotel", parking="yes"))


def test_a_booking_is_settled_though_its_row_has_gone(speaker, town_run, sqlite, quick_sweeps, monkeypatch):
    monkeypatch.setattr("rejoinder.web.desk.RETRY_SECONDS", 0.01)
    desk = Desk("after")
    talk = Talk(client_of(speaker, sqlite, **desk.hooks))
    talk.say(TABLE)
    assert talk.post(YES).status_code == 502
    rows = list(csv.DictReader((TOWN / "restaurants.csv").read_text(encoding="utf-8").splitlines()))
    left = TextAgent.load(
        town_run,
        tables={"restaurant": [row for row in rows if row["name"] != "Tre Gatti"]},
        understanding=Phrasebook(),
    )
    with client_of(left, sqlite, **desk.hooks):
        until(lambda: statuses(sqlite) == ["standing"])


def test_an_ended_conversation_books_nothing_more_and_leaves_its_booking_in_doubt(
    speaker, store, quick_sweeps, monkeypatch, caplog
):
    monkeypatch.setattr("rejoinder.web.desk.RETRY_SECONDS", 0.01)
    desk = Desk("before", "before")
    client = client_of(speaker, store, **desk.hooks)
    ended, other = Talk(client), Talk(client)
    for talk in (ended, other):
        talk.say(TABLE)
    assert ended.post(YES).status_code == 502 and client.delete(ended.path).status_code == 204
    assert other.post(YES).status_code == 502 and "ended with a booking in doubt" in caplog.text
    with client_of(speaker, store, **desk.hooks):
        until(lambda: "standing" in statuses(store))
    assert sorted(statuses(store)) == ["standing", "unsettled"]
    assert [booking.conversation for booking in desk.calls] == [ended.id, other.id, other.id]


def test_conversations_and_bookings_outlive_a_change_of_booking_slots(speaker, town_run, sqlite, tmp_path):
    desk = Desk()
    client = client_of(speaker, sqlite, **desk.hooks)
    booked, gone, asked = Talk(client), Talk(client, caller={"id": 7}), Talk(client)
    for talk in (booked, gone):
        talk.say(BOOK)
    asked.say(TABLE)
    stored = shutil.copytree(town_run, tmp_path / "run") / "task" / "task.json"
    stored.write_text(stored.read_text("utf-8").replace('"people"', '"guests"'), "utf-8")
    cancelled = []
    changed = TextAgent.load(tmp_path / "run", understanding=Phrasebook())
    hooks = {"book": desk.book, "cancel": lambda booking: cancelled.append(booking.details) or True}
    booked.client = asked.client = client_of(changed, sqlite, **hooks)

    assert "booked" not in asked.kinds(YES) and "Tre Gatti" in booked.state()["standing"][0]
    asked.say([*inform(guests="3"), {"act": "book"}])
    assert asked.standing() == [(*B[:3], "3")]
    for talk in (booked, Talk(booked.client, caller={"id": 7})):
        assert "readbackcancel" in talk.kinds([{"act": "cancel"}]) and "cancelled" in talk.kinds(YES)
    assert cancelled == [{"day": "friday", "time": "19:00", "people": "2"}] * 2


def test_a_desk_that_stays_down_does_not_trap_the_user(speaker, sqlite):
    talk = Talk(client_of(speaker, sqlite, book=lambda booking: None))
    talk.say(TABLE)
    talk.post(YES)
    answers = [talk.post(inform("hotel", area="harbour")).status_code for _ in range(MOST_FAILURES)]
    assert answers == [502] * (MOST_FAILURES - 1) + [200]
    assert (talk.standing(), statuses(sqlite)) == ([], ["unsettled"])


def test_a_server_that_cannot_reach_the_desk_leaves_the_turn_unfinished(speaker, sqlite):
    desk = Desk("after")
    talk = Talk(connected := client_of(speaker, sqlite, **desk.hooks))
    talk.say(TABLE)
    talk.post(YES)
    talk.client = client_of(speaker, sqlite)
    assert talk.post(YES).status_code == 503 and not talk.standing()
    talk.client = connected
    assert talk.say(YES)["bookings"][0]["reference"] == "R-1"


def test_the_ledger_follows_refusals_and_cancellations(speaker, store):
    desk = Desk("full")
    talk = Talk(client_of(speaker, store, **desk.hooks), caller={"customer": 7})
    talk.say(BOOK)
    assert statuses(store) == ["refused"]
    talk.say(BOOK)
    assert "readbackcancel" in talk.kinds([{"act": "cancel"}]) and "cancelled" in talk.kinds(YES)
    last = ledger_of(store)[-1]
    assert (last["status"], last["reference"], last["caller"]) == ("cancelled", "R-1", {"customer": 7})
    assert desk.calls[0].conversation == talk.id and not desk.standing


def test_slow_hooks_hold_up_only_their_own_conversations(speaker, sqlite, monkeypatch):
    monkeypatch.setattr(hooks, "MOST_CALLS", 45)
    release, calls = threading.Event(), []

    def book(booking):
        calls.append(booking)
        return release.wait(120)

    with client_of(speaker, sqlite, book=book) as client, ThreadPoolExecutor(46) as pool:
        talks = [Talk(client) for _ in range(45)]
        waiting = [pool.submit(talk.post, BOOK, "key") for talk in [*talks, talks[0]]]
        until(lambda: len(calls) == 45)
        other = Talk(client)
        assert other.post("a hotel").status_code == 200 and other.post(BOOK).status_code == 503
        assert not any(call.done() for call in waiting)
        release.set()
        assert {call.result().status_code for call in waiting} == {200} and len(calls) == 45
        assert other.post(BOOK).status_code == 200


def test_a_hook_that_outlasts_its_turn_is_joined_and_not_called_again(speaker, sqlite, monkeypatch):
    monkeypatch.setattr(hooks, "PATIENCE", 1)
    release, calls = threading.Event(), []
    with client_of(speaker, sqlite, book=lambda booking: calls.append(1) or release.wait(60)) as client:
        talk = Talk(client)
        assert [talk.post(BOOK).status_code for _ in range(2)] == [504, 504] and len(calls) == 1
        release.set()
        assert talk.say(BOOK)["bookings"]


def test_a_turn_resent_to_another_server_waits_for_the_hook(speaker, store):
    release, calls = threading.Event(), []
    options = {"book": lambda booking: calls.append(1) or release.wait(60)}
    with client_of(speaker, store, **options) as one, client_of(speaker, store, **options) as other:
        turn = {"url": f"{Talk(one).path}/turns", "json": {"acts": BOOK}, "headers": {"idempotency-key": "k"}}
        with ThreadPoolExecutor(1) as pool:
            first = pool.submit(one.post, **turn)
            until(lambda: calls)
            threading.Timer(0.5, release.set).start()
            assert other.post(**turn).json() == first.result().json() and len(calls) == 1


def test_a_refusal_and_what_is_free_reach_the_user(speaker, sqlite):
    def available(booking):
        return booking.details["time"] == "20:00" or Refusal("We are full.", [{"time": "20:00"}])

    talk = Talk(client_of(speaker, sqlite, book=Desk().book, available=available))
    (refused,) = (act for act in talk.say(TABLE)["typed_acts"] if act["act"] == "refused")
    assert (refused["reason"], refused["alternatives"], statuses(sqlite)) == (
        "We are full.",
        [{"time": "20:00"}],
        [],
    )


@pytest.mark.parametrize("log", [False, True])
def test_words_leave_the_disk_at_expiry_unless_transcripts_are_kept(speaker, sqlite, quick_sweeps, log):
    def on_disk():
        return any(b"Quillfeather" in path.read_bytes() for path in sqlite.parent.iterdir())

    with client_of(speaker, sqlite, log=log) as client, sqlite3.connect(sqlite) as database:
        talk = Talk(client)
        talk.say("I am Mr Quillfeather " * 90, "a key")
        talk.say(inform("taxi", to="Quillfeather House"), "another")
        assert on_disk()
        database.execute("UPDATE rejoinder_sessions SET expires = 1")
        database.commit()
        assert talk.post("hello").status_code == 404
        until(lambda: not database.execute("SELECT * FROM rejoinder_sessions").fetchall())
        until(lambda: on_disk() == log)


def test_an_application_that_is_mounted_in_another_still_deletes(speaker, sqlite, quick_sweeps):
    host = FastAPI()
    host.mount("/bot", create_app(speaker, store=sqlite, expiry=0.1))
    with (
        TestClient(host, base_url="http://127.0.0.1") as client,
        closing(sqlite3.connect(sqlite)) as database,
    ):
        assert client.post("/bot/api/conversations").status_code == 201
        until(lambda: not database.execute("SELECT id FROM rejoinder_sessions").fetchall())


def test_a_long_read_of_the_file_holds_up_no_sweep(speaker, sqlite, quick_sweeps):
    with client_of(speaker, sqlite, expiry=0.5) as client, closing(sqlite3.connect(sqlite)) as reader:
        reader.executescript("BEGIN; SELECT * FROM rejoinder_sessions")
        with connect(sqlite).connect() as connection, ThreadPoolExecutor(1) as pool:
            for _ in range(2):
                pool.submit(Talk, client).result(timeout=BUSY_MS / 2000)
                time.sleep(0.2)
            until(lambda: not connection.exec_driver_sql("SELECT id FROM rejoinder_sessions").all())


def test_conversations_expire_and_their_number_is_limited(speaker, store, monkeypatch):
    now = [time.time()]
    for module in ("sessions", "store"):
        monkeypatch.setattr(f"rejoinder.web.{module}.time", lambda: now[0])
    client = client_of(speaker, store, conversations=2, expiry=10)
    busy, idle = Talk(client), Talk(client)
    now[0] += 8
    assert client.post("/api/conversations").status_code == 503
    assert client.get("/health").status_code == 503
    busy.say([])
    now[0] += 8
    assert client.get("/health").status_code == 200
    assert [talk.post([]).status_code for talk in (busy, idle, Talk(client))] == [200, 404, 200]


def test_the_health_check_fails_while_the_store_takes_no_writes(speaker, sqlite):
    client = client_of(speaker, sqlite)
    database = sqlite3.connect(sqlite, isolation_level=None)
    database.execute(
        "CREATE TRIGGER no_room BEFORE INSERT ON rejoinder_sessions BEGIN SELECT raise(FAIL, 'full'); END"
    )
    assert [client.post("/api/conversations").status_code, client.get("/health").status_code] == [503, 503]
    database.execute("DROP TRIGGER no_room")
    Talk(client)
    assert client.get("/health").status_code == 200


def test_a_conversation_within_the_limits_stays_small(speaker, sqlite):
    talk = Talk(client_of(speaker, sqlite))
    for turn in range(60):
        talk.say([["Exclude", "restaurant", "food", f"{turn} {act} {'x' * 990}"] for act in range(50)])
        talk.say(f"{turn} {'y' * 1990}")
    (size,) = sqlite3.connect(sqlite).execute("SELECT length(state) FROM rejoinder_sessions").fetchone()
    assert size < sessions.LARGEST_STATE / 2


def test_a_store_that_is_down_loses_nothing(speaker, postgres):
    talk = Talk(client_of(speaker, postgres))
    talk.say(TABLE)
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with connect(postgres).connect() as connection:
        connection.exec_driver_sql(f"SELECT pg_terminate_backend(pid, 5000) {others}")
    assert [talk.post(inform(people="3")).status_code for _ in range(2)] == [503, 200]
    assert talk.state()["turns"] == 2


def test_the_default_store_is_private_and_outside_the_run(speaker, town_run, tmp_path, monkeypatch):
    monkeypatch.setenv("REJOINDER_DATA", str(tmp_path))
    Talk(client_of(speaker, None)).say("hello")
    files = list(default_store(town_run).parent.iterdir())
    assert tmp_path in files[0].parents and {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}


def test_a_bad_store_is_named_without_its_password(tmp_path, sqlite):
    (tmp_path / "notes.txt").write_text("Not a database. " * 20)
    connect(sqlite)
    with sqlite3.connect(sqlite) as database:
        database.execute("UPDATE rejoinder_format SET version = version + 1")
    for store, reason in [
        (f"postgresql://me:hunter2@/bot?host={tmp_path}", "cannot open the store"),
        ("postgresql://me:hunter2@host:port/bot", "no URL"),
        ("mysql://me:hunter2@/bot", "takes a SQLite file"),
        (tmp_path / "notes.txt", "not a database"),
        (sqlite, "Upgrade"),
    ]:
        with pytest.raises(RejoinderError, match=reason) as caught:
            connect(store)
        assert "hunter2" not in str(caught.value)
