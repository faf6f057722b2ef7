"""Transcripts, their review, and what training makes of the export."""

import json
import re

import pytest
from models import completion, model_server
from serving import BOOKING, REVIEW_TOKEN, TOKEN, Talk, client_of, inform
from typer.testing import CliRunner

from rejoinder.cli import app

REVIEWER = {"authorization": f"Bearer {REVIEW_TOKEN}"}
NONSENSE = "zzyzx <b>qwfp</b>"
WORST = "?order=worst"
THAI = [["Inform", "restaurant", "food", "thai"]]


def review(client, method="GET", path="", **body):
    return client.request(method, f"/api/review/conversations{path}", json=body or None, headers=REVIEWER)


def exported(client):
    return [json.loads(line) for line in client.get("/api/review/export", headers=REVIEWER).iter_lines()]


@pytest.mark.parametrize("options", [{}, {"token": TOKEN}, {"token": TOKEN, "review_token": REVIEW_TOKEN}])
def test_the_review_takes_its_own_token_and_no_other(speaker, sqlite, options):
    client = client_of(speaker, sqlite, log=True, **options)
    for headers in ({}, {"authorization": f"Bearer {TOKEN}"}, {"authorization": "Bearer None"}):
        for path, methods in client.app.openapi()["paths"].items():
            for method in methods if path.startswith("/api/review") else ():
                assert client.request(method, re.sub(r"{\w+}", "1", path), headers=headers).status_code == 401


def test_the_token_is_printed_without_log_and_outlasts_a_restart(speaker, store):
    told = []
    clients = [client_of(speaker, store, notify=told.append) for _ in range(2)]
    (token,) = {re.search(r"/review is (\S+)", line)[1] for line in told}
    assert clients[1].get("/api/review", headers={"authorization": f"Bearer {token}"}).status_code == 200
    other = client_of(speaker, store, review_token=REVIEW_TOKEN)
    assert other.get("/api/review", headers={"authorization": f"Bearer {token}"}).status_code == 401


def test_nothing_is_kept_unless_asked(speaker, sqlite):
    client = client_of(speaker, sqlite, review_token=REVIEW_TOKEN)
    Talk(client).say("thai food")
    assert review(client).json() == exported(client) == []


def test_what_a_language_model_read_is_exported(town_run, tmp_path):
    with model_server(lambda _: completion(json.dumps({"acts": inform(food="thai")}))) as server:
        options = {"llm": server.url, "model": "m", "llm_always": True}
        client = client_of(town_run, tmp_path / "store", log=True, review_token=REVIEW_TOKEN, **options)
        Talk(client).say("tom yum, ideally")
    assert exported(client)[0]["turns"][0] == {"speaker": "user", "text": "tom yum, ideally", "acts": THAI}


def test_the_worst_come_first_and_corrections_reach_the_export(speaker, town_run, store):
    client = client_of(speaker, store, log=True, review_token=REVIEW_TOKEN)
    content, left, lost = Talk(client), Talk(client), Talk(client)
    content.say(inform(name="Tre Gatti"))
    content.say([{"act": "bye"}])
    left.say(BOOKING)
    for _ in range(2):
        lost.say(NONSENSE, "a key that is sent twice")
    for talk in (content, left, lost):
        client.delete(talk.path)
    listed = [(each["id"], each["failed"], each["abandoned"]) for each in review(client, path=WORST).json()]
    assert listed == [(lost.id, 1, True), (left.id, 0, True), (content.id, 0, False)]

    turn = f"/{lost.id}/turns/1"
    assert review(client, "POST", f"{turn}/trial", text="thai food").json()["heard"] == THAI
    for slip in ({"heard": [["Inform", "zoo", "area", "x"]]}, {"said": [["Request", "hotel", "pool", "?"]]}):
        assert review(client, "PUT", turn, **slip).status_code == 422
    assert review(client, "PUT", f"/{lost.id}/turns/2", heard=THAI).status_code == 404
    said = review(client, "PUT", turn, heard=THAI).json()["said"]
    assert review(client, path=WORST).json()[0]["id"] == left.id and {act[1] for act in said} >= {
        "restaurant"
    }
    (user, system), lines = (
        next(e["turns"] for e in exported(client) if lost.id.startswith(e["id"])),
        exported(client),
    )
    assert (
        user == {"speaker": "user", "text": NONSENSE, "acts": THAI, "corrected": True}
        and system["acts"] == said
    )
    printed = CliRunner().invoke(app, ["export", str(town_run), "--store", str(store)]).stdout
    assert list(map(json.loads, printed.splitlines())) == lines and lost.id not in printed

    review(client, "PUT", turn)
    assert review(client, path=WORST).json()[0]["id"] == lost.id
    review(client, "DELETE", f"/{lost.id}")
    assert len(exported(client)) == 2


def test_the_export_prints_no_control_character(speaker, sqlite, town_run):
    text = "caf\xe9 \x1b[2J \x9b2J \x7f \u202e \u2028"
    Talk(client_of(speaker, sqlite, log=True, review_token=REVIEW_TOKEN)).say(text)
    printed = CliRunner().invoke(app, ["export", str(town_run), "--store", str(sqlite)]).stdout
    assert printed.removesuffix("\n").isprintable()
    assert json.loads(printed)["turns"][0]["text"] == text
