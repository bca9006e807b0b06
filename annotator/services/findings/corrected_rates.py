"""The rates that a check sample gives, as its passages come in."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from annotator.models import CheckSample, Project, User
from annotator.services import access
from annotator.services.corpus.scope import label_counts
from annotator.services.findings.grouping import Group, Grouping
from ml.codebooks.mapping import mapping
from ml.measures import estimates
from ml.measures.estimates import PER_WORDS, Stratum
from ml.measures.intervals import Values

ALL = "all"  # in the place of a technique


def sample_for(project: Project, grouping: Grouping) -> CheckSample | None:
    """The latest sample whose groups add up to these."""
    for sample in project.check_samples.defer("strata"):
        own = Grouping(**sample.grouping)
        asked, drawn = set(grouping.fields), set(own.fields)
        if own.has_articles_of(grouping) and (asked == drawn or (asked < drawn and sample.is_whole)):
            return sample
    return None


def _labels_by_passage(user: User | None, sample: CheckSample) -> dict[int, dict[str, float]]:
    """The labels on each passage that has been submitted, by its article: its gold's, or else the mean of its people's.

    To wait for the review would leave out the passages that people disagree on, which are those with labels.
    """
    done = access.visible_work(user, sample.project).filter(article__passage__sample=sample, status="submitted")
    work: dict[int, list[int]] = defaultdict(list)
    for pk, article, is_gold in done.order_by("is_gold").values_list("pk", "article", "is_gold"):
        work[article] = [pk] if is_gold else [*work[article], pk]
    article_of = {pk: article for article, pks in work.items() for pk in pks}
    labels: dict[int, dict[str, float]] = {article: defaultdict(float) for article in work}
    for pk, technique, count in label_counts(article_of):
        labels[article_of[pk]][technique] += count / len(work[article_of[pk]])
    return labels


class CorrectedRates:
    """`words` and `labels` are those of the settled articles that the user may see."""

    def __init__(
        self, user: User | None, sample: CheckSample, words: Mapping[int, int], labels: Mapping[int, Counter[str]]
    ) -> None:
        self.sample, self.codebook = sample, sample.project.codebook
        self.columns = [ALL, *self.codebook.techniques]
        self._into, found = mapping(sample.codebook, self.codebook), _labels_by_passage(user, sample)
        seen = defaultdict(list)
        for passage in sample.passages.all():
            if passage.article_id in found:
                seen[passage.stratum].append(passage)
        self.strata: list[Stratum] = []
        self._articles: list[int] = []
        for number, stored in enumerate(sample.strata):
            settled, own = [pk for pk in stored["settled"] if pk in words], seen[number]
            self._articles.append(stored["articles"] + len(settled))
            self.strata.append(
                Stratum(
                    passages=stored["passages"],
                    words=stored["words"],
                    helper=self._rows([self._into.counts(stored["helper"])])[0],
                    seen_words=np.array([passage.words for passage in own]),
                    seen_helper=self._rows(self._into.counts(passage.helper) for passage in own),
                    seen_labels=self._rows(found[passage.article_id] for passage in own),
                    settled_words=sum(words[pk] for pk in settled),
                    settled_labels=self._rows(labels.get(pk, {}) for pk in settled).sum(0),
                )
            )
        self._slopes = estimates.slopes(self.strata)

    def _rows(self, counts: Iterable[Mapping[str, float]]) -> Values:
        rows = [[sum(one.values()), *(one.get(id, 0) for id in self.codebook.techniques)] for one in counts]
        return np.array(rows, dtype=float).reshape(len(rows), len(self.columns))

    def by_group(self, grouping: Grouping) -> dict[Group, dict[str, Any]]:
        places = list(map(Grouping(**self.sample.grouping).fields.index, grouping.fields))
        numbers = defaultdict(list)
        for number, stored in enumerate(self.sample.strata):
            numbers[tuple(stored["values"][place] for place in places)].append(number)
        return {group: self.figures(own) for group, own in numbers.items()}

    def figures(self, numbers: Sequence[int]) -> dict[str, Any]:
        """For these strata together. With too few passages, it has no `rates`."""
        strata = [self.strata[number] for number in numbers]
        words, rates = sum(one.words + one.settled_words for one in strata), estimates.rates(strata, self._slopes)
        by_column = {id: rates.of(column) for column, id in enumerate(self.columns)} if rates else {}
        return {
            "articles": sum(self._articles[number] for number in numbers),
            "words": words,
            "passages": sum(one.seen for one in strata),
            "labels": {id: round(rate["value"] * words / PER_WORDS, 1) for id, rate in by_column.items()},
            "rates": by_column,
        }
