"""How fast the editor opens an article and draws a new span, in Chromium against `serve`."""

import random

from playwright.sync_api import Page

from benchmarks import corpus
from benchmarks.harness import Server, drag, spread_of, units
from benchmarks.setting_up import admins_page, with_model
from ml.codebooks.files import built_in
from ml.text.documents import Document, Label
from ml.text.languages import ENGLISH_WORD

USUAL, LARGE_OPENINGS, NEW_SPANS = 20, 5, 20
CHARACTERS, SPANS = 100_000, 1000

# To the frame after the highlights have changed: from the start of navigation, and from the release of the mouse.
STOPWATCH = """
const painted = (since, selector) => new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error(`No new ${selector} was drawn`)), 20_000);
  const before = document.querySelectorAll(selector).length;
  new MutationObserver((_, observer) => {
    if (document.querySelectorAll(selector).length <= before) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - since)));
  }).observe(document, { childList: true, subtree: true });
});
window.opened = painted(0, "#highlights > .label");
addEventListener("mouseup", (event) => (window.drawn = painted(event.timeStamp, "#highlights > .open")), true);
"""
SCROLLED = "document.querySelector('#reader').scrollTop"


def large(documents: list[Document]) -> Document:
    """PTC's articles end to end, with seeded spans of 1 to 30 words."""
    draw, text = random.Random(0), "\n".join(document.text for document in documents)[:CHARACTERS]
    words, labels = list(ENGLISH_WORD.finditer(text)), dict[tuple[int, int], Label]()
    while len(labels) < SPANS:
        first = draw.randrange(len(words) - 30)
        span = words[first].start(), words[first + draw.randrange(30)].end()
        labels[span] = Label(*span, draw.choice(list(built_in().techniques)))
    return Document("large", text, tuple(labels.values()))


def opening(page: Page, server: Server, number: int) -> float:
    """Of gold that has been reopened, so that the page is the one that an annotator works in."""
    address = f"{server.url}/articles/{number}/"
    page.goto(address)
    if page.locator("#reopen").count():
        page.locator("#reopen").click()
        page.wait_for_selector("#submit")
    server.wait_until_idle()
    page.goto(f"{server.url}/projects/1/")
    page.goto(address)
    return float(page.evaluate("window.opened"))


def marking(page: Page, document: Document) -> list[float]:
    marked = {edge for span in document.spans for edge in span}
    words = [
        word
        for word in ENGLISH_WORD.finditer(document.text)
        if document.text[word.start() - 1 : word.end() + 1] == f" {word[0]} " and not marked & set(word.span())
    ]
    times = []
    for word in random.Random(0).sample([word for word in words if len(word[0]) > 5], NEW_SPANS):
        drag(page, (units(document.text, word.start()), units(document.text, word.end())))
        before = page.evaluate(SCROLLED)
        times.append(page.evaluate("window.drawn"))
        page.keyboard.press("l")
        page.wait_for_function(
            "() => document.querySelector('.decision') && !document.querySelector('#highlights > .open')"
        )
        if page.evaluate(SCROLLED) != before:
            raise AssertionError("The scroll position was lost.")
    return times


def main() -> None:
    with with_model(__doc__) as server:
        dev = [document for document in corpus.split("dev") if document.labels]
        documents = [*dev[:USUAL], large(dev)]
        server.command("import_articles", corpus.write(server.folder.parent / "articles.jsonl", documents))
        with admins_page(server, STOPWATCH, width=1280, height=720) as page:
            print("opening a PTC article:", spread_of([opening(page, server, n + 1) for n in range(USUAL)]))
            print("drawing a new span in the last:", spread_of(marking(page, documents[USUAL - 1])), flush=True)
            times = [opening(page, server, USUAL + 1) for _ in range(LARGE_OPENINGS)]
            print(f"opening {CHARACTERS:,} characters with {SPANS:,} spans:", spread_of(times))
            print("drawing a new span in it:", spread_of(marking(page, documents[USUAL])))


if __name__ == "__main__":
    main()
