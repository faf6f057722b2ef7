"""What the owner can ask: how it is doing, where a conversation is, what is booked. And erasing."""

import json
import shutil
from datetime import datetime
from io import BytesIO
from pathlib import Path
from time import time
from types import SimpleNamespace

import openpyxl
import pytest
from serving import BOOK, BOOKING, REVIEW_TOKEN, TABLE, YES, Desk, Owner, Phrasebook, inform, ledger_of
from typer.testing import CliRunner

from rejoinder import TextAgent
from rejoinder.cli import app
from rejoinder.talk.understanding import Heard

STORES = Path(__file__).parents[1] / "fixtures" / "stores"
PERSON = [{"act": "handoff"}]
REVIEWER = {"authorization": f"Bearer {REVIEW_TOKEN}"}
FORMULA = '=HYPERLINK("x") \x1b'


def taxi(origin, to="the pier"):
    return [*inform("taxi", to=to, time="18:00", **{"from": origin}), {"act": "book", "domain": "taxi"}]


def press(talk, acts):
    return talk.client.post(f"{talk.path}/turns", json={"quick_reply": {"label": "x", "acts": acts}}).json()


def test_days_count_what_happened_and_where_customers_left(speaker, store, monkeypatch):
    owner = Owner(TextAgent(speaker.agent, Phrasebook(), handoff=lambda _: None), store)
    owner.talk(BOOKING, "yes", inform(time="20:00"), YES, ends=True)  # an amendment is no second booking
    left = [owner.talk(BOOKING, ends=True) for _ in range(2)]
    waiting = owner.talk(BOOKING)  # who may yet answer
    press(handed := owner.talk("blorp"), PERSON)
    owner.client.delete(handed.path)
    monkeypatch.setattr("rejoinder.web.transcripts.time", lambda: time() - 3 * 86_400)
    earlier = owner.talk("blorp", ends=True)
    monkeypatch.undo()

    overview = owner("GET", "overview", days=7)
    days = [day for day in overview["days"] if day["conversations"]]
    counts = [[day[name] for name in ("conversations", "booked", "handed_off", "abandoned")] for day in days]
    assert counts == [[1, 0, 0, 1], [5, 1, 1, 2]] and len(overview["days"]) == 7
    assert overview["exits"] == [["read-back", 2], ["not understood", 1]]
    assert overview["open"] == 1 and owner.found(only="open") == [waiting.id]
    assert owner.found(stage="read-back") == [left[1].id, left[0].id]
    assert owner.found(since=days[0]["since"], until=days[0]["until"]) == [earlier.id]
    assert owner("GET", "overview", days=1)["exits"] == [["read-back", 2]]


def test_a_customer_who_leaves_after_a_setback_has_given_up_however_politely(speaker, store):
    owner, bye = Owner(speaker, store), [{"act": "thank"}, {"act": "bye"}]
    sauna = {"act": "unmatched", "domain": "restaurant", "words": "sauna"}
    owner.talk([*inform(name="Tre Gatti"), sauna], ends=True)
    owner.talk(inform(name="Tre Gatti"), [sauna | {"question": True}], bye, ends=True)
    owner.talk(inform(food="martian"), bye, bye, ends=True)
    owner.talk(PERSON, ends=True)
    owner.talk(BOOKING, "yes", [sauna | {"question": True}], bye, ends=True)  # who got what they came for
    owner.talk(BOOKING, "yes", inform("hotel", area="atlantis"), ends=True)
    browsing = [owner.talk(inform(name="Tre Gatti"), bye, ends=True), owner.talk(bye, ends=True)]
    overview = owner("GET", "overview")
    assert dict(overview["exits"]) == {"not understood": 1, "unanswered": 1, "no match": 1, "no person": 1}
    assert len(owner.found(stage="not understood")) == len(owner.found(only="failed")) == 1
    assert overview["left"] == 2 and set(owner.found(only="left")) == {talk.id for talk in browsing}


