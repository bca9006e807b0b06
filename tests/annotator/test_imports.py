import json
import shutil
import tarfile
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from annotator.models import Annotation, Article, Edit, Project
from annotator.services import articles, editing, exports, imports
from annotator.uploads import uploads_folder
from tests import corpus
from tests.annotator.conftest import at, change, import_paths, label, run_queued, state

INPUTS = Path(__file__).parent.parent / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))


def contents(project):
    return [
        {"text": a.text, "spans": [{"text": s["text"], "technique": s["technique"]} for s in a.spans or []]}
        for a in exports.outgoing(project)
    ]


def causes(job):
    return " | ".join(f"{problem['name']}: {problem['cause']}" for problem in job.report["problems"])


@pytest.fixture
def data(tmp_path):
    return corpus.write(tmp_path / "corpus", train=[1, 2], dev=[3])


@pytest.mark.parametrize("name", EXPECTED)
def test_files_as_people_save_them(project, name):
    job = import_paths(project, INPUTS / name)
    assert contents(project) == EXPECTED[name]["articles"]
    assert job.report["refused"] == 0


def test_windows_line_ends_give_the_same_article(project, tmp_path):
    (tmp_path / "a.txt").write_bytes(b"One\n\nTwo\n")
    (tmp_path / "B.TXT").write_bytes(b"One\r\n\r\nTwo\r\n")
    import_paths(project, tmp_path)
    assert Article.objects.get().sources.count() == 2


def test_bad_files_are_named_and_stop_no_other(project, tmp_path):
    files = {
        "good.txt": b"News",
        "empty.txt": b" \n",
        "photo.txt": b"\x89PNG\r\n\x1a\n" + bytes(200),
        "cut.zip": b"PK\x03",
    }
    for name, content in (files | {"long.txt": b"a " * 500_001, "notes.pdf": b"%PDF"}).items():
        (tmp_path / name).write_bytes(content)
    job = import_paths(project, tmp_path)
    assert (job.report["imported"], job.report["refused"]) == (1, 5)
    for said in (
        "empty.txt: it holds no",
        "photo.txt: it is not a text",
        "cut.zip: it is damaged",
        "long.txt: it is longer",
    ):
        assert said in causes(job)


def test_an_upload_past_the_limit_stores_nothing(project, data, monkeypatch):
    monkeypatch.setattr("annotator.formats.files.MAX_FILES", 3)
    assert "at most 3 files" in import_paths(project, data).error
    assert not Article.objects.exists()


@pytest.mark.parametrize("packing", ["", "zip", "gztar"])
def test_the_corpus_as_a_folder_or_an_archive(project, data, packing):
    import_paths(project, Path(shutil.make_archive(data, packing, data)) if packing else data)
    found = set(Article.objects.values_list("public_id", "split", "status"))
    assert found == {("1", "train", "gold"), ("2", "train", "gold"), ("3", "dev", "gold")}
    assert Annotation.objects.count() == 18


def test_importing_again_changes_nothing_not_even_corrected_gold(project, data, reviewer):
    import_paths(project, data)
    gold = Article.objects.get(public_id="1").settled
    editing.reopen(editing.Change(gold, reviewer))
    label(gold, "appalling", "Doubt", replaces="Loaded_Language")
    editing.submit(editing.Change(gold, reviewer))
    before, edits = list(exports.outgoing(project)), Edit.objects.count()
    assert import_paths(project, data).report["known"] == 3
    assert (list(exports.outgoing(project)), Edit.objects.count()) == (before, edits)


def test_articles_without_their_labels_are_not_taken_for_clean(project, data):
    import_paths(project, data / "train-articles")
    assert set(Article.objects.values_list("status", flat=True)) == {"new"}
    assert import_paths(project, data).report["labels"] == 18


@pytest.mark.parametrize(
    ("row", "left", "says"),
    [
        ("1\tLodaed\t0\t4", {"2", "3"}, "line 13: “Lodaed”"),
        ("1\tDoubt\t0\t9999", {"2", "3"}, "line 13: the span 0–9999"),
        ("9\tDoubt\t0\t4", {"1", "2", "3"}, "article9.txt: it has labels"),
        ("1 Doubt 0 4", set(), "line 13 does not start"),
    ],
)
def test_an_article_with_a_bad_label_is_refused_whole(project, data, row, left, says):
    with (data / "train-task-flc-tc.labels").open("a") as file:
        file.write(row)
    job = import_paths(project, data)
    assert set(Article.objects.values_list("public_id", flat=True)) == left
    assert says in causes(job)


def test_labels_saved_by_a_spreadsheet(project, data):
    path = data / "train-task-flc-tc.labels"
    path.write_bytes(("id\ttechnique\tstart\tend\n" + path.read_text()).replace("\n", "\r\n").encode("utf-16"))
    assert import_paths(project, data).report["labels"] == 18


def test_an_archive_cut_short_gives_no_half_labelled_gold(project, data, tmp_path):
    with tarfile.open(tmp_path / "cut.tar", "w") as tar:
        for name in ("train-task-flc-tc.labels", "train-articles", "dev-task-flc-tc.labels"):
            tar.add(data / name, name)
    with tarfile.open(tmp_path / "cut.tar") as tar:
        cut = tar.getmembers()[-1].offset_data + 30
    (tmp_path / "cut.tar").write_bytes((tmp_path / "cut.tar").read_bytes()[:cut])
    assert import_paths(project, tmp_path / "cut.tar").report["refused"]
    assert not Article.objects.exists()


