import csv
import io
import json
import zipfile
from html.parser import HTMLParser
from xml.etree import ElementTree

import openpyxl
import psutil
import pytest
from django.core.management import CommandError, call_command
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from annotator.formats.writers import FORMATS, html, jsonl, ptc, xlsx, zips
from annotator.formats.writers.records import Outgoing, Work
from annotator.models import Article, Assignment, Source, User
from annotator.services.corpus import articles, exports, imports
from annotator.services.labelling import editing, predictions
from annotator.services.team import reviews
from ml.codebooks.files import built_in
from ml.store.folders import data_folder
from ml.text.documents import Span
from tests.annotator.conftest import TEXT, at, change, label


def export(format, path, *options):
    call_command("export_annotations", "--format", format, "--out", path, *options)
    return path


def written(project, format, *whose):
    return b"".join(FORMATS[format].write(exports.Export(project, *whose)))


def lines(project, *whose):
    return [json.loads(line) for line in written(project, "jsonl", *whose).decode().splitlines()]


def table(project, *whose):
    return list(csv.DictReader(io.StringIO(written(project, "csv", *whose).decode("utf-8-sig"), newline="")))


def sheets(data):
    book = openpyxl.load_workbook(io.BytesIO(data))
    assert all(cell.data_type != "f" for sheet in book for row in sheet for cell in row)
    return {s.title: [dict(zip(next(s.values), row, strict=True)) for row in list(s.values)[1:]] for s in book}


def submit(article, user, *labels):
    """The gold, where there is no user."""
    work = Assignment.objects.get_or_create(article=article, user=user, is_gold=user is None)[0]
    for quote, decision in labels:
        label(work, quote, decision)
    editing.submit(change(work))
    return work


def paste(project, user, text, **metadata):
    return imports.add_pasted(project=project, user=user, text=text, metadata=metadata)[0]


def label_as_suggested(work, quote, decision, version):
    editing.mark_span(change(work), **at(work, quote))
    span, spans = at(work, quote)["span"], predictions.spans_of(work)
    sure = dict.fromkeys(built_in().techniques, 0.0) | {"Slogans": 1.0}
    predictions.store(work, version, spans, [sure] * len(spans))
    prediction = predictions.find(work, version, spans)
    shown = prediction.suggestions.create(
        **span._asdict(), techniques=sure, answers={}, stored_codebook_id=built_in().hash
    )
    label(work, quote, decision, suggestion=shown)


@pytest.fixture
def version(project):
    return project.versions.create(
        number=1, recipe="quick", folder_name="absent", stored_codebook_id=built_in().hash, labels=0
    )


@pytest.fixture
def team(article, annotator, teammate, reviewer, admin):
    """One article with gold, two submissions of which one found nothing, unfinished work and practice."""
    submit(article, annotator, ("vile", "Doubt"))
    submit(article, teammate)
    label(Assignment.objects.create(article=article, user=reviewer), "evil", "Repetition")
    submit(article, None, ("swamp rats", "Name_Calling,Labeling"))
    Assignment.objects.update_or_create(article=article, user=admin, defaults={"is_practice": True})
    submit(article, admin, ("plot", "Repetition"))


@pytest.mark.both_modes
def test_jsonl_has_every_article_and_only_settled_labels(project, work, annotator, version):
    label(work, "vile", "Loaded_Language", given=["target"], direct=True)
    label_as_suggested(work, "evil", "Doubt", version)
    label_as_suggested(work, "plot", "Slogans", version)
    label_as_suggested(work, "swamp rats", "none", version)
    work.annotations.filter(start=4).update(comment="Or name calling?", unsure=True)
    editing.submit(change(work))
    unfinished = paste(project, annotator, "Half\u2028done", outlet="Post")
    label(Assignment.objects.create(article=unfinished, user=annotator), "Half", "Doubt")

    assert "🔥".encode() in written(project, "jsonl")
    first, second = lines(project)
    vile, evil, plot = first["spans"]
    keys = "start", "end", "text", "annotator", "comment", "unsure", "suggestion"
    assert [vile[key] for key in keys] == [4, 8, "vile", "annotator", "Or name calling?", True, None]
    assert [answer["origin"] for answer in vile["answers"]] == ["person", "implied", "implied", "implied"]
    assert (evil["technique"], plot["suggestion"]["outcome"]) == ("Doubt", "accepted")
    assert evil["suggestion"] == {"model": "v1 quick", "technique": "Slogans", "probability": 1, "outcome": "corrected"}
    assert (first["status"], second["status"], second["spans"], second["annotators"]) == (
        "submitted",
        "started",
        [],
        [],
    )
    assert second["sources"][0]["metadata"] == {"outlet": "Post"}


