"""Progress, time, techniques, and what people made of the suggestions."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from itertools import accumulate, pairwise
from operator import itemgetter
from statistics import median
from typing import Any

from annotator.models import Annotation, Edit, ModelVersion, Prediction, Project, User
from annotator.models.suggestions import outcome_of
from annotator.services.corpus.scope import batches, counted_work, label_counts, names_of, settled_work
from ml.codebooks.codebook import Codebook, ranked

BREAK = timedelta(minutes=5)  # a longer gap between two decisions is no time spent on a span
SECONDS_BOUNDS = (5, 10, 20, 30, 60, 120)  # between the histogram's bars
OUTCOMES = ("accepted", "corrected", "rejected")


def report(user: User, project: Project) -> dict[str, Any]:
    work = counted_work(user, project)
    authors = dict(work.people().values_list("pk", "user"))
    submitted = dict(work.submissions().values_list("pk", "user"))
    settled = set(settled_work(user, project).values_list("pk", flat=True))
    techniques, labels = Counter[str](), Counter[int]()
    for pk, technique, count in label_counts(settled | submitted.keys()):
        if pk in settled:
            techniques[technique] += count
        if pk in submitted:
            labels[submitted[pk]] += count
    seconds = _seconds_per_span(authors)
    everyones = [gap for gaps in seconds.values() for gap in gaps]
    bars = Counter(bisect_right(SECONDS_BOUNDS, gap) for gap in everyones)
    return {
        "settled_by_day": _settled_by_day(project),
        "techniques": dict(techniques),
        "people": _people(Counter(submitted.values()), labels, seconds),
        "seconds": median(everyones) if everyones else None,
        "seconds_histogram": [bars[bar] for bar in range(len(SECONDS_BOUNDS) + 1)],
        **_reception(project.codebook, authors),
    }


def _settled_by_day(project: Project) -> list[tuple[str, int]]:
    moments = project.articles.settled().values_list("first_settled_at", flat=True)
    days = sorted(Counter(moment.date() for moment in moments if moment).items())
    return list(zip((day.isoformat() for day, _ in days), accumulate(count for _, count in days), strict=True))


def _seconds_per_span(authors: Mapping[int, int]) -> dict[int, list[float]]:
    """By person, the time from one decision to the next in the same article. It includes reading and marking."""
    seconds = defaultdict(list)
    for batch in batches(authors):
        decisions = Edit.objects.filter(assignment__in=batch, kind=Edit.Kind.LABEL).order_by("assignment", "revision")
        for (earlier_work, began), (work, ended) in pairwise(decisions.values_list("assignment", "created_at")):
            if earlier_work == work and ended - began <= BREAK:
                seconds[authors[work]].append((ended - began).total_seconds())
    return dict(seconds)


def _people(articles: Counter[int], labels: Counter[int], seconds: dict[int, list[float]]) -> list[dict[str, Any]]:
    people = [
        {
            "pk": pk,
            "name": name,
            "articles": articles[pk],
            "labels": labels[pk],
            "seconds": median(seconds[pk]) if pk in seconds else None,
        }
        for pk, name in names_of([*articles, *seconds]).items()
    ]
    return sorted(people, key=itemgetter("name"))


def _first_decisions(work: Iterable[int]) -> Iterator[tuple[int, dict[str, float], str, bool]]:
    """Each span's first decision, if a suggestion was on screen. A later one may follow a withheld suggestion.

    It yields the suggestion's version, its probabilities, the chosen technique, which is empty for an exit, and
    whether the model had suggested that exit.
    """
    shown = (f"suggestion__{name}" for name in ("start", "end", "prediction__version", "techniques", "is_innocent"))
    decided = Annotation.objects.exclude(kind=Annotation.Kind.OPEN).order_by("assignment", "pk")
    rows = decided.values_list("assignment", "start", "end", "kind", "technique", *shown)
    for batch in batches(work):
        helped = set(Prediction.objects.filter(assignment__in=batch).values_list("assignment", flat=True))
        seen = set()
        found = rows.filter(assignment__in=helped).iterator()
        for pk, start, end, kind, chosen, *edges, version, techniques, is_innocent in found:
            # Moving an edge copies a decision, with the suggestion for its earlier place.
            if edges == [start, end] and (pk, start, end) not in seen:
                yield version, techniques, chosen, is_innocent and kind == Annotation.Kind.NONE
            seen.add((pk, start, end))


def _reception(codebook: Codebook, work: Iterable[int]) -> dict[str, Any]:
    counts: defaultdict[int, Counter[Any]] = defaultdict(Counter)
    confusion: Counter[tuple[str, str]] = Counter()
    alike: Counter[tuple[int, str, tuple[str, ...]]] = Counter()
    for version, techniques, chosen, is_suggested_exit in _first_decisions(work):
        ranking, chosen = list(map(codebook.merged, ranked(techniques))), chosen and codebook.merged(chosen)
        if is_suggested_exit:
            counts[version]["accepted"] += 1
        elif not chosen or chosen in ranking:  # or it was added to the codebook later
            # What follows the chosen technique changes nothing.
            alike[version, chosen, tuple(ranking[: ranking.index(chosen) + 1 if chosen else 1])] += 1
    for (version, chosen, leading), count in alike.items():
        counts[version][outcome_of(leading[0], chosen)] += count
        if chosen:
            confusion[chosen, leading[0]] += count
            for answer in codebook.path(chosen):
                # Once a person has left the suggested path, the model suggests the best technique that is left.
                offered = next(technique for technique in leading if technique in codebook.below(answer.question))
                counts[version][answer.question, "asked"] += count
                counts[version][answer.question, "accepted"] += count * (offered in codebook.below(answer.to))
    acceptance = [
        {
            "version": str(version),
            "outcomes": [counts[version.pk][outcome] for outcome in OUTCOMES],
            "questions": {q: [counts[version.pk][q, n] for n in ("accepted", "asked")] for q in codebook.questions},
        }
        for version in ModelVersion.objects.filter(pk__in=list(counts)).order_by("number")
    ]
    return {"acceptance": acceptance, "confusion": [[*pair, count] for pair, count in confusion.items()]}
