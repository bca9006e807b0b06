"""The pages of tokens, the reference and exports, and the guide's examples as they are printed."""

import json
import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from annotator.api.examples import EXAMPLES
from benchmarks.harness import ROOT, wait_for
from tests.browser.conftest import check_with_axe


def make_token(page, name):
    page.goto("/tokens/")
    page.get_by_label("What it is for").fill(name)
    page.get_by_role("button", name="Make token").click()
    return page.get_by_label("shown only this once").input_value()


@pytest.mark.slow
def test_the_reference_sends_a_request_with_a_new_token(page, server):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    token = make_token(page, "Trying out")
    check_with_axe(page)
    page.get_by_role("link", name="The API’s manual").click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(token)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close", exact=True).last.click()
    page.get_by_text("Check your token").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"token": "Trying out"')
    check_with_axe(page)
    page.get_by_text("Mark or label a span").first.click()
    page.get_by_role("button", name="Try it out").click()
    assert json.loads(page.locator("textarea.body-param__text").input_value()) == EXAMPLES["mark_or_label_a_span"]
    page.get_by_text("/assignments/{assignment}/undo/").first.click()
    page.get_by_role("button", name="Try it out").click()
    expect(page.locator("textarea.body-param__text").first).to_have_value("{}")
    assert all(address.startswith((server.url, "data:")) for address in addresses)


@pytest.mark.slow
def test_the_guides_examples_run_and_their_labels_can_be_downloaded(page, server, tmp_path):
    token = make_token(page, "Guide")
    headers = {"Authorization": f"Bearer {token}"}
    wait_for(lambda: page.request.get("/api/v1/projects/1/models/", headers=headers).json()["results"])
    wait_for(lambda: server.query("SELECT 1 FROM annotator_worker WHERE queue = 'suggest'"))
    examples = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.DOTALL))

    def run(*command):
        environment = os.environ | {"API": f"{server.url}/api/v1", "TOKEN": token, "NO_PROXY": "127.0.0.1"}
        done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    wait_for(lambda: '"text":"traitors"' in run("bash", "-ec", examples["sh"]))  # at first the model may be loading
    assert run(sys.executable, "-c", examples["python"]).splitlines() == [
        "done 1 imported, 0 refused",
        "admin Loaded_Language shameful",
    ]

    page.goto("/projects/1/export/")
    page.get_by_label("Whose labels").select_option(label="admin")
    expect(page.locator("#export")).to_contain_text("that admin has submitted")
    check_with_axe(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.suggested_filename == "my-project-admin.csv"
    assert '"shameful"' in download.value.path().read_text("utf-8")

    (shared := tmp_path / "article.html").write_bytes(page.request.get("/work/1/html/").body())
    page.goto(shared.as_uri())
    expect(page.locator("mark")).to_have_text("shameful")
    check_with_axe(page)
