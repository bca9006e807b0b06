"""From a check sample to a report, as a reviewer."""

import pytest
from playwright.sync_api import expect

from benchmarks.harness import ROOT, drag
from tests.browser.conftest import check_with_axe

FILL = f"""
import sys
sys.path.append({str(ROOT)!r})  # after the wheel
from tests.annotator.simulation import add_article
for outlet in ("Post", "Herald"):
    add_article(Project.objects.get(), "\\n".join([outlet + " word" * 90 + " vile"] * 2), dict(outlet=outlet))
"""


@pytest.mark.slow
def test_a_check_sample_is_drawn_labelled_and_shared(page, server):
    server.command("shell", "--command", FILL)
    page.goto("/projects/1/findings/")
    page.get_by_role("link", name="Plan a check sample").click()
    page.get_by_label("Herald").uncheck()
    page.get_by_role("button", name="Draw the sample").dblclick()
    expect(page.get_by_text("0 of 2 passages are labelled")).to_be_visible()
    check_with_axe(page)
    page.get_by_role("link", name="Label passages").click()
    for _ in range(2):
        expect(page.locator(".around")).to_contain_text("Post word")
        drag(page, "vile")
        expect(page.locator("#panel")).to_contain_text("vile")
        page.keyboard.press("l")
        expect(page.locator("#panel")).to_contain_text("Loaded language")
        with page.expect_navigation():
            page.keyboard.press("Control+Enter")
        page.goto("/projects/1/next/")

    page.goto("/projects/1/findings/")
    expect(page.get_by_role("region", name="Rates")).to_contain_text("10.9 to 10.9")
    check_with_axe(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download a report to share").click()
    assert "People have labelled 2 of them" in download.value.path().read_text()
