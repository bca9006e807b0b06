from playwright.sync_api import expect

from ml.text.languages import Language
from tests.browser.conftest import paste
from tests.browser.editor.conftest import saved, type_keys
from tests.ml.text.test_languages import SENTENCES

CTRL = 2


def press_on_layout(page, *presses):
    """Each is a key's place, what the layout gives there, and any modifiers."""
    session = page.context.new_cdp_session(page)
    for code, key, *modifiers in presses:
        for type in ("keyDown", "keyUp"):
            session.send(
                "Input.dispatchKeyEvent", {"type": type, "code": code, "key": key, "modifiers": sum(modifiers)}
            )


def test_arabic_is_labelled_from_the_right_on_an_arabic_keyboard(page):
    paste(page, "BBC: قالت الحكومة، إنها رفضت المقترح الذي قدمته إثيوبيا", is_unique=True)
    assert page.locator("#text p").evaluate("p => getComputedStyle(p).direction") == "rtl"
    type_keys(page, "ArrowLeft", "ArrowLeft", "Shift+ArrowLeft", "Shift+ArrowLeft")
    press_on_layout(page, ("KeyL", "م"))
    expect(page.locator("#spans li")).to_have_text(["قالت الحكومةLoaded"])
    saved(page)
    press_on_layout(page, ("KeyZ", "ئ", CTRL))
    expect(page.locator("#spans li", has_text="Loaded")).to_have_count(0)


def test_the_page_finds_the_same_words_and_sentences_as_the_server(page):
    page.goto("/projects/1/")
    edges = """async ([code, string, size]) => {
        const beside = document.querySelector("[src$='pages.js']").src;
        const { ArticleText } = await import(new URL("editor/text.js", beside));
        const text = new ArticleText(Object.assign(document.createElement("div"), { lang: code }), string);
        const found = [];
        for (let unit; (unit = text.beyond(found.at(-1)?.[1] ?? 0, { size, edge: "end", direction: 1 })); ) {
            found.push([unit.start, unit.end]);
        }
        return found;
    }"""
    for code, sentence in SENTENCES.items():
        language, text = Language(code), f"{sentence} 3.5; {sentence}\n{sentence}"
        for size, expected in (("word", language.words(text)), ("sentence", language.sentences(text))):
            assert page.evaluate(edges, [code, text, size]) == list(map(list, expected)), (code, size)
