import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from rejoinder import RejoinderError
from rejoinder.experiments.benchmark.serving import benchmark_serving
from rejoinder.story.case import SHIPPED
from rejoinder.web import dialogue
from rejoinder.web.guard import check_address
from rejoinder.web.messages import Refusal
from rejoinder.web.server import create_app
from rejoinder.web.store import Store

TOKEN = "a-token-for-these-tests"
BOOKING = {"text": "book the Lobster Pot for 2 people on friday at 7pm"}


def client_of(run, **options):
    """Calls the application in this process, with no socket."""
    return TestClient(create_app(run, **options), base_url="http://127.0.0.1:8000")


def opened(client, **body):
    return f"/api/conversations/{client.post('/api/conversations', json=body).json()['id']}"


@pytest.fixture(scope="module")
def client(speaker):
    with client_of(speaker) as client:
        yield client


def test_conversations_in_text_and_in_acts_are_kept_apart(client):
    one, other = opened(client), opened(client)
    reply = client.post(f"{one}/turns", json=BOOKING).json()
    assert "simulated" in reply["text"] and reply["bookings"][0]["simulated"]
    acts = [
        ["Inform", "hotel", "name", "Anchor Inn"],
        ["Request", "hotel", "phone", "?"],
        ["Inform", "hotel", "pool", "yes"],
    ]
    reply = client.post(f"{other}/turns", json={"acts": acts}).json()
    assert ["Inform", "hotel", "phone", "01632960500"] in reply["acts"] and "pool" in reply["diagnostics"][0]
    assert client.get(other).json() == {
        "turns": 1,
        "belief": {"hotel": {"name": "Anchor Inn"}},
        "bookings": [],
    }
    assert client.delete(one).status_code == 204
    assert client.get(one).status_code == 404 and len(one.rpartition("/")[2]) == 32


def test_a_turn_can_be_explained(client):
    path = f"{opened(client)}/turns"
    first, second = (
        client.post(path, json={"text": text, "explain": True}).json()["insight"]
        for text in ("thai food", "thanks")
    )
    assert first["belief"] == {"restaurant": {"food": "thai"}}
    assert {row[0] for row in first["matches"]["rows"]} == {"Lemongrass House", "Blue Orchid"}
    assert first["probabilities"][0]["chosen"] and first["reward"] < 0
    assert first["previous_reward"] is None and second["previous_reward"] < 0


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 422),
        (b"{}", 422),
        (b'{"text": "\xff"}', 422),
        (b'{"text": "a", "acts": []}', 422),
        (b'{"txt": "a"}', 422),
        (b'{"acts": [["Inform", "hotel"]]}', 422),
        (json.dumps({"acts": [["a"] * 4] * 201}), 422),
        (json.dumps({"text": "a" * 2001}), 422),
        (b" " * 65537, 413),
    ],
    ids=range(9),
)
def test_a_bad_message_is_refused_and_changes_nothing(client, body, status):
    path = opened(client)
    response = client.post(f"{path}/turns", content=body)
    assert response.status_code == status and response.json()["error"]
    assert client.get(path).json()["turns"] == 0


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://127.0.0.1:8000", "sec-fetch-site": "same-origin"}, 201),
        ({"host": "localhost:8000"}, 201),
        ({"origin": "http://elsewhere.invalid"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"host": "localhost.invalid:8000", "origin": "http://localhost.invalid:8000"}, 403),
    ],
)
def test_other_sites_are_refused(client, headers, status):
    assert client.post("/api/conversations", headers=headers).status_code == status


def test_only_loopback_goes_without_a_token():
    for host in ("127.0.0.1", "::1", "localhost"):
        check_address(host, None)
    for host in ("0.0.0.0", "::", "", "server.invalid"):
        check_address(host, TOKEN)
        with pytest.raises(RejoinderError, match="needs a token"):
            check_address(host, None)
    with pytest.raises(RejoinderError, match="16 or more"):
        check_address("127.0.0.1", "")


def test_a_token_guards_all_but_the_page_and_the_health_check(speaker):
    client = client_of(speaker, token=TOKEN)
    statuses = {path: client.get(path).status_code for path in ("/", "/health", "/api/run", "/openapi.json")}
    assert statuses == {"/": 200, "/health": 200, "/api/run": 401, "/openapi.json": 401}
    assert client.get("/api/run", headers={"authorization": f"Bearer {TOKEN}x"}).status_code == 401
    assert client.get("/api/run", headers={"authorization": f"Bearer {TOKEN}"}).json()["name"] == "town"


