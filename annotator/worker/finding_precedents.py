"""Finding precedents. It shares a worker with suggestions, so it must be quick however many labels there are."""

import time
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from annotator.models import Article, Job
from annotator.services.jobs import jobs
from annotator.services.jobs.runner import Work
from annotator.services.labelling import precedents
from annotator.services.learning import training
from ml.progress import Progress
from ml.text.documents import Span

if TYPE_CHECKING:
    from ml.neural.likeness import Neighbours

PROJECTS_HELD = 3  # of up to 30 MB each


class _CachedLabels(NamedTuple):
    labels: list[precedents.Encoded]
    neighbours: "Neighbours"
    until: float
    round: str  # when the last job of indexing before they were read had ended


_held: dict[tuple[int, str], _CachedLabels] = {}


def _labels_of(project: int, encoder: str, round: str) -> _CachedLabels | None:
    """A project's encoded labels, cached for a while. Some may have been removed, so the page checks them again."""
    from ml.neural.likeness import Neighbours

    held = _held.pop((project, encoder), None)
    if held is None or held.round != round or held.until < time.monotonic():
        if not (vectors := precedents.encoded(project, encoder)):
            return None
        until = time.monotonic() + precedents.INDEX_EVERY.total_seconds()
        held = _CachedLabels(list(vectors), Neighbours(list(vectors.values())), until, round)
    _held[project, encoder] = held
    for key in list(_held)[:-PROJECTS_HELD]:
        del _held[key]
    return held


def _find_precedents(job: Job, progress: Progress) -> None:
    from ml.neural.likeness import Likeness

    if not (article := Article.objects.filter(pk=job.subject or 0).first()):
        return
    if not (recipe := training.quick_recipe_of(article.project)).can_read(article.written_in):
        return
    likeness, span = Likeness(recipe, progress), Span(job.params["start"], job.params["end"])
    if not (held := _labels_of(article.project_id, likeness.encoder, job.params.get("round", ""))):
        return
    kept: Counter[str] = Counter()
    nearest = []
    for at in held.neighbours.rank(likeness.vector(article.text, span, article.written_in)):
        label = held.labels[at]
        if label.article != article.pk and kept[label.technique] < precedents.KEPT:
            kept[label.technique] += 1
            nearest.append(label.pk)
    if nearest:
        jobs.finish(job, Job.State.DONE, report={"nearest": nearest})


WORK: dict[str, Work] = {Job.Kind.PRECEDENTS: _find_precedents}
