"""The tables and figures of Chen and Dhingra (2023)."""

from collections.abc import Sequence
from statistics import fmean, stdev

from ml import ptc
from ml.codebooks.files import built_in
from ml.measures import scoring
from ml.reproduce.experiment import PUBLISHED, Experiment, Results
from ml.reproduce.report import Report
from ml.reproduce.results import rankings_of
from ml.reproduce.study import Study

SYSTEMS = PUBLISHED["folds"]
WITH_TREE_F1 = [name for name, figures in SYSTEMS.items() if "all" in figures]


def _spread(values: Sequence[float]) -> str:
    return f"{fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


def _cross_validation(study: Study, results: Results, report: Report) -> None:
    report.text(
        "Micro-F1: mean and standard deviation over the folds. The paper keeps the checkpoint that scores best "
        "on the fold being scored, which flatters it. The last checkpoint involves no such choice."
    )
    report.table(
        ["System", "Last checkpoint", "Best checkpoint", "Paper (best)"],
        (
            [
                name,
                _spread([fold.f1() for fold in folds]),
                _spread([fold.best_f1 for fold in folds]),
                "{f1:.1f} ± {deviation:.1f}".format(**SYSTEMS[name]),
            ]
            for name, folds in results.items()
        ),
    )


def _tree_f1(study: Study, results: Results, report: Report) -> None:
    rows = []
    for name, folds in results.items():
        pairs = [fold.pairs() for fold in folds]
        wrong = fmean(scoring.tree_f1(built_in(), [pair for pair in fold if pair[0] != pair[1]]) for fold in pairs)
        every = fmean(scoring.tree_f1(built_in(), fold) for fold in pairs)
        rows.append([name, 100 * wrong, SYSTEMS[name]["wrong"], 100 * every, SYSTEMS[name]["all"]])
    report.text("Mean over the folds, at the last checkpoint.")
    report.table(["System", "Wrong predictions", "Paper", "All predictions", "Paper"], rows)


def _lambda_sweep(study: Study, results: Results, report: Report) -> None:
    rows = [
        [weight, *(fmean(fold.f1(tree_weight=used) for fold in folds) for used in (0, weight, 1))]
        for weight, folds in results.items()
    ]
    header = ["λ for training", "evaluation λ = 0", "evaluation λ the same", "evaluation λ = 1"]
    report.text(
        "Mean micro-F1 over the folds, at the last checkpoint. At λ = 0 or 1, one of the two heads is untrained."
    )
    report.table(header, rows)
    paper = PUBLISHED["lambda"]
    report.text(f"The paper peaks at 0.5, with {paper['same']} at the same λ and {paper['tree']} at λ = 1.")
    with report.plot("lambda-sweep", "Micro-F1 against the weight of the tree") as axes:
        weights, *columns = zip(*rows, strict=True)
        for label, column, marker in zip(header[1:], columns, "sod", strict=True):
            axes.plot(weights, column, marker=marker, label=label)
        axes.plot([0.5], [paper["same"]], "k*", markersize=11, label="paper")
        axes.set(xlabel=header[0], ylabel="micro-F1")


def _epoch_time(study: Study, results: Results, report: Report) -> None:
    seconds = {name: runs[0].manifest["seconds_per_epoch"] for name, runs in results.items()}
    rows = {
        name: [float(s["training"]), float(s["training"] + s["scoring"]), 60 * PUBLISHED["minutes"][name]]
        for name, s in seconds.items()
    }
    saving = [
        f"{1 - ours / theirs:.0%}" if theirs else None
        for ours, theirs in zip(rows["miml"], rows["baseline"], strict=True)
    ]
    every = study.settings.get("evaluate_every")
    report.text(f"Seconds per epoch. The fold is scored {f'every {every} steps' if every else 'once an epoch'}.")
    header = ["System", "Training alone", "With scoring", "Paper (scoring every 25 steps)"]
    report.table(header, [*([name, *row] for name, row in rows.items()), ["MIML saves", *saving]])


def _leaderboard(study: Study, results: Results, report: Report) -> None:
    rows = []
    for name, (result,) in results.items():
        file = f"leaderboard-{result.run.split}-{name}.txt"
        template = ptc.read_rows(study.template, None)
        (report.folder / file).write_bytes(
            ptc.fill_template(template, rankings_of(result.run, result.evidence)).encode()
        )
        rows.append([name, f"[{file}]({file})", PUBLISHED["test"][name]])
    report.text(f"Trained on the training set, and filled in for {study.template.name}. Test labels are not public.")
    report.table(["System", "File to submit", "Paper, on test"], rows)


EXPERIMENTS = {
    "cross-validation": Experiment(
        "Six-fold cross-validation (Chen and Dhingra, table 1)",
        lambda study: {name: study.on_folds(name) for name in SYSTEMS},
        _cross_validation,
    ),
    "tree-f1": Experiment(
        "Tree-F1 (Chen and Dhingra, table 2)",
        lambda study: {name: study.on_folds(name) for name in WITH_TREE_F1},
        _tree_f1,
    ),
    "lambda-sweep": Experiment(
        "The sweep over λ (Chen and Dhingra, figure 2)",
        lambda study: {n / 10: study.on_folds("hier-miml", tree_weight=n / 10) for n in range(11)},
        _lambda_sweep,
    ),
    "epoch-time": Experiment(
        "Time per epoch (Chen and Dhingra, section 5)",
        lambda study: {name: [study.for_timing(name)] for name in PUBLISHED["minutes"]},
        _epoch_time,
    ),
    "leaderboard": Experiment(
        "Files for the official leaderboard (Chen and Dhingra, table 3)",
        lambda study: {name: [study.for_leaderboard(name)] for name in PUBLISHED["test"]},
        _leaderboard,
    ),
}
