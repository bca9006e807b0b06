"""A phone with real touch events, and what a person can set for reading."""

import json

import pytest
from playwright.sync_api import expect

from benchmarks.harness import drag, points_of
from tests.browser.conftest import PATIENCE, Finger, check_with_axe, expect_spans, paste
from tests.browser.editor.conftest import saved

TEXT = "A vile plan\n\nThe owners called it naked robbery, and worse than any storm.\nNobody believes them."


@pytest.fixture
def phone(browser, server, session):
    device = {"viewport": {"width": 390, "height": 750}, "has_touch": True, "is_mobile": True}
    with browser.new_context(base_url=server.url, storage_state=session, **device) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        paste(page, TEXT)
        page.wait_for_selector("#spans [data-count]:not(:empty)", state="attached")
        yield page


def middle(page, word):
    (left, y), (right, _) = points_of(page, word)
    return (left + right) / 2, y


def test_a_finger_marks_moves_an_edge_and_walks_the_tree(phone):
    finger = Finger(phone)
    finger.tap(middle(phone, "owners"))
    phone.get_by_role("button", name="Cancel").tap()
    finger.tap(middle(phone, "robbery"))
    finger.tap(middle(phone, "naked"))
    expect_spans(phone, "naked robberyTo label")
    for answer in ("No, it works on feelings", "The opponent"):
        phone.locator(".answers button", has_text=answer).tap()
        expect(phone.locator(".answers .given", has_text=answer)).to_be_visible()
    expect_spans(phone, "naked robberyName calling")
    check_with_axe(phone)

    grip, (x, y) = phone.locator(".handle.start").bounding_box(), middle(phone, "called")
    below = grip["height"] / 2 + 8
    finger.slide((grip["x"], grip["y"] + grip["height"] + 8), (x, y + below))
    expect_spans(phone, "called it naked robberyName calling")

    finger.slide(middle(phone, "vile"), middle(phone, "plan"), wait_for=".moving")
    expect_spans(phone, "vile planTo label", "called it naked robberyName calling")
    finger.tap(middle(phone, "naked"))
    expect(phone.locator(".panel header q")).to_have_text("called it naked robbery")
    saved(phone)
    assert phone.evaluate("document.documentElement.scrollWidth") == 390


def test_a_finger_that_scrolls_marks_nothing(phone):
    x, y = middle(phone, "Nobody")
    Finger(phone).slide((x, y), (x, y - 120))
    expect(phone.locator("#reader")).not_to_have_js_property("scrollTop", 0)
    expect(phone.locator("#tap-last")).to_be_hidden()
    expect_spans(phone)


@pytest.mark.parametrize("width", [390, 768])
def test_a_finger_reviews(phone, width):
    spans = [{"start": 2, "end": 6, "technique": name, "annotator": name[0]} for name in ("Doubt", "Slogans")]
    line = json.dumps({"text": f"A vile plan of {width}", "spans": spans})
    phone.set_viewport_size({"width": width, "height": 750})
    phone.get_by_role("button", name="Menu").tap()
    phone.get_by_role("link", name="Add", exact=True).tap()
    phone.locator("#upload-files [multiple]").set_input_files(
        {"name": "a.json", "mimeType": "", "buffer": line.encode()}
    )
    phone.get_by_role("button", name="Import", exact=True).tap()
    phone.get_by_role("link", name="See the articles").tap()
    phone.locator(".articles a").tap()
    phone.locator(".side", has_text="Slogan").tap()
    phone.get_by_role("button", name="Make the labels final").tap()
    expect(phone.get_by_text("has its final labels")).to_be_visible()


def test_the_texts_size_is_kept_and_text_can_be_copied(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    paste(page, TEXT)
    drag(page, "naked robbery")
    expect(page.locator(".panel header q")).to_have_text("naked robbery")
    page.keyboard.press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()") == "naked robbery"

    page.get_by_label("Text size and line spacing").click()
    page.get_by_role("slider", name="Text size").fill("24")
    page.get_by_role("slider", name="Line spacing").fill("0")
    page.get_by_label("Select text to copy it").check()
    drag(page, "believes")
    page.keyboard.press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()") == "believes"
    assert page.locator("#highlights .wash").bounding_box()["x"] == pytest.approx(points_of(page, "naked")[0][0], abs=2)
    page.reload()
    expect(page.locator("#text")).to_have_css("line-height", "49.2px")
    expect_spans(page, "naked robberyTo label")
