"""Fill the configured database with a large project, in bulk. It has ten spans for each article.

python -m benchmarks.scale_data ARTICLES [--seconds S]

A run that was stopped goes on where it was. The people are `admin`, `reviewer`, `annotator` and so on, all with
harness.PASSWORD. The model versions have no files. To save time, every article and its work is there ten times, with
more line breaks at the end of its text.
"""

import argparse
import math
import os
import random
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

import django
import numpy as np

from ml.codebooks.files import built_in

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "propaganda_app.settings")
django.setup()

# ruff: noqa: E402
from django.contrib.auth.hashers import make_password
from django.core.management import call_command
from django.core.management.color import no_style
from django.core.management.commands import migrate
from django.db import connection, models, transaction

from annotator.db import search_index
from annotator.db.bulk import insert_like
from annotator.models import (
    Annotation,
    Article,
    Assignment,
    BlindingTrial,
    Edit,
    ModelVersion,
    Prediction,
    Role,
    Source,
    Suggestion,
    User,
)
from annotator.models.codebooks import UnderCodebook
from annotator.models.likely_mistakes import LikelyMistake
from annotator.models.search import ArticleTerms, SpanTerms
from annotator.services.corpus.imported_articles import title_of
from annotator.services.labelling import article_status
from annotator.services.labelling.walk import Walk
from annotator.services.team import people
from benchmarks import scale_texts
from benchmarks.harness import PASSWORD
from ml.text.documents import Label, text_hash

BATCH, COPIES, SPANS_PER_ARTICLE = 50, 10, 10  # a batch is of articles before they are copied
# In order of arrival: articles that came with their gold, those that the team has labelled, and those to do.
IMPORTED_UNTIL, LABELLED_UNTIL = 0.2, 0.8
STAGES = {"submitted": 0.79, "reviewed": 0.11, "disputed": 0.06, "awaiting": 0.03, "begun": 0.01}  # of the team's
PIECES_OF_WORK = {"new": 0, "reviewed": 3, "disputed": 2}  # else 1
SHARES = {"annotator": 25, "admin": 5, "former": 10, **{f"annotator{n}": 10 for n in range(2, 8)}}  # of their work
FORMER_UNTIL = 0.4
ARCHIVED, SKIPPED, SUGGESTED = 0.01, 0.02, 0.5  # shares of articles, and of people's work
UNSURE, COMMENTED, SUSPECTED = 0.02, 0.01, 0.01  # of spans
OUTLETS, VERSIONS = 60, 3
BEGAN, LASTED = datetime(2024, 1, 1, tzinfo=UTC), timedelta(days=700)

TECHNIQUES = list(built_in().techniques)
FREQUENCIES = [technique.frequency for technique in built_in().techniques.values()]
WALKED = {id: Walk(built_in(), tuple(built_in().lineage(id)[1:])).answers_to(id, direct=False) for id in TECHNIQUES}
IMPLIED = {id: Walk(built_in()).answers_to(id, direct=True) for id in TECHNIQUES}
BELIEFS = {id: {other: 0.7403 if other == id else 0.01998 for other in TECHNIQUES} for id in TECHNIQUES}
ANSWERS = {id: built_in().answer_probabilities(beliefs) for id, beliefs in BELIEFS.items()}
TABLES: list[Any] = [
    Article,
    Source,
    Assignment,
    Edit,
    Prediction,
    Suggestion,
    Annotation,
    BlindingTrial,
    LikelyMistake,
]


