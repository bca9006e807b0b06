"""Other tools' files."""

import json

import pytest

from annotator.models import Annotation, Article, Source
from tests.annotator.corpus.imports.conftest import PLAN, causes, jsonl, labelled, span, texts, work_in, zipped

FIRE = "🔥 A vile plan\nby fools."


def result(start, end, quote, *labels):
    return {"type": "labels", "value": {"start": start, "end": end, "text": quote, "labels": labels or ["Doubt"]}}


def task(*annotations):
    return {"export.json": json.dumps([{"id": 9, "data": {"news": FIRE}, "annotations": annotations, "inner_id": 1}])}


@pytest.mark.parametrize("shift", [0, 1], ids=["code points", "UTF-16"])
def test_label_studio_of_any_age(project, upload, shift):
    results = [result(4 + shift, 8 + shift, "vile", "Doubt", "Slogans"), result(9 + shift, 16 + shift, "plan\\nby")]
    cancelled = {"completed_by": 2, "was_cancelled": True, "result": [result(2, 3, "A")]}
    upload(
        task(
            {"completed_by": {"id": 1, "email": "ana@example.org"}, "result": [*results, {"type": "relation"}]},
            cancelled,
        )
    )
    assert work_in(project) == {"gold": ["plan\nby", "vile", "vile"]}
    assert {str(row.author) for row in Annotation.objects.all()} == {"ana@example.org (imported)"}
    assert Source.objects.get().metadata == {}


def test_label_studios_ground_truth_is_the_gold(project, upload):
    upload(
        task(
            {"completed_by": 1, "result": []},
            {"completed_by": 2, "ground_truth": True, "result": [result(4, 8, "vile")]},
        )
    )
    assert work_in(project) == {"gold": ["vile"], "user 1 (imported)": []}


@pytest.mark.parametrize(
    ("files", "status"),
    [
        (task({"completed_by": 1, "result": []}), "gold"),
        (task({"completed_by": 1, "was_cancelled": True, "result": []}), "new"),
        (task({"completed_by": 1, "result": [{"type": "choices", "value": {"choices": ["Biased"]}}]}), "new"),
        (task(), "new"),
        ({"a.jsonl": jsonl({"text": PLAN, "answer": "accept", "_input_hash": 1})}, "gold"),
        ({"a.jsonl": jsonl({"text": PLAN, "spans": [span("vile")], "_input_hash": 1})}, "new"),
        ({"a.jsonl": jsonl({"text": PLAN, "label": []})}, "new"),
        ({"a.jsonl": jsonl({"text": PLAN, "spans": []})}, "new"),
        ({"a.jsonl": jsonl({"text": PLAN, "spans": [], "gold": True})}, "gold"),
        ({"a.jsonl": jsonl({"text": PLAN, "spans": [], "gold": False})}, "new"),
        ({"a.txt": PLAN, "a.ann": ""}, "new"),
    ],
)
def test_only_finished_work_says_that_there_is_no_propaganda(upload, files, status):
    upload(files)
    assert (Article.objects.get().status, Annotation.objects.count()) == (status, 0)


def test_doccano_with_a_file_for_each_person(project, upload):
    ana = {"text": FIRE, "label": [[5, 9, "Doubt"]], "Comments": ["Hm"]}
    ben = {
        "text": FIRE,
        "entities": [{"id": 4, "start_offset": 18, "end_offset": 23, "label": "Doubt"}],
        "relations": [],
    }
    job = upload({"export.zip": zipped({"ana.jsonl": jsonl(ana), "ben.jsonl": jsonl(ben)})})
    assert work_in(project) == {"ana (imported)": ["vile"], "ben (imported)": ["fools"]}
    assert (Article.objects.get().status, job.report["contested"], job.report["known"]) == ("disputed", 1, 0)


def test_prodigy_counts_only_what_was_accepted(project, upload):
    def line(answer, session, start, end):
        spans = [{"start": start, "end": end, "token_start": 0, "label": "DOUBT"}]
        tokens = [{"text": "🔥", "start": 0, "end": 1}]
        return {
            "text": FIRE,
            "tokens": tokens,
            "spans": spans,
            "answer": answer,
            "_session_id": session,
            "meta": {"source": "Wire"},
        }

    job = upload(
        {"a.jsonl": jsonl(line("accept", "ana", 4, 8), line("reject", "ana", 9, 13), line("ignore", "ben", 2, 3))},
        gold=False,
    )
    assert work_in(project) == {"ana (imported)": ["vile"]}
    assert (job.report["skipped"], Source.objects.get().metadata) == (2, {"outlet": "Wire"})


def test_brat_with_a_folder_for_each_person(project, upload):
    text = "🔥 A vile plan\r\nby fools."
    files = {
        "ana/news/a.ann": "T1\tDoubt 9 13;15 17\tplan by\r\n#1\tAnnotatorNotes T1\tHm\r\n",
        "ben/news/a.ann": "T1\tDoubt 4 8;18 23\tvile fools\nA1\tUnsure T1\n",
        "annotation.conf": "[entities]",
    }
    job = upload({"all.zip": zipped(files | {"ana/news/a.txt": text, "ben/news/a.txt": text})})
    assert work_in(project) == {"ana (imported)": ["plan\r\nby"], "ben (imported)": ["fools", "vile"]}
    assert (texts(project), job.report["refused"]) == ([text], 0)


@pytest.mark.parametrize(
    ("files", "says"),
    [
        (
            {"a.jsonl": labelled(span("A"), span("vile") | {"text": "evil"})},
            "quotes “evil”, but the text there is “vile”",
        ),
        ({"a.jsonl": labelled(span("A"), span("vile") | {"end": 99})}, "does not fit"),
        ({"a.jsonl": labelled(span("vile") | {"start": True})}, "whole numbers"),
        ({"a.jsonl": labelled(span("vile", None))}, "has no technique"),
        ({"a.jsonl": labelled("vile")}, "not in a known layout"),
        ({"a.jsonl": jsonl({"text": PLAN, "spans": {"start": [2]}})}, "not a list"),
        ({"a.jsonl": jsonl({"text": FIRE, "label": [[1, 4, "Doubt"]]})}, "it is unclear how its offsets count"),
        (task({"result": [result(0, 4, "vile")]}), "quotes “vile”"),
        ({"a.txt": PLAN, "a.ann": "T1\tDoubt 0 1\tA\nT2\tDoubt 3 7\tvile\n"}, "a.ann, line 2: the span 3–7 quotes"),
        ({"a.txt": PLAN, "a.ann": "T1 Doubt 2 6 vile\n"}, "a.ann, line 1"),
        ({"a.ann": "T1\tDoubt 2 6\tvile\n"}, "a.txt, is missing"),
        (
            {"ana.jsonl": labelled(span("A")), "ben.jsonl": labelled(span("A", "?"))},
            "same text is refused in ben.jsonl, line 1",
        ),
    ],
)
def test_an_article_with_a_bad_label_is_refused_whole(project, upload, files, says):
    assert says in causes(upload(files))
    assert texts(project) == []
