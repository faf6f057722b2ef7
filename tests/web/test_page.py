"""The page in real Chromium."""

import csv
import shutil
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from rejoinder import TextAgent
from rejoinder.tasks.loading import TOWN
from rejoinder.web.server import create_app

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"
STORY_RUN = Path(__file__).parents[1] / "fixtures" / "story-run"
TOKEN = "a-token-for-these-tests"
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def page_of(browser, app, width=1200):
    """The page, which must raise no error and ask nothing of any other address."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        browser.new_page(viewport={"width": width, "height": 740}) as page,
    ):
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        address, faults = f"http://127.0.0.1:{listener.getsockname()[1]}/", []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        try:
            page.goto(address, timeout=90_000)
            yield page
            assert not faults and not page.text_content("#problem")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        finally:
            server.should_exit = True
            thread.join(30)


def type_in(page, text):
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def test_markup_in_the_chat_and_in_a_table_stays_text(browser, town_run):
    rows = [
        dict(row)
        for row in csv.DictReader((TOWN / "restaurants.csv").read_text(encoding="utf-8").splitlines())
    ]
    rows[0]["address"] = MARKUP
    with page_of(browser, create_app(TextAgent.load(town_run, tables={"restaurant": rows}))) as page:
        expect(page.locator("#text")).to_be_focused()
        type_in(page, MARKUP)
        type_in(page, "what is the address of the Salt Cellar?")
        expect(page.locator(".theirs").last).to_contain_text(f"The address is {MARKUP}")
        expect(page.locator(".mine").first).to_contain_text(MARKUP)
        expect(page.locator("#rows")).to_contain_text(MARKUP)
        expect(page.locator("#belief")).to_contain_text("name The Salt Cellar")
        expect(page.locator("#chances .chosen", has_text="inform restaurant.address")).to_be_visible()
        expect(page.locator("#rewards .bar")).to_have_count(1)
        assert page.locator("main img, #log b, #rows b").count() == 0 and page.title() == "town · Rejoinder"


def test_a_token_and_a_simulated_user_by_keyboard_on_a_phone(browser, speaker):
    with page_of(browser, create_app(speaker, token=TOKEN), width=360) as page:
        expect(page.locator("#token")).to_be_focused()
        type_in(page, TOKEN)
        expect(page.locator("#text")).to_be_focused()
        for _ in range(3):
            page.keyboard.press("Shift+Tab")
        expect(page.get_by_role("button", name="Let a simulated user talk")).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator("#goal .chips").first).to_be_visible()
        expect(page.locator("#rewards .bar").nth(1)).to_be_visible()


def test_play_a_story_and_watch_the_learned_detective(browser):
    with page_of(browser, create_app(STORY_RUN), width=360) as page:
        question = page.locator("#questions button").first
        words = question.locator("span").text_content()
        question.press("Enter")
        expect(page.locator("#notebook")).to_contain_text(words)
        expect(page.locator("#questions button:focus")).to_have_count(1)
        page.get_by_role("button", name="Watch the learned detective").press("Enter")
        expect(page.locator(".mine").nth(2)).to_be_visible()
        page.get_by_role("button", name="Pause").press("Enter")
        expect(page.locator("svg.fear")).to_have_count(0)
        page.get_by_role("button", name="End and reveal").click()
        expect(page.locator("svg.fear .curve").first).to_be_attached()
        expect(page.locator("#ending")).to_contain_text(f"Lies told: {page.locator('.lie').count()}.")
