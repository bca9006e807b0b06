"""Go through docs/tutorial.md in Chromium, and take its screenshots.

The articles are put together from the starter's model-written passages, whose marks stand in for people's labels.
"""

import argparse
import csv
import random
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import ROOT, Server, drag, launch_chromium
from ml.codebooks.starter import Example

SHARES = {"Harbour Post": 0.45, "Valley Courier": 0.15}  # of an invented outlet's lines that hold propaganda
ARTICLES, LINES, LABELLED, PASSAGES = 90, 24, 30, 40
BODIES = ["council", "harbour board", "school trust", "water company", "parish committee", "transport office"]
SUBJECTS = ["ferry timetable", "library budget", "sea wall", "market rents", "bus routes", "bridge repairs"]
DEEDS = ["discussed", "published a report on", "will vote next month on", "asked residents about", "reviewed"]

Marks = dict[str, tuple[int, int, str]]  # by a passage's text


def write_articles(path: Path) -> Marks:
    draw, marks = random.Random(1), Marks()
    passages = tomllib.loads((ROOT / "ml/codebooks/passages/ptc.toml").read_text("utf-8"))
    for technique in ("Loaded_Language", "Name_Calling,Labeling", "Exaggeration,Minimisation", "Doubt"):
        for before, span, after in (Example.parse(one) for one in passages[technique] if "\n" not in one):
            marks[before + span + after] = len(before), len(before + span), technique

    def plain() -> str:
        news = f"The {draw.choice(BODIES)} {draw.choice(DEEDS)} the {draw.choice(SUBJECTS)}"
        return f"{news}, at a meeting that {draw.randint(12, 240)} people attended."

    with path.open("w", encoding="utf-8", newline="") as file:
        (rows := csv.writer(file)).writerow(["headline", "body", "paper", "published"])
        for number in range(ARTICLES):
            outlet, share = list(SHARES.items())[number % 2]
            title = f"{draw.choice(BODIES).capitalize()} turns to the {draw.choice(SUBJECTS)}"
            lines = (draw.choice(list(marks)) if draw.random() < share else plain() for _ in range(LINES))
            rows.writerow([title, "\n\n".join([title, *lines]), outlet, f"2025-0{number % 3 + 1}-{number % 27 + 1:02}"])
    return marks


class Reader:
    """Someone who follows the tutorial. What would take them hours is done by the API."""

    def __init__(self, page: Page, server: Server, out: Path, marks: Marks) -> None:
        self.page, self.server, self.out, self.marks, self.token = page, server, out, marks, ""

    def shoot(self, name: str, height: int = 700) -> None:
        self.page.mouse.move(0, 0)
        self.page.screenshot(path=self.out / f"{name}.png", clip={"x": 0, "y": 0, "width": 1280, "height": height})

    def press(self, name: str) -> None:
        self.page.get_by_role("button", name=name, exact=True).click()

    def call(self, method: str, path: str, data: object = None) -> Any:
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.page.request.fetch(
            f"/api/v1/{path}", method=method, headers=headers, data=data, fail_on_status_code=True
        ).json()

    def label(self, count: int) -> None:
        for _ in range(count):
            work = self.call("POST", "projects/1/next/")
            text = self.call("GET", f"articles/{work['article']}/")["text"]
            at = 0
            for line in text.split("\n"):
                if line in self.marks:
                    start, end, technique = self.marks[line]
                    span = {"start": at + start, "end": at + end, "text": line[start:end], "technique": technique}
                    self.call("POST", f"assignments/{work['id']}/annotations/", span)
                at += len(line) + 1
            self.call("POST", f"assignments/{work['id']}/submit/")

    def add_articles(self, table: Path) -> None:
        self.shoot("start")
        self.page.goto("/projects/1/add/")
        self.page.locator("#upload-files [multiple]").set_input_files(table)
        self.page.locator("[name$=-outlet]").select_option("paper")
        self.press("Show it with these choices")
        self.page.get_by_text("Harbour Post ·").first.wait_for()
        self.shoot("preview", 560)
        self.press("Import")
        self.page.get_by_text("What came in").wait_for()

    def mark_and_retrain(self) -> None:
        self.server.wait_until_idle()
        self.page.goto("/projects/1/next/")
        lines = [line for line in self.page.locator("#text").inner_text().split("\n") if line in self.marks]
        for number, line in enumerate(lines[:2]):
            if number:
                self.page.keyboard.press("Enter")
                self.page.locator(".decision").wait_for()
            drag(self.page, line[slice(*self.marks[line][:2])])
            self.page.locator(".suggestion button").first.wait_for()
        self.shoot("editor")
        self.page.goto("/tokens/")
        self.page.get_by_label("What it is for").fill("Tutorial")
        self.press("Make token")
        self.token = self.page.locator("#secret").input_value()
        self.label(LABELLED)
        self.page.goto("/projects/1/models/")
        self.press("Retrain")
        self.page.get_by_text("It took over").wait_for()
        self.page.goto("/projects/1/models/")
        self.shoot("models", 560)

    def check_and_publish(self) -> None:
        self.page.goto("/projects/1/findings/")
        self.press("Read all articles")
        self.server.wait_until_idle()
        self.page.goto("/projects/1/findings/samples/")
        self.page.get_by_label("Passages of each group").fill(str(PASSAGES))
        self.shoot("sample")
        self.press("Draw the sample")
        self.page.get_by_text("passages are labelled").wait_for()
        self.label(PASSAGES * len(SHARES))
        self.page.goto("/projects/1/findings/")
        self.shoot("findings")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "docs/pictures")
    parser.add_argument("--data", type=Path, help="a new data folder, to keep the project")
    args = parser.parse_args()
    args.out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        marks = write_articles(table := Path(scratch, "news.csv"))
        with Server(args.data or Path(scratch, "data"), PROPAGANDA_API_RATE="100000") as server:
            page = launch_chromium(playwright).new_page(base_url=server.url, viewport={"width": 1280, "height": 700})
            page.set_default_timeout(300_000)
            server.create_admin(page)
            reader = Reader(page, server, args.out, marks)
            reader.add_articles(table)
            reader.mark_and_retrain()
            reader.check_and_publish()


if __name__ == "__main__":
    main()