@pytest.mark.usefixtures("team")
@pytest.mark.both_modes
def test_each_choice_of_people_gives_their_labels_under_their_names(project, annotator, teammate):
    def who(*whose):
        return [
            (line["gold"], line["annotators"], [(s["text"], s["annotator"], s["gold"]) for s in line["spans"]])
            for line in lines(project, *whose)
        ]

    paste(project, annotator, "Untouched")
    gold, own, untouched = ("swamp rats", "import", True), ("vile", "annotator", False), (False, [], [])
    assert who() == [(True, [], [gold]), untouched]
    assert who(annotator) == [(False, ["annotator"], [own])]
    assert who(teammate) == [(False, ["teammate"], [])]
    assert who("everyone") == [(True, ["annotator", "teammate"], [gold, own]), untouched]


@pytest.mark.usefixtures("team")
def test_every_format_keeps_people_apart(project, article):
    expected = [("import", "swamp rats"), ("annotator", "vile"), ("teammate", "")]
    assert [(row["annotator"], row["quote"]) for row in table(project, "everyone")] == expected
    book = sheets(written(project, "xlsx", "everyone"))
    assert [(row["annotator"], row["quote"] or "") for row in book["Labels"]] == expected
    assert [(row["labelled_by"], row["text"]) for row in book["Articles"]] == [("gold, annotator, teammate", TEXT)]
    assert "Left out are" in str(book["About"])

    (task,) = json.loads(written(project, "label-studio", "everyone"))
    found = [(a["created_username"], [r["value"]["text"] for r in a["result"]]) for a in task["annotations"]]
    assert found == [("", ["swamp rats"]), ("annotator", ["vile"]), ("teammate", [])]

    archive = zipfile.ZipFile(io.BytesIO(written(project, "ptc", "everyone")))
    lists = {n.split("/")[0]: archive.read(n) for n in archive.namelist() if n.endswith("-task-flc-tc.labels")}
    assert {folder: rows.decode().split()[1:2] for folder, rows in lists.items()} == {
        "gold": ["Name_Calling,Labeling"],
        "by-annotator": ["Doubt"],
        "by-teammate": [],
    }


def test_imported_names_stay_apart_and_lead_nowhere(project, article, annotator, tmp_path):
    names = ["annotator", "../up", "Ana", "ana"]
    submit(article, annotator)
    for number, name in enumerate(names):
        submit(article, User.objects.create(username=f"imported-{number}", imported_as=name, is_active=False))
    assert lines(project, "everyone")[0]["annotators"] == ["annotator", "annotator (imported)", *names[1:]]
    out = export("ptc", tmp_path / "out", "--everyone")
    assert len({path.name.casefold() for path in out.glob("by-*")}) == 5
    assert list(tmp_path.iterdir()) == [out]
    assert json.loads(export("jsonl", tmp_path / "one", "--person", "Ana").read_bytes())["annotators"] == ["Ana"]
    with pytest.raises(CommandError, match=r"There are labels by: .*Ana"):
        export("jsonl", tmp_path / "none", "--person", "Bo")


@pytest.mark.usefixtures("team")
@pytest.mark.parametrize("whose", ["settled", "everyone"])
def test_an_article_with_hidden_labels_does_not_pass_for_an_empty_one(project, annotator, whose):
    chosen = exports.Export(project, whose, Assignment.objects.filter(user=annotator))
    assert list(chosen.articles()) == []
    assert chosen.about()[-1].startswith("1 article is left out too")


@pytest.mark.both_modes
def test_what_changes_during_an_export_is_not_taken_for_settled(project, annotator, monkeypatch):
    monkeypatch.setattr(exports, "BATCH", 1)
    *_, reopened, deleted = (
        submit(paste(project, annotator, f"Text {n}"), annotator, ("Text", "Doubt")) for n in "123"
    )
    running = exports.Export(project).articles()
    next(running)
    editing.reopen(change(reopened))
    articles.set_archived(article=deleted.article, archived=True)
    articles.purge(article=deleted.article)
    assert [(article.status, article.work) for article in running] == [("started", [])]


@pytest.mark.parametrize("text", ["=1+1", "- they lied", "@SUM(A1)", " +1", "\t=1", "'=1"])
def test_what_looks_like_a_formula_stays_text(project, annotator, text):
    work = submit(paste(project, annotator, f"A {text}", **{text: text, "start": "x"}), annotator, (text, "Doubt"))
    work.annotations.update(comment=text)
    (row,) = table(project)
    assert (row["quote"], row["comment"], row[f"'{text}"]) == (f"'{text}",) * 3
    assert (row["start"], row["metadata.start"]) == ("2", "x")
    (row,) = sheets(written(project, "xlsx"))["Labels"]
    assert (row["quote"], row["comment"], row[text], row["start"], row["unsure"]) == (text, text, text, 2, False)