class Rows:
    """A batch's rows, with their ids given beforehand so that they can point to each other."""

    def __init__(self) -> None:
        self._last = {model: model.objects.aggregate(n=models.Max("pk"))["n"] or 0 for model in TABLES}
        self.of: defaultdict[Any, list[dict[str, Any]]] = defaultdict(list)

    def add(self, model: Any, **fields: Any) -> int:
        """All rows of a table name the same fields, in the same order."""
        pk = self._last[model] + len(self.of[model]) + 1
        under = {"stored_codebook_id": built_in().hash} if issubclass(model, UnderCodebook) else {}
        self.of[model].append({"id": pk, **under, **fields})
        return int(pk)

    def store(self) -> None:
        """With their copies and their index entries."""
        originals = self.of[Article]
        for model in TABLES:
            if rows := self.of[model]:
                insert_like(model(), list(rows[0]), [tuple(row.values()) for row in rows])
        search_index.refresh_articles([row["id"] for row in originals])
        search_index.add_work([row["id"] for row in self.of[Assignment]])
        for copy in range(1, COPIES):
            rows = [_again(row, copy, row["id"] + copy * len(originals)) for row in originals]
            insert_like(Article(), list(rows[0]), [tuple(row.values()) for row in rows])
            for model in (*TABLES[1:], ArticleTerms, SpanTerms):
                self._copy(model, copy)
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), TABLES):
                cursor.execute(statement)

    def _copy(self, model: Any, copy: int) -> None:
        """Within the database. Every id of a row of this batch moves on by the batch's rows in its table."""
        fields, quote = model._meta.concrete_fields, connection.ops.quote_name
        names = [quote(field.column) for field in fields]
        tables = [field.related_model or (model if field.primary_key else None) for field in fields]
        steps = [copy * len(self.of[table]) for table in tables]
        values = [f"{name} + {step}" if step else name for name, step in zip(names, steps, strict=True)]
        table, counted = quote(model._meta.db_table), model._meta.pk.related_model or model
        with connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(values)} FROM {table} "
                f"WHERE {quote(model._meta.pk.column)} BETWEEN %s AND %s ORDER BY 1",
                [self._last[counted] + 1, self._last[counted] + len(self.of[counted])],
            )


def _again(article: dict[str, Any], copy: int, pk: int) -> dict[str, Any]:
    text = article["text"] + "\n" * copy
    return article | {
        "id": pk,
        "public_id": str(10**9 + pk),
        "hash": text_hash(text),
        "length": len(text),
        "text": text,
    }


