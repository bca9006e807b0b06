"""Techniques per 1,000 words, by groups of articles: as a check sample corrects them, by people, and by a model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import Count, QuerySet

from annotator.models import ModelVersion, Project, Proposal, ProposalScan, User
from annotator.services import access
from annotator.services.corpus import near_duplicates
from annotator.services.corpus.scope import batches, label_counts, settled_work
from annotator.services.findings.corrected_rates import ALL, CorrectedRates, sample_for
from annotator.services.findings.grouping import NOT_GIVEN, PERIODS, UNCLEAR_DATE, Group, Grouping, name_of
from ml.codebooks.mapping import OR, mapping
from ml.measures.estimates import PER_WORDS
from ml.measures.intervals import Estimate

ESTIMATE, PEOPLE, MODEL = SIDES = ("estimate", "people", "model")
FIELDS_OFFERED = 100


@dataclass(frozen=True)
class _LabelCounts:
    """The words and label counts by article, for people or for the model. An article without labels counts too."""

    words: dict[int, int]
    labels: Mapping[int, Counter[str]]
    techniques: Iterable[str]  # that it has a count of
    originals: Mapping[int, int] = field(default_factory=dict)  # whose counts stand for a near-duplicate's

    @classmethod
    def of(
        cls, words: Iterable[tuple[int, int]], counts: Iterable[tuple[int, str, int]], techniques: Iterable[str]
    ) -> "_LabelCounts":
        labels: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for article, technique, count in counts:
            labels[article][technique] += count
        return cls(dict(words), labels, techniques)

    def figures(self, articles: Iterable[int]) -> dict[str, Any] | None:
        """These are counts of whole articles, and no sample, so they have no interval."""
        own, counts = {self.originals.get(pk, pk) for pk in articles} & self.words.keys(), Counter[str]()
        for article in own:
            counts.update(self.labels.get(article, ()))
        if not (words := sum(self.words[article] for article in own)):
            return None
        labels = {ALL: counts.total()} | {id: counts[id] for id in self.techniques}
        rates = {id: Estimate(value=PER_WORDS * count / words, interval=None) for id, count in labels.items()}
        return {"articles": len(own), "words": words, "labels": labels, "rates": rates}


def _by_people(user: User | None, project: Project) -> _LabelCounts:
    rows = list(settled_work(user, project).values_list("pk", "article", "article__words"))
    articles = {pk: article for pk, article, _ in rows}
    counts = ((articles[pk], technique, count) for pk, technique, count in label_counts(articles))
    own = _LabelCounts.of((row[1:] for row in rows), counts, project.codebook.techniques)
    return replace(own, originals=near_duplicates.originals(project, own.words))


def scans_for(user: User | None, project: Project, version: ModelVersion) -> QuerySet[ProposalScan]:
    """A version's readings that a user may see. Of an article that was settled once, it may repeat others' labels."""
    learned = access.still_to_label(user, project).exclude(first_settled_at=None)
    readable = project.articles.current().filter(language__in=version.languages).exclude(pk__in=learned)
    return ProposalScan.objects.filter(version=version, article__in=readable)


def counted_proposals(version: ModelVersion) -> QuerySet[Proposal]:
    """The proposals that are sure enough for a version's rates. Narrow them to some of `scans_for`."""
    return Proposal.objects.filter(confidence__gte=version.usual_confidence)


def _by_model(user: User | None, project: Project, version: ModelVersion | None) -> _LabelCounts:
    if version is None:
        return _LabelCounts({}, {}, ())
    rows = list(scans_for(user, project, version).values_list("pk", "article", "article__words"))
    sure = counted_proposals(version).order_by()
    counted = sure.values_list("scan__article", "technique").annotate(Count("pk"))
    counts = (count for batch in batches(row[0] for row in rows) for count in counted.filter(scan__in=batch))
    into = mapping(version.codebook, project.codebook)
    mapped = ((article, OR.join(into.of(id)), count) for article, id, count in counts if into.of(id))
    unknown = {*into.unreached, *(id for ids in into.blurred_groups for id in ids)}
    known = [id for id in project.codebook.techniques if id not in unknown]
    return _LabelCounts.of((row[1:] for row in rows), mapped, known)


def report(user: User | None, project: Project, *, version: int | None, **asked: str) -> dict[str, Any]:
    """The figures of each group of a `Grouping`. An article with two values counts in both, and once in the total.

    A side's `labels` and `rates` are by technique, and for ALL. The model's lack the techniques that it does not know.
    """
    grouping, people = Grouping(**asked), _by_people(user, project)
    sides = {PEOPLE: people, MODEL: _by_model(user, project, ModelVersion.objects.filter(pk=version or 0).first())}
    members, sample = grouping.members(project), sample_for(project, grouping)
    corrected = sample and CorrectedRates(user, sample, people.words, people.labels)
    by_group = corrected.by_group(grouping) if corrected else {}
    articles: dict[Group, list[int]] = {group: [] for group in by_group}
    for article, groups in members.groups.items():
        for group in groups:
            articles.setdefault(group, []).append(article)
    sizes: Counter[tuple[int, str]] = Counter()
    for group, own in articles.items():
        sizes.update(dict.fromkeys(enumerate(group), len(own)))

    def row(group: Group, own: Iterable[int], estimate: dict[str, Any] | None) -> dict[str, Any]:
        figures = {side: read.figures(own) for side, read in sides.items()}
        return {"values": group, "name": name_of(group), "articles": len(list(own)), ESTIMATE: estimate, **figures}

    def place(group: Group) -> list[tuple[bool, int, str]]:
        return [
            (value in (NOT_GIVEN, UNCLEAR_DATE), 0 if by in PERIODS else -sizes[n, value], value)
            for n, (by, value) in enumerate(zip(grouping.fields, group, strict=True))
        ]

    whole = corrected.figures(range(len(corrected.strata))) if corrected and corrected.sample.is_whole else None
    return {
        "fields": sorted(sorted(members.fields, key=lambda name: (-members.fields[name], name))[:FIELDS_OFFERED]),
        "sample": sample and sample.pk,
        "total": row((), members.words, whole) | {"name": "All articles"},
        "groups": [row(group, articles[group], by_group.get(group)) for group in sorted(articles, key=place)],
    }
