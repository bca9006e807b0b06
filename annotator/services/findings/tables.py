"""Findings as rows, the same for the CSV, the command and the API."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from annotator.models import CheckSample, ModelVersion, Project, User
from annotator.services.corpus.scope import batches
from annotator.services.findings import findings
from annotator.services.findings.corrected_rates import ALL
from annotator.services.findings.findings import ESTIMATE, MODEL, SIDES
from annotator.services.findings.grouping import Grouping
from ml.codebooks.mapping import OR, mapping
from ml.measures import estimates
from ml.measures.intervals import Estimate

COLUMNS = ["field", "value", "labelled_by", "model", "technique", "articles", "words", "labels", "per_1000_words"]
COLUMNS += ["low", "high", "field2", "value2"]
TOTAL = "(all)"  # in the place of a value


def rows(
    figures: Mapping[str, Any], grouping: Grouping, version: ModelVersion | None, technique: str = ""
) -> Iterator[dict[str, Any]]:
    """A row for each group, side and technique, or for one `technique`, and then those of the total."""
    sample = CheckSample.objects.filter(pk=figures["sample"] or 0).defer("strata").first()
    models = {MODEL: version, ESTIMATE: sample and sample.version}
    for group in (*figures["groups"], figures["total"]):
        value, value2 = (*group["values"], "")[:2] if group["values"] else (TOTAL, TOTAL if grouping.then else "")
        for side in filter(group.get, SIDES):
            read = group[side]
            for id, rate in sorted(read["rates"].items(), key=lambda item: (item[0] != ALL, item[0])):
                if technique in ("", id):
                    low, high = (round(end, 4) for end in rate["interval"]) if rate["interval"] else (None, None)
                    about = grouping.by, value, side, str(models.get(side) or ""), id
                    counts = read["articles"], read["words"], read["labels"][id], round(rate["value"], 4)
                    yield dict(zip(COLUMNS, (*about, *counts, low, high, grouping.then, value2), strict=True))


def as_table(found: Iterator[dict[str, Any]]) -> Iterator[list[Any]]:
    yield COLUMNS
    yield from (list(row.values()) for row in found)


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Estimate]:
    """How much higher one group's corrected rates are than another's, by technique. Both must have some."""
    ids = list(first[ESTIMATE]["rates"])

    def rates(group: Mapping[str, Any]) -> estimates.Rates:
        own = group[ESTIMATE]["rates"]
        return estimates.Rates(*np.array([(own[id]["value"], *own[id]["interval"]) for id in ids]).T)

    found = estimates.difference(rates(first), rates(second))
    return {id: found.of(column) for column, id in enumerate(ids)}


def model_spans(
    user: User | None, project: Project, grouping: Grouping, version: ModelVersion | None, technique: str = ""
) -> Iterator[list[Any]]:
    """The header, and a row for each span that the model's rate counts. Nobody has checked them."""
    yield ["labelled_by", "model", "article", "start", "end", "technique", "confidence", "text"]
    if version is None:
        return
    members, into = grouping.members(project).groups, mapping(version.codebook, project.codebook)
    scans = findings.scans_for(user, project, version)
    for batch in batches(pk for pk, article in scans.values_list("pk", "article") if article in members):
        for start in range(0, len(batch), 200):
            some = scans.filter(pk__in=batch[start : start + 200])
            texts = {row[0]: row[1:] for row in some.values_list("pk", "article__public_id", "article__text")}
            sure = findings.counted_proposals(version).filter(scan__in=texts)
            for one in sure.defer("techniques").order_by("scan", "start"):
                if (found := OR.join(into.of(one.technique))) and technique in ("", found):
                    (id, text), confidence = texts[one.scan_id], round(one.confidence, 3)
                    yield [MODEL, str(version), id, *one.span, found, confidence, text[one.start : one.end]]
