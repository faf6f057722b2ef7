"""Calendars and earlier bookings over HTTP, and customers who race through servers that are killed.

With REJOINDER_FULL_SIZE=1, 200 customers race through 6 kills, and otherwise 24 through 1.
"""

import json
import os
import shutil
import sqlite3
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import httpx
import msgspec
import pytest
from calendars import NOW, appointment, given
from serving import YES, Desk, Phrasebook, Server, Talk, client_of, ledger_of
from typer.testing import CliRunner

from rejoinder import TextAgent
from rejoinder.cli import app

CUSTOMERS, KILLS = (200, 6) if os.environ.get("REJOINDER_FULL_SIZE") else (24, 1)
FIXTURES = Path(__file__).parents[1] / "fixtures"
PATIENCE = 600
APPOINTMENT, RECALL = msgspec.to_builtins(appointment()), [{"act": "recall"}]


@pytest.fixture(scope="module")
def clinic(calendar_run):
    return TextAgent.load(calendar_run, now=NOW, understanding=Phrasebook())


def test_python_the_terminal_and_a_server_share_one_ledger(
    calendar_run, clinic, sqlite, tmp_path, monkeypatch
):
    conversation = TextAgent.load(calendar_run, now=NOW, store=sqlite, understanding=Phrasebook()).chat(
        caller={"id": 7}
    )
    conversation.respond(APPOINTMENT)
    (booking,) = conversation.respond(YES).bookings
    client = client_of(clinic, sqlite)
    assert "unavailable" in Talk(client).kinds(APPOINTMENT)
    assert Talk(client, caller={"id": 7}).say(RECALL)["bookings"][0]["reference"] == booking.reference

    monkeypatch.chdir(tmp_path)
    run, store = str(calendar_run), ["--store", str(sqlite)]
    chat = ["chat", run, *store, "--caller", '{"id": 7}', "--now", NOW.isoformat()]
    assert booking.reference in CliRunner().invoke(app, chat, input="what have I booked?\n/calendar\n").stdout
    assert b"DTSTART:20270106T100000Z" in next(tmp_path.glob("booking-2027-01-06-*.ics")).read_bytes()
    assert CliRunner().invoke(app, ["bookings", run, *store, "--cancel", booking.key]).exit_code == 0
    assert json.loads(CliRunner().invoke(app, ["bookings", run, *store]).stdout)["status"] == "cancelled"
    assert "readback" in Talk(client).kinds(APPOINTMENT)
    assert CliRunner().invoke(app, ["erase", run, booking.key, *store, "--yes"]).exit_code == 0
    assert [(each["details"], each["caller"]) for each in ledger_of(sqlite, "clinic")] == [({}, {})]


def test_a_calendar_file_and_a_conversations_id_stay_with_their_owner(clinic, sqlite):
    owner, other = Talk(client := client_of(clinic, sqlite), caller={"id": "private"}), Talk(client)
    owner.say(APPOINTMENT)
    reply = owner.say("yes")
    (path,), (booking,) = reply["calendar_files"], reply["bookings"]
    file = client.get(f"{owner.path}/{path}")
    assert file.headers["content-type"].startswith("text/calendar") and booking["reference"] in file.text
    assert client.get(f"{other.path}/{path}").status_code == 404
    seen = other.post([{"act": "recall", "reference": booking["reference"]}], explain=True).text
    assert "Ann Lee" in seen and owner.id not in seen and "private" not in seen