def test_the_counts_of_bookings_add_up(speaker, sqlite):
    owner = Owner(speaker, sqlite)
    owner.talk(BOOKING, "yes", inform(time="20:00"), YES)
    owner.talk(BOOKING, "yes", [{"act": "cancel"}], YES)
    overview = owner("GET", "overview")
    assert (overview["days"][-1]["booked"], overview["cancelled"]) == (2, 1)
    assert [each["cancelled"] for each in owner("GET", "conversations")] == [1, 0]
    assert [each["status"] for each in owner("GET", "bookings")] == ["standing", "cancelled", "replaced"]
    assert owner.client.get("/api/review", headers=REVIEWER).json()["bookings"] == {
        "standing": 1, "replaced": 1, "cancelled": 1,
    }  # fmt: skip


def test_words_that_mean_the_same_are_one_group_and_idle_ones_are_none(speaker, store):
    owner = Owner(speaker, store)
    typed = [
        "dog",
        "dog",
        "dogs allowed",
        "dog friendly",
        "wheelchair access",
        "wheelchair",
        "animals",
        "really nice",
    ]
    for number, words in enumerate(typed):
        unused = {"act": "unmatched", "domain": "restaurant", "words": words, "question": bool(number % 2)}
        owner.talk([*inform(food="thai"), unused])
    groups = owner("GET", "gaps")
    assert [(each["label"][:3], each["conversations"]) for each in groups] == [
        ("dog", 4),
        ("whe", 2),
        ("ani", 1),
    ]
    owner("POST", "gaps/dismiss", {name: groups[0][name] for name in ("kind", "key", "alike")})
    assert owner("GET", "gaps") == groups[1:]


def test_unused_words_that_stood_side_by_side_are_one_wish(speaker, sqlite):
    unused = [{"act": "unmatched", "domain": "restaurant", "words": w} for w in ("murray", "sauna", "ruby")]
    understanding = SimpleNamespace(understand=lambda *_: Heard(unused))
    owner = Owner(TextAgent(speaker.agent, understanding), sqlite)
    owner.talk("a Ruby Murray and a sauna")
    assert {each["label"] for each in owner("GET", "gaps")} == {"Ruby Murray", "sauna"}


@pytest.mark.parametrize("postgres", ["SQL_ASCII"], indirect=True)
def test_search_takes_any_text_as_text(speaker, sqlite, postgres):
    for store in (sqlite, postgres):
        owner = Owner(speaker, store)
        first, second = owner.talk("Café 東京 \0 ring 07700 900123"), owner.talk(BOOKING, "yes")
        assert owner.found() == owner.found(words="%_") == [second.id, first.id]
        for words in ("CAFE", "東京", "07700900123", "ring caf"):
            assert owner.found(words=words) == owner.found(only="failed") == [first.id]
        assert owner.found(words=second.last["bookings"][0]["reference"]) == [second.id]
        assert owner.found(only="booked") == [second.id] and not owner.found(words="cafe gatti")


def test_a_failed_handoff_leaves_a_mark(speaker, sqlite):
    owner = Owner(TextAgent(speaker.agent, Phrasebook(), handoff=lambda _: 1 / 0), sqlite)
    assert press(talk := owner.talk("hello"), PERSON)["handoff_failed"]
    assert owner.found(only="handoff_failed") == [talk.id] and not owner.found(only="handed_off")
    assert 'rejoinder_turns_total{outcome="handoff_failed"}' in owner.client.get("/metrics").text


def test_a_wish_for_a_person_is_counted_where_there_is_no_handoff(speaker, sqlite):
    owner = Owner(speaker, sqlite)
    press(talk := owner.talk(BOOKING), PERSON)
    assert owner.found(only="person") == owner.found(only="handoff_failed") == [talk.id]
    today = owner("GET", "overview")["days"][-1]
    assert (today["person"], today["handed_off"]) == (1, 0)
    assert [each["label"] for each in owner("GET", "gaps")] == ["a person to talk to"]


def test_what_is_lacking_is_grouped_and_counted_by_conversation(speaker, store):
    owner = Owner(speaker, store)
    owner.talk("Is there wifi?", "is there wifi")
    owner.talk("do you have WiFi")
    owner.talk("blorp")
    owner.talk(inform(food="martian"))
    groups = owner("GET", "gaps")
    assert [(each["kind"], each["key"], each["conversations"]) for each in groups] == [
        ("question", "wifi", 2), ("wish", "restaurant food is martian", 1), ("words", "blorp", 1),
    ]  # fmt: skip
    assert len(groups[0]["examples"]) == 3
    owner("POST", "gaps/dismiss", {"kind": "question", "key": "wifi"})
    assert len(owner("GET", "gaps")) == 2


