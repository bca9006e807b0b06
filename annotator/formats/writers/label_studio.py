"""Label Studio's JSON: a list of tasks."""

from collections.abc import Iterator
from itertools import chain
from typing import Any
from xml.sax.saxutils import quoteattr

from annotator.formats.writers.chunks import chunked
from annotator.formats.writers.json_pieces import ending_in_list, whole
from annotator.formats.writers.records import Outgoing, OutgoingSpan, Selection, Work
from ml.codebooks.codebook import Codebook

LEAVES_OUT = "Tree answers and suggestions are left out."


def configuration(codebook: Codebook) -> str:
    """The labelling interface that shows these tasks."""
    labels = "".join(f"    <Label value={quoteattr(technique)}/>\n" for technique in codebook.techniques)
    return (
        f'<View>\n  <Labels name="label" toName="text">\n{labels}  </Labels>\n'
        '  <Text name="text" value="$text"/>\n</View>'
    )


def write(selection: Selection) -> Iterator[bytes]:
    yield b"["
    for number, article in enumerate(selection.articles(), 1):
        yield from chunked(chain([",\n" if number > 1 else "\n"], _task(number, article)))
    yield b"\n]\n"


def _task(number: int, article: Outgoing) -> Iterator[str]:
    data = {"text": article.text, "title": article.title, "article": article.id}
    task = {
        "id": number,
        "data": data | {"split": article.split, "status": article.status, "language": article.language or None},
        "meta": {"sources": article.sources},
    }
    return ending_in_list(task, "annotations", (_annotation(article, work) for work in article.work))


def _annotation(article: Outgoing, work: Work) -> Iterator[str]:
    """It has no `completed_by`: Label Studio refuses a file that names someone without an account there."""
    annotation = {"created_username": work.annotator, "ground_truth": work.is_gold, "was_cancelled": False}
    regions = (whole(_region(number, span, article.quote(span))) for number, span in enumerate(work.spans, 1))
    return ending_in_list(annotation, "result", regions)


def _region(number: int, span: OutgoingSpan, quote: str) -> dict[str, Any]:
    note = {"text": [span["comment"]]} if span["comment"] else {}
    return {
        "id": f"s{number}",
        "from_name": "label",
        "to_name": "text",
        "type": "labels",
        "value": {"start": span["start"], "end": span["end"], "text": quote, "labels": [span["technique"]]},
        "meta": {"annotator": span["annotator"], "unsure": span["unsure"], **note},
    }
