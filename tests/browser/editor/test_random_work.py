"""Random work, with outages and reloads. The page foretells the server's rules, and this holds it to them.

For a longer run: EDITOR_SEEDS=40 pytest tests/browser/editor/test_random_work.py
"""

import os
import random
import re

import pytest
from playwright.sync_api import expect

from benchmarks.harness import drag
from ml.codebooks.files import built_in
from tests import corpus
from tests.browser.conftest import paste
from tests.browser.editor.conftest import lose_the_answer, saved, stored, type_keys

ACTIONS = 16  # in each round
KEYS = {  # with their weights
    "l": 3,
    "d": 2,
    "+ n": 2,
    "x": 1,
    "u": 1,
    "2 1": 1,
    "Delete": 2,
    "q": 2,
    "t": 1,
    "g": 1,
    "h": 1,
    "j": 1,
    "k": 1,
    "]": 2,
    ". Enter": 2,
    ". k": 1,
    "Shift+Enter": 0.3,
    "Control+z": 5,
    "Control+z Control+z Control+z": 2,
    "Control+y": 3,
    "Control+z Control+y": 2,
}
# Waits for the keys that were typed ahead, and reads the list.
SCREEN = """async () => {
  const { name } = performance.getEntriesByType("resource").find(({ name }) => name.includes("/editor/flow."));
  const { act } = await import(name);
  await new Promise((resolve) => act(resolve));
  return [...document.querySelectorAll("#spans [data-span]:not([data-kind=proposal])")].map((item) =>
    [+item.dataset.start, +item.dataset.end, ...[...item.querySelectorAll(".tag")].map((tag) => tag.textContent)]);
}"""


def in_database(page):
    """As the list would show it, which leaves out rejected proposals."""
    found = []
    for span in stored(page)["spans"]:
        tags = [built_in().techniques[technique].tag for technique in span["techniques"]]
        tags = tags or [built_in().exits[span["kind"]].name if span["kind"] != "open" else "To label"]
        note = ["Unsure"] if span["unsure"] else ["Note"] if span["comment"] else []
        if not (span["kind"] == "none" and span["proposed"]):
            found.append([span["start"], span["end"], *tags, *note])
    return found


def on_screen(page):
    return [span for span in page.evaluate(SCREEN) if "Rejected" not in span]  # one is listed while it is selected


def act(page, chance, words):
    kind = chance.choices(["mark", "keys", "comment", "reload"], [5, 16, 1, 1])[0]
    if kind == "keys":
        keys = chance.choices(list(KEYS), list(KEYS.values()))[0]
        type_keys(page, *keys.split())
        return keys
    shown = on_screen(page)
    if kind == "mark":
        first = chance.randrange(len(words) - 1)
        drag(page, (words[first].start(), words[first + chance.randrange(2)].end()))
    elif kind == "comment" and page.locator(".panel[data-start]").count():
        page.keyboard.type(f"m{chance.choice(['', ' ', 'odd '])}\n")
    elif kind == "reload":
        page.reload()
        assert on_screen(page) == shown
    return kind


@pytest.mark.parametrize("seed", range(int(os.environ.get("EDITOR_SEEDS", 1))))
def test_what_is_on_screen_is_what_is_stored(page, seed):
    chance, document = random.Random(seed), corpus.document(500 + seed)
    paste(page, document.text, project=2, is_unique=True)
    expect(page.locator("#spans [data-kind=proposal]").first).to_be_attached()
    start = document.spans[0].start - 12  # few places, so that changes meet each other and a proposal
    words = [word for word in re.finditer(r"\w+", document.text) if word.start() >= start][:7]
    troubles = [None, lambda route: route.abort(), lose_the_answer, lambda route: route.abort()]
    for trouble in troubles:
        for number in range(ACTIONS):
            if trouble and number == 4:
                page.route("**/work/**", trouble)
            print(act(page, chance, words))
        shown = on_screen(page)
        page.unroute_all(behavior="wait")
        if chance.random() < 0.5:
            page.reload()
        print("The server is back", shown)
        saved(page)
        assert on_screen(page) == shown == in_database(page)
    assert stored(page)["revision"] > ACTIONS
