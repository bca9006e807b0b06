"""One server for all these tests. Project 1 has the starter; project 2 has gold and a span finder; 3 is empty."""

import itertools
import json
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.harness import Server, wait_for
from ml import ptc
from tests import corpus
from tests.browser.conftest import admin_session

INPUTS = Path(__file__).parents[2] / "inputs"
TEXT = "🔥 A vile plan\n\nThe 👩‍👩‍👧 cafe\u0301 owners called it naked robbery, and worse.\nNobody believes them."
SAMPLES = [
    json.loads((INPUTS / f"{name}.jsonl").read_text("utf-8"))
    for name in ("emoji", "right-to-left", "white-space", "markup-and-formulas", "nested")
]
WINDOWS = "\ufeffA vile plan\r\n\r\nThey lied.\r\nThen\xa0they  lied again.\r\n"
EXACT = [*(sample["text"] for sample in SAMPLES), WINDOWS, WINDOWS + "More."]  # pasting would change line ends
numbers = itertools.count(100)


@pytest.fixture(scope="package")
def server(tmp_path_factory, copy_started):
    folder = tmp_path_factory.mktemp("editor")
    (folder / "exact/test-articles").mkdir(parents=True)
    for number, text in enumerate(EXACT, 7000):
        (folder / f"exact/test-articles/article{number}.txt").write_bytes(text.encode())
    if os.environ.get("PTC_DIR"):
        longest = max(ptc.read_split(Path(os.environ["PTC_DIR"]), "train"), key=lambda d: len(d.labels))
        (folder / "exact/dev-articles").mkdir()
        (folder / "exact/dev-articles/article8000.txt").write_bytes(longest.text.encode())
        (folder / "exact/dev-task-flc-tc.labels").write_text(ptc.format_labels("8000", longest.labels))
    server = Server(copy_started(folder / "data"))
    server.command(
        "import_articles", corpus.write(folder / "gold", train=range(8), dev=range(10, 16)), "--project", "Trained"
    )
    server.command("retrain", "--project", "Trained", "--recipe", "quick")
    spans = [{"start": 9 * n, "end": 9 * n + 3, "technique": "Doubt" if n < 399 else "Slogans"} for n in range(400)]
    (folder / "many.jsonl").write_text(json.dumps({"id": "9000", "text": "Odd news\n" * 400, "spans": spans}))
    server.command("shell", "-c", "Project.objects.create(name='Empty')")
    server.command("import_articles", folder / "exact", folder / "many.jsonl")
    yield server.start()
    server.stop()
    assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="package")
def session(browser, server):
    return admin_session(browser, server)


def open_by_id(page, public_id):
    page.goto(f"/projects/1/?q={public_id}")
    page.locator(".articles a").first.click()
    page.wait_for_selector("#text p", state="attached")


def type_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def offsets(page):
    return [
        tuple(pair)
        for pair in page.locator("#spans [data-span]").evaluate_all(
            "all => all.map(b => [+b.dataset.start, +b.dataset.end])"
        )
    ]


def hold_next_save(page, act):
    """Gives the request that `act` makes, which waits until it is told to go on."""
    held = []
    page.route("**/edit/", lambda route: held.append(route), times=1)
    act()
    wait_for(lambda: page.wait_for_timeout(10) or held)
    return held[0]


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")


def not_saved(page):
    expect(page.locator("#saved")).to_have_text("Not saved")


def stored(page):
    """The work as the server has it, whatever the page shows."""
    return page.request.get(page.locator("#editor").get_attribute("data-panel-url")).json()["state"]


def cut_off(page):
    """A request just after `route` has returned can still get through, so this waits until one fails."""
    page.route("**/work/**", lambda route: route.abort())
    wait_for(lambda: page.evaluate("fetch('/work/').then(() => false, () => true)"))


def lose_the_answer(route):
    route.fetch()
    route.abort()


def reconnect(page):
    page.unroute("**/work/**")
    saved(page)
