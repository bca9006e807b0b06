"""Techniques per 1,000 words, by a field of the articles' metadata. People's labels and a model's never mix."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from django.db.models import Count

from annotator.models import ModelVersion, Project, Proposal, ProposalScan, Source, User
from annotator.services import access
from annotator.services.corpus.scope import batches, label_counts, settled_work
from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import OR, mapping
from ml.measures.intervals import Sums
from ml.text.languages import Language, required

PEOPLE, MODEL = SIDES = ("people", "model")
OUTLET, DATE = "outlet", "date"
PERIODS = ("day", "week", "month", "year")
PER_WORDS = 1000
FIELDS_OFFERED = 100
NOT_GIVEN, UNCLEAR_DATE = "(not given)", "(unclear date)"


@dataclass(frozen=True)
class _LabelCounts:
    """The words and label counts by article, for people or for the model. An article without labels counts too."""

    words: dict[int, int]
    labels: Mapping[int, Counter[str]]
    uncounted: frozenset[str] = frozenset()  # techniques that the model has no answer of its own for

    @classmethod
    def of(cls, words: Iterable[tuple[int, int]], counts: Iterable[tuple[int, str, int]]) -> "_LabelCounts":
        labels: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for article, technique, count in counts:
            labels[article][technique] += count
        return cls(dict(words), labels)

    def figures(self, articles: Iterable[int], technique: str) -> dict[str, Any] | None:
        sums, techniques = Sums(), Counter[str]()
        for article in sorted(self.words.keys() & articles):
            labels = self.labels[article]
            techniques.update(labels)
            sums.add(article, "words", self.words[article])
            sums.add(article, "labels", labels[technique] if technique else labels.total())
        if not sums.total("words"):
            return None
        return {
            "articles": sums.articles,
            "words": sums.total("words"),
            "labels": sums.total("labels"),
            "rate": None
            if technique in self.uncounted
            else sums.estimate(lambda totals: PER_WORDS * totals("labels") / totals("words")),
            "techniques": dict(techniques),
            "uncounted": sorted(self.uncounted),
        }


def _by_people(user: User, project: Project, language: Language | None) -> _LabelCounts:
    work = settled_work(user, project)
    if language is not None:
        work = work.filter(article__language=language.code)
    rows = list(work.values_list("pk", "article", "article__words"))
    articles = {pk: article for pk, article, _ in rows}
    counts = ((articles[pk], technique, count) for pk, technique, count in label_counts(articles))
    return _LabelCounts.of((row[1:] for row in rows), counts)


def _by_model(user: User, project: Project, version: int | None, language: Language | None) -> _LabelCounts:
    if not (model := ModelVersion.objects.filter(pk=version or 0).first()):
        return _LabelCounts({}, {})
    # Of an article that was settled once, the model may only repeat what others labelled.
    learned = access.still_to_label(user, project).exclude(first_settled_at=None)
    readable = project.articles.current().in_language(language).filter(language__in=model.languages)
    readable = readable.exclude(pk__in=learned)
    scans = ProposalScan.objects.filter(version=version, article__in=readable)
    rows = list(scans.values_list("pk", "article", "article__words"))
    sure = Proposal.objects.filter(confidence__gte=model.usual_confidence).order_by()
    counted = sure.values_list("scan__article", "technique").annotate(Count("pk"))
    counts = (count for batch in batches(row[0] for row in rows) for count in counted.filter(scan__in=batch))
    into = mapping(model.codebook, project.codebook)
    mapped = ((article, OR.join(into.of(id)), count) for article, id, count in counts if into.of(id))
    found = _LabelCounts.of((row[1:] for row in rows), mapped)
    return replace(found, uncounted=frozenset({*into.unreached, *(id for ids in into.blurred_groups for id in ids)}))


def _period_of(written: str, period: str) -> str:
    """A week is named by its Monday."""
    try:
        day = date.fromisoformat(written[:10])
    except ValueError:
        return UNCLEAR_DATE
    if period == "week":
        day -= timedelta(days=day.weekday())
    return day.isoformat()[: {"year": 4, "month": 7}.get(period)]


def first_day(period: str) -> date:
    return date.fromisoformat(f"{period}-01-01"[:10])


def report(
    user: User, project: Project, *, by: str, period: str, technique: str, version: int | None, language: str = ""
) -> dict[str, Any]:
    """The rates for each value of the field `by`. An article with two values counts in both, and once in the total.

    With the key of a `language`, only the articles in it count.
    """
    chosen = required(language) if language else None
    sides = {PEOPLE: _by_people(user, project, chosen), MODEL: _by_model(user, project, version, chosen)}
    everything = sides[PEOPLE].words.keys() | sides[MODEL].words.keys()
    fields: Counter[str] = Counter()
    groups: defaultdict[str, set[int]] = defaultdict(set)
    sources = Source.objects.filter(article__project=project, article__archived=False).order_by()
    for article, metadata in sources.values_list("article", "metadata").iterator():
        fields.update(metadata.keys())
        if article in everything and (value := " ".join(str(metadata.get(by, "")).split())):
            groups[_period_of(value, period) if by == DATE else value].add(article)
    if ungrouped := everything.difference(*groups.values()):
        groups[NOT_GIVEN] |= ungrouped

    def row(name: str, articles: set[int]) -> dict[str, Any]:
        return {"name": name, **{side: read.figures(articles, technique) for side, read in sides.items()}}

    def place(name: str) -> tuple[bool, int, str]:
        return name in (NOT_GIVEN, UNCLEAR_DATE), 0 if by == DATE else -len(groups[name]), name

    return {
        "fields": sorted(sorted(fields, key=lambda field: (-fields[field], field))[:FIELDS_OFFERED]),
        "total": row("All articles", everything),
        "groups": [row(name, groups[name]) for name in sorted(groups, key=place)],
    }


def table(codebook: Codebook, groups: Iterable[Mapping[str, Any]], by: str, model: str) -> Iterator[list[Any]]:
    """The header, then a row for each group, side and technique."""
    yield ["field", "value", "labelled_by", "model", "technique", "articles", "words", "labels", "per_1000_words"]
    for group in groups:
        for side in filter(group.get, SIDES):
            about = [by, group["name"], side, model if side == MODEL else ""]
            articles, words, counts = (group[side][name] for name in ("articles", "words", "techniques"))
            for name, count in {"all": sum(counts.values()), **dict.fromkeys(codebook.techniques, 0), **counts}.items():
                if name not in group[side]["uncounted"]:
                    yield [*about, name, articles, words, count, round(PER_WORDS * count / words, 4)]