def as_excel_reads(text):
    """The text that comes back from a cell. Each run of it is unescaped by itself."""
    with zipfile.ZipFile(io.BytesIO(b"".join(xlsx.write(xlsx.Sheet("S", {"text": 9}, [[text]]))))) as book:
        (cell,) = ElementTree.fromstring(book.read("xl/worksheets/sheet1.xml")).iterfind(".//{*}c[@r='A2']")
    assert cell.get("t") == "inlineStr"
    return "".join(unescape(run.text) for run in cell.iterfind(".//{*}t"))


@settings(max_examples=40, deadline=None)
@given(st.lists(st.sampled_from([*"a🔥<&\"' \t\r\n\x01\x0c\uffff", "_x0041_", "<r>", "</r>", "]]>"]), min_size=1))
@example(["<r>a</r>"])
@example(["_x0041_x0042_ <"])
@example(["https://example.org"])
@example(["{=1}"])
@example(["007"])
def test_any_text_fits_a_cell(parts):
    assert as_excel_reads("".join(parts)) == "".join(parts)


def test_a_sheet_of_too_many_bytes_goes_on_in_another(monkeypatch):
    monkeypatch.setattr(xlsx, "SHEET_BYTES", 1500)
    book = sheets(b"".join(xlsx.write(xlsx.Sheet("S", {"text": 9}, [[letter * 1000] for letter in "abc"]))))
    assert {name: [row["text"][0] for row in rows] for name, rows in book.items()} == {"S": ["a", "b"], "S 2": ["c"]}


@pytest.mark.parametrize("format", ["xlsx", "ptc"])
def test_a_download_that_is_broken_off_leaves_no_file(project, annotator, monkeypatch, format):
    def scratch():
        return {*data_folder().iterdir()}, psutil.Process().num_fds()

    monkeypatch.setattr(ptc, "CHUNK", 1)
    submit(paste(project, annotator, "A vile plan"), annotator, ("vile", "Doubt"))
    before, chunks = scratch(), FORMATS[format].write(exports.Export(project))
    assert any(scratch() != before for _ in chunks)
    chunks.close()
    assert scratch() == before


def test_a_zip_holds_more_files_than_sixteen_bits_count():
    data = b"".join(zips.zipped(((str(number), []) for number in range(2**16 + 1)), level=0))
    assert len(zipfile.ZipFile(io.BytesIO(data)).namelist()) == 2**16 + 1


def test_a_workbook_loses_nothing_to_excels_limits(project, annotator, monkeypatch):
    monkeypatch.setattr(xlsx, "SHEET_ROWS", 2)
    text = "a b c d " + "🔥" * 40_000
    submit(paste(project, annotator, text), annotator, *((quote, "Doubt") for quote in [*"abc", text]))
    book = openpyxl.load_workbook(io.BytesIO(written(project, "xlsx")))
    assert [(sheet.title, sheet.max_row) for sheet in book][:3] == [("Labels", 3), ("Labels 2", 3), ("Articles", 2)]
    header, row = book["Articles"].values
    assert "".join(row[header.index("text") :]) == text
    assert max(len(str(c.value).encode("utf-16-le")) for s in book for r in s for c in r) <= 2 * 32_767


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_project_exports(client, project, reviewer, format):
    client.force_login(reviewer)
    data = b"".join(client.get(f"/projects/{project.pk}/export/{format}/").streaming_content)
    read = {"xlsx": lambda: sheets(data)["Labels"], "label-studio": lambda: json.loads(data)}
    read |= {"ptc": lambda: zipfile.ZipFile(io.BytesIO(data)).namelist()[1:], "csv": lambda: data.splitlines()[1:]}
    assert read.get(format, data.splitlines)() == []


