"""Files of the kinds that people have reported. inputs/reported/expected.json has what each must give."""

import json
import re

import pytest

from annotator.models import Annotation
from tests.annotator.conftest import import_paths
from tests.annotator.corpus.imports.conftest import INPUTS, causes

CASES = json.loads((INPUTS / "reported/expected.json").read_text(encoding="utf-8"))


def fits(wanted, article):
    pattern = r"\s+".join(re.escape(word).replace("\ufffd", ".") for word in wanted["text"].split())
    labels = Annotation.objects.live().filter(assignment__article=article)
    return (
        re.fullmatch(pattern, article.text.strip())
        and {(article.text[row.start : row.end], row.technique) for row in labels}
        == {(span["text"], span["technique"]) for span in wanted["spans"]}
        and wanted.get("title", article.title) == article.title
        and set(wanted.get("lines", [])) <= set(article.text.splitlines())
        and wanted.get("metadata", {}).items() <= article.sources.first().metadata.items()
    )


@pytest.mark.parametrize("name", CASES)
def test_a_reported_file(project, name):
    job, case = import_paths(project, INPUTS / "reported" / name), CASES[name]
    held, said = list(project.articles.order_by("pk")), causes(job).replace(name, "").lower()
    assert [one.text for one in held if not any(fits(wanted, one) for wanted in case["articles"])] == []
    assert len(held) == len(case["articles"]) or any(word in said for word in case.get("or_refused", []))
    assert any(word in said for word in case.get("says", [""]))
    assert case.get("statuses") in (None, sorted(one.status for one in held))
