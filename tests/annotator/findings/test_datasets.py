import hashlib
import io
import json
import zipfile

import pytest
from django.core.management import CommandError, call_command

from annotator.formats.writers import tagging
from annotator.models import Annotation, Source
from ml.codebooks import edits
from ml.text.documents import Label
from ml.text.languages import ENGLISH
from tests.annotator.codebooks.conftest import edit
from tests.annotator.conftest import import_paths
from tests.annotator.simulation import add_article, add_work, simulate

TEXT = "Zebra scandal\n\nThe zebra, a vile zebra plot!\nCalm."
NAMING = "Name_Calling,Labeling"
LABELS = [(28, 32, "Doubt"), (28, 43, NAMING), (0, 5, NAMING)]


@pytest.fixture
def export(project, annotator, teammate, tmp_path):
    """Its train part has no label and no metadata, and its dev part is empty."""
    about = {"outlet": "A|<b>", "date": "2025-01-02", "link": "https://example.org/1", "summary": "On zebras", "n": 3}
    add_work(add_article(project, "Nothing in it.", {}), annotator, [])
    disputed = add_article(project, TEXT, about, {"n": "three"}, split="test")
    for user, labels in ((annotator, LABELS), (teammate, LABELS[:2]), (None, LABELS)):
        add_work(disputed, user, labels)
    add_article(project, "Unlabelled.")
    Source.objects.update(name="Zebra.txt", external_id="zebra-scandal")
    Annotation.objects.update(comment="A secret on zebras", author=teammate)
    edit(project, edits.add_example, "Doubt", "a [[vile]] zebra plot")

    def export(*options):
        out = tmp_path / f"corpus{len(options)}"
        call_command("export_annotations", "--format=dataset", *options, out=out, project=project.name)
        return out, "".join(path.read_text() for path in out.rglob("*.*"))

    return export


def test_a_dataset_loads_with_its_folder_alone_and_can_be_imported(export, outsider, tmp_path):
    import datasets

    out, everything = export()
    loaded = datasets.load_dataset(str(out), cache_dir=str(tmp_path / "cache"))
    assert {name: part.num_rows for name, part in loaded.items()} == {"train": 1, "test": 1}
    (article,) = loaded["test"]
    assert [span["text"] for span in article["spans"]] == ["Zebra", "vile zebra plot", "vile"]
    assert article["sources"][0]["metadata"]["date"].startswith("2025-01-02")  # Arrow adds midnight
    assert not any(word in everything for word in ("teammate", "secret"))
    disclosed = export("--names", "--comments")[1]
    assert all(word in disclosed for word in ("teammate", "secret"))

    paragraphs = (out / "paragraphs/test-labels-subtask-3.txt").read_text().splitlines()
    naming = "Name_Calling-Labeling"
    assert [line.split("\t")[1:] for line in paragraphs] == [["1", naming], ["3", f"Doubt,{naming}"], ["4", ""]]
    card = (out / "README.md").read_text()
    for fact in (
        "2 people marked",
        "1 article was labelled by two",
        "1 of the 3 labels are dropped",
        r"| A\|\<b\> | 1 | 3",
    ):
        assert fact in card
    import_paths(other := outsider.memberships.get().project, out / "test.jsonl")
    assert Annotation.objects.live().filter(assignment__article__project=other).count() == 3


def test_without_text_no_word_of_an_article_is_left(export):
    out, everything = export("--no-text")
    assert "zebra" not in everything.lower()
    article = json.loads((out / "test.jsonl").read_text())
    assert article["sha256"] == hashlib.sha256(TEXT.encode()).hexdigest()
    assert (article["sources"][0]["metadata"]["url"], len(article["spans"])) == ("https://example.org/1", 3)
    for options in (["--no-text", "--comments"], ["--everyone"], ["--no-text", "--format=jsonl"]):
        with pytest.raises(CommandError, match="dataset"):
            export(*options)


def test_the_card_gives_agreement_and_the_pull(get, project, annotator, teammate):
    assert get("export/dataset").status_code == 302  # nothing is settled
    simulate(project, [annotator, teammate], count=16)
    add_work(project.articles.first(), None, [])
    card = zipfile.ZipFile(io.BytesIO(get("export/dataset").getvalue())).read("README.md").decode()
    alpha = get("agreement").context["overall"]["techniques"]["estimate"]["value"]
    assert f"256 shared spans | {alpha:.2f} | 0." in card
    assert "at once | 0." in card


def test_bio_tags_keep_as_many_labels_as_they_can():
    tokens = tagging.tokens(TEXT, ENGLISH)
    tags, dropped = tagging.bio(tokens, [Label(15, 43, "long"), Label(16, 25, "a"), Label(33, 42, "b")])
    assert [(TEXT[start:end], tag) for (start, end), tag in zip(tokens, tags, strict=True) if tag != "O"] == [
        *zip(["The", "zebra", ",", "zebra", "plot"], ["B-a", "I-a", "I-a", "B-b", "I-b"], strict=True)
    ]
    assert dropped == 1