def test_the_command_fails_where_something_was_refused(project, tmp_path):
    (tmp_path / "good.txt").write_text("News")
    (tmp_path / "empty.txt").touch()
    with pytest.raises(CommandError):
        call_command("import_articles", tmp_path, "--project", "New")
    assert Article.objects.get().project.name == "New"


def test_an_uploaded_folder_becomes_a_reference(client, project, admin, data):
    paths = sorted(path for path in data.rglob("*") if path.is_file())
    client.force_login(admin)
    form = {
        "files": [SimpleUploadedFile(path.name, path.read_bytes()) for path in paths],
        "paths": "\r\n".join(str(path.relative_to(data.parent)) for path in paths),
        "into": "reference",
    }
    report_url = client.post(f"/projects/{project.pk}/add/files/", form).url
    run_queued()
    assert "which “My project” learns from" in client.get(report_url).text
    assert not project.articles.exists()
    assert project.learns_from.get().articles.filter(split="dev").count() == 1
    imports.clear_finished_uploads()
    assert not any(path.is_file() for path in uploads_folder().glob("[0-9a-f]*/*"))
    assert Project.objects.first() == project


def test_taking_back_removes_only_what_nothing_else_holds(project, annotator, tmp_path):
    for name in ("worked", "twice", "junk"):
        (tmp_path / f"{name}.txt").write_text(f"{name} article")
    wrong = import_paths(project, tmp_path)
    import_paths(project, tmp_path / "twice.txt")
    work = articles.own_assignment(article=Article.objects.get(title="worked article"), user=annotator)
    label(work, "worked", "Doubt")
    assert imports.take_back(job=wrong, user=annotator) == (1, 1)
    assert set(Article.objects.values_list("title", "archived")) == {("worked article", True), ("twice article", False)}
    assert state(work) == [("worked", "Doubt")]


def test_taking_back_labels_leaves_the_article_as_it_was(project, annotator, data):
    import_paths(project, data / "dev-articles")
    work = articles.own_assignment(article=Article.objects.get(), user=annotator)
    editing.submit(change(work))
    imports.take_back(job=import_paths(project, data), user=annotator)
    assert Article.objects.values_list("status", "settled").get() == ("submitted", work.pk)
    assert not Annotation.objects.exists()


def test_the_split_follows_from_the_text(project, annotator):
    for n in range(200):
        imports.add_pasted(project=project, user=annotator, text=f"Article {n}", metadata={})
    counts = [Article.objects.filter(split=split).count() for split in ("train", "dev", "test")]
    assert counts == pytest.approx([160, 20, 20], abs=12)


def loose(folder, **files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize("name", ["article1.task-flc-tc.labels", "article1.labels.txt"])
def test_one_articles_labels_say_nothing_of_its_neighbours(project, tmp_path, name):
    loose(tmp_path, **{"article1.txt": b"A vile plan", "article2.txt": b"Other", name: b"1\tDoubt\t2\t6\n"})
    import_paths(project, tmp_path)
    assert set(Article.objects.values_list("public_id", "status")) == {("1", "gold"), ("2", "new")}


def test_the_split_is_found_in_other_layouts_and_wins_over_the_hash(project, tmp_path):
    files = {"dev/article1.txt": b"A vile plan", "dev.labels": b"1\tDoubt\t2\t6\n", "dev-si (1).labels": b"1\t2\t6\n"}
    import_paths(project, loose(tmp_path, **files) / "dev" / "article1.txt")
    assert Article.objects.get().split == "test"  # by its hash
    assert import_paths(project, tmp_path).report["refused"] == 0
    assert Article.objects.values_list("split", "status").get() == ("dev", "gold")


def test_articles_whose_line_ends_were_converted_are_refused(project, data):
    path = data / "dev-articles" / "article3.txt"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "article3.txt: its labels fit it only without its Windows line ends" in causes(import_paths(project, data))


def test_ordinary_files_with_ptcs_names_are_plain_text(project, tmp_path):
    import_paths(project, loose(tmp_path, **{"news-articles/article1.txt": "One\r\nTwo".encode("utf-16")}))
    assert Article.objects.get().text == "One\nTwo"


@pytest.mark.parametrize("text", ["naïve", "Malmö riots spread…", "Déjà vu à Paris", "A “vile” plan"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_short_texts_are_read_rightly_or_refused(project, tmp_path, text, encoding):
    job = import_paths(project, loose(tmp_path, **{"short.txt": text.encode(encoding)}))
    if encoding == "cp1252" and text in ("naïve", "Déjà vu à Paris"):
        assert "its encoding is unclear" in causes(job)
    else:
        assert Article.objects.get().text == text


def test_importing_again_leaves_an_archived_article_archived(project, data):
    import_paths(project, data)
    articles.set_archived(article=Article.objects.get(public_id="1"), archived=True)
    import_paths(project, data)
    assert Article.objects.get(public_id="1").archived


@pytest.mark.parametrize("corrected", [False, True])
def test_what_is_left_of_a_gold_that_was_taken_back_settles_nothing(project, data, reviewer, corrected):
    import_paths(project, data / "dev-articles")
    job = import_paths(project, data)
    gold = Article.objects.get(public_id="3").settled
    editing.reopen(editing.Change(gold, reviewer))
    if corrected:
        editing.label_span(editing.Change(gold, reviewer), **at(gold, "Council"), decision="Doubt")
    editing.submit(editing.Change(gold, reviewer))
    imports.take_back(job=job, user=reviewer)
    assert Article.objects.get().settled is None
    assert Annotation.objects.live().count() == corrected