@pytest.mark.parametrize("change", [msgspec.to_builtins(given(time="11:00")), [{"act": "cancel"}]])
def test_a_turn_that_is_cut_off_after_the_ledger_is_finished_once(clinic, store, monkeypatch, change):
    talk = Talk(client_of(clinic, store))
    for turn in (APPOINTMENT, YES, change):
        talk.say(turn)
    with monkeypatch.context() as patch:
        patch.setattr("rejoinder.web.desk.DeskVisit.conclude", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            talk.post(YES)
    written = ledger_of(store, "clinic")
    assert {"booked", "cancelled"} & set(talk.kinds([{"act": "greet"}]))
    assert ledger_of(store, "clinic") == written and written[0]["status"] in (
        "standing",
        "replaced",
        "cancelled",
    )
    assert len(talk.standing()) == sum(each["status"] == "standing" for each in written)


def test_the_unfinished_turn_of_a_format_1_store_is_finished(sqlite):
    shutil.copy(FIXTURES / "stores" / "format-1.sqlite", sqlite)
    with closing(sqlite3.connect(sqlite)) as old, old:
        old.execute("UPDATE rejoinder_sessions SET expires = ?, due = due + 1e10", (time.time() + 600,))
        (id,) = old.execute("SELECT id FROM rejoinder_sessions WHERE due").fetchone()
    speaker, desk = TextAgent.load(FIXTURES / "town-run-v2", understanding=Phrasebook()), Desk()
    talk = Talk(client_of(speaker, sqlite, **desk.hooks))
    talk.path = f"/api/conversations/{id}"
    assert talk.say("hello")["bookings"][0]["name"] == "Low Tide"
    assert [call.key for call in desk.calls] == ["2ac25c5058d5993b607b692e5583e09e"]
    history = [(each["reference"], each["status"]) for each in ledger_of(sqlite)]
    assert history == [("R-4", "standing"), ("R-5", "cancelled"), ("R-1", "standing")]
    assert "unknownreference" in Talk(talk.client).kinds([{"act": "recall", "reference": "R-4"}])


class Customer:
    """Wants one of a few times, takes the first that is offered instead, and may then move or cancel."""

    def __init__(self, number, send):
        self.rng, self.send, self.turns, self.told, self.lost = Random(number), send, 0, {}, 0
        self.caller = {"customer": number}

    def visit(self):
        self.open()
        rng = self.rng
        room = {
            "name": "Courtyard Twin",
            "arrival": rng.choice(["friday", "saturday"]),
            "nights": "2",
            "guests": "2",
        }
        wishes = [
            appointment(rng.choice(["10:00", "10:30"])),
            given("sauna", date="friday", time=rng.choice(["18:00", "18:30"]), people=str(rng.randint(1, 4))),
            given("room", **room, customer="Al", email="a@b.org"),
        ]
        self.settle(wish := rng.choice(wishes))
        if self.told and rng.random() < 0.5:
            self.open()
            move = [{"act": "amend"}, *(act for act in wish if act.slot in ("date", "time", "arrival"))]
            self.settle(rng.choice([move, [{"act": "cancel"}]]))
        return self

    def open(self):
        self.path = (
            f"/api/conversations/{self.send(self.rng, '/api/conversations', {'caller': self.caller})['id']}"
        )

    def settle(self, acts):
        for _ in range(12):
            kinds = self.say(acts)
            if kinds & {"readback", "readbackcancel"}:
                acts = YES
            elif "freetimes" in kinds:
                self.lost += acts is YES
                acts = [{"act": "select", "place": self.rng.randint(1, 3)}]
            else:
                return

    def say(self, acts):
        self.turns += 1
        body = {"acts": msgspec.to_builtins(acts), "typed": True}
        said = self.send(self.rng, f"{self.path}/turns", body, str(self.turns))["typed_acts"]
        for act in said:
            if act["act"] == "booked":
                self.told = {act["booking"]["key"]: act["booking"]}
            elif act["act"] == "cancelled":
                self.told = {}
        return {act["act"] for act in said}


def loads_of(bookings):
    """By resource and half hour, from the bookings alone."""
    loads = Counter()
    for booking in bookings:
        moment, end = (datetime.fromisoformat(booking[side]) for side in ("starts", "ends"))
        while moment < end:
            loads[booking["name"], moment] += int(booking["details"].get("people", 1))
            moment += timedelta(minutes=30)
    return loads


def test_racing_customers_never_exceed_a_capacity_or_lose_a_booking(calendar_run, postgres, tmp_path):
    servers = [Server(calendar_run, postgres, tmp_path, "--now", NOW.isoformat()) for _ in range(2)]
    client = httpx.Client(timeout=PATIENCE, trust_env=False, limits=httpx.Limits(max_connections=None))
    answered, flowing, cut_off = threading.Semaphore(0), threading.Event(), []

    def send(rng, path, body, key=None):
        deadline = time.monotonic() + PATIENCE
        while flowing.wait(PATIENCE) and time.monotonic() < deadline:
            try:
                if address := rng.choice(servers).address:
                    response = client.post(address + path, json=body, headers={"idempotency-key": key or ""})
                    answered.release()
                    return response.raise_for_status().json()
            except httpx.TransportError:
                cut_off.append(body.get("acts") == YES)
        raise TimeoutError(path)

    try:
        with ThreadPoolExecutor(CUSTOMERS) as pool:
            visits = [pool.submit(Customer(number, send).visit) for number in range(CUSTOMERS)]
            flowing.set()
            for kill in range(KILLS):
                for _ in range(2 * CUSTOMERS if kill == 0 else CUSTOMERS // 2):
                    assert answered.acquire(timeout=PATIENCE), [
                        each.result() for each in visits if each.done()
                    ]
                flowing.clear()
                servers[kill % 2].kill()
                servers[kill % 2].start()
                while answered.acquire(blocking=False):
                    pass
                flowing.set()
            customers = [visit.result() for visit in visits]
    finally:
        flowing.set()
        for server in servers:
            server.kill()

    ledger = ledger_of(postgres, "clinic")
    standing = [each for each in ledger if each["status"] == "standing"]
    told = {(key, each.caller["customer"]) for each in customers for key in each.told}
    assert {(each["key"], each["caller"]["customer"]) for each in standing} == told
    assert {each["status"] for each in ledger} <= {"standing", "replaced", "cancelled"}
    capacities, loads = {"": 6, "Courtyard Twin": 3}, loads_of(standing)
    assert all(load <= capacities.get(name, 1) for (name, _), load in loads.items())
    lost = sum(customer.lost for customer in customers)
    print(f"{Counter(each['status'] for each in ledger)}; {lost} yeses lost a race;")
    print(f"kills cut off {len(cut_off)} requests, {sum(cut_off)} of them yeses.")
    assert lost and cut_off and standing
