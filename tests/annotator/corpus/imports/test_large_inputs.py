"""What one article can cost the others. benchmarks/large_inputs.py has the times."""

import tracemalloc
import unicodedata

import pytest
from django.db import connection
from django.template import Context, Template

from annotator.db import search_index
from annotator.formats import limits
from annotator.formats.writers import FORMATS, html
from annotator.models import Article
from annotator.services.corpus import export_records, exports, imports
from ml.codebooks.files import built_in
from ml.text.terms import terms_of
from tests.annotator.corpus.imports.conftest import PLAN, causes, jsonl, labelled, span, texts

LONG = "The dyke will not hold. " * 4_000
PILE = "e" + "\u0301" * 3_000 + "\u0323" * 3_000


def long_spans(count):
    return labelled(*({"start": n, "end": len(LONG) - n, "technique": "Doubt"} for n in range(count)), text=LONG)


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"a.jsonl": long_spans(60)}, "add up to more than 5,000,000"),
        ({"a.jsonl": jsonl({"text": PLAN, "gold": False, "annotators": list(range(501))})}, "more than 500 people"),
        ({"a.jsonl": jsonl({"text": PLAN, "meta": dict.fromkeys(range(1001), "a")})}, "more than 1,000 metadata"),
        ({"a.txt": PLAN, "a.ann": "T1\tDoubt 0 20;0 20\n"}, "overlap"),
    ],
    ids=["long spans", "authors", "metadata", "pieces"],
)
def test_an_article_past_a_limit_is_refused(project, upload, files, says):
    assert says in causes(upload(files))
    assert texts(project) == []


def test_a_texts_labels_count_from_all_files_together(project, upload, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LABELS", 1)
    assert "labels" in causes(upload({f"{quote}.jsonl": labelled(span(quote)) for quote in ("vile", "plan")}))
    assert texts(project) == []


@pytest.mark.both_modes
def test_no_article_or_span_is_indexed_inside_a_write(project, upload, reviewer, monkeypatch):
    outside, inside = len(connection.atomic_blocks), []

    def watched(text):
        inside.extend([text] * (len(connection.atomic_blocks) > outside))
        return terms_of(text)

    monkeypatch.setattr(search_index, "terms_of", watched)
    first = upload({"a.jsonl": labelled(span("vile"))})
    upload({"a.jsonl": labelled(span("vile"), span("plan"))})
    imports.add_pasted(project=project, user=reviewer, text="Pasted words", metadata={})
    imports.add_text(project=project, user=reviewer, text="Sent words", metadata={})
    imports.take_back(job=first, user=reviewer)
    assert {name for names in inside for name in names.split()} == {"a.jsonl", "Pasted", "text", "API"}


def test_no_export_holds_all_of_an_articles_quotes_at_once(project, upload, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LABELLED_CHARACTERS", 10**9)  # the editor can make as many
    upload({"a.jsonl": long_spans(100)})
    writers = {name: lambda format=format: format.write(exports.Export(project)) for name, format in FORMATS.items()}
    writers["html"] = lambda: [
        html.write(export_records.one_article(Article.objects.get().settled), built_in(), is_submitted=True)
    ]
    for name, write in writers.items():
        tracemalloc.start()
        assert sum(map(len, write()))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 50 * len(LONG), name


@pytest.mark.parametrize("pile", [PILE, PILE.replace("\u0323", "\uff9e"), "\u200d".join(PILE)], ids=range(3))
def test_a_pile_of_combining_marks_is_never_normalised_whole(project, upload, annotator, monkeypatch, pile):
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: lengths.append(len(text)) or normalize(form, text))
    imports.add_pasted(project=project, user=annotator, text=f"{pile} dyke", metadata={})
    upload({"a.jsonl": labelled(span(pile, text=pile, comment=pile), text=pile)})
    Template("{{ quote|truncatechars:240 }}").render(Context({"quote": pile}))
    assert project.articles.matching(f"{pile} dyke").count() == 1
    assert 0 < max(lengths) < 1_000
