"""A real `serve` and a real Chromium, for the benchmarks and the browser tests alike."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

from playwright.sync_api import Browser, Page, Playwright

ROOT = Path(__file__).resolve().parent.parent
PASSWORD = "a passphrase for trials"

T = TypeVar("T")


def wait_for(check: Callable[[], T | None], seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Nothing came of {check} in {seconds} s")
        time.sleep(0.1)
    return result


class Server:
    def __init__(self, folder: Path, **environment: str) -> None:
        self.folder, self.log, self.port = folder, folder.with_suffix(".log"), 0
        self.environment = os.environ | environment | {"PROPAGANDA_DATA": str(folder)}
        self.environment.pop("DJANGO_SETTINGS_MODULE", None)

    def command(self, *arguments: object, check: bool = True) -> subprocess.CompletedProcess[str]:
        line = [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]
        return subprocess.run(line, env=self.environment, capture_output=True, text=True, check=check)

    def start(self) -> "Server":
        """On a free port, and after a stop on the same one again."""
        line = [sys.executable, str(ROOT / "manage.py"), "serve", "--port", str(self.port)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(line, env=self.environment, stdout=log, stderr=log, start_new_session=True)
        self.port = int(wait_for(lambda: re.search(r"running at http://127.0.0.1:(\d+)/", self.log.read_text()))[1])
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def stop(self) -> int:
        """As Ctrl-C in a terminal does."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(30)

    def create_admin(self, page: Page) -> None:
        page.goto(wait_for(lambda: re.search(r"http\S+/join/\S+", self.log.read_text()))[0])
        page.get_by_label("Username").fill("admin")
        for field in page.locator("[type=password]").all():
            field.fill(PASSWORD)
        page.get_by_role("button", name="Create account").click()
        page.wait_for_url("**/projects/**")


def launch_chromium(playwright: Playwright) -> Browser:
    """The one named by CHROMIUM, else the machine's, else Playwright's own, which is fetched if need be."""
    names = [os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None and not Path(playwright.chromium.executable_path).exists():
        fetched = subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)
        if fetched.returncode:
            raise FileNotFoundError("No Chromium was found or could be fetched. Install one, or name it in CHROMIUM.")
    return playwright.chromium.launch(executable_path=path)


# Scrolls to a passage, and gives the points just inside its first and its last character.
_ENDS = """quote => {
  const text = document.querySelector("#text");
  const box = (unit) => {
    for (const { firstChild: node } of text.children) {
      if (unit >= node.length) { unit -= node.length; continue; }
      const range = new Range();
      range.setStart(node, unit);
      range.setEnd(node, unit + 1);
      return [...range.getClientRects()].at(-1);
    }
  };
  const start = typeof quote === "string" ? text.textContent.indexOf(quote) : quote[0];
  const end = typeof quote === "string" ? start + quote.length : quote[1];
  const reader = document.querySelector("#reader");
  const [top, bottom] = [box(start).top, box(end - 1).bottom];
  if (top < reader.offsetTop + 60 || bottom > innerHeight - 60) reader.scrollTop += top - reader.offsetTop - 80;
  const [first, last] = [box(start), box(end - 1)];
  return [[first.left + 1, first.top + first.height / 2], [last.right - 1, last.top + last.height / 2]];
}"""


def drag(
    page: Page, passage: str | tuple[int, int], *, backwards: bool = False, modifier: Literal["Alt"] | None = None
) -> None:
    """Select with the mouse a passage, given by its words or by its UTF-16 offsets."""
    page.wait_for_function("() => document.querySelector('#text p') && document.fonts.status === 'loaded'")
    origin, target = page.evaluate(_ENDS, passage)[:: -1 if backwards else 1]
    page.mouse.move(*origin)
    page.mouse.down()
    page.mouse.move(*target, steps=2)
    if modifier:
        page.keyboard.down(modifier)
    page.mouse.up()
    if modifier:
        page.keyboard.up(modifier)
