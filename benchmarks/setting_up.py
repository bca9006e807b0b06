"""The set-up that the benchmarks of one person and one model share."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import Server, launch_chromium


@contextmanager
def with_model(description: str | None) -> Iterator[Server]:
    """Not yet started, on a data folder that is thrown away, and with the model that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model", type=Path, help="the folder of a trained model")
    model = parser.parse_args().model.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch, "data"))
        server.command("install_model", model, "--activate")
        yield server


@contextmanager
def admins_page(server: Server, stopwatch: str, *, width: int, height: int) -> Iterator[Page]:
    """Start the server and sign in. The script `stopwatch` runs before each page's own."""
    with server, sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(60_000)
        page.add_init_script(stopwatch)
        server.create_admin(page)
        yield page
