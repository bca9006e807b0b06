"""The work of project passes (scanning, ranking, checking labels), and of counting a large project's reports.

A pass is a generator that keeps its position in `job.params`. Wherever it yields, it can be dropped and called anew.
"""

import random
import threading
import time
from collections.abc import Callable, Iterator

from django.db.models import Q

from annotator.models import Article, Job, ModelVersion, Project
from annotator.services.findings import check_samples, stored_reports
from annotator.services.jobs import jobs, project_passes
from annotator.services.jobs.runner import Work
from annotator.services.labelling import proposals
from annotator.services.learning import likely_mistakes, ranking, snapshots, training, versions
from annotator.worker.loaded_models import load
from annotator.worker.training import fit_quickly
from ml.codebooks.mapping import mapping
from ml.measures import mistakes, uncertainty
from ml.measures.held_out import FOLDS
from ml.progress import Progress

SHORT_TURN, LONG_TURN = 1.0, 30.0  # seconds that a pass may run while another job waits, or only another pass
_counting = threading.Lock()

ProjectPass = Callable[[Job, Progress], Iterator[None]]


def _in_turns(project_pass: ProjectPass) -> Work:
    """Make a pass pause while other jobs wait, since a training can hold the worker's only other thread for days."""

    def work(job: Job, progress: Progress) -> None:
        began = None
        for _ in project_pass(job, progress):
            began = began or time.monotonic()
            seconds = time.monotonic() - began
            if seconds >= SHORT_TURN and project_passes.is_in_the_way(job, of_passes=seconds >= LONG_TURN):
                project_passes.give_way(job)
                return

    return work


def _remaining(job: Job, place: str, pks: list[int], stage: str, progress: Progress) -> Iterator[Article]:
    """The articles of `pks` that are not done yet. `job.params[place]` counts those done, across pauses."""
    while (done := job.params.get(place, 0)) < len(pks):
        progress(stage, done, len(pks))
        job.params[place] = done + 1
        yield from Article.objects.filter(pk=pks[done])


def _scan(job: Job, progress: Progress) -> Iterator[None]:
    """A job that helps takes the articles in a random order, and each skips what another has read meanwhile."""
    version = ModelVersion.objects.get(pk=job.params["version"])
    model = load(version, progress)
    articles = Project.objects.get(jobs=job).articles.current().filter(language__in=version.languages)
    unread, helped = articles.exclude(scans__version=version), Job.objects.filter(pk=job.subject or job.pk).unfinished()
    total, pks = articles.count(), sorted(unread.values_list("pk", flat=True))
    if job.kind == Job.Kind.HELP_SCAN:
        random.shuffle(pks)
    for done, pk in enumerate(pks, total - len(pks)):
        progress("Reading the articles", done, total)
        for article in unread.filter(pk=pk):
            if not helped.exists():
                return
            proposals.store_scan(article, version, model.propose(article.text, article.written_in))
        yield


def _help(job: Job, progress: Progress) -> None:
    """It is of use only on a worker that is not reading this project already."""
    reading = Job.objects.filter(Q(pk=job.subject) | Q(kind=job.kind, subject=job.subject), state=Job.State.RUNNING)
    if reading.filter(worker=job.worker).exclude(pk=job.pk).exists():
        project_passes.give_way(job)
    else:
        _in_turns(_scan)(job, progress)


def _rank(job: Job, progress: Progress) -> Iterator[None]:
    project = Project.objects.get(jobs=job)
    version = ModelVersion.objects.get(pk=job.params["version"])
    if "sample" not in job.params:
        job.params["sample"] = ranking.draw_sample(project, afresh=job.params["afresh"])
    for article in _remaining(job, "ranked", job.params["sample"], "Ranking the articles", progress):
        if versions.why_unfit(version.codebook, article.project):  # the next version ranks afresh
            break
        model = load(version, progress).serving(article.project.codebook)
        is_read = version.serves(article.written_in)  # if not, the model has all to learn there
        worth = uncertainty.worth(model, article.text, article.written_in) if is_read else uncertainty.most(model)
        ranking.store_worth(article, worth)
        yield
    jobs.held(job).update(report={"ranked": ranking.count_ranked(project)})


def _audit(job: Job, progress: Progress) -> Iterator[None]:
    """Look for likely mistakes by cross-validation: each article is judged by a `quick` model that has not seen it."""
    from ml.neural.features import frozen_encoder

    project, place = Project.objects.get(jobs=job), job.params
    recipe = training.quick_recipe_of(project)
    if "teaching" not in place:
        place.update(teaching=likely_mistakes.teaching_articles(project, recipe), fold=0, after=0, articles=0)

    # A fit cannot give way, so the slow part of it is done ahead.
    reader = frozen_encoder(recipe, progress)
    for article in _remaining(job, "read", place["teaching"], "Reading the articles", progress):
        reader.prepare(article.text, article.written_in)
        yield

    settled = likely_mistakes.checked_articles(project, recipe)
    total = settled.count()
    while (fold := place["fold"]) < FOLDS:
        project.refresh_from_db(fields=["stored_codebook"])
        unchecked = settled.filter(pk__gt=place["after"]).values_list("pk", flat=True)
        if pks := [pk for pk in unchecked if pk % FOLDS == fold]:
            progress("Checking the labels", place["articles"], total)
            others = Article.objects.filter(pk__in=[pk for pk in place["teaching"] if pk % FOLDS != fold])
            teaching = [document for _, document in snapshots.documents(others, project.codebook)]
            model = fit_quickly(recipe, project.codebook, teaching)
            for pk in sorted(pks):
                project.refresh_from_db(fields=["stored_codebook"])
                if not mapping(model.codebook, project.codebook).is_complete:
                    break  # the rest of the fold gets a model that knows the new techniques
                for work, document in snapshots.documents(settled.filter(pk=pk), project.codebook):
                    doubts = mistakes.doubts(model.serving(project.codebook), document)
                    likely_mistakes.store_doubts(work.pk, list(doubts))
                place.update(after=pk, articles=place["articles"] + 1)
                progress("Checking the labels", place["articles"], total)
                yield
        else:
            place.update(fold=fold + 1, after=0)
    jobs.held(job).update(report={"articles": place["articles"]})


def _count(job: Job, progress: Progress) -> None:
    """Count a report. That cannot pause, so only one runs at a time and the worker's other thread stays free."""
    if not _counting.acquire(blocking=False):
        project_passes.give_way(job)
        return
    try:
        stored_reports.count(job)
    finally:
        _counting.release()


WORK: dict[str, Work] = {
    Job.Kind.SCAN: _in_turns(_scan),
    Job.Kind.HELP_SCAN: _help,
    Job.Kind.DRAW: check_samples.run,
    Job.Kind.RANK: _in_turns(_rank),
    Job.Kind.AUDIT: _in_turns(_audit),
    Job.Kind.COUNT: _count,
}
