import re

import pytest
from playwright.sync_api import expect

from benchmarks.harness import drag
from tests.browser.conftest import check_with_axe, expect_spans, paste
from tests.browser.editor.conftest import TEXT, cut_off, hold_next_save, not_saved, reconnect, saved, type_keys

IMPORTS = """
from annotator.services.codebooks import changing
from annotator.services.team import people
from ml.codebooks import edits
"""
CREATE = """
names = ["Smear", "Praise", "Rumour", *(f"Trick {n}" for n in range(96)), "Überspitzung"]
print(people.create_project(name="A hundred", codebook=edits.from_names("\\n".join(names))).pk)
"""
CHANGE = """
project = Project.objects.get(name="A hundred")
new = edits.describe_technique(edits.merge(project.codebook, "Smear", "Rumour"), "Praise", key="s")
changing.change(project=project, user=None, to=new, seen=project.codebook)
"""


@pytest.fixture(scope="module")
def project(server):
    return int(server.command("shell", "-c", IMPORTS + CREATE).stdout.split()[-1])


def select(page, passage):
    drag(page, passage)
    expect(page.locator(".panel header q")).to_have_text(passage)


def test_typing_a_name_finds_one_of_a_hundred_techniques(page, project):
    paste(page, TEXT, project)
    select(page, "vile")
    expect(page.locator(".step.focus .answers button")).to_have_count(100)
    page.keyboard.press("/")
    page.keyboard.type("uber")
    expect(page.get_by_role("dialog").get_by_role("option")).to_have_text(["Überspitzung"])
    check_with_axe(page)
    page.keyboard.press("Enter")
    expect_spans(page, "vileÜberspitzung")

    cut_off(page)
    select(page, "robbery")
    page.keyboard.type("/tr 5")
    type_keys(page, "ArrowDown", "Enter")
    expect_spans(page, "vileÜberspitzung", "robberyTrick 50")
    reconnect(page)


def test_an_editor_that_is_open_during_a_change_stores_what_its_user_meant(page, server, project):
    paste(page, TEXT, project)
    other = page.context.new_page()
    paste(other, TEXT, project)
    cut_off(other)
    select(other, "vile")
    other.keyboard.press("s")
    not_saved(other)
    held = hold_next_save(page, lambda: drag(page, "robbery"))
    page.keyboard.press("s")  # typed ahead for Smear, whose key goes to Praise
    server.command("shell", "-c", IMPORTS + CHANGE)

    reconnect(other)
    expect_spans(other, "vileRumour")
    held.continue_()
    for told in (other, page):
        expect(told.get_by_role("dialog")).to_contain_text("“Smear” was merged into “Rumour”.")
    saved(page)
    expect_spans(page, re.compile("^robbery(To label|Rumour)$"))  # by whether the page had given up waiting
    page.get_by_role("button", name="Go on").click()
    select(page, "worse")
    page.keyboard.press("s")
    expect(page.locator("#spans li").last).to_have_text("worsePraise")
