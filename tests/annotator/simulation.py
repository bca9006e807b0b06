"""Articles with simulated work on them, written in bulk."""

import random

from annotator.db import search_index
from annotator.models import Annotation, Assignment, BlindingTrial, ModelVersion, Source, User
from annotator.services.labelling import article_status
from annotator.services.labelling.walk import Walk
from ml.codebooks.files import built_in
from ml.text.documents import Label, text_hash
from tests import corpus

CONFUSING = "pushes"
SLIPS = 0.02  # at every other question
MODEL_IS_RIGHT = 0.5
FOLLOWING = 0.4  # of shown suggestions, whatever the person would have chosen


def add_article(project, text, *sources, split="train"):
    """Each source is its metadata."""
    hash = text_hash(text)
    fields = {"title": text[:40], "length": len(text), "words": len(text.split()), "split": split}
    article = project.articles.create(public_id=hash[:30], hash=hash, text=text, **fields)
    upload = project.jobs.get_or_create(kind="import", state="done", title="simulated")[0]
    Source.objects.bulk_create(Source(article=article, upload=upload, metadata=metadata) for metadata in sources)
    search_index.refresh_articles([article.pk])
    return article


def add_work(article, user, labels, *, direct=(), status="submitted", **fields):
    """Without a user it is the gold. The labels in `direct` were given by a direct key."""
    codebook = article.project.codebook
    work = Assignment.objects.create(article=article, user=user, is_gold=not user, status=status, revision=1, **fields)
    rows = []
    for label in map(Label._make, labels):
        walk = Walk(codebook) if label in direct else Walk(codebook, tuple(codebook.lineage(label.technique)[1:]))
        answers = walk.answers_to(label.technique, direct=label in direct)
        rows.append(
            Annotation(
                assignment=work,
                **label._asdict(),
                kind="label",
                answers=answers,
                stored_codebook_id=codebook.hash,
                added_in=1,
            )
        )
    Annotation.objects.bulk_create(rows)
    search_index.add_work([work.pk])
    article_status.refresh_status(article)
    return work


def add_version(project, number=1):
    """One that cannot be loaded."""
    fields = {
        "recipe": "quick",
        "folder_name": f"{project.pk}-{number}",
        "stored_codebook_id": project.stored_codebook_id,
        "labels": 0,
        "languages": ["en"],
    }
    return ModelVersion.objects.create(project=project, number=number, **fields)


def _judge(truth, draw):
    node = built_in().root
    while question := built_in().questions.get(node):
        right = [answer for answer in question.answers if answer in built_in().path(truth)]
        is_guess = node == CONFUSING or not right or draw.random() < SLIPS
        node = draw.choice(question.answers if is_guess else right).to
    return node


def simulate(project, people, *, count=60, spans=16, seed=0):
    """People who guess at one question, and follow the model. Returns the pull that this comes to.

    It is known because the simulation has each person's own judgement of the spans where they saw the suggestion too.
    """
    draw, techniques, version = random.Random(seed), list(built_in().techniques), add_version(project)
    trials, unlike = [], []
    for number in range(count):
        article = add_article(project, f"{number:04} " + "some words " * spans)
        truths = draw.choices(techniques, k=spans)
        for person in people:
            labels, decided = [], []
            for place, truth in enumerate(truths):
                suggested = truth if draw.random() < MODEL_IS_RIGHT else draw.choice(techniques)
                own, withheld = _judge(truth, draw), draw.random() < 0.3
                decision = suggested if not withheld and draw.random() < FOLLOWING else own
                span = {"start": 5 + 11 * place, "end": 15 + 11 * place}
                unlike.append(own != suggested)
                labels.append(Label(**span, technique=decision))
                decided.append(
                    BlindingTrial(version=version, withheld=withheld, suggested=suggested, decision=decision, **span)
                )
            work = add_work(article, person, labels)
            for trial in decided:
                trial.assignment = work
            trials += decided
    BlindingTrial.objects.bulk_create(trials)
    return FOLLOWING * sum(unlike) / len(unlike)


def fill(project):
    """Something for every page: a simulated team, and the tiny corpus as gold with one wrong label."""
    simulate(project, [User.objects.create_user(name) for name in ("first", "second")], count=8)
    for number in range(10):
        document = corpus.document(number)
        labels = [*document.labels]
        if number == 0:
            labels[1] = labels[1]._replace(technique="Appeal_to_Authority")
        about = {"outlet": corpus.TOWNS[number % 2], "date": f"2025-0{1 + number % 3}-01"}
        add_work(add_article(project, document.text, about), None, labels)
