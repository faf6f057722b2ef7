"""The owner's page in Chromium. Every key is really pressed, and the focus moves by Tab."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from browsing import page_of
from playwright.sync_api import expect
from serving import BOOK, REVIEW_TOKEN, TABLE, YES, Desk, Owner, inform

from rejoinder.talk.understanding import Heard

NONSENSE = "zzyzx <b>qwfp</b>"
THAI = [["Inform", "restaurant", "food", "thai"]]


class Keyboard:
    def __init__(self, page):
        self.page, self.type, self.press = page, page.keyboard.type, page.keyboard.press

    def reach(self, role, name, key="Tab"):
        target = self.page.get_by_role(role, name=name).first
        expect(target).to_be_visible()
        for _ in range(60):
            if target.evaluate("node => node === document.activeElement"):
                return
            self.press(key)
        raise AssertionError(f"{key} does not reach {name}")

    def use(self, role, name, key="Tab"):
        self.reach(role, name, key)
        self.press("Enter")

    def enter(self, text):
        self.type(text)
        self.press("Enter")


@pytest.fixture
def owner(speaker, sqlite):
    return Owner(speaker, sqlite, **Desk("after").hooks)


@contextmanager
def signed_in(browser, owner, width, view):
    with page_of(browser, owner.client.app, width, f"review#{view}") as page:
        expect(page.locator("#token")).to_be_focused()
        (keys := Keyboard(page)).enter(REVIEW_TOKEN)
        expect(page.locator("#transcript" if "id=" in view else "#view")).to_be_focused()
        yield page, keys


def test_a_turn_is_found_and_corrected_on_a_phone_though_the_token_changes(browser, owner):
    owner.talk(NONSENSE, ends=True)
    owner.talk("a hotel")
    with signed_in(browser, owner, 360, "overview") as (page, keys):
        expect(page.locator("#tabs")).to_be_in_viewport(ratio=1)
        keys.use("link", "When the bot did not understand")
        expect(page.locator("#list a")).to_have_count(1)
        keys.use("link", NONSENSE)
        expect(page.locator("#transcript")).to_be_focused()
        keys.use("button", "Correct turn 1")
        expect(page.get_by_label("The same in plainer words")).to_be_focused()
        keys.enter("thai food")
        expect(page.locator(".preview")).to_contain_text("Meant: restaurant: food is thai")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.go_back()
        expect(page.get_by_role("dialog")).to_contain_text("Discard")
        keys.press("Escape")

        page.evaluate("import('./parts.js').then(({ kept }) => kept.set('token', 'an-earlier-token'))")
        keys.use("button", "Save")
        expect(page.locator("#token")).to_be_focused()
        keys.enter(REVIEW_TOKEN)
        expect(page.locator("#done")).to_contain_text("Saved")
        expect(page.get_by_role("button", name="Correct turn 1")).to_be_focused()
        keys.use("link", "All conversations", "Shift+Tab")
        expect(page.locator("#list a:focus")).to_contain_text("1 corrected")
        with page.expect_download() as download:
            keys.use("button", "Export all as logs")
        assert '"corrected":true' in download.value.path().read_text()
        assert not page.locator("#list b b").count()
    assert owner.talk(NONSENSE).last["heard"] == THAI
    assert [each["lesson"]["kind"] for each in owner("GET", "lessons")] == ["sentence"]


def test_a_phrase_is_taught_only_by_choice_and_a_refusal_is_beside_the_button(browser, owner):
    talk = owner.talk("the tom yum food")
    with signed_in(browser, owner, 360, f"conversations?id={talk.id}") as (page, keys):
        keys.use("button", "Correct turn 1")
        expect(page.get_by_label("The same in plainer words")).to_be_focused()
        keys.enter("thai food")
        keys.reach("combobox", "Apply it to")
        expect(page.locator(".editor")).to_contain_text(
            "“tom yum” and words like it will be taken to mean “thai”"
        )
        expect(words := page.get_by_label("Read these words")).to_be_hidden()
        keys.type("Certain")
        expect(words).to_have_value("the tom yum")
        expect(page.locator(".editor")).to_contain_text("No other earlier message")
        words.fill("the")
        keys.use("button", "Save")
        expect(refusal := page.locator(".editor").get_by_role("alert")).to_contain_text("everyday words")
        expect(refusal).to_be_in_viewport()
        expect(page.locator(".editor")).not_to_contain_text("No other earlier message")
        words.fill("tom yum")
        keys.use("button", "Save")
        expect(page.locator("#done")).to_contain_text("“tom yum” as “thai” in any other")
    assert owner.talk("tom yum food").last["heard"] == THAI


def test_what_is_wanted_becomes_a_synonym_and_an_answer(browser, owner):
    for text in ("digs", "Is there wifi?", "tom yum"):
        talk = owner.talk(text)
    with signed_in(browser, owner, 1200, "wanted") as (page, keys):
        keys.use("button", "Answer “Is there wifi?”")
        expect(page.get_by_label("Your answer")).to_be_focused()
        keys.type("Yes, and it is free.")
        keys.use("button", "Save")
        expect(page.locator("#done")).to_contain_text("The FAQ now answers")

        keys.use("button", "Say what “digs” means")
        expect(page.get_by_role("combobox", name="Means")).to_be_focused()
        keys.type("hotel")
        keys.use("button", "Save")
        expect(page.locator("#done")).to_contain_text("“digs” is now read as “hotel”")

        keys.use("link", "“tom yum”")
        expect(page.locator("#turn-1")).to_be_focused()
        keys.use("button", "Correct turn 1")
        keys.reach("combobox", "Or choose")
        keys.type("restaurant: food")
        keys.press("Tab")
        keys.enter("thai")
        expect(page.locator(".preview")).to_contain_text("food is thai")
        keys.use("button", "Save")
        expect(page.locator("#done")).to_contain_text("Saved")
        keys.use("link", "Taught", "Shift+Tab")
        expect(page.locator("#lessons li")).to_have_count(3)
        expect(page.locator("#lessons li").first).to_contain_text("“tom yum” is taken to mean “thai”")
    assert "it is free" in talk.say("is there WIFI")["text"] and talk.say("tom yum")["heard"] == THAI


def test_a_refused_retraining_asks_which_reading_is_right(browser, reader, sqlite, monkeypatch):
    owner, hotel = Owner(reader, sqlite), Heard([{"act": "open", "domain": "hotel"}])
    monkeypatch.setattr("rejoinder.web.review.retraining.Retraining._learn", lambda *_: b"weights")
    for module in ("rejoinder.web.review.retraining", "rejoinder.talk.lessons.stored"):
        monkeypatch.setattr(f"{module}.with_weights", lambda *_: SimpleNamespace(understand=lambda *_: hotel))
    correction = {"heard": [["Inform", "hotel", "none", "none"]]}
    owner("PUT", f"conversations/{owner.talk('zzyzx').id}/turns/1", correction)
    owner.talk("thai food")
    with signed_in(browser, owner, 360, "taught") as (page, keys):
        keys.use("button", "Retrain")
        expect(page.get_by_role("link", name="Neither: correct it: thai food")).to_be_visible()
        keys.use("button", "The new is right: thai food")
        expect(page.get_by_role("button", name="Retrain")).to_be_focused()
        keys.press("Enter")
        expect(page.locator("#retrainings > li").first).to_contain_text("went live")


def test_a_correction_that_reaches_no_further_says_so_and_is_taken_back_from_the_list(browser, owner):
    talk = owner.talk("zzyzx, qwfp")
    with signed_in(browser, owner, 360, f"conversations?id={talk.id}") as (page, keys):
        keys.use("button", "Correct turn 1")
        expect(page.get_by_label("The same in plainer words")).to_be_focused()
        keys.enter("thai food")
        expect(page.get_by_label("Apply it to")).to_have_value("exact")
        keys.use("button", "Save")
        expect(page.locator("#done")).to_contain_text("Saved")
        keys.use("link", "Taught", "Shift+Tab")
        expect(page.locator("#lessons li")).to_contain_text("that message only")
        keys.use("button", "Take back")
        page.get_by_role("dialog").get_by_role("button", name="Take back").press("Enter")
        expect(page.locator("#done")).to_have_text("It is taken back.")
    assert not owner.found(only="corrected") and len(owner("GET", "gaps")) == 1


def test_a_booking_without_a_day_is_in_the_diary_and_says_so(browser, speaker, sqlite):
    owner = Owner(speaker, sqlite)
    ride = inform("taxi", to="the pier", time="18:00", **{"from": "home"})
    assert owner.talk([*ride, {"act": "book", "domain": "taxi"}]).last["bookings"]
    with signed_in(browser, owner, 360, "bookings") as (page, keys):
        keys.use("link", "Diary")
        expect(page.locator("#view")).to_contain_text("on the day that it was made, and on the next")
        expect(page.locator("#bookings li")).to_contain_text("No day given")
        expect(page.locator("#bookings li")).to_contain_text("car: ")


def test_a_booking_in_doubt_is_settled_and_its_customer_erased(browser, owner):
    doubtful = owner.talk(TABLE, caller={"customer": "ann@example.org"})
    assert doubtful.post(YES).status_code == 502 and owner.client.delete(doubtful.path).is_success
    owner.talk(BOOK)
    with signed_in(browser, owner, 360, "bookings") as (page, keys):
        expect(page.locator("#in-doubt")).to_have_text("1 in doubt")
        expect(page.locator("#bookings li").first).to_contain_text("ann@example.org")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        keys.use("button", "It stands")
        keys.use("button", "Mark as standing")
        expect(page.locator("#in-doubt")).to_be_hidden()

        keys.use("link", "Erase", "Shift+Tab")
        keys.reach("textbox", "Their phone")
        keys.enter("ann@example.org")
        keys.use("button", "Erase")
        expect(page.get_by_role("dialog")).to_contain_text("Erase 1 conversation")
        keys.press("Tab")
        keys.press("Enter")
        expect(page.locator("#done")).to_have_text("Erased 1 conversation.")
    assert [(each["status"], each["caller"]) for each in owner("GET", "bookings")] == [("standing", {})] * 2
