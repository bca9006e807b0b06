import pytest
from playwright.sync_api import expect

from benchmarks.harness import PASSWORD, drag
from tests.browser.conftest import check_with_axe, expect_spans, mark, paste
from tests.browser.editor.conftest import TEXT, hold_next_save, saved, type_keys


def not_saved(page):
    expect(page.locator("#saved")).to_have_text("Not saved")


def revision(page):
    """How many edits the server has stored."""
    return page.request.get(page.locator("#editor").get_attribute("data-panel-url")).json()["state"]["revision"]


def test_while_the_network_is_down_work_goes_on_and_outlasts_a_reload(page):
    paste(page, TEXT)
    page.route("**/work/**", lambda route: route.abort())
    drag(page, "vile")
    type_keys(page, "2", "3", "Backspace", "1")  # the tree needs no server either
    drag(page, "robbery")
    type_keys(page, "l", "g", "q", "d", "Control+z")
    wanted = "vileName calling", "naked robberyLoadedUnsure"
    expect_spans(page, *wanted)
    not_saved(page)
    check_with_axe(page)
    page.reload()
    expect_spans(page, *wanted)
    not_saved(page)
    assert revision(page) == 0

    page.unroute("**/work/**")
    saved(page)
    page.reload()
    expect_spans(page, *wanted)
    assert revision(page) == 8


def test_nothing_that_shows_no_effect_waits_in_the_outbox(page):
    paste(page, TEXT)
    drag(page, "vile")
    page.keyboard.press("l")
    expect(page.locator(".decision")).to_be_visible()
    page.route("**/work/**", lambda route: route.abort())
    drag(page, "robbery")
    type_keys(page, "Control+Enter", "d", "d", *["Control+z"] * 4)
    expect(page.locator("#notice")).to_contain_text("has to wait for the server")
    page.unroute("**/work/**")
    saved(page)
    expect_spans(page, "vileLoaded")


def test_a_change_whose_answer_was_lost_is_stored_once(page):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    paste(page, TEXT)
    mark(page, "vile")
    type_keys(page, "l", "d")
    expect_spans(page, "vileDoubt")
    saved(page)
    page.route("**/edit/", lose_the_answer, times=2)
    page.keyboard.press("Control+z")
    not_saved(page)
    page.reload()
    saved(page)
    expect_spans(page, "vileLoaded")
    assert revision(page) == 4


def test_the_page_says_saving_until_the_server_has_answered(page):
    paste(page, TEXT)
    save = hold_next_save(page, lambda: drag(page, "vile"))
    expect(page.locator("#saved")).to_have_text("Saving…")
    expect(page.locator("#highlights .underline")).to_have_count(1)
    save.continue_()
    saved(page)


def test_work_done_while_the_server_is_down_is_saved_from_any_later_page(page, server):
    paste(page, TEXT)
    address, panel = page.url, page.locator("#editor").get_attribute("data-panel-url")
    server.stop()
    drag(page, "vile")
    page.keyboard.press("l")
    expect_spans(page, "vileLoaded")
    not_saved(page)
    page.goto("about:blank")
    server.start()
    page.goto("/projects/1/")
    page.wait_for_function("() => !Object.keys(localStorage).some((key) => key.startsWith('outbox'))")
    assert page.request.get(panel).json()["state"]["revision"] == 2
    page.goto(address)
    expect_spans(page, "vileLoaded")


def test_work_done_while_signed_out_outlasts_the_reload_to_the_sign_in_page(page):
    paste(page, TEXT)
    page.context.clear_cookies()
    drag(page, "vile")
    page.keyboard.press("l")
    expect_spans(page, "vileLoaded")
    expect(page.locator("#notices")).to_contain_text("You are signed out")
    not_saved(page)
    page.reload()
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect_spans(page, "vileLoaded")
    saved(page)
    assert revision(page) == 2


@pytest.mark.parametrize(
    "answer",
    [
        {"content_type": "text/html", "body": "<input type=password>"},
        {"status": 302, "headers": {"Location": "/sign-in/"}},
    ],
)
def test_a_proxys_sign_in_page_is_neither_shown_nor_taken_for_a_save(page, answer):
    paste(page, TEXT)
    page.route("**/work/**", lambda route: route.fulfill(**answer))
    drag(page, "vile")
    not_saved(page)
    expect(page.locator(".panel header q")).to_have_text("vile")
    expect(page.locator("[type=password]")).to_have_count(0)
    page.unroute("**/work/**")
    saved(page)
    assert revision(page) == 1


def test_a_poll_that_is_turned_away_is_sent_again(page):
    paste(page, TEXT)
    page.route(
        lambda url: "poll" in url, lambda route: route.fulfill(json={"isUnchanged": True, "isBusy": True}), times=3
    )
    drag(page, "vile")
    expect(page.locator(".panel")).to_contain_text("Suggested by", timeout=60_000)


def test_two_tabs_keep_both_additions_and_show_a_real_conflict(page):
    paste(page, TEXT)
    other = page.context.new_page()
    other.goto(page.url)
    for tab, passage, key, spans in [
        (page, "vile", "l", ["vileLoaded"]),
        (other, "robbery", "e", ["vileLoaded", "robberyExaggeration"]),
    ]:
        drag(tab, passage)
        tab.keyboard.press(key)
        expect_spans(tab, *spans)
        saved(tab)

    page.locator("#spans button", has_text="vile").click()
    expect_spans(page, "vileLoaded", "robberyExaggeration")
    expect(page.locator(".panel:not([data-waiting]) .decision")).to_be_visible()
    type_keys(other, "[", "d")
    expect_spans(other, "vileDoubt", "robberyExaggeration")
    saved(other)
    page.keyboard.press("s")
    conflict = "Not saved: Slogans for “vile”. This span was changed in another tab meanwhile. It now has: Doubt."
    expect(page.locator("#notices")).to_contain_text(conflict)
    check_with_axe(page)
    page.reload()
    not_saved(page)
    expect_spans(page, "vileDoubt", "robberyExaggeration")
    page.get_by_role("button", name="Apply mine").click()
    expect_spans(page, "vileSlogan", "robberyExaggeration")
    saved(page)
