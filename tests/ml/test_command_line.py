import json
import re
import subprocess
import sys

import pytest

from ml.__main__ import main
from tests import corpus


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


def test_without_spans_it_finds_them_or_says_why_not(data, starter_model, capsys):
    train = "--articles", data / "train-articles", "--labels", data / "train-task-flc-tc.labels"
    run("train", "--recipe", "quick", *train, "--out", data / "model")
    run("predict", "--model", data / "model", "--articles", data / "dev-articles", "--out", data / "out")
    assert (data / "out").read_text() == (data / "dev-task-flc-tc.labels").read_text()
    run("predict", "--model", "starter", "--articles", data / "dev-articles", "--out", data / "out")
    assert (data / "out").read_text() == ""
    assert "proposes no spans" in capsys.readouterr().err
