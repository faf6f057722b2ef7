"""The chat page in real Chromium, by keyboard and mostly at the width of a phone."""

import csv
import html
import sqlite3
import threading

import httpx
from browsing import page_of, served
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect
from serving import BOOKING, TOKEN, Desk, Phrasebook

from rejoinder import TextAgent
from rejoinder.tasks.loading import TOWN
from rejoinder.web.server import create_app

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"
PHONE = 360


def type_in(page, text):
    expect(page.locator("#text")).to_be_focused()
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def expect_answered(page, *texts):
    expect(page.locator("#log .mine p")).to_have_text(list(texts))


def test_markup_in_the_chat_and_in_a_table_stays_text(browser, town_run, sqlite):
    rows = list(csv.DictReader((TOWN / "restaurants.csv").read_text(encoding="utf-8").splitlines()))
    rows[0]["address"] = MARKUP
    speaker = TextAgent.load(town_run, tables={"restaurant": rows}, understanding=Phrasebook())
    with page_of(browser, create_app(speaker, store=sqlite)) as page:
        type_in(page, MARKUP)
        type_in(page, "the Salt Cellar")
        type_in(page, "what is the address?")
        expect(page.locator(".theirs").last).to_contain_text(MARKUP)
        expect(page.locator(".mine").first).to_contain_text(MARKUP)
        expect(page.locator("#panels")).to_be_hidden()
        press(page, "Details")
        expect(page.locator("#rows")).to_contain_text(MARKUP)
        expect(page.locator("#belief")).to_contain_text("Salt Cellar")
        expect(page.locator("#chances .chosen").first).to_be_visible()
        expect(page.locator("#rewards .bar").first).to_be_visible()
        assert page.locator("main img, #log b, #rows b").count() == 0 and page.title() == "town"


def test_a_booking_survives_a_lost_reply_a_reload_and_back(browser, speaker, sqlite):
    desk = Desk()
    with page_of(browser, create_app(speaker, store=sqlite, **desk.hooks), PHONE) as page:
        type_in(page, BOOKING)
        expect(page.locator("#quick button")).to_have_text(["Yes", "No"])
        page.route("**/turns", lambda route: (route.fetch(), route.abort()))
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Enter")
        type_in(page, "what is the address?")
        page.keyboard.insert_text("half a thought")
        expect(page.locator("#waiting")).to_contain_text("Still trying")
        page.unroute_all(behavior="wait")
        page.reload()
        expect_answered(page, BOOKING, "Yes", "what is the address?")
        page.goto(page.url + "health")
        page.go_back()
        expect_answered(page, BOOKING, "Yes", "what is the address?")
        expect(page.locator("#standing")).to_contain_text("R-1")
        expect(page.locator("#text")).to_have_value("half a thought")
        assert len(desk.calls) == 1

        press(page, "New conversation")
        expect(page.get_by_role("dialog")).to_contain_text("bookings will stand")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(page.locator("#log .mine")).to_have_count(3)
        press(page, "New conversation")
        press(page, "Discard")
        expect(page.locator("#log .mine")).to_have_count(0)


def test_a_booking_is_downloaded_as_a_calendar_file(browser, speaker, sqlite):
    with page_of(browser, create_app(speaker, store=sqlite, **Desk().hooks), PHONE) as page:
        type_in(page, BOOKING)
        press(page, "Yes")
        with page.expect_download() as download:
            press(page, "Add to calendar")
        assert "reference: R-1" in download.value.path().read_text()


def test_a_failing_desk_and_an_expiry_drop_no_message(browser, speaker, sqlite):
    desk, both_typed = Desk("after"), threading.Event()

    def book(booking):
        both_typed.wait(60)
        return desk.book(booking)

    with page_of(browser, create_app(speaker, store=sqlite, book=book, cancel=desk.cancel), PHONE) as page:
        type_in(page, BOOKING)
        expect_answered(page, BOOKING)  # a yes that is typed before the read-back shows is no consent
        for text in ("yes", "thai food"):
            type_in(page, text)
        both_typed.set()
        expect(page.locator("#stuck")).to_contain_text("has not confirmed")
        expect(page.locator("#outbox p")).to_have_text(["yes", "thai food"])
        press(page, "Try again")
        expect_answered(page, BOOKING, "yes", "thai food")
        with sqlite3.connect(sqlite) as database:
            database.execute("UPDATE rejoinder_sessions SET expires = 1")
        type_in(page, "a hotel")
        expect_answered(page, BOOKING, "yes", "thai food", "a hotel")
        expect(page.locator(".aside")).to_contain_text("has ended")
        assert list(desk.standing) == ["R-1"]


