"""The labelling page in real Chromium. EVALDRIFT_SCREENSHOTS names a folder for pictures of it."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.curation.pages import CORPUS, LOG, read, served
from tests.drift.sundays import EVAL
from tests.running import read_rows

MARKUP = "<img src=x onerror=\"document.title='run'\"> <b>kayak</b> hire"
ARABIC = "كيف يمكنني استئجار قارب (kayak) في عطلة نهاية الأسبوع؟"
SCREENSHOTS = os.environ.get("EVALDRIFT_SCREENSHOTS")

expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("needs Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 960, "height": 860})
        errors, page.asked = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: page.asked.append(request.url))
        yield page
        assert not errors


def open_at(page, url):
    page.goto(url)
    expect(page.locator("#tabs button")).to_have_count(5)
    press(page)


def press(page, *keys):
    idle = page.locator("main[aria-busy=false]")
    for key in keys:
        expect(idle).to_be_attached()
        page.keyboard.press(key)
    expect(idle).to_be_attached()


def picture(page, name):
    if SCREENSHOTS:
        expect(page.locator("#meter")).not_to_have_class("measuring")
        page.screenshot(path=Path(SCREENSHOTS, f"{name}.png"))


def test_from_stale_to_saved_with_the_keyboard_alone(page):
    with served(eval=EVAL, prod=LOG, corpus=CORPUS) as process:
        before, query = read("eval.jsonl"), page.locator("textarea.query")
        open_at(page, process.url)
        expect(page.locator("#meter-text")).to_contain_text("more to reach Fresh")
        first_reading, first = page.locator("#meter-text").inner_text(), query.input_value()

        press(page, "Enter")
        expect(page.locator("#message")).to_contain_text("tick a document")
        picture(page, "no-label")
        press(page, "3", "Enter")
        expect(query).not_to_have_value(first)
        expect(page.locator("#meter-text")).not_to_have_text(first_reading)
        press(page, "u")
        expect(query).to_have_value(first)
        expect(page.locator(".document :checked")).to_have_count(1)

        press(page, "e", "Control+a")
        page.keyboard.type("Is there a seat for my son?")
        press(page, "Control+Enter", "n", "r", "o", "s", "3")
        picture(page, "pick")
        page.emulate_media(color_scheme="dark")
        picture(page, "pick-dark")
        press(page, "/")
        page.keyboard.type("exports-1")
        press(page, "Enter")
        expect(page.locator(".document").nth(1)).to_contain_text("exports-1")
        press(page, "t")
        picture(page, "topic-dark")
        page.emulate_media(color_scheme="light")
        press(page, "m", "v")
        expect(page.locator(".added", has_text="my son")).to_be_visible()
        assert read("eval.jsonl") == before
        picture(page, "save")

        press(page, "Enter")
        expect(page.locator("#message")).to_contain_text("Saved eval.jsonl")
        picture(page, "saved")
    assert read("eval.jsonl").startswith(before)
    edited, unanswered, refused = read_rows("eval.jsonl")[len(EVAL) :]
    assert edited["query"] == "Is there a seat for my son?" and len(edited["relevant_ids"]) == 1
    assert unanswered["relevant_ids"] == [] and refused["id"] != unanswered["id"]
    assert "out-of-scope:" in read(".evaldrift/scope.yml")
    assert all(url.startswith(process.url) for url in page.asked)


def test_a_killed_process_loses_no_answer(page):
    with served(eval=EVAL, prod=LOG) as process:
        open_at(page, process.url)
        press(page, "1", "Enter", "2", "Enter")
        third = page.locator("textarea.query").input_value()
    press(page, "1", "Enter")
    expect(page.locator("#message")).to_contain_text("evaldrift has stopped")
    picture(page, "stopped")
    with served(eval="eval.jsonl", prod="prod.jsonl") as process:
        open_at(page, process.url)
        expect(page.locator("textarea.query")).to_have_value(third)
        expect(page.locator("#tabs")).to_contain_text("Save (2)")

        with Path("eval.jsonl").open("a") as file:
            file.write('{"id": "mine", "query": "Is the shop open?", "relevant_ids": ["x"]}\n')
        press(page, "v")
        expect(page.locator("#message")).to_contain_text("has changed since it was read")
        picture(page, "changed")
        press(page, "r", "Enter")
        expect(page.locator("#message")).to_contain_text("Saved")
    assert [row["id"] for row in read_rows("eval.jsonl")][-3] == "mine"


def test_from_nothing_customers_text_stays_text_in_its_own_direction(page):
    log = [{"query": text, "answer": text} for text in [MARKUP] * 5 + [ARABIC] * 3]
    with served(prod=log) as process:
        open_at(page, process.url)
        query = page.locator("textarea.query")
        expect(query).to_have_value(MARKUP)
        expect(page.locator("main .card")).to_have_text(MARKUP)
        press(page, "Enter")
        expect(query).to_have_value(ARABIC)
        expect(query).to_have_css("direction", "rtl")
        picture(page, "right-to-left")
        press(page, "Enter")
        for key, title in (("p", "No query is left"), ("a", "nothing to mend")):
            press(page, key)
            expect(page.locator("h2")).to_contain_text(title)
            picture(page, f"empty-{key}")
        press(page, "v")
        assert page.locator("img, main b").count() == 0 and page.title() == "evaldrift label"
        press(page, "Enter")
        expect(page.locator("#message")).to_contain_text("Saved evals/eval.jsonl")
        press(page, "t")
        expect(page.locator("h2")).to_contain_text("No topic is in doubt")
        picture(page, "empty-t")
    rows = read_rows("evals/eval.jsonl")
    assert [(x["query"], x["reference"]) for x in rows] == [(MARKUP, MARKUP), (ARABIC, ARABIC)]


def test_the_page_mends_what_the_audit_finds(page):
    evals = [
        *EVAL,
        {**EVAL[0], "id": "other-label", "relevant_ids": ["plans-1"]},
        {"id": "lost", "query": "Can I pause my monthly pass?", "relevant_ids": ["deleted"]},
    ]
    with served(eval=evals, prod=LOG, corpus=CORPUS) as process:
        open_at(page, process.url)
        press(page, "a")
        expect(page.locator("h2")).to_contain_text("different labels")
        picture(page, "contradiction")
        press(page, "1")
        while "duplicates" in page.locator("h2").inner_text():
            press(page, "s")
        expect(page.locator("main")).to_contain_text("corpus does not hold deleted")
        picture(page, "unscorable")
        press(page, "1", "Enter", "v", "Enter")
        expect(page.locator("#message")).to_contain_text("Saved")
    *others, relabelled = read_rows("eval.jsonl")
    assert others == EVAL and relabelled["relevant_ids"][0].startswith("plans-")
