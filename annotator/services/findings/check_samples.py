"""Drawing a check sample: passages, by lot, from each of the groups that are to be compared."""

import uuid
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, cast

import numpy as np
from django.db.models import Count, Q, QuerySet

from annotator.db import locks, search_index
from annotator.db.bulk import article_batches
from annotator.models import Article, CheckSample, Job, ModelVersion, Passage, Project, Proposal, User
from annotator.services.corpus import articles
from annotator.services.findings import project_reading
from annotator.services.findings.grouping import Group, Grouping
from annotator.services.jobs import jobs, project_passes
from ml.codebooks.mapping import mapping
from ml.errors import Refusal
from ml.measures import estimates
from ml.progress import Progress
from ml.text import sample_passages
from ml.text.documents import Span, text_hash

MOST_PASSAGES = 5_000
MOST_GROUPS = 100
PROGRESS = {
    "labelled": [Article.Status.AWAITING, Article.Status.SUBMITTED, Article.Status.DISPUTED, Article.Status.GOLD],
    "disputed": [Article.Status.DISPUTED],
}
BATCH = {"articles": 500, "characters": 4_000_000, "labels": 10**9}


def start(
    *, project: Project, user: User, grouping: Grouping, groups: Sequence[Group], passages: int, people: int
) -> Job:
    """Queue the draw of so many `passages` from each of the `groups`, each to be labelled by so many `people`."""
    if not 0 < len(groups) <= MOST_GROUPS:
        raise Refusal(f"Choose from 1 to {MOST_GROUPS} groups.")
    if passages * len(groups) > MOST_PASSAGES:
        raise Refusal(f"A sample can have {MOST_PASSAGES:,} passages. Choose fewer groups, or fewer for each.")
    params = {"grouping": grouping._asdict(), "groups": groups, "passages": passages, "people": people}
    return project_passes.start(Job.Kind.DRAW, project=project, user=user, **params)


@dataclass
class _Frame:
    """One group's articles. Its passages are numbered through those that are not settled."""

    settled: list[int] = field(default_factory=list)
    articles: list[int] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)  # the number of passages in each
    words: int = 0
    helper: Counter[str] = field(default_factory=Counter)


class _Helper:
    """The model's count in a stretch of text: each proposal's confidence times each technique's probability."""

    def __init__(self, project: Project, version: ModelVersion | None) -> None:
        self.version, self._into = version, mapping((version or project).codebook, project.codebook)
        self._before = Proposal.objects.order_by("-pk").values_list("pk", flat=True).first() or 0  # a scan may go on

    def proposals(self, pks: Iterable[int]) -> dict[int, list[tuple[int, float, dict[str, float]]]]:
        found = Proposal.objects.filter(scan__version=self.version, scan__article__in=pks, pk__lte=self._before)
        by_article = defaultdict(list)
        rows = found.order_by().values_list("scan__article", "start", "confidence", "techniques")
        for article, start, confidence, techniques in rows:
            by_article[article].append((start, confidence, techniques))
        return by_article

    def count(self, proposals: Iterable[tuple[int, float, dict[str, float]]], within: Span) -> Counter[str]:
        counts = Counter[str]()
        for start, confidence, techniques in proposals:
            if within.start <= start < within.end:
                counts.update({id: confidence * chance for id, chance in techniques.items()})
        return counts

    def stored(self, counts: Counter[str]) -> dict[str, float]:
        """By the project's techniques."""
        return {id: round(count, 6) for id, count in self._into.counts(counts).items() if count}


def _read(pks: Sequence[int], helper: _Helper) -> Iterator[tuple[Article, list[Any]]]:
    for batch in article_batches(sorted(pks), **BATCH):
        proposals = helper.proposals(batch)
        yield from ((one, proposals[one.pk]) for one in Article.objects.filter(pk__in=batch).order_by("pk"))


def _cut(article: Article) -> list[Span]:
    return sample_passages.cut(article.text, article.words, article.written_in)


