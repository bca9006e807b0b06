"""A lead's round of the dashboard, with real workers."""

import pytest
from playwright.sync_api import expect

from benchmarks.harness import ROOT, wait_for
from tests.browser.conftest import check_with_axe

pytestmark = pytest.mark.slow
FILL = f"""
import sys
sys.path.append({str(ROOT)!r})  # after the wheel
from tests.annotator.simulation import fill
fill(Project.objects.get())
"""
DOUBT_ANOTHER = """
INSERT INTO annotator_suspect (assignment_id, start, "end", technique, probability, suggested)
SELECT label.assignment_id, label.start, label."end", label.technique, 0.5, 'Bandwagon,Reductio_ad_hitlerum'
FROM annotator_annotation label JOIN annotator_suspect known ON known.assignment_id = label.assignment_id
WHERE label.start != known.start LIMIT 1
"""


def test_from_automatic_retraining_to_mistakes_and_findings(page, server):
    server.command("shell", "--command", FILL)
    page.goto("/projects/1/models/")
    page.get_by_label("After every").fill("10")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Automatic retraining is on")).to_be_visible()
    wait_for(lambda: "Follow it" in page.request.get("/projects/1/models/").text())
    page.reload()
    page.get_by_role("link", name="Follow it").click()
    expect(page.get_by_text("It took over from starter")).to_be_visible()
    expect(page.get_by_role("region", name="Confusion matrix")).to_contain_text("Slogans")

    page.goto("/projects/1/mistakes/")
    page.get_by_role("button", name="Check the labels").click()
    expect(page.get_by_text("Checked 10 articles")).to_be_visible()
    expect(page.locator("mark")).to_have_text(["disgraceful"])
    check_with_axe(page)
    server.query(DOUBT_ANOTHER)
    page.reload()
    page.get_by_role("button", name="Dismiss").first.hover()
    for count in (1, 2):  # a double click, between whose halves the next row has moved up
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("mark")).to_have_count(1)
    page.reload()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("No label is in doubt")).to_be_visible()
    page.get_by_role("link", name="Dismissed 2").click()
    page.get_by_role("link", name="Open").first.click()
    expect(page.locator("#panel")).to_contain_text("disgraceful")

    page.goto("/projects/1/findings/")
    page.get_by_role("button", name="Read all articles").click()
    expect(page.get_by_text("has read 18 of 18 articles")).to_be_visible()
    page.get_by_label("Group by").select_option("date")
    expect(page.locator(".legend")).to_have_text("PeopleModel (v2 quick), unchecked")
    check_with_axe(page)

    page.goto("/projects/1/search/")
    page.get_by_label("Words").fill("disgrace")
    page.get_by_label("Technique").select_option(label="Appeal to authority")
    expect(page.locator("mark")).to_have_text(["disgraceful"])
    check_with_axe(page)

    for name in ("dashboard", "agreement", "agreement/spans", "pull"):
        page.goto(f"/projects/1/{name}/")
        check_with_axe(page)


FAIL_THE_AUDIT = "UPDATE annotator_job SET state = 'failed', error = 'The disk was full.' WHERE kind = 'audit'"


def test_the_operations_page_keeps_up_and_retries_a_job(page, server):
    """It takes up the jobs and the model that the round above has left."""
    page.goto("/projects/1/models/")
    page.get_by_role("link", name="Operations").click()
    expect(page.get_by_text("Everything is running")).to_be_visible()
    expect(page.get_by_role("row", name="Background worker")).to_contain_text("v2 quick")
    page.get_by_role("link", name="Unfinished").focus()
    server.query(FAIL_THE_AUDIT)
    audit = page.get_by_role("row").filter(has=page.get_by_role("link", name="Checking the labels"))
    expect(audit).to_contain_text("The disk was full.")
    expect(page.get_by_text("Everything is running")).to_be_hidden()
    expect(page.get_by_role("link", name="Unfinished")).to_be_focused()
    check_with_axe(page)

    audit.get_by_role("button", name="Retry").click()
    expect(audit).to_contain_text("Done")
    page.context.set_offline(True)
    expect(page.get_by_text("this page is out of date")).to_be_visible()