class Builder:
    def __init__(self, count: int) -> None:
        """For so many articles before they are copied."""
        self.count, self.project = count, people.default_project()
        draw = np.random.default_rng(1)
        place = np.arange(count) / count
        by_team = draw.choice(list(STAGES), count, p=list(STAGES.values()))
        self.stages = np.where(place < IMPORTED_UNTIL, "imported", np.where(place < LABELLED_UNTIL, by_team, "new"))
        self.lengths = scale_texts.lengths(draw, count)
        pieces = np.array([PIECES_OF_WORK.get(stage, 1) for stage in self.stages])
        self.spans = draw.poisson(0.9 * SPANS_PER_ARTICLE * count * self.lengths / (pieces @ self.lengths))
        single = self.lengths * (pieces == 1)
        self.spans += draw.multinomial(SPANS_PER_ARTICLE * count - pieces @ self.spans, single / single.sum())
        if not self.project.memberships.exists():
            self._found()
        self.users = dict(User.objects.values_list("username", "pk"))
        self.versions = list(self.project.versions.order_by("pk").values_list("pk", flat=True))

    @transaction.atomic
    def _found(self) -> None:
        password = make_password(PASSWORD)
        for name in (*SHARES, "reviewer"):
            user = User.objects.create(username=name, password=password, is_superuser=name == "admin")
            role = name if name in Role.values else Role.ANNOTATOR
            self.project.memberships.create(user=user, role=role, labels=name != "reviewer")
        for number in range(1, VERSIONS + 1):
            fields = {"recipe": "quick", "stored_codebook_id": built_in().hash, "labels": 0, "removed_at": BEGAN}
            ModelVersion.objects.create(project=self.project, number=number, folder_name=f"scale-{number}", **fields)

    @transaction.atomic
    def add_batch(self, first: int) -> None:
        self.rows, self.draw, texts = Rows(), random.Random(first), np.random.default_rng(first)
        upload = self.project.jobs.create(kind="import", state="done", title=f"news-{first}.jsonl", finished_at=BEGAN)
        for number in range(first, min(first + BATCH, self.count)):
            self.place = number / self.count
            self.now = BEGAN + self.place * LASTED
            self._article(number, scale_texts.write(texts, self.lengths[number]), upload.pk, upload.title)
        self.rows.store()
        lowest = self.rows.of[Article][0]["id"]
        article_status.refresh_all(self.project, range(lowest, lowest + COPIES * len(self.rows.of[Article])))

    def _article(self, number: int, text: scale_texts.Text, upload: int, name: str) -> None:
        draw, stage = self.draw, self.stages[number]
        labels = self._labels(text, self.spans[number]) if stage != "new" else []
        pk = self.rows.add(
            Article,
            project_id=self.project.pk,
            public_id=str(10**8 + number),
            hash=text_hash(text.text),
            title=title_of(text.text),
            length=len(text.text),
            words=len(text.starts),
            split=draw.choices(Article.Split.values, [8, 1, 1])[0],
            archived=draw.random() < ARCHIVED,
            wanted=2 if stage in ("reviewed", "disputed", "awaiting") else None,
            first_settled_at=self.now if stage in ("imported", "submitted", "reviewed") else None,
            text=text.text,
        )
        metadata = {"outlet": f"Outlet {int(OUTLETS ** draw.random())}", "date": self.now.date().isoformat()}
        brought = labels if stage == "imported" else None
        source = {"article_id": pk, "upload_id": upload, "name": name, "metadata": metadata}
        self.rows.add(Source, **source, labels=brought)
        shares = {name: share for name, share in SHARES.items() if name != "former" or self.place < FORMER_UNTIL}
        one, other, third = (self.users[name] for name in sorted(shares, key=lambda n: draw.expovariate(shares[n]))[:3])
        if stage not in ("imported", "new"):
            if draw.random() < SKIPPED:
                self._assignment(pk, third, 0, "open", "skipped")
            self._by_hand(pk, one, labels, is_submitted=stage != "begun")
        if stage in ("reviewed", "disputed"):
            kept = draw.sample(labels, round(0.7 * len(labels)))
            kept = [label if draw.random() < 0.7 else label._replace(technique=self._technique()) for label in kept]
            self._by_hand(pk, other, self._labels(text, len(labels), kept), is_submitted=True)
        if stage in ("imported", "reviewed"):
            self._gold(pk, labels, is_imported=stage == "imported")

    def _technique(self) -> str:
        return str(self.draw.choices(TECHNIQUES, FREQUENCIES)[0])

    def _labels(self, text: scale_texts.Text, count: int, kept: list[Label] | None = None) -> list[Label]:
        """About eight words each, as in PTC."""
        labels = {label.span: label for label in kept or ()}
        while len(labels) < count:
            first = self.draw.randrange(len(text.starts))
            last = min(first + int(self.draw.expovariate(1 / 7.5)), len(text.starts) - 1)
            label = Label(text.starts[first], text.ends[last], self._technique())
            labels[label.span] = label
        return sorted(labels.values())

    def _uuid(self) -> UUID:
        return UUID(int=self.draw.getrandbits(128))

    def _assignment(self, article: int, user: int | None, revision: int, status: str, place: str = "held") -> int:
        about = {"status": status, "place": place, "skip_reason": "not-news" if place == "skipped" else ""}
        return self.rows.add(
            Assignment,
            article_id=article,
            user_id=user,
            is_gold=not user,
            revision=revision,
            placed_at=self.now,
            **about,
        )

    def _edit(self, work: int, revision: int, kind: str, user: int | None) -> None:
        self.now += timedelta(seconds=self.draw.expovariate(1 / 12))
        about = {"revision": revision, "kind": kind, "user_id": user, "request_id": self._uuid()}
        self.rows.add(Edit, assignment_id=work, **about, created_at=self.now)

    def _annotation(self, work: int, label: Label, user: int | None, revision: int, **fields: Any) -> None:
        usual: dict[str, Any] = {
            "kind": "label",
            "answers": [],
            "suggestion_id": None,
            "comment": "",
            "unsure": False,
            "removed_in": None,
        }
        about = {"uid": self._uuid(), "author_id": user, "added_in": revision}
        self.rows.add(Annotation, assignment_id=work, **label._asdict(), **about, **usual | fields)

    def _gold(self, article: int, labels: list[Label], *, is_imported: bool) -> None:
        user = None if is_imported else self.users["reviewer"]
        kinds = ["import"] if is_imported else ["settle", "submit"]
        work = self._assignment(article, None, len(kinds), "submitted")
        for revision, kind in enumerate(kinds, 1):
            self._edit(work, revision, kind, user)
        for label in labels:
            self._annotation(work, label, user, 1, answers=IMPLIED[label.technique])
            self._suspect(work, label)

    def _by_hand(self, article: int, user: int, labels: list[Label], *, is_submitted: bool) -> None:
        """Each span is marked and then labelled, and so leaves two edits and two annotations."""
        draw, last = self.draw, 2 * len(labels) + is_submitted
        work = self._assignment(article, user, last, "submitted" if is_submitted else "open")
        suggestions = self._suggestions(work, labels) if draw.random() < SUGGESTED else iter(())
        for revision, label in zip(range(1, last, 2), labels, strict=False):
            self._edit(work, revision, "mark", user)
            self._annotation(work, label._replace(technique=""), user, revision, kind="open", removed_in=revision + 1)
            self._edit(work, revision + 1, "label", user)
            comment = " ".join(draw.sample(scale_texts.vocabulary()[:500], 6)) if draw.random() < COMMENTED else ""
            about = {"suggestion_id": next(suggestions, None), "comment": comment, "unsure": draw.random() < UNSURE}
            self._annotation(work, label, user, revision + 1, answers=WALKED[label.technique], **about)
            self._suspect(work, label)
        if is_submitted:
            self._edit(work, last, "submit", user)

    def _suggestions(self, work: int, labels: list[Label]) -> Iterator[int | None]:
        """The one on screen for each label. A tenth are withheld."""
        common = {"assignment_id": work, "version_id": self.versions[int(self.place / LABELLED_UNTIL * VERSIONS)]}
        prediction = self.rows.add(Prediction, **common, spans_hash="all", spans=[label.span for label in labels])
        for start, end, technique in labels:
            span, is_withheld = {"start": start, "end": end}, self.draw.random() < 0.1
            best = technique if self.draw.random() < (0.55 if is_withheld else 0.65) else self._technique()
            self.rows.add(BlindingTrial, **common, **span, withheld=is_withheld, suggested=best, decision=technique)
            shown = {"prediction_id": prediction, "techniques": BELIEFS[best], "answers": ANSWERS[best]}
            yield None if is_withheld else self.rows.add(Suggestion, **span, **shown)

    def _suspect(self, work: int, label: Label) -> None:
        if self.draw.random() < SUSPECTED:
            doubt = {"probability": self.draw.random() / 100, "suggested": TECHNIQUES[label.technique == TECHNIQUES[0]]}
            self.rows.add(LikelyMistake, assignment_id=work, **label._asdict(), **doubt)


