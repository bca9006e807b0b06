"""What a project's model learns from, and freezing that for a training run."""

import hashlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from django.db.models import Q, QuerySet

from annotator.db import locks
from annotator.models import Annotation, Article, Assignment, Project, Snapshot
from annotator.services.learning import versions
from ml.codebooks.codebook import Codebook
from ml.codebooks.files import built_in, from_data
from ml.codebooks.mapping import mapping
from ml.measures.held_out import OWN, REFERENCE, TRAIN
from ml.store.folders import move_into_place, require_room
from ml.text.documents import Document, snapshot_line

BATCH = 200


def with_settled_rows(articles: QuerySet[Article]) -> Iterator[tuple[Article, list[Annotation]]]:
    """Each article with its settled annotations, at the revision that was settled when it was read."""
    pks = iter(list(articles.order_by("pk").values_list("pk", flat=True)))
    while batch_pks := list(islice(pks, BATCH)):
        rows = defaultdict(list)
        with locks.one_moment():  # or an article that is purged meanwhile would seem to have no labels
            batch = list(Article.objects.filter(pk__in=batch_pks).select_related("settled", "project").order_by("pk"))
            revisions = {article.settled.pk: article.settled.revision for article in batch if article.settled}
            for row in Annotation.objects.filter(assignment__in=revisions):
                if row.existed_at(revisions[row.assignment_id]):
                    rows[row.assignment_id].append(row)
        for article in batch:
            yield article, rows[article.settled_id or 0]


def articles_by_role(project: Project) -> dict[str, QuerySet[Article]]:
    """The project's settled articles and its references' gold. Test articles have no role: they stay unseen.

    Where a text is in both, the project's labels win, and it is held out if either holds it out.
    """
    references = list(project.learns_from.all())
    own = project.articles.settled()
    borrowed = Article.objects.settled().filter(project__in=references, status=Article.Status.GOLD)
    borrowed = borrowed.exclude(hash__in=own.values("hash"))
    held_out = Article.objects.filter(project__in=[project, *references]).exclude(split=Article.Split.TRAIN)
    both = Article.objects.filter(Q(pk__in=own) | Q(pk__in=borrowed))
    return {
        TRAIN: both.exclude(hash__in=held_out.filter(archived=False).values("hash")),
        OWN: own.filter(split=Article.Split.DEV),
        REFERENCE: borrowed.filter(split=Article.Split.DEV),
    }


def freeze(project: Project) -> Snapshot:
    """Write the project's codebook and articles to a file named by its hash, and store its Snapshot."""
    heading = json.dumps({"codebook": project.codebook.as_data()}).encode() + b"\n"
    snapshot = Snapshot(project=project, articles=0, labels=0, characters=0)
    snapshot.path.parent.mkdir(exist_ok=True)
    digest, seen = hashlib.sha256(heading), set()
    with tempfile.TemporaryDirectory(dir=snapshot.path.parent, prefix=".draft-") as folder:
        draft = Path(folder, "snapshot")
        with draft.open("wb") as file:
            file.write(heading)
            for role, articles in articles_by_role(project).items():
                for work, document in documents(articles, project.codebook):
                    if document.hash in seen:  # in two references
                        continue
                    seen.add(document.hash)
                    line = snapshot_line(document, role=role, assignment=work.pk, revision=work.revision).encode()
                    file.write(line)
                    digest.update(line)
                    if role == TRAIN:
                        snapshot.articles += 1
                        snapshot.labels += len(document.labels)
                        snapshot.characters += len(document.text)
        require_room(draft)  # before hours of training, whose model would take the last of the disk
        snapshot.hash = digest.hexdigest()
        with versions.files_lock():
            snapshot.save()  # first, so that a crash leaves no file that the sweep does not know
            move_into_place(draft, snapshot.path)
    return snapshot


def codebook_in(snapshot: Snapshot) -> Codebook:
    """The codebook that a snapshot's labels are in. One of format 1 names none, and has PTC's."""
    with snapshot.path.open("rb") as file:
        first = json.loads(file.readline() or "{}")
    return from_data(first["codebook"]) if "codebook" in first else built_in()


def documents(articles: QuerySet[Article], codebook: Codebook) -> Iterator[tuple[Assignment, Document]]:
    """The settled ones of these articles as documents in a codebook's terms, each with the work that settles it."""
    for article, rows in with_settled_rows(articles):
        if article.settled:  # or it was reopened just now
            yield article.settled, mapping(article.project.codebook, codebook).document(_document(article, rows))


def _document(article: Article, rows: list[Annotation]) -> Document:
    labels = tuple(row.label for row in rows if row.kind == Annotation.Kind.LABEL)
    negatives = tuple(row.span for row in rows if row.kind == Annotation.Kind.NONE)
    unjudged = tuple(row.span for row in rows if row.kind == Annotation.Kind.UNJUDGEABLE)
    return Document(article.public_id, article.text, labels, negatives, unjudged, article.written_in)
