import json

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import check_with_axe

TABLE = "id,original,translation\n1,Sie lügen schon wieder über alles.,They are lying about everything again.\n"
LABELLED = {"text": "A vile plan by fools.", "label": [[2, 6, "LL"], [15, 20, "PERSON"]]}


@pytest.mark.slow
def test_an_upload_asks_for_its_column_and_its_techniques(page, tmp_path):
    (tmp_path / "news.csv").write_text(TABLE, encoding="utf-8")
    (tmp_path / "ana.jsonl").write_text(json.dumps(LABELLED))
    page.goto("/projects/1/add/")
    check_with_axe(page)
    page.get_by_role("radio", name="Their authors’ submissions").check()
    page.locator("#upload-files [multiple]").set_input_files([tmp_path / "news.csv", tmp_path / "ana.jsonl"])

    expect(page.get_by_role("cell", name="They are lying about everything again.")).to_be_visible()
    page.get_by_role("group", name="news.csv", exact=True).get_by_role("combobox").first.select_option("translation")
    page.get_by_role("button", name="Show it with these choices").click()
    expect(page.get_by_role("heading", name="They are lying about everything again.")).to_be_visible()
    check_with_axe(page)
    page.get_by_role("button", name="Import", exact=True).dblclick()

    expect(page.get_by_text("The rest needs a choice from you.")).to_be_visible()
    check_with_axe(page)
    page.get_by_label("LL 1 label").select_option(label="Loaded language")
    page.get_by_label("PERSON").select_option(label="Ignore these labels")
    page.get_by_role("button", name="Import with these choices").click()

    expect(page.get_by_text("Imported into “My project”.")).to_be_visible()
    expect(page.locator(".figures dd")).to_have_text(["2", "1 not final", "0", "0", "0"])
    expect(page.get_by_text("Labelled by ana (1 article).")).to_be_visible()
    page.get_by_role("link", name="See the articles").click()
    expect(page.get_by_role("link", name="They are lying about everything again.")).to_be_visible()


def test_a_corrected_file_asks_whether_to_replace(page, tmp_path):
    for end in (6, 11):
        (tmp_path / "all.jsonl").write_text(json.dumps({"text": "A vile scam.", "label": [[2, end, "Doubt"]]}))
        page.goto("/projects/1/add/")
        page.locator("#upload-files [multiple]").set_input_files(tmp_path / "all.jsonl")
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.locator(".figures")).to_be_visible()

    expect(page.get_by_role("radio", name="Replace the earlier labels")).to_be_checked()
    check_with_axe(page)
    page.get_by_role("button", name="Import with these choices").dblclick()
    expect(page.get_by_text("Removed 1 label that earlier uploads had brought.")).to_be_visible()

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Take back").click()
    expect(page.get_by_text("Put back 1 label that it had replaced.")).to_be_visible()
