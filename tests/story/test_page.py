"""The story's API, and its page in real Chromium: served, and exported as one file."""

from pathlib import Path

import pytest
from browsing import page_of
from playwright.sync_api import expect
from serving import TOKEN, client_of

from rejoinder.story.case import case_path, parse_case
from rejoinder.story.javascript import game_module, web_page
from rejoinder.training.story.export import export_story
from rejoinder.web.server import create_app

pytestmark = pytest.mark.usefixtures("briefly")
MYSTERY = Path(__file__).parents[1] / "fixtures" / "mystery-run"
MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!-- \nexport {x}"
HURRY = "Math.random = () => 0; { const wait = setTimeout; setTimeout = (job) => wait(job); }"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.sqlite"


def press(page, name, **how):
    page.get_by_role("button", name=name, **how).click()


def test_the_api_keeps_its_secrets_until_the_reveal_and_makes_a_resent_move_once(store):
    client = client_of(case_path("cake"), store)
    opened = client.post("/api/interrogations", json={"seed": 1}).json()
    path, ask = f"/api/interrogations/{opened['id']}", opened["options"][0]
    move = {key: ask[key] for key in ("act", "suspect", "fact")} | {"number": 0}
    moved, resent = (client.post(f"{path}/moves", json=move) for _ in range(2))
    assert moved.json() == resent.json() == client.get(path).json()
    assert moved.json()["steps_left"] == opened["steps_left"] - 1
    assert moved.json()["notebook"][0]["question"] == ask["words"]
    assert not any(f'"{name}"' in moved.text for name in ("fear", "lied", "solution", "culprit"))
    assert client.post(f"{path}/moves", json={"act": "ask", "fact": -1}).status_code == 422
    assert client.post(f"{path}/guesses", json={"suspect": 2, "text": "Well?"}).status_code == 422
    assert "no detective" in client.post(f"{path}/moves").json()["error"]
    reveal = client.post(f"{path}/reveal").json()["reveal"]
    assert (len(reveal["fear"][0]), reveal["solution"]["outcome"]) == (2, "escaped")
    assert client.post(f"{path}/moves", json={"act": "pacify"}).status_code == 409
    assert "InterrogationState" in client.get("/openapi.json").text


def test_a_game_on_a_phone_survives_double_clicks_reloads_and_lost_replies(browser, store):
    with page_of(browser, create_app(case_path("cake"), store=store, token=TOKEN), width=360) as page:
        page.get_by_label("This server needs its token").fill(TOKEN)
        press(page, "Open")
        expect(page.locator("#rules")).to_contain_text("secrets")
        press(page, "Begin")
        page.get_by_role("button", name="Where were you").dblclick(delay=200)
        expect(page.locator("#notebook")).to_contain_text("At the bran tub.")
        page.get_by_label("Your own words").fill("Hay, did you see anybody go in the tent")
        page.keyboard.press("Enter")
        expect(page.locator("#notebook .contradicted")).to_have_count(1)
        page.reload()
        expect(page.locator(".exchange")).to_have_count(2)

        page.route("**/moves", lambda route: (route.fetch(), route.abort()))
        press(page, "Pacify")
        expect(page.locator("#problem")).to_be_in_viewport()
        page.unroute("**/moves")
        press(page, "Pacify")
        expect(page.locator(".exchange")).to_have_count(3)
        page.goto(page.url + "health")
        page.go_back()
        expect(page.locator(".exchange")).to_have_count(3)

        for opener in ("New game", "Give up", "Accuse"):
            press(page, opener)
            press(page, "Not yet")
        expect(page.locator("#ending")).to_be_hidden()
        page.route("**/reveal", lambda route: (route.fetch(), route.abort()), times=3)
        press(page, "Accuse")
        page.locator("#dialog-yes").click()
        expect(page.locator("#problem")).to_be_visible()
        press(page, "Show the ending")
        expect(page.locator("#ending")).to_contain_text("you heard 0 of 2")
        expect(page.locator(".lie")).to_contain_text("to keep a secret")
        page.get_by_text("How frightened they were").click()
        page.get_by_role("link", name="At the bran tub.").press("Enter")
        expect(page.locator(".exchange:focus .lie")).to_be_in_viewport()