def run(job: Job, progress: Progress) -> None:
    project, grouping = cast(Project, job.project), Grouping(**job.params["grouping"])
    helper = _Helper(project, project_reading.scanning_version(project))
    frames = {tuple(group): _Frame() for group in job.params["groups"]}
    group_of = {pk: groups[0] for pk, groups in grouping.members(project).groups.items()}
    chosen = [pk for pk, group in group_of.items() if group in frames]
    for done, (article, proposals) in enumerate(_read(chosen, helper)):
        progress("Counting the passages", done, len(chosen))
        frame = frames[group_of[article.pk]]
        if article.settled_id:
            frame.settled.append(article.pk)
        else:
            frame.articles.append(article.pk)
            frame.sizes.append(len(_cut(article)))
            frame.words += article.words
            frame.helper.update(helper.count(proposals, Span(0, article.length)))
    if not any(frame.articles for frame in frames.values()):
        raise Refusal("People have finished every article in these groups, so there is nothing to check.")
    progress("Drawing")
    drawn = _draw(list(frames.values()), job.params["passages"], job.params["people"], helper)
    sample = CheckSample(project=project, user_id=job.user_id, version=helper.version, grouping=grouping._asdict())
    sample.stored_codebook_id, sample.is_whole = project.stored_codebook_id, len(chosen) == len(group_of)
    sample.strata = [
        {"values": group, "settled": one.settled, "articles": len(one.articles), "passages": sum(one.sizes)}
        | {"words": one.words, "helper": helper.stored(one.helper)}
        for group, one in frames.items()
    ]
    with locks.project(project.pk):
        _store(sample, drawn)
        jobs.finish(job, Job.State.DONE)


def _draw(frames: Sequence[_Frame], wanted: int, people: int, helper: _Helper) -> list[Passage]:
    firsts = [list(accumulate(frame.sizes, initial=0)) for frame in frames]
    places = defaultdict(list)  # by article: the turn, the stratum, and which of its passages
    for turn, (n, number) in enumerate(estimates.draw([one[-1] for one in firsts], wanted, np.random.default_rng())):
        at = bisect_right(firsts[n], number) - 1
        places[frames[n].articles[at]].append((turn, n, number - firsts[n][at]))
    drawn = {}
    for source, proposals in _read(list(places), helper):
        spans = _cut(source)
        for turn, stratum, index in places[source.pk]:
            span = spans[min(index, len(spans) - 1)]
            about = {"start": span.start, "stratum": stratum, "words": source.words * span.length / source.length}
            count, article = helper.stored(helper.count(proposals, span)), _as_article(source, span, people)
            drawn[turn] = Passage(source_id=source.pk, article=article, helper=count, **about)
    return [drawn[turn] for turn in sorted(drawn)]


def _as_article(source: Article, span: Span, people: int) -> Article:
    text, id = source.text[span.start : span.end].rstrip() or " ", uuid.uuid4()
    return Article(
        project_id=source.project_id,
        public_id=str(id.int),
        hash=text_hash(id.hex),  # its text may be an article's, or another passage's
        title=f"Passage of {source.title}"[:200],
        text=text,
        length=len(text),
        language=source.language,
        words=source.written_in.count_words(text),
        split=Article.Split.TEST,
        archived=True,
        is_passage=True,
        wanted=people,
    )


def _store(sample: CheckSample, drawn: Sequence[Passage]) -> None:
    """The articles' ids follow the order of the draw, in which the queue hands them out."""
    sample.save()
    Article.objects.bulk_create(passage.article for passage in drawn)
    for passage in drawn:
        passage.sample, passage.article_id = sample, passage.article.pk
    Passage.objects.bulk_create(drawn)
    search_index.refresh_articles([passage.article_id for passage in drawn])


def with_progress(project: Project) -> QuerySet[CheckSample]:
    """A project's samples, each with its number of passages that are `drawn`, `labelled` and `disputed`."""
    by_status = {name: Q(passages__article__status__in=statuses) for name, statuses in PROGRESS.items()}
    counts = {name: Count("passages", filter=has_status) for name, has_status in by_status.items()}
    return project.check_samples.annotate(drawn=Count("passages"), **counts).select_related("version").order_by("-pk")


def set_open(*, sample: CheckSample, is_open: bool) -> None:
    CheckSample.objects.filter(pk=sample.pk).update(is_open=is_open)


def delete(*, sample: CheckSample) -> None:
    """With all labels on its passages."""
    with locks.project(sample.project_id):
        articles.purge_all(Article.objects.filter(passage__sample=sample))
        CheckSample.objects.filter(pk=sample.pk).delete()