def test_bookings_in_doubt_come_first_and_the_owner_settles_them(speaker, store):
    desk = Desk("after")
    owner = Owner(speaker, store, **desk.hooks)
    doubtful = owner.talk(TABLE)
    assert doubtful.post(YES).status_code == 502 and owner.client.delete(doubtful.path).is_success
    owner.talk([*BOOK, *inform(time="12:00")])
    owner.talk([*BOOK, *inform(day="sunday")])
    listed = owner("GET", "bookings")
    assert [each["status"] for each in listed] == ["unsettled", "standing", "standing"]
    assert listed[1]["starts"] < listed[2]["starts"]
    noon = next(each["key"] for each in listed if each["details"]["time"] == "12:00")
    diary = f"diary/{listed[0]['starts'][:10]}"
    assert [each["starts"][11:] for each in owner("GET", diary)] == ["19:00", "12:00"]
    assert [each["reference"] for each in owner("GET", "bookings", words="sunday")] == ["R-3"]

    owner("PUT", f"bookings/{listed[0]['key']}", {"status": "standing"})
    assert [each["starts"][11:] for each in owner("GET", diary)] == ["12:00", "19:00"]
    owner("PUT", f"bookings/{noon}", {"status": "cancelled"})
    assert len(owner("GET", diary)) == 1 and len(desk.calls) == 3
    assert owner.send("PUT", f"bookings/{noon}", {"status": "standing"}).status_code == 404


def test_every_cell_of_the_workbook_is_text(speaker, sqlite):
    owner = Owner(speaker, sqlite)
    owner.talk(taxi("=1+1", "007 Mill Lane"), caller={"note": FORMULA})
    header, cells = openpyxl.load_workbook(BytesIO(owner.send("GET", "bookings.xlsx").content)).active.rows
    row = {name.value: cell.value for name, cell in zip(header, cells, strict=True)}
    assert {cell.data_type for cell in cells} == {"s"} and json.loads(row["caller"]) == {"note": FORMULA}
    assert (row["from"], row["to"]) == ("=1+1", "007 Mill Lane") and row["taxi: phone"].startswith("077")


def test_a_seat_is_in_the_diary_on_the_day_that_it_next_sails(town_run, sqlite):
    seats = [*inform("ferry", people="3"), {"act": "book", "domain": "ferry"}]
    for now, day in ((datetime(2027, 1, 3, 6), "2027-01-04"), (datetime(2027, 1, 4, 23), "2027-01-11")):
        owner = Owner(TextAgent.load(town_run, understanding=Phrasebook(), now=now), sqlite)
        owner.talk(inform("ferry", destination="Seal Point", day="monday"), seats)
        (seat,) = owner("GET", f"diary/{day}")
        assert seat["starts"] == f"{day}T{seat['entity']['leaves']}"


def test_a_seat_on_todays_weekday_is_given_no_date(town_run):
    chat = TextAgent.load(town_run, understanding=Phrasebook(), now=datetime(2027, 1, 4, 6)).chat()
    chat.respond(inform("ferry", destination="Seal Point", day="monday"))
    (seat,) = chat.respond([*inform("ferry", people="3"), {"act": "book", "domain": "ferry"}]).bookings
    assert seat.starts == ""


def test_a_search_for_a_piece_of_a_sentence_was_a_misreading(speaker, sqlite):
    owner = Owner(speaker, sqlite)
    misread = owner.talk(inform(food="don't eat animals"), ends=True)
    owner.talk(inform(food="fish and chips"), ends=True)
    assert dict(owner("GET", "overview")["exits"]) == {"not understood": 1, "no match": 1}
    assert owner.found(only="failed") == [misread.id]
    assert sorted(each["kind"] for each in owner("GET", "gaps")) == ["wish", "words"]


