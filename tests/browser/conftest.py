"""Browser tests are never skipped: without a Chromium they fail."""

import json
import os
from uuid import uuid4

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from benchmarks.harness import Server, Team, drag, launch_chromium

PATIENCE = 180_000  # ms; a test may wait for a training, on cores that it shares with three others
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture(scope="module")
def data_folder(tmp_path_factory, copy_started):
    return copy_started(tmp_path_factory.mktemp("server") / "data")


@pytest.fixture(scope="module")
def server(data_folder, installed):
    """The wheel, away from the checkout."""
    kind = Team if os.environ.get("TEST_DATABASE_URL") else Server
    server = kind(data_folder, PYTHONPATH="")
    server.program = [installed]
    with server:
        yield server
    assert "Traceback" not in server.log.read_text()


def admin_session(browser, server):
    """The cookies of the admin, who is set up through the one-time link."""
    with browser.new_context() as context:
        server.create_admin(context.new_page())
        return context.storage_state()


@pytest.fixture(scope="module")
def session(browser, server):
    return admin_session(browser, server)


@pytest.fixture
def page(browser, server, session):
    with browser.new_context(
        base_url=server.url, storage_state=session, viewport={"width": 1280, "height": 720}
    ) as context:
        context.set_default_timeout(PATIENCE)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        yield page
        assert errors == []


def paste(page, text, project=1, is_unique=False):
    page.goto(f"/projects/{project}/add/")
    page.locator("textarea").fill(text if is_unique else f"{text}\n{uuid4()}")
    page.get_by_role("button", name="Add and open").click()
    page.wait_for_url("**/articles/**")


def mark(page, passage, **how):
    """Mark a passage and wait for its suggestion."""
    page.wait_for_selector("#spans [data-count]:not(:empty)", state="attached")
    count = page.locator("#spans li").count()
    drag(page, passage, **how)
    expect(page.locator("#spans li")).to_have_count(count + 1)
    expect(page.locator(".suggestion button")).to_have_count(3)


def expect_spans(page, *spans):
    """Each is the quote followed by its tags."""
    expect(page.locator("#spans li")).to_have_text(list(spans))


def exported(page, project=1):
    return [json.loads(line) for line in page.request.get(f"/projects/{project}/export/jsonl/").text().splitlines()]


def check_with_axe(page):
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        results = Axe().run(page, options={"preload": False})  # preloading would inject styles, against the CSP
        assert results.violations_count == 0, f"{page.url}\n{results.generate_report()}"


class Finger:
    """Touch events as the browser gets them from a screen."""

    def __init__(self, page):
        self.page, self.session = page, page.context.new_cdp_session(page)

    def _send(self, kind, *points):
        self.session.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]}
        )

    def tap(self, point):
        self.page.touchscreen.tap(*point)

    def slide(self, origin, target, wait_for=None):
        """With `wait_for`, it stays pressed until that selector shows."""
        self._send("touchStart", origin)
        if wait_for:
            self.page.wait_for_selector(wait_for)
        for step in range(1, 6):
            self._send("touchMove", [a + (b - a) * step / 5 for a, b in zip(origin, target, strict=True)])
        self._send("touchEnd")
