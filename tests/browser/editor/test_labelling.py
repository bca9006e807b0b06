import pytest
from playwright.sync_api import expect

from benchmarks.harness import drag, points_of
from ml.codebooks.files import built_in
from tests.browser.conftest import check_with_axe, expect_spans, exported, mark, paste
from tests.browser.editor.conftest import TEXT, saved, type_keys


def test_a_newcomer_labels_a_sample(page):
    page.goto("/projects/3/")
    page.get_by_role("button", name="Try three sample articles").click()
    mark(page, "cruel and ruinous")
    page.keyboard.press("l")
    expect_spans(page, "cruel and ruinousLoaded")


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
    expect(page.locator("#undo")).to_be_enabled()
    expect(page.locator(".panel header q")).to_be_hidden()
    expect_spans(page)
    saved(page)
    for keys, tag in [("Control+z", "Doubt"), ("Control+z", "Loaded"), ("Control+Shift+z", "Doubt")]:
        saved(page)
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


def test_a_note_has_a_link_that_outlives_a_change_of_edges(page):
    comment = '<img src=x onerror="document.title=1"> loaded or slogan?'
    paste(page, TEXT)
    drag(page, "naked robbery")
    type_keys(page, "l", "q", "m")  # what follows is typed ahead, and must not be taken for techniques' keys
    page.keyboard.type(comment)
    check_with_axe(page)
    page.keyboard.press("Enter")
    expect(page.locator(".note")).to_have_text(f"Unsure {comment}")
    link = page.get_by_role("link", name="Link to this span").get_attribute("href")
    type_keys(page, "d", "h")
    expect_spans(page, "robberyDoubtUnsure")
    saved(page)
    page.goto(link)
    expect(page.locator(".panel header q")).to_have_text("robbery")
    expect(page.locator(".note")).to_have_text(f"Unsure {comment}")
    page.keyboard.press("q")
    expect_spans(page, "robberyDoubtNote")


def test_a_key_pressed_before_the_button_is_let_go_is_for_the_new_span(page):
    paste(page, TEXT)
    drag(page, "vile")
    page.keyboard.press("l")
    start, end = points_of(page, "robbery")
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    page.keyboard.press("d")
    page.mouse.up()
    expect_spans(page, "vileLoaded", "robberyDoubt")


def test_repeats_are_shown_and_labelled_together(page):
    paste(page, "The traitors won.\nA traitor spoke, and TRAITORS cheered.\nNo traitors here.")
    mark(page, "traitors")
    expect(page.locator(".repeats mark")).to_have_text(["traitor", "TRAITORS", "traitors"])
    expect(page.locator(".echo")).to_have_count(3)
    page.keyboard.press("r")
    page.locator(".repeats input").last.uncheck()
    check_with_axe(page)
    page.keyboard.press("q")  # which brings a new panel
    expect(page.locator(".note")).to_be_visible()
    expect(page.locator(".repeats input").last).not_to_be_checked()
    type_keys(page, "q", "t")
    expect_spans(page, "traitorsRepetition", "traitorRepetition", "TRAITORSRepetition")
    page.keyboard.press("Control+z")
    expect_spans(page, "traitorsRepetition")


def test_precedents_stand_on_each_side_of_the_question(page):
    paste(page, "The mayor is one of those greedy parasites, and we know it.", project=2)
    drag(page, "greedy parasites")
    expect(page.locator(".suggestion button")).to_have_count(3)
    page.goto(f"{page.url}&given=purpose&held=purpose")
    pushes, colours = (page.locator(".precedents > div").nth(n) for n in range(2))
    expect(pushes.locator("mark")).to_have_text(["greedy parasites"] * 2)
    expect(pushes.locator("p").first).to_contain_text("The members are greedy parasites, and it is said")
    expect(colours.locator(".tag")).to_have_text(["Loaded"] * 2)
    page.keyboard.press("v")
    expect(colours).to_be_in_viewport()
    check_with_axe(page)


def test_the_guideline_has_the_whole_tree(page):
    page.goto("/projects/1/guideline/")
    expect(page.locator(".tree .asks")).to_have_text([question.text for question in built_in().questions.values()])
    expect(page.locator(".tree .tag")).to_have_count(len(built_in().techniques))
    page.locator(".tree").get_by_role("link", name="Doubt").click()
    expect(page.locator(":target")).to_contain_text(built_in().techniques["Doubt"].definition)
    check_with_axe(page)


@pytest.mark.slow
def test_axe_finds_nothing_on_the_pages_that_no_other_test_checks(page):
    for path in ("", "add/", "models/", "../3/", "../new/", "../../password/", "../../nowhere/"):
        page.goto(f"/projects/2/{path}")
        check_with_axe(page)
    page.goto("/projects/2/models/")
    page.get_by_role("link", name="v1 quick").first.click()
    check_with_axe(page)
    page.context.clear_cookies()
    for path in ("/sign-in/", "/join/used/"):
        page.goto(path)
        check_with_axe(page)
