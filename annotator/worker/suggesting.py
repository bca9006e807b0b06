"""What the editor asks of a model."""

from contextlib import suppress
from itertools import compress

from django.db import transaction

from annotator.models import Article, Assignment, Job, Project
from annotator.services.jobs import jobs
from annotator.services.jobs.runner import Work
from annotator.services.labelling import precedents, predictions, proposals
from annotator.services.learning import training, versions
from annotator.worker.loaded_models import load, serving, watching
from ml.errors import Damaged
from ml.progress import Progress
from ml.store.manifest import Manifest

INDEXED_AT_ONCE = 10  # articles


def _suggest(job: Job, progress: Progress) -> None:
    assignment = Assignment.objects.select_related("article__project").filter(pk=job.subject or 0).first()
    if assignment is None or not (found := serving(assignment.article.project, progress)):
        return
    (version, model), language = found, assignment.article.written_in
    spans = predictions.spans_of(assignment)
    if spans and version.serves(language) and not predictions.find(assignment, version, spans):
        probabilities = model.predict(assignment.article.text, spans, language)
        innocent = list(compress(spans, model.innocent(assignment.article.text, spans, language)))
        with transaction.atomic():  # one wait for the write lock, and one for the disk
            predictions.store(assignment, version, spans, probabilities, innocent)
            jobs.finish(job, Job.State.DONE)


def _prepare(job: Job, progress: Progress) -> None:
    article = Article.objects.filter(pk=job.subject or 0).first()
    if article is None or not (version := versions.active_version(article.project)):
        return
    if not version.serves(language := article.written_in):
        return
    with suppress(Damaged), watching(version):  # the page then asks the version that takes its place
        manifest = Manifest.read(version.folder)
        if not manifest.no_finder and not article.scans.filter(version=version).exists():
            proposals.store_scan(article, version, load(version, progress).propose(article.text, language))
        elif manifest.recipe.has_frozen_encoder:
            load(version, progress).prepare(article.text, language)


def _index(job: Job, progress: Progress) -> None:
    """A few articles at a time, so that other work gets its turn."""
    from ml.neural.likeness import Likeness

    project = Project.objects.get(jobs=job)
    if project.jobs.filter(kind=Job.Kind.IMPORT, state=Job.State.RUNNING).exists():
        return  # which labels are the newest is not known yet, and the next article that is opened asks again
    likeness = Likeness(training.quick_recipe_of(project), progress)
    waiting = precedents.unencoded(project, likeness.encoder, likeness.recipe.languages)
    for work in Assignment.objects.filter(pk__in=waiting[:INDEXED_AT_ONCE]).select_related("article"):
        text, language = work.article.text, work.article.written_in
        vectors = {row.pk: likeness.vector(text, row.span, language) for row in work.annotations.live().labels()}
        precedents.store_vectors(work, vectors, likeness.encoder)
    if waiting[INDEXED_AT_ONCE:]:
        jobs.enqueue(Job.Kind.INDEX, project=project, subject=project.pk)
    if waiting:
        jobs.finish(job, Job.State.DONE, report={"encoded": len(waiting[:INDEXED_AT_ONCE])})


WORK: dict[str, Work] = {
    Job.Kind.SUGGEST: _suggest,
    Job.Kind.PREPARE: _prepare,
    Job.Kind.INDEX: _index,
}
