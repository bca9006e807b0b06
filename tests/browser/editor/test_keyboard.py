import pytest
from playwright.sync_api import expect

from tests.browser.conftest import check_with_axe, expect_spans, exported, paste
from tests.browser.editor.conftest import TEXT, saved, type_keys

ARTICLE = (
    "Harbour in ruins\n\nThe spineless council has betrayed us. Who could trust them now? "
    "Either the levy goes or the town dies.\nSave our harbour!"
)
RIGHT, SELECT = "ArrowRight", "Shift+ArrowRight"


def press_and_wait(page, key):
    before = page.locator(".panel").get_attribute("data-query")
    page.keyboard.press(key)
    expect(page.locator(".panel")).not_to_have_attribute("data-query", before)


@pytest.mark.slow
def test_a_whole_article_by_keyboard_alone(page):
    paste(page, ARTICLE)
    type_keys(page, RIGHT, RIGHT, RIGHT, "Space", "e")
    type_keys(page, "ArrowDown", RIGHT, SELECT, SELECT, SELECT, "Shift+ArrowLeft", "n")
    type_keys(page, "Space", "l")  # nested: the caret is at the start of the last span
    type_keys(page, "ArrowDown", "Shift+ArrowDown", "d")
    type_keys(page, "ArrowDown", "Shift+ArrowDown", "Enter")
    expect(page.locator(".suggestion button")).to_have_count(3)
    for answer in ("Yes, it reasons", "No, it oversimplifies", "It offers only some options"):
        option = page.locator(".step.focus .answers button", has_text=answer)
        while not option.count():  # the model was sure, and skipped the question
            press_and_wait(page, "Backspace")
        press_and_wait(page, option.get_attribute("data-key"))
    type_keys(page, "ArrowDown", SELECT, SELECT, "s", "k", "+", "f")
    type_keys(page, "]", "g", "g", "h")  # round to the first span, whose start moves
    type_keys(page, "Control+Enter")
    expect(page.get_by_text("Submitted “Harbour in ruins”.")).to_be_visible()

    (article,) = (article for article in exported(page) if article["text"].startswith(ARTICLE))
    assert [(span["start"], span["end"], span["technique"]) for span in article["spans"]] == [
        (ARTICLE.index(quote), ARTICLE.index(quote) + len(quote), technique)
        for quote, technique in [
            ("in ruins", "Exaggeration,Minimisation"),
            ("spineless council", "Name_Calling,Labeling"),
            ("spineless", "Loaded_Language"),
            ("Who could trust them now?", "Doubt"),
            ("Either the levy goes or the town dies", "Black-and-White_Fallacy"),
            ("Save our harbour", "Flag-Waving"),
            ("Save our harbour", "Slogans"),
        ]
    ]


def test_the_caret_questions_and_suggestions_are_announced(page):
    paste(page, TEXT)
    spoken = page.locator("[aria-live=polite]")
    type_keys(page, RIGHT, RIGHT, RIGHT)
    expect(spoken).to_have_text("vile")
    type_keys(page, SELECT, SELECT)
    expect(spoken).to_have_text("Selected: vile plan")
    check_with_axe(page)
    page.keyboard.press("Space")
    expect(spoken).to_contain_text(f"Suggested: {page.locator('.suggestion .name').first.inner_text()}, ")
    check_with_axe(page)
    type_keys(page, *["Backspace"] * 3)
    expect(spoken).to_contain_text("Does the passage argue a case, even badly? 1: Yes, it reasons. 2: No, it works")
    page.keyboard.press("d")
    expect(spoken).to_have_text("Doubt.")


def test_the_keys_are_listed_and_do_nothing_meanwhile(page):
    paste(page, TEXT)
    type_keys(page, RIGHT, RIGHT, RIGHT, "Space", "?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Move the caret by a word")
    check_with_axe(page)
    type_keys(page, "d", "Escape", "q")
    expect_spans(page, "vileTo labelUnsure")


def test_submitting_an_unmarked_article_by_key_asks_first(page):
    paste(page, "Plain news")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("dialog", name="Submit it as free of propaganda?")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Submitted “Plain news”.")).to_be_visible()


def test_a_click_is_for_the_passage_that_the_keyboard_has_selected(page):
    def select_next_word_and_click(button):
        saved(page)
        expect(page.locator(".panel:not([data-waiting])")).to_be_visible()
        type_keys(page, RIGHT, SELECT)
        page.wait_for_function("() => !getSelection().isCollapsed")
        button.click()

    paste(page, ARTICLE)
    type_keys(page, RIGHT, "Space", "e")
    expect(page.locator(".decision")).to_be_visible()
    select_next_word_and_click(page.locator(".direct button", has_text="Doubt"))
    expect_spans(page, "HarbourExaggeration", "inDoubt")
    select_next_word_and_click(page.get_by_role("button", name="Unsure").first)
    expect_spans(page, "HarbourExaggeration", "inDoubt", "ruinsTo labelUnsure")
    select_next_word_and_click(page.locator(".answers button[data-get]").first)
    expect_spans(page, "HarbourExaggeration", "inDoubt", "ruinsTo labelUnsure", "TheTo label")
    expect(page.locator(".panel header q")).to_have_text("The")
    expect(page.locator(".answers .given")).to_have_count(1)

    type_keys(page, RIGHT, SELECT)
    page.wait_for_function("() => !getSelection().isCollapsed")
    page.locator(".panel h3").first.click()  # which ends the selection
    expect(page.locator("#pointers .caret")).to_have_count(0)
    page.locator(".direct button", has_text="Slogan").click()
    expect_spans(page, "HarbourExaggeration", "inDoubt", "ruinsTo labelUnsure", "TheSlogan")


def test_a_selection_becomes_a_span_only_with_its_comment(page):
    paste(page, ARTICLE)
    type_keys(page, RIGHT, SELECT, "m", "a")
    page.get_by_role("button", name="Discard").click()
    type_keys(page, RIGHT, SELECT, "m", "Enter")
    type_keys(page, RIGHT, SELECT, "m", "b", "Enter")
    expect_spans(page, "ruinsTo labelNote")
    expect(page.locator(".note")).to_have_text("b")
    page.keyboard.press("Control+z")
    expect_spans(page)
