"""What an article with very many spans, or very many authors, costs: agreement, the review, and the model's cues.

python -m benchmarks.crowded_articles [--only PATTERN]

Requests are made within this process, on SQLite. Times are CPU seconds.
"""

import argparse
import json
import logging
import os
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import django

from benchmarks.harness import Server
from ml.codebooks.files import built_in
from ml.text.cues import cues
from ml.text.documents import Label

WORD, WORDS = 8, 20_000  # characters with the space; in the article
TECHNIQUES = list(built_in().techniques)
_draw = random.Random(0)
_vocabulary = ["".join(_draw.choices("abcdefghijklmnopqrstuvwxyz", k=WORD - 1)) for _ in range(3_000)]
TEXT = " ".join(_draw.choices(_vocabulary, k=WORDS))

Versions = Sequence[Sequence[Label]]


def over(first: int, last: int, number: int) -> Label:
    """From one word to another."""
    return Label(first * WORD, (last + 1) * WORD - 1, TECHNIQUES[number % len(TECHNIQUES)])


def in_a_row(count: int, longer: int = 0) -> list[Label]:
    return [over(5 * n, 5 * n + 1 + longer, n) for n in range(count)]


def nested(depth: int, longer: int = 0) -> list[Label]:
    return [over(n, 3 * depth - 2 * n + longer, n) for n in range(depth)]


def cases() -> Iterator[tuple[str, str, Versions]]:
    """What is done, to what kind of article, and each person's labels on it."""
    for count in (100, 1_000, 4_000):
        for action in ("agreement", "agreement/spans"):
            yield action, f"two people, {count:,} spans each", [in_a_row(count), in_a_row(count, longer=1)]
        yield "cues", f"{count:,} spans", [in_a_row(count)]
        yield "take all agreed", f"{count:,} spans", [in_a_row(count)] * 2
    for action in ("agreement", "agreement/spans", "review"):
        yield action, "200 authors, one span each", [[over(n % 50, n % 50 + n // 50, n)] for n in range(200)]
    for depth in (40, 400):
        yield "review", f"nested {depth} deep", [nested(depth), nested(depth, longer=1)]
        yield "cues", f"nested {depth} deep", [nested(depth)]


def prepare(server: Server, action: str, versions: Versions) -> Callable[[], Any]:
    """Import the article into a project of its own, and return what is to be timed."""
    from django.test import Client

    from annotator import worker
    from annotator.formats.files import gather
    from annotator.models import User
    from annotator.services.corpus import imports
    from annotator.services.team import people

    if action == "cues":
        return partial(cues, TEXT, [label.span for label in versions[0]])
    reviewer = User.objects.get_or_create(username="reviewer")[0]
    project = people.create_project(name=str(uuid4()), admin=reviewer)
    project.memberships.update(labels=False)
    records = (
        {"text": TEXT, "annotator": f"person {number}", "spans": [label._asdict() for label in labels]}
        for number, labels in enumerate(versions)
    )
    (path := server.folder / "labels.jsonl").write_text("\n".join(map(json.dumps, records)))
    worker.run_job(imports.start_import(project=project, user=None, upload=gather([path]), received=False).pk)
    article, client = project.articles.get(), Client(headers={"host": "localhost"})
    if article.assignments.submissions().count() != len(versions):
        raise RuntimeError("The import did not make one submission for each person.")
    client.force_login(reviewer)
    review = f"/articles/{article.pk}/review/"
    if action == "take all agreed":
        return partial(client.post, f"{review}rule/", {"action": "agreed", "request_id": uuid4()})
    return partial(client.get, review if action == "review" else f"/projects/{project.pk}/{action}/")


def measure(run: Callable[[], Any]) -> str:
    from django.db import connection
    from django.http import HttpResponse

    queries = []

    def counted(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        queries.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(counted):
        began = time.process_time()
        answer = run()
        figures = f"{time.process_time() - began:6.2f} s"
    if not isinstance(answer, HttpResponse):
        return figures
    if answer.status_code != 200 or "Counting…" in answer.text:
        raise RuntimeError(f"The page was not made in the request. Its status is {answer.status_code}.")
    return f"{figures} {len(queries):6,} queries {len(answer.content) / 1000:7,.0f} kB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="PATTERN", help="to match in “ACTION ARTICLE”")
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch, "data"))
        server.command("migrate")
        os.environ.update(server.environment, DJANGO_SETTINGS_MODULE="propaganda_app.settings")
        django.setup()
        logging.disable(logging.WARNING)
        for action in ("agreement", "agreement/spans", "review"):  # loads the templates
            prepare(server, action, [in_a_row(1), in_a_row(2)])()
        for action, about, versions in sorted(cases(), key=lambda case: case[0]):
            if re.search(only, f"{action} {about}"):
                print(f"{action:16} {about:30} {measure(prepare(server, action, versions))}", flush=True)


if __name__ == "__main__":
    main()
