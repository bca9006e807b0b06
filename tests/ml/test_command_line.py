import json
import re
import subprocess
import sys

import pytest

from ml.__main__ import main
from ml.store.manifest import Manifest
from ml.text.languages import ENGLISH, Language
from tests import corpus

RUSSIAN = "Эти подлые предатели снова хотят продать нашу страну, и никто не может их остановить."
POLISH = "Ci podli zdrajcy znowu chcą sprzedać nasz kraj i nikt nie potrafi ich powstrzymać."


def run(*arguments):
    main([str(argument) for argument in arguments])


@pytest.fixture
def data(tmp_path):
    return corpus.write(tmp_path, train=range(6), dev=[50, 51])


def test_train_predict_and_score(data, starter_model, capsys):
    gold, template, out = data / "dev-task-flc-tc.labels", data / "template", data / "out"
    template.write_text(re.sub(r"\t[A-Z]\w+\t", "\t?\t", gold.read_text()))
    train = "--articles", data / "train-articles", "--labels", data / "train-task-flc-tc.labels"
    run("train", "--recipe", "quick", *train, "--out", data / "model")
    run("predict", "--model", data / "model", "--articles", data / "dev-articles", "--spans", template, "--out", out)
    assert out.read_text() == gold.read_text()
    capsys.readouterr()
    run("score", "--task", "tc", gold, out, "--json")
    assert json.loads(capsys.readouterr().out) == {"precision": 1, "recall": 1, "f1": 1, "tree_f1": 1}
    with pytest.raises(SystemExit, match="exists already"):
        run("train", "--recipe", "quick", *train, "--out", data / "model")


def test_a_span_listed_twice_gets_two_techniques(data, starter_model):
    (data / "template").write_text("50\t?\t0\t7\n" * 2)
    files = "--articles", data / "dev-articles", "--spans", data / "template", "--out", data / "out"
    run("predict", "--model", "starter", *files)
    assert len(set((data / "out").read_text().splitlines())) == 2


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ("0\tDoubt\t0\t9999", "does not fit"),
        ("0\tLodaed\t0\t4", "line 1: “Lodaed”"),
        ("0 Doubt 0 4", "4 tab-separated columns"),
        ("77\tDoubt\t0\t4", "article77.txt"),
        ("", "no labelled span"),
    ],
)
def test_bad_labels_get_one_line(data, row, says):
    (data / "labels").write_text(row)
    files = "--articles", data / "train-articles", "--labels", data / "labels", "--out", data / "model"
    with pytest.raises(SystemExit, match=says):
        run("train", "--recipe", "quick", *files)


def test_scoring_needs_neither_torch_nor_django(data):
    (data / "si").write_text("50\t0\t7\n")
    code = "import sys; from ml.__main__ import main; main(); assert not {'torch', 'django'} & set(sys.modules)"
    command = [sys.executable, "-c", code, "score", "--task", "si", data / "si", data / "si", "--json"]
    assert json.loads(subprocess.check_output(command))["f1"] == 1


@pytest.mark.slow
def test_without_spans_it_finds_them_or_says_why_not(data, starter_model, capsys):
    train = "--articles", data / "train-articles", "--labels", data / "train-task-flc-tc.labels"
    run("train", "--recipe", "quick", *train, "--out", data / "model")
    run("predict", "--model", data / "model", "--articles", data / "dev-articles", "--out", data / "out")
    assert (data / "out").read_text() == (data / "dev-task-flc-tc.labels").read_text()
    run("predict", "--model", "starter", "--articles", data / "dev-articles", "--out", data / "out")
    assert (data / "out").read_text() == ""
    assert "does not look for spans" in capsys.readouterr().err


def test_articles_that_the_model_cannot_read_are_named_and_the_rest_are_written(data, starter_model, capsys):
    articles = data / "dev-articles"
    for id, text in {"60": RUSSIAN, "61": POLISH, "62": "Vile liars!", "63": "Подлецы!"}.items():
        (articles / f"article{id}.txt").write_text(text, encoding="utf-8")
    (data / "template").write_text("".join(f"{id}\t?\t0\t3\n" for id in (60, 50, 61, 62, 63)))
    with pytest.raises(SystemExit) as stop:
        run(
            "predict", "--model", "starter", "--articles", articles, "--spans", data / "template", "--out", data / "out"
        )
    assert stop.value.code == 1
    assert [row.split("\t")[0] for row in (data / "out").read_text().splitlines()] == ["50", "62"]
    said = capsys.readouterr().err
    assert "Russian: article60.txt, article63.txt." in said
    assert "Polish: article61.txt." in said


@pytest.fixture
def polish(tmp_path):
    """The arguments to train on a Polish article, and on one too short to tell."""
    for id, text in enumerate([POLISH, "Ci podli!"]):
        (tmp_path / f"article{id}.txt").write_text(text, encoding="utf-8")
    (tmp_path / "labels").write_text("0\tDoubt\t3\t8\n1\tSlogans\t3\t8\n")
    return "--articles", tmp_path, "--labels", tmp_path / "labels", "--out", tmp_path / "model"


def test_an_english_recipe_is_not_trained_on_another_language(polish, tmp_path):
    with pytest.raises(SystemExit, match=r"cannot read Polish: article0.txt, article1.txt. Train quick-multilingual"):
        run("train", "--recipe", "quick", *polish)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("how", [("quick-multilingual",), ("quick", "--encoder-languages", "Polish")])
def test_an_encoder_of_ones_own_reads_what_it_is_said_to_or_is_trained_on(how, polish, tmp_path, starter_model):
    run("train", "--recipe", *how, "--encoder", starter_model.manifest.recipe.encoder, *polish)
    manifest = Manifest.read(tmp_path / "model")
    assert manifest.languages == {"pl": 2}
    assert [manifest.reads(one) for one in (Language("pl"), Language("ru"), ENGLISH)] == [True, False, False]
