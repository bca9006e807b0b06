import re

import pytest
from playwright.sync_api import expect

from tests import corpus
from tests.browser.conftest import expect_spans, exported, mark

TEXT = "🔥🔥 Town in uproar\n\nWhy would anyone believe these bungling clowns after such a disgraceful year?\n"
QUESTION = "Why would anyone believe these bungling clowns after such a disgraceful year?"

pytestmark = pytest.mark.slow_on_postgresql


@pytest.fixture(scope="module")
def data_folder(tmp_path_factory):
    """None yet, as at a first start."""
    return tmp_path_factory.mktemp("server") / "data"


@pytest.mark.both_modes
def test_from_upload_to_a_new_version_that_suggests(page, server, tmp_path):
    (tmp_path / "uproar.txt").write_text(TEXT, encoding="utf-8")
    (tmp_path / "later.txt").write_text("The members are shameless crooks, and their plan is appalling.\n")
    page.goto("/")
    page.get_by_role("link", name="Add your own").click()
    page.locator("#upload-files [multiple]").set_input_files([tmp_path / "uproar.txt", tmp_path / "later.txt"])
    expect(page.get_by_text("Imported into “My project”.")).to_be_visible()
    page.get_by_role("link", name="See the articles").click()
    page.get_by_role("link", name="Label the next").click()

    # A suggested path, with a probability at every answer, is accepted.
    mark(page, QUESTION)
    expect(page.locator(".suggestion")).to_contain_text("Suggested by starter")
    expect(page.locator(".suggestion .name").first).to_have_text("Doubt")
    assert page.locator(".answers .chance").count() == page.locator(".answers button").count() == 2 + 3 + 2 + 4
    page.keyboard.press("Enter")
    expect_spans(page, QUESTION + "Doubt")

    # One for a nested span is corrected, and what lies below the correction is ranked again.
    mark(page, "bungling clowns")
    expect(page.locator(".suggestion .name").first).to_have_text("Name calling, labelling")
    page.get_by_role("button", name="The topic itself").click()
    expect(page.locator(".suggestion")).to_contain_text("given your answers")
    expect(page.locator(".suggestion")).not_to_contain_text("Name calling")
    page.get_by_role("button", name="Push an argument").click()
    expect(page.locator(".step.focus")).to_contain_text("By what means does it push?")
    page.keyboard.press("4")
    expect_spans(page, QUESTION + "Doubt", "bungling clownsSlogan")

    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#text")).to_contain_text("shameless crooks")
    later = page.url
    accepted, corrected = exported(page)[0]["spans"]
    assert (accepted["start"], corrected["start"]) == (TEXT.index("Why"), TEXT.index("bungling"))
    assert [span["suggestion"]["outcome"] for span in (accepted, corrected)] == ["accepted", "corrected"]
    assert [answer["origin"] for answer in corrected["answers"]] == ["model", "person", "person", "person"]
    mark(page, "shameless crooks")
    expect(page.locator(".suggestion .name").first).not_to_have_text("Slogans")

    # A corpus, uploaded as a folder, becomes a reference to learn from and to score on.
    page.goto("/projects/1/add/")
    folder = corpus.write(tmp_path / "corpus", train=range(8), dev=range(10, 16))
    page.locator("#upload-corpus [webkitdirectory]").set_input_files(folder)
    page.get_by_role("link", name="Retrain with it").click()
    expect(page.get_by_role("row", name="PTC reference")).to_contain_text("48")
    page.get_by_role("radio", name=re.compile("^quick")).check()
    page.get_by_role("button", name="Retrain").click()
    expect(page.get_by_text("It took over from starter.")).to_be_visible()
    expect(page.get_by_text("on articles of the project that it learns from")).to_be_visible()
    expect(page.locator(".curve polyline")).to_be_visible()

    page.goto(later)
    page.locator("#spans button").click()
    expect(page.locator(".suggestion")).to_contain_text("Suggested by v1 quick")
    expect(page.locator(".suggestion .name").first).to_have_text("Slogans")
    later = page.url

    page.get_by_role("link", name="Models").click()
    page.get_by_role("button", name="Roll back to starter").click()
    expect(page.get_by_text("Suggestions now come from starter.")).to_be_visible()
    page.goto(later)
    expect(page.locator(".suggestion")).to_contain_text("Suggested by starter")
