import json
import logging
import re
import socket

import pytest
from serving import BOOK, BOOKING, REVIEW_TOKEN, TOKEN, Desk, Talk, client_of, inform

from rejoinder import RejoinderError, TextAgent
from rejoinder.experiments.benchmark.serving import benchmark_serving
from rejoinder.web import conversations, guard
from rejoinder.web.guard import Access
from rejoinder.web.server import serve

BEARER = {"authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def client(speaker, tmp_path_factory):
    with client_of(speaker, tmp_path_factory.mktemp("api") / "store.sqlite") as client:
        yield client


def test_conversations_in_text_and_in_acts_are_kept_apart(client):
    one, other = Talk(client), Talk(client)
    one.say(BOOKING)
    reply = one.say("yes")
    assert reply["bookings"][0]["name"] == "Tre Gatti"
    assert one.state()["transcript"][-1] == ["system", reply["text"]]
    acts = [
        ["Inform", "hotel", "name", "Anchor Inn"],
        ["Request", "hotel", "phone", "?"],
        ["Inform", "hotel", "pool", "yes"],
    ]
    reply = other.say(acts)
    assert ["Inform", "hotel", "phone", "01632960500"] in reply["acts"] and "pool" in reply["diagnostics"][0]
    assert other.state() == {"turns": 1, "belief": {"hotel": {"name": "Anchor Inn"}}, "bookings": []}
    assert client.delete(one.path).status_code == 204
    assert client.get(one.path).status_code == 404 and len(one.id) == 32


@pytest.mark.parametrize("is_named", [False, True])
def test_with_no_hook_only_a_store_that_is_named_makes_bookings_real(speaker, sqlite, is_named):
    talk = Talk(client := client_of(speaker, sqlite if is_named else None))
    talk.say(BOOKING)
    reply, run = talk.say("yes"), client.get("/api/run").json()
    simulated = {"simulated" in reply["text"], reply["bookings"][0]["simulated"], run["simulated_bookings"]}
    assert simulated == {not is_named}


def test_typed_acts_get_typed_acts(client):
    reply = Talk(client).say([*inform("hotel", name="Anchor Inn"), {"act": "request", "slot": "phone"}])
    told = {"act": "tell", "domain": "hotel", "entity": "Anchor Inn", "slot": "phone", "value": "01632960500"}
    assert told | {"asked": True} in reply["typed_acts"]
    assert Talk(client).say("thai food", typed=True)["typed_heard"][0]["values"] == ["thai"]


def test_a_turn_can_be_explained(client):
    talk = Talk(client)
    first, second = (
        talk.say(text, explain=True)["insight"] for text in ("thai food", "what is the address?")
    )
    assert first["belief"] == {"restaurant": {"food": "thai"}}
    assert {row[0] for row in first["matches"]["rows"]} == {"Lemongrass House", "Blue Orchid"}
    assert first["probabilities"][0]["chosen"] and first["reward"] < 0 and second["reward"] < 0


def test_a_turn_after_a_reply_that_the_caller_has_not_seen_is_refused(client):
    talk = Talk(client)
    assert talk.say("thai food", after=0)["turns"] == 1
    assert talk.post("yes", after=0).status_code == 412 and talk.state()["turns"] == 1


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
        (b'{"acts": [{"act": "dance"}]}', 422),
        (b'{"acts": "hello"}', 422),
        (b'{"acts": 7}', 422),
        (b'{"text": "\\ud800"}', 422),
        (b'{"acts": ' + b"[" * 900 + b"]" * 900 + b"}", 422),
        (b"[" * 5000, 422),
        (b" " * 65537, 413),
    ],
    ids=range(15),
)
def test_a_bad_message_is_refused_and_changes_nothing(client, body, status):
    path = Talk(client).path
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


def test_a_body_is_json_whatever_its_type_says(client):
    form = {"content-type": "application/x-www-form-urlencoded"}
    response = client.post(f"{Talk(client).path}/turns", content=b'\xef\xbb\xbf{"text": "hi"}', headers=form)
    assert response.json()["text"]


def test_only_loopback_goes_without_a_token_unless_the_owner_says_so():
    for host in ("127.0.0.1", "::1", "localhost"):
        Access().check_address(host)
    for host in ("0.0.0.0", "::", "", "server.invalid"):
        Access(TOKEN).check_address(host)
        Access(public=True).check_address(host)
        with pytest.raises(RejoinderError, match="needs a token"):
            Access().check_address(host)
    for options in ({"token": ""}, {"review_token": "short"}):
        with pytest.raises(RejoinderError, match="16 or more"):
            Access(**options)
    for origin in ("*", "example.invalid", "https://example.invalid/shop", "https://a.invalid; script-src *"):
        with pytest.raises(RejoinderError, match="name one site"):
            Access(embed=[origin])


def test_a_token_guards_all_but_the_pages_and_the_health_check(speaker, sqlite):
    client = client_of(speaker, sqlite, token=TOKEN)
    assert {client.get(path).status_code for path in ("/", "/review", "/health")} == {200}
    assert {client.get(path).status_code for path in ("/api/run", "/openapi.json", "/metrics")} == {401}
    assert client.get("/api/run", headers={"authorization": f"Bearer {TOKEN}x"}).status_code == 401
    assert client.get("/api/run", headers=BEARER).json()["name"] == "town"
    assert client.get("/openapi.json", headers=BEARER).json()["components"]["securitySchemes"]