@pytest.mark.parametrize("first_metadata", [{}, {"date": "2024-05-01"}])
def test_jsonl_loads_where_its_first_lines_show_little(
    project, work, reviewer, version, tmp_path, monkeypatch, first_metadata
):
    """`datasets` is told to read 20 kB at a time, as it otherwise reads 10 MB."""
    import datasets
    import pandas

    monkeypatch.setattr(jsonl, "SPECIMENS_AFTER", 2_000)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)  # or it reports each load to its makers
    Source.objects.update(metadata=first_metadata)
    for number in range(30):
        paste(project, work.user, f"{number} {'word ' * 400}", **first_metadata)
    submit(paste(project, work.user, "Gold", date="May"), None, ("Gold", "Doubt"))
    paste(project, work.user, "Other keys", outlet="Post", author="Ünal")
    ruled = submit(paste(project, work.user, "Ruled"), work.user, ("Ruled", "Doubt")).article
    for step in (reviews.take_agreed, reviews.finish):
        step(reviews.change_of_gold(ruled, reviewer))
    last = Assignment.objects.create(article=paste(project, work.user, "Helped"), user=work.user)
    label_as_suggested(last, "Helped", "Doubt", version)
    editing.submit(change(last))

    path = export("jsonl", tmp_path / "out.jsonl")
    loaded = datasets.load_dataset("json", data_files=str(path), cache_dir=tmp_path, chunksize=20_000, split="train")
    for rows in (loaded.to_list(), pandas.read_json(path, lines=True).to_dict("records")):
        by_text = {row["text"]: row for row in rows}
        assert len(rows) == len(by_text) == Article.objects.count()
        assert by_text["Helped"]["spans"][0]["suggestion"]["outcome"] == "corrected"
        (gold,) = by_text["Ruled"]["spans"]
        assert (gold["annotator"], gold["sources"][0]["annotator"]) == ("reviewer", "annotator")
        assert by_text["Other keys"]["sources"][0]["metadata"]["author"] == "Ünal"


class Page(HTMLParser):
    """The text in the paragraphs, and each passage's by its number."""

    def __init__(self, page):
        super().__init__()
        self.tags, self.passages, self.open, self.parent = set(), {0: ""}, {0}, None
        self.feed(page[page.index("<main>") : page.index("</main>")])

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if mark := dict(attributes).get("data-mark"):
            self.open ^= {int(mark.strip("[]\u2060"))}
        self.parent = tag if tag in ("div", "ul") else self.parent

    def handle_data(self, data):
        for number in self.open if self.parent == "div" else ():
            self.passages[number] = self.passages.get(number, "") + data


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*'aé🔥\u05d0\n&"', "\r\n", "<script>"]), min_size=1).map("".join), st.data())
def test_the_page_shows_any_text_with_any_overlaps(text, data):
    edges = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(lambda e: Span(*sorted(e)))
    spans = sorted(data.draw(st.sets(edges, max_size=6)), key=lambda span: (span.start, -span.end))
    labels = [
        {**span._asdict(), "text": text[slice(*span)], "technique": "Doubt", "annotator": text, "comment": text}
        for span in spans
    ]
    page = Page(
        html.write(Outgoing("1", text, text, "gold", "dev", [], [Work("", labels)]), built_in(), is_submitted=True)
    )
    assert "script" not in page.tags
    for number, span in enumerate([Span(0, len(text)), *spans]):
        assert "".join(page.passages.get(number, "").split()) == "".join(text[slice(*span)].split())


def test_the_page_says_whose_it_is_and_whether_it_is_finished(client, work, tmp_path):
    label(work, "vile", "Doubt")
    client.force_login(work.user)
    page = client.get(f"/work/{work.pk}/html/").text
    assert "Labelled by annotator · <b>Unfinished" in page
    with pytest.raises(CommandError, match="no article"):
        export("html", tmp_path / "page.html", "--article", work.article.public_id)
    editing.submit(change(work))
    page = export("html", tmp_path / "page.html", "--article", work.article.public_id).read_text()
    assert "Unfinished" not in page
    assert "1. Doubt" in page


def test_ptc_keeps_unsettled_articles_out_of_the_labelled_splits(article, tmp_path):
    names = zipfile.ZipFile(export("ptc", tmp_path / "out.zip")).namelist()
    assert names == ["README", f"unlabelled-articles/article{article.public_id}.txt"]


def test_an_export_overwrites_no_folder(article, tmp_path):
    (tmp_path / "precious").touch()
    with pytest.raises(CommandError, match="exists already"):
        export("ptc", tmp_path)


def test_ptc_goes_in_and_comes_out_unchanged(project, ptc_dir, tmp_path):
    call_command("import_articles", ptc_dir)
    out = tmp_path / "out"
    zipfile.ZipFile(export("ptc", tmp_path / "out.zip")).extractall(out)

    def texts(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*-articles/*")}

    def rows(folder, pattern):
        return sorted((path.name, row) for path in folder.glob(pattern) for row in path.read_text().splitlines())

    assert len(texts(out)) == 446
    assert texts(out) == texts(ptc_dir)
    for pattern in ("*-task-flc-tc.labels", "*-labels-task-flc-tc/*"):
        assert len(rows(out, pattern)) == 7191
        assert rows(out, pattern) == rows(ptc_dir, pattern)
