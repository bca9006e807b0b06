import json
import shutil

import pytest

from ml import ptc
from ml.__main__ import main
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.measures import scoring
from ml.reproduce import command, study
from ml.reproduce.study import Study
from tests import corpus


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setitem(study.SCALES["small"], "recipe", study.SCALES["small"]["recipe"] | {"layers": 1, "window": 32})
    monkeypatch.delitem(study.SCALES["small"], "articles")
    return corpus.write(tmp_path / "data", train=range(4), dev=[10, 11])


def reproduce(data, *arguments):
    main(["reproduce", *arguments, "--data", str(data), "--out", str(data.parent / "out")])
    return data.parent / "out"


@pytest.mark.slow
def test_every_experiment_writes_its_report_and_none_runs_twice(data, monkeypatch):
    out = reproduce(data, "all", "--fold", "2", "--seed", "5", "--scale", "small")
    report = (out / "all.md").read_text(encoding="utf-8")
    assert all(experiment.title in report for experiment in command.EXPERIMENTS.values())
    assert "72.6 ± 1.0" in report  # the paper's figure
    assert {path.stem for path in out.glob("*.png")} == {"lambda-sweep", "per-technique", "slope-sweep", "tsne"}

    manifests = [json.loads(path.read_text()) for path in out.glob("runs/*/manifest.json")]
    assert {manifest["split"] for manifest in manifests} == {"fold2", "timing", "dev"}
    assert all(m["seed"] == 5 and m["versions"]["torch"] and m["device"] for m in manifests)
    assert all(len(m["f1_by_step"]) == 2 for m in manifests if m["split"] == "fold2")
    gold = ptc.read_labels(data / "dev-task-flc-tc.labels", built_in())
    assert (
        len(scoring.match_files(built_in(), gold, ptc.read_labels(out / "leaderboard-dev-miml.txt", built_in()))) == 12
    )

    lost, ran, carry_out = next(out.glob("runs/fold2-*")), [], command.carry_out
    shutil.rmtree(lost)
    monkeypatch.setattr(command, "carry_out", lambda run, *rest: ran.append(run.name) or carry_out(run, *rest))
    reproduce(data, "all", "--fold", "2", "--seed", "5", "--scale", "small")
    assert ran == [lost.name]
    assert (out / "all.md").read_text(encoding="utf-8") == report


def test_the_leaderboard_file_follows_the_test_template(data):
    corpus.write(data, test=[20])
    (data / "test-task-tc-template.out").write_text("20\t?\t8\t14\n20\t?\t0\t7\n20\t?\t8\t14\n")
    rows = ptc.read_rows(
        reproduce(data, "leaderboard", "--scale", "small") / "leaderboard-test-hier-miml.txt", built_in()
    )
    assert [label.span for _, label in rows] == [(8, 14), (0, 7), (8, 14)]
    assert rows[0] != rows[2]


def test_a_dry_run_trains_nothing_and_a_cpu_defaults_to_the_small_scale(data, capsys, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert not reproduce(data, "cross-validation", "--dry-run").exists()
    printed = capsys.readouterr().out
    assert "Scale small" in printed
    assert "30 of 30 runs are left" in printed


def test_one_system_on_one_fold(data):
    out = reproduce(data, "cross-validation", "--scale", "small", "--system", "miml", "--fold", "2")
    assert "| miml | fold2 |" in (out / "cross-validation-miml.md").read_text()
    with pytest.raises(SystemExit, match="no system “mimi”"):
        reproduce(data, "cross-validation", "--system", "mimi")


def test_folds_part_the_articles_by_seed_or_by_file(data):
    def tests(seed, file=None):
        runs = Study(data, "full", seed, file, None).on_folds("miml")
        assert all(not {d.id for d in run.train} & {d.id for d in run.test} for run in runs)
        return [[document.id for document in run.test] for run in runs]

    assert tests(1) == tests(1) != tests(2)
    (data / "folds").write_text("0\t6\n1\t5\n2\t4\n3\t3\n10\t2\n11\t1\n")
    assert tests(1, data / "folds") == [["11"], ["10"], ["3"], ["2"], ["1"], ["0"]]
    (data / "folds").write_text("0\t6\n")
    with pytest.raises(Refusal, match="no fold to 5 articles"):
        tests(1, data / "folds")


def test_the_small_scale_draws_its_full_number_where_dev_lies_in_one_fold(tmp_path):
    corpus.write(tmp_path, train=range(40), dev=range(40, 50))
    (tmp_path / "folds").write_text("".join(f"{n}\t{1 + n % 6 if n < 40 else 6}\n" for n in range(50)))
    small = Study(tmp_path, "small", 1, tmp_path / "folds", None)
    assert [len(run.test) for run in small.on_folds("miml")] == [4, 4, 4, 4, 4, 10]