def test_the_public_may_chat_and_no_more(speaker, sqlite):
    desk = Desk()
    client = client_of(speaker, sqlite, token=TOKEN, public=True, review_token=REVIEW_TOKEN, **desk.hooks)
    assert Talk(client).say("hello")["text"]
    for body in ({"caller": {"customer": 7}}, {"simulated_user": True}):
        assert client.post("/api/conversations", json=body).status_code == 401
    assert {client.get(path).status_code for path in ("/metrics", "/api/review/export")} == {401}
    id = client.post("/api/conversations", json={"caller": {"customer": 7}}, headers=BEARER).json()["id"]
    client.post(f"/api/conversations/{id}/turns", json={"acts": BOOK})
    assert desk.calls[0].caller == {"customer": 7}


def test_the_public_has_a_rate_and_the_owner_none(speaker, sqlite, monkeypatch):
    now = [0]
    monkeypatch.setattr(guard, "PUBLIC_RATE", 25)
    monkeypatch.setattr(guard, "monotonic", lambda: now[0])
    client = client_of(speaker, sqlite, token=TOKEN, public=True)
    assert [client.post("/api/conversations").status_code for _ in range(3)] == [201, 201, 429]
    assert client.post("/api/conversations", headers=BEARER).status_code == 201
    now[0] = 60
    assert client.post("/api/conversations").status_code == 201


def test_the_callers_data_is_limited(client):
    for caller in ({"note": "x" * 3000}, json.loads('{"a":' * 300 + "1" + "}" * 300), "text"):
        assert client.post("/api/conversations", json={"caller": caller}).status_code == 422


def test_turns_are_limited(client, monkeypatch):
    monkeypatch.setattr(conversations, "MOST_TURNS", 2)
    talk = Talk(client)
    assert [talk.post([]).status_code for _ in range(3)] == [200, 200, 409]


def test_a_hand_off_gets_the_transcript_once(speaker, sqlite):
    requests = []
    helped = TextAgent(speaker.agent, speaker.understanding, handoff=requests.append)
    talk = Talk(client_of(helped, sqlite), caller={"customer": 7})
    talk.say("thai food")
    turn = {"json": {"quick_reply": {"label": "A person", "acts": [{"act": "handoff"}]}}}
    replies = [talk.client.post(f"{talk.path}/turns", headers={"idempotency-key": "k"}, **turn) for _ in "12"]
    (request,) = requests
    assert replies[1].json()["handed_off"] and request.transcript[0].text == "thai food"
    assert (request.conversation, request.caller) == (talk.id, {"customer": 7})


def test_simulated_users_never_reach_the_hook(reader, sqlite):
    calls, bookings = [], []
    client = client_of(reader, sqlite, book=calls.append)
    for seed in range(4):
        path = f"{Talk(client, simulated_user=True, seed=seed).path}/turns"
        for _ in range(41):
            turn = client.post(path).json()
            bookings += turn.get("bookings", [])
            if turn.get("user_left"):
                break
        assert client.post(path).status_code == 409
    assert bookings and not calls


def test_requests_are_logged_and_counted_without_words_or_ids(client, caplog):
    def turns():
        series = '_count{method="POST",route="/api/conversations/{id}/turns",status="200"} '
        return float(client.get("/metrics").text.partition(series)[2].partition("\n")[0] or 0)

    talk, before = Talk(client), turns()
    with caplog.at_level(logging.INFO, "rejoinder"):
        talk.say("I am Quillfeather")
        client.get("/Quillfeather?name=Quillfeather")
    lines = [
        re.sub(r" [\d.]+ms", "", record.message) for record in caplog.records if "rejoinder" in record.name
    ]
    assert lines == ["POST /api/conversations/{id}/turns 200", "GET - 404"] and turns() == before + 1
    assert not re.search(f"Quillfeather|{talk.id}", client.get("/metrics").text)


def test_openapi_describes_every_message(client):
    text = client.get("/openapi.json").text
    description = json.loads(text)
    schemas = description["components"]["schemas"]
    assert set(re.findall(r'"\$ref":"(?:#/components/schemas/)?([^"]+)"', text)) == set(schemas)
    turn = description["paths"]["/api/conversations/{id}/turns"]["post"]
    assert "UserTurn" in str(turn["requestBody"]) and "SystemTurn" in str(turn["responses"]["200"])
    assert [each["name"] for each in turn["parameters"]] == ["id", "Idempotency-Key"]
    assert "'affirm'" in str(schemas["UserTurn"]) and "'readback'" in str(schemas["SystemTurn"])


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="needs IPv6")
def test_the_host_of_two_colons_takes_ipv4_too(speaker, sqlite, monkeypatch):
    peers = []

    def call_each(_, listeners):
        for listener, address in zip(listeners, ("::1", "127.0.0.1"), strict=True):
            with socket.create_connection((address, listeners[0].getsockname()[1])):
                connection, peer = listener.accept()
                connection.close()
                peers.append(peer[0])

    monkeypatch.setattr("uvicorn.Server.run", call_each)
    monkeypatch.setattr("rejoinder.web.server.LOGGING", None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    serve(speaker, host="::", port=0, token=TOKEN, store=sqlite)
    assert peers == ["::1", "127.0.0.1"]


def test_the_command_serves_many_conversations_at_once(town_run):
    result = benchmark_serving(town_run, conversations=10, turns=200, crowd=50)
    assert (result["errors"], result["crossed"], result["acts"]["requests"]) == (0, 0, 200)
