"""What finding near-duplicates adds to an import, and how many of the planted copies it finds.

The articles are unlabelled and name their language, which is the import at its quickest.
"""

import argparse
import json
import random
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.harness import ROOT
from benchmarks.transfer import WORDS, run

COPIES = 0.2  # of the articles
MOST_CHANGED, MOST_CUT = 0.03, 0.2  # of a copy's words
IMPORT = """
from unittest import mock
from django.core.management import call_command
with mock.patch("ml.text.resemblance.shingles", return_value=[]):
    call_command("import_articles", {path!r})
"""


def write_articles(path: Path, count: int) -> list[int]:
    """The sample articles' words, shuffled. Returns each article's story, which is the number of its first."""
    draw, stories = random.Random(0), list[int]()
    words = [word for file in sorted(ROOT.glob("annotator/samples/*")) for word in file.read_text("utf-8").split()]
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            stories.append(draw.choice(stories) if stories and draw.random() < COPIES else number)
            text = random.Random(stories[-1]).choices(words, k=WORDS)
            if stories[-1] != number:
                changed, kept = draw.uniform(0, MOST_CHANGED), round(WORDS * (1 - draw.uniform(0, MOST_CUT)))
                text = [draw.choice(words) if draw.random() < changed else word for word in text[:kept]]
            print(json.dumps({"text": f"Report {number}\n\n{' '.join(text)}", "language": "en"}), file=file)
    return stories


def measure(count: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        stories = write_articles(source := Path(name, "articles.jsonl"), count)
        for data in ("without", "with"):
            run(Path(name, data), "migrate")
        without = run(Path(name, "without"), "shell", "--command", IMPORT.format(path=str(source)))
        cost = run(Path(name, "with"), "import_articles", source)
        with closing(sqlite3.connect(Path(name, "with/db.sqlite3"))) as database:
            found = [story for (story,) in database.execute("SELECT story FROM annotator_article ORDER BY id")]
    copies = [number for number, story in enumerate(stories) if story != number]
    right = sum(found[number] is not None and found[number] == found[stories[number]] for number in copies)
    pairs = {(given, true) for given, true in zip(found, stories, strict=True) if given}
    print(
        f"{count:,} articles: {cost.seconds:.0f} s and {cost.megabytes:.0f} MB, against {without.seconds:.0f} s "
        f"({cost.seconds / without.seconds:.2f} times). Found {right:,} of {len(copies):,} copies, "
        f"and joined {len(pairs) - len(dict(pairs))} stories wrongly.",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, nargs="+", default=[10_000, 100_000])
    for count in parser.parse_args().articles:
        measure(count)


if __name__ == "__main__":
    main()