def test_a_writers_pictures_follow_the_moods(browser, store, tmp_path):
    for name, width in (("calm", 7), ("upset", 9)):
        picture = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="5"/>'
        (tmp_path / f"{name}.svg").write_text(picture)
    faces = '[suspects.ann]\nfaces = { normal = "calm.svg", afraid = "upset.svg" }'
    (case := tmp_path / "case.toml").write_text(
        case_path("cake").read_text().replace("[suspects.ann]", faces)
    )
    with page_of(browser, create_app(case, store=store)) as page:
        press(page, "Begin")
        for count, width in enumerate((7, 7, 7, 9), 1):
            press(page, "Press")
            expect(page.locator(".exchange")).to_have_count(count)
            expect(page.locator("#suspects img")).to_have_js_property("naturalWidth", width)
        expect(page.locator("#suspects svg")).to_have_attribute("data-mood", "normal")


def test_a_narrow_page_keeps_focus_drafts_and_a_game_that_another_tab_would_discard(browser, store):
    with page_of(browser, create_app(MYSTERY, store=store), width=320) as page:
        page.get_by_role("button", name="Begin").press("Enter")
        expect(page.locator("#questions button").first).to_be_focused()
        for card in page.locator("#suspects button").all():
            expect(card).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Rules").press("Enter")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Rules")).to_be_focused()

        press(page, "Jem Tolley")
        page.get_by_label("Your own words").press_sequentially("where w")
        page.reload()
        expect(page.get_by_label("Your own words")).to_have_value("where w")
        expect(page.locator("#asking-title")).to_have_text("Ask Jem Tolley")

        game = f"{page.url}api/interrogations/" + page.evaluate("localStorage['rejoinder: Windfall']")
        page.request.post(f"{game}/moves", data={"act": "pacify", "suspect": 3})  # as another tab would
        press(page, "New game")
        press(page, "Not yet")
        expect(page.locator(".mine")).to_contain_text("Inspector Rudge to Nell Prosser")
        press(page, "Hint")
        expect(page.locator("#advice")).to_contain_text("unanswered")
        page.locator("#advice button").click()
        expect(page.locator(".exchange")).to_have_count(2)

        page.request.delete(game)
        page.reload()
        expect(page.locator("#notice")).to_contain_text("Your last game is gone")


def test_the_exported_page_plays_to_an_ending_with_no_server(browser, tmp_path):
    *_, exported = export_story(MYSTERY, tmp_path)
    with browser.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url == exported.as_uri() or faults.append(request.url))
        page.add_init_script(HURRY)
        page.goto(exported.as_uri())
        press(page, "Begin")
        page.get_by_role("button", name="Where were you").press("Enter")
        expect(page.locator("#questions button:focus")).to_have_count(1)
        page.reload()
        press(page, "Watch the learned detective")
        press(page, "Take over")
        expect(page.locator("#ending h2")).to_contain_text("Solved: it was")
        page.reload()
        expect(page.locator("#ending")).to_contain_text("you heard 7 of 7")
        press(page, "Play again")
        expect(page.locator(".exchange")).to_have_count(0)
        expect(page.locator("#questions button").first).to_be_focused()
        assert not faults


def test_a_caught_lie_marks_the_doubted_answers_and_markup_stays_text(browser, tables, tmp_path):
    tables["suspects"]["ann"] |= {"cover": 1, "about": MARKUP}
    tables["facts"][1]["lie"] = tables["opening"] = MARKUP
    (path := tmp_path / "game.html").write_text(web_page(game_module(parse_case(tables), None)), "utf-8")
    with browser.new_page() as page:
        page.goto(path.as_uri())
        expect(page.locator("#rules")).to_contain_text("cover story")
        for name in ("Begin", "Where were you", "Confirm"):
            press(page, name)
        expect(page.locator("#suspects")).to_contain_text("1 in doubt")
        expect(page.locator("#notebook")).to_contain_text(f"AnnWhere were you?in doubt{MARKUP}")
        press(page, "Give up")
        press(page, "End it")
        expect(page.locator("#ending")).to_contain_text("In truth: “Here.”")
        assert (page.title(), page.locator("img").count()) == ("The Vase", 0)
