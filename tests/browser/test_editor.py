import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from benchmarks.harness import PASSWORD, drag
from tests.browser.conftest import expect_spans, exported, mark, paste

TEXT = "🔥 A vile plan\n\nThe 👩‍👩‍👧 cafe\u0301 owners called it naked robbery, and worse.\nNobody believes them."


def test_a_newcomer_labels_a_sample(page):
    page.goto("/")
    page.get_by_role("button", name="Try three sample articles").click()
    mark(page, "cruel and ruinous")
    page.keyboard.press("l")
    expect_spans(page, "cruel and ruinousLoaded")


@pytest.mark.parametrize(
    ("passage", "how", "quote"),
    [
        ("ked rob", {}, "naked robbery"),
        ("ked rob", {"backwards": True}, "naked robbery"),
        ("ked rob", {"modifier": "Alt"}, "ked rob"),
        (" naked robbery, ", {}, "naked robbery"),
        ("worse.\nNobody", {}, "worse.\nNobody"),
        (" cafe", {"modifier": "Alt"}, "cafe\u0301"),
        ("The 👩‍👩‍👧 c", {}, "The 👩‍👩‍👧 cafe\u0301"),
    ],
)
def test_a_selection_is_trimmed_and_snapped(page, passage, how, quote):
    paste(page, TEXT)
    mark(page, passage, **how)
    span = page.locator("#spans button")
    assert TEXT[int(span.get_attribute("data-start")) : int(span.get_attribute("data-end"))] == quote


def test_a_double_click_marks_a_word_and_a_click_picks_the_shortest_span(page):
    paste(page, TEXT)
    mark(page, "robbery")
    word = page.locator(".wash").bounding_box()
    point = word["x"] + 10, word["y"] + 10
    page.keyboard.press("Delete")
    expect_spans(page)
    page.mouse.dblclick(*point)
    page.keyboard.press("l")
    expect_spans(page, "robberyLoaded")
    mark(page, "it naked robbery")
    page.mouse.click(*point)
    expect(page.locator(".panel header q")).to_have_text("robbery")


def test_the_tree_by_keys_with_the_way_back_and_the_exits(page):
    paste(page, TEXT)
    mark(page, "vile")
    for key in ["Backspace"] * 3:
        page.keyboard.press(key)
    expect(page.locator(".step.focus")).to_contain_text("Does the passage argue a case")
    page.keyboard.press("1")
    expect(page.locator(".suggestion")).to_contain_text("given your answers")
    page.reload()
    expect(page.locator(".suggestion")).to_contain_text("given your answers")
    page.get_by_role("button", name="Yes, it dodges the point").click()
    expect_spans(page, "vileDiversion")
    for key, tags in [
        ("d", "Doubt"),
        ("+", "Doubt"),
        ("s", "DoubtSlogan"),
        ("x", "No technique here"),
        ("u", "Cannot be judged"),
    ]:
        page.keyboard.press(key)
        expect_spans(page, "vile" + tags)


def test_undo_and_redo_outlast_a_reload(page):
    paste(page, TEXT)
    drag(page, "vile")
    for key in ("l", "d", "Delete"):  # typed ahead of the server
        page.keyboard.press(key)
    page.wait_for_function("() => !document.querySelector('#undo').disabled && !document.querySelector('#spans li')")
    for keys, tag in [("Control+z", "Doubt"), ("Control+z", "Loaded"), ("Control+Shift+z", "Doubt")]:
        page.reload()
        page.keyboard.press(keys)
        expect_spans(page, "vile" + tag)


def test_submit_points_at_an_undecided_span_and_can_be_reopened(page):
    paste(page, TEXT)
    address = page.url
    mark(page, "vile")
    page.keyboard.press("Escape")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#notices")).to_contain_text("One span has no technique yet")
    page.keyboard.press("l")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Submitted “🔥 A vile plan”.")).to_be_visible()
    assert [span["text"] for span in exported(page)[-1]["spans"]] == ["vile"]
    page.goto(address)
    page.get_by_role("button", name="Reopen").click()
    expect(page.get_by_role("button", name="Submit")).to_be_visible()
    assert exported(page)[-1]["spans"] == []


def test_markup_stays_text(page):
    markup = '</script><img src=x onerror="document.title=1"> <b>Fools</b>'
    paste(page, markup)
    mark(page, "<b>Fools</b>")
    expect(page.locator("#text p").first).to_have_text(markup)
    expect(page.locator(".panel header q")).to_have_text("<b>Fools</b>")
    page.goto("/projects/1/?q=Fools")
    expect(page.get_by_role("link", name=markup)).to_be_visible()


def test_work_done_while_signed_out_is_saved_after_signing_in(page):
    paste(page, TEXT)
    page.context.clear_cookies()
    drag(page, "vile")
    page.keyboard.press("l")
    expect(page.locator("#saved")).to_have_text("Not saved")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in").click()
    opened.value.get_by_label("Username").fill("admin")
    opened.value.get_by_label("Password").fill(PASSWORD)
    opened.value.keyboard.press("Enter")
    expect_spans(page, "vileLoaded")


def test_work_done_while_the_server_is_down_is_saved_when_it_is_back(page, server):
    paste(page, TEXT)
    server.stop()
    drag(page, "vile")
    page.keyboard.press("l")
    expect(page.locator("#saved")).to_have_text("Not saved")
    server.start()
    expect_spans(page, "vileLoaded")
    expect(page.locator("#saved")).to_have_text("Saved")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing(page, scheme):
    def check():
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()

    page.emulate_media(color_scheme=scheme)
    paste(page, TEXT)
    check()
    mark(page, "vile")
    check()
    for path in ("", "add/", "export/", "models/", "people/"):
        page.goto(f"/projects/1/{path}")
        check()
