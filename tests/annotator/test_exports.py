import json
import zipfile

import pytest
from django.core.management import CommandError, call_command
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.models import Article
from annotator.services import articles, editing, exports, imports, people
from ml.documents import Span
from ml.taxonomy import TAXONOMY
from tests.annotator.conftest import change, import_paths, label


def export(format, path):
    call_command("export_annotations", "--format", format, "--out", path)
    return path


def test_jsonl_has_every_article_and_only_settled_labels(project, work, annotator, tmp_path):
    label(work, "vile", "Loaded_Language", given=["target"], direct=True)
    label(work, "swamp rats", "none")
    editing.submit(change(work))
    unfinished = imports.add_pasted(
        project=project, user=annotator, text="Half\u2028done", metadata={"outlet": "Post"}
    )[0]
    label(articles.own_assignment(article=unfinished, user=annotator), "Half", "Doubt")

    written = export("jsonl", tmp_path / "out.jsonl").read_text(encoding="utf-8")
    first, second = map(json.loads, written.splitlines())
    assert "🔥" in written
    (span,) = first["spans"]
    assert [span[key] for key in ("start", "end", "text", "annotator", "suggestion")] == [
        4,
        8,
        "vile",
        "annotator",
        None,
    ]
    assert [answer["origin"] for answer in span["answers"]] == ["person", "implied", "implied", "implied"]
    assert (first["status"], second["status"], second["spans"]) == ("submitted", "started", [])
    assert second["sources"][0]["outlet"] == "Post"


def test_ptc_keeps_unsettled_articles_out_of_the_labelled_splits(article, tmp_path):
    names = zipfile.ZipFile(export("ptc", tmp_path / "out.zip")).namelist()
    assert names == [f"unlabelled-articles/article{article.public_id}.txt"]


def test_an_export_overwrites_no_folder(article, tmp_path):
    (tmp_path / "precious").touch()
    with pytest.raises(CommandError, match="exists already"):
        export("ptc", tmp_path)


@settings(max_examples=30)
@given(st.text("aé🔥\u0301\u05d0\ufeff\u00a0 \t\r\n", max_size=30), st.data())
def test_any_text_and_spans_survive_ptcs_files(project, annotator, tmp_path_factory, tail, data):
    with transaction.atomic():
        article = Article.objects.create(
            project=project, public_id="7", split="dev", text="x" + tail, length=0, words=0
        )
        work = articles.own_assignment(article=article, user=annotator)
        edges = st.lists(st.integers(0, len(article.text)), min_size=2, max_size=2, unique=True).map(sorted)
        for (start, end), technique in data.draw(
            st.lists(st.tuples(edges, st.sampled_from(list(TAXONOMY.techniques))))
        ):
            editing.label_span(change(work), span=Span(start, end), quote=article.text[start:end], decision=technique)
        editing.submit(change(work))

        other = people.create_project(name="Other")
        import_paths(other, export("ptc", tmp_path_factory.mktemp("export")))
        before, after = (
            [
                (a.id, a.text, a.split, [(s["start"], s["end"], s["technique"]) for s in a.spans])
                for a in exports.outgoing(p)
            ]
            for p in (project, other)
        )
        assert after == before
        transaction.set_rollback(True)


def test_ptc_goes_in_and_comes_out_unchanged(project, ptc_dir, tmp_path):
    call_command("import_articles", ptc_dir)
    out = export("ptc", tmp_path / "out")

    def texts(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*-articles/*")}

    def rows(folder, pattern):
        return sorted((path.name, row) for path in folder.glob(pattern) for row in path.read_text().splitlines())

    assert len(texts(out)) == 446
    assert texts(out) == texts(ptc_dir)
    for pattern in ("*-task-flc-tc.labels", "*-labels-task-flc-tc/*"):
        assert len(rows(out, pattern)) == 7191
        assert rows(out, pattern) == rows(ptc_dir, pattern)
