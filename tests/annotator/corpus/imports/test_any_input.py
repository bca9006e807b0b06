"""Whatever one file holds, the import ends and the others come in."""

import json

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.services.corpus import imports
from tests.annotator.corpus.imports.conftest import PLAN, jsonl, texts

pytestmark = pytest.mark.both_modes

OF_RECORDS = "text data spans label labels entities annotations meta answer status sources metadata id date title split"
OF_LABELS = "result value start end start_offset end_offset technique annotator annotators gold completed_by"
KEYS = st.sampled_from([*OF_RECORDS.split(), *OF_LABELS.split(), "_input_hash"])
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-1, 9)
    | st.floats()
    | st.sampled_from(["", "Doubt", "accept", "\0\ud800", "1/2/03"])
)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))
SPANS = st.lists(
    st.dictionaries(KEYS, VALUES, max_size=2).map({"start": 2, "end": 6, "label": "Doubt"}.__or__), max_size=2
)
RECORDS = st.dictionaries(KEYS, VALUES | SPANS, max_size=4).map({"text": PLAN}.__or__)
PIECES = [*',;\t"\n\r []{}:', "text", "sep=", "a b.", "é", "T1", "Doubt", "1", "0 1", "---\n", "<p>", "\ufeff"]
SCRAPS = st.lists(st.sampled_from(PIECES), max_size=25).map(lambda pieces: "".join(pieces).encode()) | st.binary(
    max_size=20
)


@pytest.mark.slow_on_postgresql
@settings(max_examples=40)
@given(st.lists(RECORDS, max_size=4), SCRAPS)
def test_no_file_stops_the_others(project, upload, records, scraps):
    files = {f"scraps.{ending}": scraps for ending in ("csv", "json", "jsonl", "md", "html", "ann", "labels", "zip")}
    files |= {"a.jsonl": jsonl(*records), "a.json": json.dumps(records), "scraps.txt": "Scraps", "good.txt": "Good"}
    with transaction.atomic():
        job = upload(files)
        assert (job.error, "Good" in texts(project)) == ("", True)
        assert "\\u0000" not in json.dumps(vars(imports.Report(**job.report)))  # PostgreSQL would refuse it
        transaction.set_rollback(True)