def test_a_message_is_wanted_for_as_long_as_the_bot_fails_it(reader, store):
    owner = Owner(reader, store)

    def listed():
        return {example["text"] for group in owner("GET", "gaps") for example in group["examples"]}

    ferry, hotel = "Are dogs allowed on the ferry?", "I need a hotel that allows dogs"
    curries = "I fancy a ruby murray", "I fancy a ruby murray", "where can I get a cheap ruby murray"
    talks = [owner.talk(text) for text in (*curries, ferry, hotel)]
    turn = f"conversations/{talks[0].id}/turns/1"
    owner("PUT", turn, {"heard": [["Inform", "restaurant", "food", "indian"]]})
    assert listed() == {ferry, hotel}
    owner("POST", "lessons", {"words": "dogs", "means": ferry, "answer": "Yes, on deck."}, anyway=True)
    assert listed() == {hotel}
    owner("DELETE", f"lessons/{owner('GET', 'lessons')[0]['id']}")
    owner("PUT", turn, {})
    assert listed() == {*curries, ferry, hotel}


def test_a_customer_is_erased_everywhere_and_nobody_else_is(speaker, store):
    owner = Owner(speaker, store)
    ann = {"caller": {"customer": "cust-1042"}}
    theirs = [
        owner.talk("ring me on 07700 900123", taxi("Quillfeather Cottage"), ends=True, **ann),
        owner.talk("zebrafish", **ann),
    ]
    other = owner.talk("ring me on 07700 900124", taxi("home"), caller={"customer": "cust-10420"})
    owner("PUT", f"conversations/{theirs[1].id}/turns/1", {"heard": [["Inform", "hotel", "none", "none"]]})
    for who in ("+44 7700 900123", "cust-1042", "quillfeather", theirs[0].last["bookings"][0]["reference"]):
        traces = owner("POST", "customers/find", {"who": who})["traces"]
        assert traces["conversations"] == sorted(talk.id for talk in theirs) and len(traces["bookings"]) == 1
    owner.talk("hello", "I am Ben Okafor", ends=True)
    named = owner("POST", "customers/find", {"who": "ben okafor"})
    assert list(named["openings"].values()) == ["I am Ben Okafor"]
    owner("POST", "customers/erase", {"conversations": list(named["openings"])})
    assert owner.send("POST", "customers/find", {"who": "?!"}).status_code == 422

    owner("POST", "customers/erase", {"conversations": traces["conversations"]})
    assert owner.found() == [other.id] and other.standing() and theirs[1].post("hello").status_code == 404
    assert not owner("GET", "lessons") and len(owner("GET", "gaps")) == 1
    erased = next(each for each in owner("GET", "bookings") if not each["conversation"])
    assert (erased["status"], erased["details"], erased["caller"]) == ("standing", {}, {})
    assert not owner("GET", "bookings", words="quillfeather") and owner("GET", "bookings", words="home")
    if isinstance(store, Path):
        on_disk = b"".join(path.read_bytes() for path in store.parent.glob("store.sqlite*")).lower()
        assert b"900124" in on_disk
        assert not [word for word in (b"900123", b"quillfeather", b"zebrafish", b'1042"') if word in on_disk]


def test_the_command_erases_only_on_a_yes(speaker, town_run, sqlite):
    Owner(speaker, sqlite).talk(taxi("Quillfeather Cottage"), ends=True)
    command = ["erase", str(town_run), "Quillfeather Cottage", "--store", str(sqlite)]
    assert len(json.loads(CliRunner().invoke(app, command).stdout)["bookings"]) == 1
    assert ledger_of(sqlite)[0]["details"]
    assert CliRunner().invoke(app, [*command, "--yes"]).exit_code == 0 and not ledger_of(sqlite)[0]["details"]


def test_transcripts_of_format_1_are_listed_and_searched(speaker, sqlite):
    owner = Owner(speaker, shutil.copy(STORES / "format-1.sqlite", sqlite))
    listed = owner("GET", "conversations")
    assert listed and all(
        each["turns"] == len(owner("GET", f"conversations/{each['id']}")) for each in listed
    )
    first = next(each for each in listed if each["opening"])
    assert first["id"] in owner.found(words=first["opening"])


@pytest.mark.parametrize("number", [3, 4])
def test_a_stored_format_opens_with_what_it_was_taught(speaker, sqlite, number):
    owner = Owner(speaker, shutil.copy(STORES / f"format-{number}.sqlite", sqlite))
    assert [len(owner.found(only=only)) for only in ("", "booked", "failed", "corrected")] == [3, 1, 1, 1]
    assert [each["reference"] for each in owner("GET", "bookings", words="r-1")] == ["R-1"]
    assert [owner.talk(text).last["heard"][0][1] for text in ("tom yum", "digs")] == ["restaurant", "hotel"]
