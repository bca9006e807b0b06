"""Any text with any spans survives export and import."""

import pytest
from django.db import transaction
from hypothesis import example, given, settings
from hypothesis import strategies as st

from annotator.formats import writers
from annotator.models import Annotation, Assignment, Source, User
from annotator.services.corpus import exports
from annotator.services.team import people
from ml.codebooks.files import built_in
from tests.annotator.corpus.imports.conftest import PLAN, causes, jsonl, labelled, span, texts, work_in

AWKWARD = [
    "\r\n",
    "\n",
    "\r",
    "\t",
    " ",
    "\ufeff",
    "\u2028",
    "\x85",
    "\x1a",
    "🔥",
    "é",
    "e\u0301",
    "שלום",
    '"',
    "\\n",
    "=1+1",
]
TEXTS = st.lists(
    st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=6), max_size=8
)
PEOPLE = ["ana", "Bén O’Neil/2"]


@st.composite
def articles(draw):
    """As a line of the product's JSONL: a text with a gold, submissions, both or neither."""
    text = draw(TEXTS.map("".join).filter(lambda text: text.lstrip("\ufeff").strip()))
    edges = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    marks = st.lists(st.tuples(edges, st.sampled_from(sorted(built_in().techniques))), max_size=4)
    gold, authors = draw(st.booleans()), draw(st.lists(st.sampled_from(PEOPLE), unique=True))
    spans = [
        {"start": start, "end": end, "technique": technique, "annotator": author or "import", "gold": not author}
        for author in [""] * gold + authors
        for (start, end), technique in draw(marks)
    ]
    return {"text": text, "gold": gold, "annotators": authors, "spans": spans}


def held(project):
    work = {(text, None): None for text in texts(project)}
    for one in Assignment.objects.filter(article__project=project):
        work[one.article.text, one.user.name if one.user else ""] = {row.label for row in one.annotations.live()}
    return work


def exported(project, format, whose=exports.EVERYONE):
    chosen = writers.FORMATS[format]
    return {f"export{chosen.ending}": b"".join(chosen.write(exports.Export(project, whose)))}


MID_WORD = {"start": 8, "end": 10, "technique": "Doubt", "annotator": "import", "gold": True}


@pytest.mark.parametrize("format", ["jsonl", "ptc", "label-studio"])
@settings(max_examples=30)
@given(records=st.lists(articles(), min_size=1, max_size=4, unique_by=lambda record: record["text"]))
@example(records=[{"text": "Wake up\r\nto lies", "gold": True, "annotators": [], "spans": [MID_WORD]}])
@example(records=[{"text": "Donâ€™t… [+9 chars]", "gold": False, "annotators": [], "spans": []}])
def test_everyones_labels_survive(project, upload, format, records):
    expected = {}
    for record in records:
        # A text's only labels come as its gold.
        authors = [""] * record["gold"] + record["annotators"]
        expected[record["text"], None] = None
        for author in authors:
            own = [s for s in record["spans"] if s["annotator"] == (author or "import")]
            labels = {(s["start"], s["end"], s["technique"]) for s in own}
            expected[record["text"], author if len(authors) > 1 else ""] = labels
    with transaction.atomic():
        upload({"first.jsonl": jsonl(*records)})
        assert held(project) == expected
        files, copy = exported(project, format), people.create_project(name="Copy")
        for into in (copy, project):
            assert upload(files, into=into).report["refused"] == 0
            assert held(into) == expected
        transaction.set_rollback(True)


@pytest.mark.parametrize("format", ["jsonl", "label-studio"])
@pytest.mark.both_modes
def test_what_is_said_about_articles_and_labels_survives(project, upload, format):
    def said(project):
        return [
            list(project.articles.values_list("public_id", "title", "split", "status")),
            list(Source.objects.filter(article__project=project).values_list("metadata")),
            list(
                rows.filter(assignment__article__project=project).values_list(
                    "author__imported_as", "comment", "unsure"
                )
            ),
        ]

    rows, copy = Annotation.objects.all(), people.create_project(name="Copy")
    spans = [
        span("vile", annotator="ana", comment="Or a slogan?", unsure=True),
        span("fools", annotator="ben"),
        span("A"),
    ]
    about = {"id": 12, "title": "Plans", "split": "dev", "outlet": "Courier", "Region": "North", "status": "gold"}
    upload({"a.jsonl": jsonl({"text": PLAN, "spans": spans} | about)})
    upload(exported(project, format, exports.SETTLED), into=copy)
    assert said(copy) == said(project)
    assert said(copy)[2] == [(None, "", False), ("ana", "Or a slogan?", True), ("ben", "", False)]


@pytest.mark.parametrize("format", ["jsonl", "ptc", "label-studio"])
def test_one_side_of_a_dispute_does_not_become_gold_elsewhere(project, upload, format):
    upload({"a.jsonl": labelled(span("vile", annotator="ana"), span("plan", annotator="ben"))})
    copy = people.create_project(name="Copy")
    job = upload(exported(project, format, User.objects.get(imported_as="ana")), into=copy)
    assert (work_in(copy), job.report["contested"]) == ({"ana (imported)": ["vile"]}, 1)


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_table_of_labels_is_not_taken_for_articles(project, upload, format):
    upload({"a.jsonl": labelled(span("vile"))})
    copy = people.create_project(name="Copy")
    assert "import the JSONL or Label Studio export instead" in causes(upload(exported(project, format), into=copy))
    assert texts(copy) == []