def test_a_stale_tab_cannot_agree_to_what_it_has_not_shown(browser, speaker, sqlite):
    desk = Desk()
    with page_of(browser, create_app(speaker, store=sqlite, **desk.hooks), PHONE) as page:
        with page.expect_request("**/turns") as sent:
            type_in(page, "hello")
        expect_answered(page, "hello")
        page.request.post(sent.value.url, data={"text": BOOKING})
        type_in(page, "yes")
        expect(page.locator(".aside")).to_contain_text("was not sent")
        expect_answered(page, "hello", BOOKING)
        expect(page.locator("#text")).to_have_value("yes")
        assert not desk.calls


def test_a_token_and_a_simulated_user(browser, reader, sqlite):
    with page_of(browser, create_app(reader, store=sqlite, token=TOKEN), PHONE) as page:
        expect(page.locator("#token")).to_be_focused()
        page.keyboard.insert_text(TOKEN)
        page.keyboard.press("Enter")
        press(page, "Details")
        press(page, "Let a simulated user talk")
        expect(page.locator("#goal .chips").first).to_be_visible()
        expect(page.locator("#log .mine").nth(1)).to_be_visible()


def test_only_named_sites_can_embed_the_page(browser, speaker, sqlite):
    site = FastAPI()
    site.get("/")(lambda frame: HTMLResponse(f'<iframe src="{html.escape(frame)}"></iframe>'))
    with (
        served(site) as shop,
        served(site) as stranger,
        served(create_app(speaker, store=sqlite, embed=[shop])) as bot,
        browser.new_page() as page,
    ):
        id = httpx.post(f"{bot}api/conversations", trust_env=False).json()["id"]
        page.goto(f"{shop}?frame={bot}%23conversation={id}")
        frame = page.frame_locator("iframe")
        frame.locator("#text").fill("thai food")
        frame.locator("#text").press("Enter")
        expect(frame.locator("#log .mine")).to_have_count(1)
        assert httpx.get(f"{bot}api/conversations/{id}", trust_env=False).json()["turns"] == 1
        for address in (f"{stranger}?frame={bot}", f"{shop}?frame={bot}review"):
            with page.expect_console_message(lambda said: "frame-ancestors" in said.text):
                page.goto(address)
            assert not frame.locator("#problem").count()


def test_a_chip_is_changed_or_removed_with_the_keyboard(browser, speaker, sqlite):
    with page_of(browser, create_app(speaker, store=sqlite), PHONE) as page:
        type_in(page, "thai food")
        press(page, "Serving thai food")
        press(page, "Serving italian food")
        expect(page.locator(".theirs").last).to_contain_text("serving italian food")
        press(page, "Serving italian food")
        page.get_by_placeholder("Another value").press_sequentially("french\n")
        expect(page.locator("#chips .chip")).to_have_text(["Serving french food×"])  # noqa: RUF001
        press(page, "Remove: Serving french food")
        expect_answered(page, "thai food", "Serving italian food", "french", "Any food")
        expect(page.locator("#chips")).to_be_hidden()


def test_a_yes_that_was_queued_offline_agrees_to_nothing(browser, speaker, sqlite):
    desk = Desk()
    with page_of(browser, create_app(speaker, store=sqlite, **desk.hooks)) as page:
        page.route("**/turns", lambda route: route.abort())
        type_in(page, BOOKING)
        type_in(page, "yes")
        page.unroute_all(behavior="wait")
        expect_answered(page, BOOKING, "yes")
        assert not desk.calls
        type_in(page, "yes")
        expect(page.locator("#standing")).to_contain_text("R-1")