def build(count: int, seconds: float = math.inf) -> bool:
    """Whether it is complete. One that is, is only migrated."""
    if count < BATCH * COPIES or count % COPIES:
        sys.exit(f"Give a multiple of {COPIES} articles, from {BATCH * COPIES}.")
    deadline = time.monotonic() + seconds
    call_command(migrate.Command(), verbosity=0)  # Django's own, which makes no backup first
    present = people.default_project().articles.count()
    if present != Source.objects.filter(name__startswith="news-").count() or present > count:
        sys.exit("This database holds other articles. Set PROPAGANDA_DATA or DATABASE_URL to an empty one.")
    builder = Builder(count // COPIES)
    for first in range(present // COPIES, builder.count, BATCH):
        if time.monotonic() > deadline:
            return False
        builder.add_batch(first)
    if connection.vendor == "postgresql":  # what autovacuum would do in the next minutes
        with connection.cursor() as cursor:
            cursor.execute("SELECT relname FROM pg_stat_user_tables WHERE n_ins_since_vacuum > 1000")
            for (table,) in cursor.fetchall():
                cursor.execute(f"VACUUM ANALYZE {connection.ops.quote_name(table)}")
    return True


def megabytes() -> float:
    sizes = {
        "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        "postgresql": "SELECT pg_database_size(current_database())",
    }
    with connection.cursor() as cursor:
        cursor.execute(sizes[connection.vendor])
        return float(cursor.fetchone()[0] / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=int)
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop after so long, with exit status 1")
    arguments = parser.parse_args()
    if not build(arguments.articles, arguments.seconds):
        sys.exit(f"Stopped at {Article.objects.count():,} articles. Run it again to go on.")


if __name__ == "__main__":
    main()
