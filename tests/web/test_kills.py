"""Real servers are killed at random moments while conversations book, amend and cancel.

With REJOINDER_FULL_SIZE=1 it runs 200 conversations through 20 kills, and otherwise 24 through 1.
"""

import os
import runpy
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import httpx
import psutil
from serving import TABLE, YES, Server, inform, ledger_of

CONVERSATIONS, KILLS = (200, 20) if os.environ.get("REJOINDER_FULL_SIZE") else (24, 1)
DESK = Path(__file__).with_name("kill_desk.py")
ROOM = inform("hotel", name="Anchor Inn", day="friday", nights="3", people="2")
SCRIPT = [TABLE, YES, inform(time="20:00"), YES, ROOM, YES, [{"act": "cancel", "domain": "hotel"}], YES]
PATIENCE = 300


def server_with_desk(run, store, folder, *options):
    shutil.copy(DESK, folder)
    return Server(run, store, folder, "--book", "kill_desk:book", "--cancel", "kill_desk:cancel", *options)


def until_a_hook_begins(desk):
    """So that the kill is likely to cut one off."""
    count = "SELECT count(*) FROM calls"
    before, deadline = desk.execute(count).fetchall(), time.monotonic() + 2
    while desk.execute(count).fetchall() == before and time.monotonic() < deadline:
        time.sleep(0.001)


def test_no_turn_is_lost_and_nothing_is_booked_twice(town_run, store, tmp_path):
    desk = sqlite3.connect(tmp_path / "desk.sqlite", timeout=60)
    desk.executescript(runpy.run_path(DESK)["TABLES"])
    servers = [server_with_desk(town_run, store, tmp_path) for _ in range(2 if isinstance(store, str) else 1)]
    client, answered, flowing = (
        httpx.Client(timeout=PATIENCE, trust_env=False),
        threading.Semaphore(0),
        threading.Event(),
    )

    def insist(rng, method, path, **parts):
        deadline = time.monotonic() + PATIENCE
        while flowing.wait(PATIENCE) and time.monotonic() < deadline:
            try:
                if address := rng.choice(servers).address:
                    response = client.request(method, address + path, **parts)
                    if response.status_code != 502:
                        return response.raise_for_status().json()
            except httpx.TransportError:
                pass
            time.sleep(0.1)
        raise TimeoutError(path)

    def converse(number):
        rng = Random(number)
        path = f"/api/conversations/{insist(rng, 'POST', '/api/conversations')['id']}"
        turns = [
            {"json": {"acts": acts}, "headers": {"idempotency-key": str(n)}} for n, acts in enumerate(SCRIPT)
        ]
        replies = []
        for turn in turns:
            replies.append(insist(rng, "POST", f"{path}/turns", **turn))
            if rng.random() < 0.2:
                again = rng.randrange(len(replies))
                assert insist(rng, "POST", f"{path}/turns", **turns[again]) == replies[again]
            answered.release()
        return path, replies[3]["bookings"][0]["reference"]

    try:
        with ThreadPoolExecutor(16) as pool:
            flowing.set()
            talks, rng = [pool.submit(converse, number) for number in range(CONVERSATIONS)], Random(0)
            between = CONVERSATIONS * len(SCRIPT) // (2 * KILLS + 2)
            for _ in range(KILLS):
                for _ in range(rng.randint(between // 2, between * 3 // 2)):
                    assert answered.acquire(timeout=PATIENCE), [
                        talk.result() for talk in talks if talk.done()
                    ]
                assert not all(talk.done() for talk in talks)
                until_a_hook_begins(desk)
                (victim := rng.choice(servers)).kill()
                # A survivor takes over, but must leave some conversations for the next kill.
                time.sleep(0.2)
                flowing.clear()
                victim.start()
                flowing.set()
            told = dict(talk.result() for talk in talks)
        for path, reference in told.items():
            state = insist(rng, "GET", path)
            assert (state["turns"], [each["reference"] for each in state["bookings"]]) == (
                len(SCRIPT),
                [reference],
            )
    finally:
        for server in servers:
            server.kill()

    record = desk.execute("SELECT key, 'R-' || rowid, standing FROM bookings").fetchall()
    ledger = ledger_of(store)
    assert {(each["key"], each["reference"], each["status"] == "standing") for each in ledger} == set(record)
    assert {each["status"] for each in ledger} == {"standing", "replaced", "cancelled"}
    assert len(record) == 3 * CONVERSATIONS and {row[1] for row in record if row[2]} == set(told.values())
    (cut,) = desk.execute("SELECT count(*) FROM calls WHERE NOT ended").fetchone()
    print(f"Kills cut off {cut} calls of hooks.")
    assert cut


def test_workers_share_the_conversations_and_the_metrics(town_run, sqlite, tmp_path):
    server = server_with_desk(town_run, sqlite, tmp_path, "--workers", "2")
    try:
        with httpx.Client(base_url=server.address, timeout=PATIENCE, trust_env=False) as client:
            client.headers["connection"] = "close"
            path = f"/api/conversations/{client.post('/api/conversations').json()['id']}"
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda _: client.post(f"{path}/turns", json={"acts": TABLE}), range(20)))
            assert client.get(path).json()["turns"] == 20
            assert 'rejoinder_turns_total{outcome="answered"} 20.0' in client.get("/metrics").text
            workers = psutil.Process(server.process.pid).children()
    finally:
        server.process.terminate()
        server.process.wait()
    assert len(workers) >= 2 and not psutil.wait_procs(workers, timeout=60)[1]
