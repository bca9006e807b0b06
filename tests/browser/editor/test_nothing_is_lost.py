from uuid import uuid4

import pytest
from playwright.sync_api import expect

from annotator.views.labelling.work_state import STEPS_AHEAD
from benchmarks.harness import PASSWORD, drag, points_of
from tests.browser.conftest import check_with_axe, expect_spans, mark, paste
from tests.browser.editor.conftest import (
    TEXT,
    cut_off,
    hold_next_save,
    lose_the_answer,
    not_saved,
    reconnect,
    saved,
    stored,
    type_keys,
)


def revision(page):
    """How many edits the server has stored."""
    return stored(page)["revision"]


def stored_labels(page):
    return [span["techniques"] for span in stored(page)["spans"]]


def label(page, passage, key):
    drag(page, passage)
    page.keyboard.press(key)
    expect(page.locator(".decision")).to_be_visible()
    expect(page.locator(".panel header q")).to_have_text(passage)


def send_from_elsewhere(page, address=None, **fields):
    """A change that the page does not hear of."""
    (token,) = (cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "propaganda_csrf")
    address = address or page.locator("#editor").get_attribute("data-edit-url")
    assert page.request.post(address, form=fields | {"request_id": uuid4().hex}, headers={"X-CSRFToken": token}).ok


def test_while_the_network_is_down_work_goes_on_and_outlasts_a_reload(page):
    paste(page, TEXT)
    cut_off(page)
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

    reconnect(page)
    page.reload()
    expect_spans(page, *wanted)
    assert revision(page) == 8


def test_a_saved_change_is_undone_and_redone_while_the_server_is_away(page):
    paste(page, TEXT)
    label(page, "vile", "l")
    cut_off(page)
    page.keyboard.press("Control+z")
    expect_spans(page, "vileTo label")
    type_keys(page, "Control+y", "l")  # the last changes nothing, so it is no step
    expect_spans(page, "vileLoaded")
    reconnect(page)
    assert (stored_labels(page), revision(page)) == ([["Loaded_Language"]], 4)


def test_undoing_further_than_the_page_knows_waits_for_the_server(page):
    paste(page, TEXT)
    label(page, "vile", "l")
    type_keys(page, *"q" * (STEPS_AHEAD - 1), "d")
    expect_spans(page, "vileDoubtUnsure")
    saved(page)
    cut_off(page)
    type_keys(page, *["Control+z"] * (STEPS_AHEAD + 1))
    expect(page.locator("#notice")).to_contain_text("has to wait for the server")
    expect_spans(page, "vileLoaded")
    reconnect(page)
    assert stored_labels(page) == [["Loaded_Language"]]


def test_undo_after_a_refused_move_leaves_the_label(page):
    paste(page, TEXT)
    label(page, "naked robbery", "d")
    label(page, "naked", "l")
    knob = page.locator(".handle.end").bounding_box()
    page.mouse.move(knob["x"] + 1, knob["y"] + knob["height"] + 3)
    page.mouse.down()
    page.mouse.move(points_of(page, "robbery")[1][0], knob["y"] + knob["height"] + 3, steps=2)
    page.mouse.up()
    expect(page.locator("#notice")).to_contain_text("Another span has exactly those edges")
    page.keyboard.press("Control+z")
    expect(page.locator("#notice")).to_contain_text("nothing to take back")
    assert stored_labels(page) == [["Doubt"], ["Loaded_Language"]]
    page.keyboard.press("Control+z")
    expect_spans(page, "naked robberyDoubt", "nakedTo label")


@pytest.mark.parametrize("undoes_at_once", [True, False])
def test_undo_of_a_move_that_only_the_server_can_refuse_takes_nothing_else(page, undoes_at_once):
    paste(page, TEXT)
    label(page, "naked", "l")
    place = {"start": TEXT.index("naked"), "end": TEXT.index("robbery") + 7, "quote": "naked robbery"}
    send_from_elsewhere(page, action="mark", **place)
    if undoes_at_once:
        cut_off(page)
        type_keys(page, "k", "Control+z")
        not_saved(page)
        reconnect(page)
    else:
        type_keys(page, "k", "Control+z")
        expect(page.locator("#notice")).to_contain_text("nothing to take back")
    expect_spans(page, "naked robberyTo label", "nakedLoaded")
    assert revision(page) == 3


def test_changes_from_before_and_after_a_reload_are_no_conflict(page):
    paste(page, TEXT)
    label(page, "vile", "l")
    cut_off(page)
    page.keyboard.press("d")
    expect_spans(page, "vileDoubt")
    page.reload()
    expect(page.locator(".panel[data-offline]")).to_be_visible()
    type_keys(page, "s", "q", "Control+z")
    expect_spans(page, "vileSlogan")
    address = page.url
    page.unroute("**/work/**")
    page.reload()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Submitted “")).to_be_visible()
    page.goto(address)
    assert (stored(page)["editable"], stored_labels(page)) == (False, [["Slogans"]])


def test_a_change_that_is_stored_while_the_page_loads_appears(page):
    def store_it_meanwhile(route):
        html = route.fetch()
        send_from_elsewhere(page, address, action="label", decision="Doubt", start=4, end=8, quote="vile")
        route.fulfill(response=html)

    paste(page, TEXT)
    address = page.locator("#editor").get_attribute("data-edit-url")
    page.route("**/articles/**", store_it_meanwhile, times=1)
    page.reload()
    expect_spans(page, "vileDoubt")


def test_submitting_while_the_server_is_away_says_so_and_work_goes_on(page):
    paste(page, TEXT)
    label(page, "vile", "l")
    cut_off(page)
    for key, spans in [("d", "vileDoubt"), ("s", "vileSlogan")]:  # with nothing unsent, and with something
        page.get_by_role("button", name="Submit", exact=True).click()
        expect(page.locator("#notice")).to_contain_text("Not submitted yet")
        page.keyboard.press(key)
        expect_spans(page, spans)
    reconnect(page)
    assert (stored(page)["editable"], stored_labels(page)) == (True, [["Slogans"]])


def test_a_change_whose_answer_was_lost_is_stored_once(page):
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
    reconnect(page)
    assert revision(page) == 1


@pytest.mark.slow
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
    page.keyboard.press("Control+Enter")
    expect(page.locator("#notice")).to_contain_text("Not submitted: a change above is not saved")
    page.get_by_role("button", name="Apply mine").click()
    expect_spans(page, "vileSlogan", "robberyExaggeration")
    saved(page)
