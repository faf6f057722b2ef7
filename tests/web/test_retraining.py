"""Retraining from the page: a better reader goes live on every server, and a worse one on none."""

from time import monotonic, sleep
from types import SimpleNamespace

import pytest
from serving import BOOKING, Owner

from rejoinder import TextAgent
from rejoinder.talk.understanding import Heard
from rejoinder.talk.understanding.encoder import WEIGHTS
from rejoinder.talk.understanding.network import NETWORK
from rejoinder.web.review.rehearsal import Difference, Effect
from rejoinder.web.review.retraining import PATIENCE, strictly, verdict_on

MODULE = "rejoinder.web.review.retraining"
PHONE = [["Request", "restaurant", "phone", "?"]]
OPENING = "I'm looking for Tre Gatti"
SEEN = [
    "what's their dog and bone?",
    "give us the dog and bone",
    "dog and bone please",
    "and the dog and bone?",
]
UNSEEN = "any chance of a dog and bone?"


def retrained(owner, is_slow=True):
    owner("POST", "retrainings")
    assert not is_slow or owner.send("POST", "retrainings").status_code == 409
    deadline = monotonic() + PATIENCE
    while (attempt := owner("GET", "retrainings")[0])["status"] == "running":
        assert monotonic() < deadline
        sleep(0.2)
    return attempt


def differences(*corrected):
    return [Difference(id="a", number=1, text="", before=[], after=[], corrected=each) for each in corrected]


@pytest.mark.parametrize(
    ("mended", "changed", "right", "status"),
    [
        ([True], [], 0, "live"),
        ([True, True], [False], 101, "live"),
        ([True, True], [False], 100, "worse"),
        ([True, True], [True], 1000, "worse"),
        ([True], [False], 1000, "no better"),
        ([False, False], [], 1000, "no better"),
        ([True, True, False], [], 100, "worse"),
    ],
)
def test_only_a_reader_that_is_known_to_be_better_goes_live(mended, changed, right, status):
    effect = Effect(right=right, mended=differences(*mended), changed=differences(*changed))
    assert verdict_on(strictly(effect)) == status


def test_there_must_be_a_learned_reader_and_a_correction(speaker, reader, sqlite):
    assert "built-in reader" in Owner(speaker, sqlite).send("POST", "retrainings").text
    assert "nothing to learn" in Owner(reader, sqlite).send("POST", "retrainings").text


def test_a_refused_reader_goes_live_once_the_owner_agrees_with_it(reader, sqlite, monkeypatch):
    hotel, learned = [["Inform", "hotel", "none", "none"]], []
    heard = Heard([{"act": "open", "domain": "hotel"}])
    new = SimpleNamespace(understand=lambda *_: heard)
    monkeypatch.setattr(
        f"{MODULE}.Retraining._learn", lambda *_: sleep(0.5) or learned.append(1) or b"weights"
    )
    for module in (MODULE, "rejoinder.talk.lessons.stored"):
        monkeypatch.setattr(f"{module}.with_weights", lambda *_: new)
    owner = Owner(reader, sqlite)
    owner("PUT", f"conversations/{owner.talk('zzyzx').id}/turns/1", {"heard": hotel, "exact": True})
    owner.talk("thai food")
    refused = retrained(owner)
    (changed,) = refused["effect"]["changed"]
    confirm = f"conversations/{changed['id']}/turns/1/confirm"
    assert refused["status"] == "worse" and changed["acts"][1] == hotel

    owner("POST", confirm, {"heard": changed["acts"][0]})
    assert retrained(owner)["status"] == "worse" and len(learned) == 2
    owner("POST", confirm, {"heard": changed["acts"][1]})
    assert retrained(owner, is_slow=False)["status"] == "live" and len(learned) == 2
    assert owner.talk("blorp").last["heard"] == hotel
    assert TextAgent.load(reader.agent.run.path, store=sqlite).understanding is new


def test_a_better_reader_is_swapped_in_under_an_open_conversation(reader, town_run, sqlite, monkeypatch):
    files = {path: path.read_bytes() for path in town_run.rglob("*") if path.is_file()}
    owner = Owner(reader, sqlite)
    for text in SEEN:
        owner("PUT", f"conversations/{owner.talk(OPENING, text).id}/turns/2", {"heard": PHONE, "exact": True})
    waiting, unseen = owner.talk(BOOKING), owner.talk(OPENING, UNSEEN)
    assert unseen.last["heard"] != PHONE
    owner("DELETE", f"conversations/{unseen.id}")

    attempt = retrained(owner)
    assert attempt["status"] == "live", attempt
    assert {each["text"] for each in attempt["effect"]["mended"]} <= set(SEEN)
    assert Owner(reader, sqlite).talk(OPENING, UNSEEN).last["heard"] == PHONE
    assert waiting.say("yes")["bookings"] and owner.talk(OPENING, UNSEEN).last["heard"] == PHONE
    assert files == {path: path.read_bytes() for path in town_run.rglob("*") if path.is_file()}

    # The standard weights again would undo what was learned.
    standard = (WEIGHTS / NETWORK).read_bytes()
    monkeypatch.setattr(f"{MODULE}.Retraining._learn", lambda *_: sleep(0.5) or standard)
    assert retrained(owner)["status"] == "worse" and owner.talk(OPENING, UNSEEN).last["heard"] == PHONE
    owner("DELETE", f"retrainings/{attempt['id']}")
    assert owner.talk(OPENING, UNSEEN).last["heard"] != PHONE
    owner("DELETE", f"conversations/{waiting.id}")
    assert not any(each["effect"] for each in owner("GET", "retrainings"))
