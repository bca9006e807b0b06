"""A pilot study: the codebook changes while a team labels by it."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import check_with_axe, exported, mark, paste

TEXT = "Town in uproar\n\nCan anyone trust these bungling clowns? Act now! Is the mayor honest? Are the figures true?"
LABELS = {"bungling clowns": "name call", "Act now": "appeal to time", "Is the mayor honest": "doubt"}
LABELS["Are the figures true"] = "doubt"


def begin(page, technique, form):
    page.get_by_role("link", name="Codebook", exact=True).click()
    page.get_by_role("navigation", name="The tree").get_by_role("link", name=technique, exact=True).click()
    if form != "Wording":
        page.locator("summary", has_text=form).click()
    return page.get_by_role("form", name=form)


def confirm(page, form, effect):
    form.get_by_role("button", name="Preview the change").click()
    expect(page.locator(".confirm")).to_contain_text(effect)
    page.get_by_label("Why?").fill("After the pilot")
    page.get_by_role("button", name="Make the change").dblclick()
    expect(page.locator(".notice.success")).to_have_count(1)


@pytest.mark.slow
def test_a_pilot_on_semeval_2023(page, server):
    page.goto("/projects/new/")
    page.get_by_label("Name", exact=True).fill("Pilot")
    page.get_by_role("radio", name=re.compile("^SemEval")).check()
    page.get_by_role("button", name="Create").click()
    page.wait_for_url(re.compile(r"/projects/\d+/$"))
    project = int(page.url.split("/")[-2])
    paste(page, TEXT, project, is_unique=True)
    server.query("UPDATE annotator_article SET split = 'train'")
    for passage, name in LABELS.items():
        mark(page, passage)
        page.keyboard.type(f"/{name}\n")
        expect(page.locator(".decision")).to_be_visible()
    page.get_by_role("button", name="Use as an example").click()
    expect(page.locator(".decision")).to_contain_text("It is in the guideline now.")
    page.get_by_role("button", name="Submit").click()
    page.wait_for_url(f"**/projects/{project}/")

    form = begin(page, "Slogans", "Wording")
    form.get_by_label("Name", exact=True).fill("Rallying cry")
    check_with_axe(page)
    confirm(page, form, "It touches no label")
    form = begin(page, "Appeal to time", "Merge into another")
    form.get_by_label("Merge it into").select_option(label="Rallying cry")
    confirm(page, form, "1 of “Appeal to time” becomes “Rallying cry”.")
    form = begin(page, "Doubt", "Split")
    form.get_by_label("Part 1", exact=True).fill("Doubt of people")
    form.get_by_label("Part 2", exact=True).fill("Doubt of facts")
    confirm(page, form, "2 of “Doubt” stay as they are")

    page.get_by_role("link", name="Decide them").click()
    expect(page.locator("#undecided > li").first).to_be_focused()
    page.route("**/decide/", lambda route: route.abort(), times=1)
    for key in ("2", "Backspace", "1", "2"):
        page.keyboard.press(key)
    expect(page.locator("#undecided [role=status]")).to_have_text(["Doubt of people", "Doubt of facts"])
    check_with_axe(page)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No label waits for you to decide.")).to_be_visible()
    techniques = [span["technique"] for span in exported(page, project)[0]["spans"]]
    assert techniques == ["Name_Calling-Labeling", "Slogans", "Doubt_of_people", "Doubt_of_facts"]
    page.get_by_role("link", name="History").click()
    expect(page.get_by_text("After the pilot")).to_have_count(3)

    page.get_by_role("link", name="Models").click()
    page.get_by_role("button", name="Retrain").click()
    expect(page.get_by_text(re.compile("It took over"))).to_be_visible()
    paste(page, "Is the mayor honest? Nobody knows.", project)
    mark(page, "Is the mayor honest")
    expect(page.locator(".suggestion")).to_contain_text(re.compile(r"Suggested by v\d+ quick"))
    expect(page.locator(".suggestion .name").first).to_have_text("Doubt of people")