def test_conversations_expire_and_their_number_is_limited():
    now = [0]
    store = Store(most=2, expiry=10, clock=lambda: now[0])
    busy, idle = store.add("busy"), store.add("idle")
    now[0] = 8
    with pytest.raises(Refusal, match="limit"):
        store.add("late")
    store.get(busy)
    now[0] = 16
    with pytest.raises(Refusal, match="expired"):
        store.get(idle)
    assert store.get(store.add("late")) == "late" and store.get(busy) == "busy"


def test_turns_are_limited(client, monkeypatch):
    monkeypatch.setattr(dialogue, "MOST_TURNS", 2)
    path = f"{opened(client)}/turns"
    assert [client.post(path, json={"acts": []}).status_code for _ in range(3)] == [200, 200, 409]


def test_a_failing_hook_loses_nothing_and_tells_the_caller_nothing(speaker):
    answers = [None, "LP-7"]
    client = client_of(speaker, book=lambda _: answers.pop(0) or {}["a secret"])
    path = f"{opened(client)}/turns"
    failed = client.post(path, json=BOOKING)
    assert failed.status_code == 502 and "secret" not in failed.text
    (booking,) = client.post(path, json=BOOKING).json()["bookings"]
    assert (booking["reference"], booking["simulated"], booking["entity"]["name"]) == (
        "LP-7",
        False,
        "The Lobster Pot",
    )


def test_a_slow_hook_holds_up_only_its_own_conversation_and_books_once(speaker):
    entered, release, calls = threading.Event(), threading.Event(), []

    def book(booking):
        calls.append(booking)
        entered.set()
        return release.wait(60)

    with client_of(speaker, book=book) as client, ThreadPoolExecutor(2) as pool:
        path = f"{opened(client)}/turns"
        twice = [pool.submit(client.post, path, json=BOOKING) for _ in range(2)]
        assert entered.wait(60)
        assert client.post(f"{opened(client)}/turns", json={"text": "a hotel"}).status_code == 200
        assert not any(call.done() for call in twice)
        release.set()
        assert [call.result().status_code for call in twice] == [200, 200] and len(calls) == 1


def test_simulated_users_never_reach_the_hook(speaker):
    calls, bookings = [], []
    client = client_of(speaker, book=calls.append)
    for seed in range(4):
        path = f"{opened(client, simulated_user=True, seed=seed)}/turns"
        for _ in range(40):
            turn = client.post(path).json()
            bookings += turn.get("bookings", [])
            if turn.get("user_left"):
                break
        assert client.post(path).status_code == 409
    assert bookings and not calls


def test_openapi_describes_every_message(client):
    text = client.get("/openapi.json").text
    description = json.loads(text)
    assert set(re.findall(r'"#/components/schemas/(\w+)"', text)) == set(description["components"]["schemas"])
    turn = description["paths"]["/api/conversations/{id}/turns"]["post"]
    assert "UserTurn" in str(turn["requestBody"]) and "SystemTurn" in str(turn["responses"]["200"])


def test_a_story_keeps_its_secrets_until_the_reveal():
    client = client_of(SHIPPED / "cards.toml")
    scene = client.post("/api/interrogations", json={"seed": 1}).json()
    path = f"/api/interrogations/{scene['id']}"
    ask = next(option for option in scene["options"] if option["act"] == "ask")
    moved = client.post(f"{path}/moves", json={key: ask[key] for key in ("act", "suspect", "fact")})
    assert moved.json()["notebook"][0]["question"] == ask["words"] and '"fear"' not in moved.text
    assert client.post(f"{path}/moves", json={"act": "ask", "fact": -1}).status_code == 422
    assert "no detective" in client.post(f"{path}/moves").json()["error"]
    assert len(client.post(f"{path}/reveal").json()["reveal"]["fear"][0]) == 2
    assert client.post(f"{path}/moves", json={"act": "pacify"}).status_code == 409


def test_the_command_serves_many_conversations_at_once(town_run):
    result = benchmark_serving(town_run, conversations=20, turns=1000)
    assert (result["errors"], result["crossed"], result["acts"]["requests"]) == (0, 0, 1000)
