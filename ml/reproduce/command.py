"""`python -m ml reproduce`."""

import argparse
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ml.errors import Refusal
from ml.neural.device import best_device, describe_device, measure_gflops
from ml.progress import Bars
from ml.recipes.cost import DataSize, about, prediction_seconds, training_seconds, training_steps
from ml.reproduce import chen_dhingra, solomon
from ml.reproduce.experiment import Experiment, Results
from ml.reproduce.report import Report
from ml.reproduce.results import Result
from ml.reproduce.running import carry_out
from ml.reproduce.study import Run, Study
from ml.store.folders import data_folder
from ml.text.documents import count_labels

EXPERIMENTS = chen_dhingra.EXPERIMENTS | solomon.EXPERIMENTS

Plan = tuple[Experiment, Mapping[Any, list[Run]]]


def reproduce(args: argparse.Namespace) -> None:
    if args.experiment not in (*EXPERIMENTS, "all"):
        raise Refusal(f"There is no experiment “{args.experiment}”. Choose from: {', '.join(EXPERIMENTS)}, all.")
    experiments = [experiment for name, experiment in EXPERIMENTS.items() if args.experiment in (name, "all")]
    scale = args.scale or ("full" if best_device().type == "cuda" else "small")
    study = Study(args.data, scale, args.seed, args.folds, args.fold)
    out: Path = args.out or data_folder() / "reproduce" / scale
    plans = [(experiment, experiment.runs(study)) for experiment in experiments]
    if args.system:
        plans = _only(args.system, plans)
    runs = {run.name: run for _, plan in plans for group in plan.values() for run in group}
    waiting = [run for name, run in runs.items() if not (out / "runs" / name).exists()]

    gflops = measure_gflops(best_device())
    estimate = about(sum(_seconds(run, gflops) for run in waiting))
    print(f"Scale {scale}: {study.settings['summary']}")
    print(f"{len(waiting)} of {len(runs)} runs are left to do: {estimate} on {describe_device()}.", flush=True)
    if args.dry_run:
        return
    for number, run in enumerate(waiting, 1):
        print(f"Run {number} of {len(waiting)}: {run.recipe.name}, λ {run.recipe.tree_weight}, {run.split}", flush=True)
        if not (out / "runs" / run.name).exists():  # another process may share the folder
            with closing(Bars()) as progress:
                carry_out(run, out / "runs" / run.name, progress)

    report = Report(out)
    results = {name: Result(run, out / "runs" / name) for name, run in runs.items()}
    devices = sorted({result.manifest["device"] for result in results.values()})
    report.text(f"# Reproduction at the {scale} scale\n\n{study.settings['summary']}")
    report.text(
        f"Train has {len(study.train)} articles with {count_labels(study.train)} labels, and dev {len(study.dev)} "
        f"with {count_labels(study.dev)}. Seed {study.seed}. Folds {', '.join(map(str, study.fold_numbers))}, "
        f"{f'from {study.folds_file.name}' if study.folds_file else 'dealt by article from the seed'}. "
        f"Run on {'; '.join(devices)}. The papers' figures are for their full scale."
    )
    for experiment, plan in plans:
        report.text(f"## {experiment.title}")
        describe = _by_run if args.system else experiment.describe
        describe(study, {key: [results[run.name] for run in group] for key, group in plan.items()}, report)
        report.text("Runs: " + ", ".join(f"[{run.name}](runs/{run.name})" for group in plan.values() for run in group))
    print(f"The report is {report.write('-'.join(filter(None, [args.experiment, args.system])))}")


def _only(system: str, plans: Sequence[Plan]) -> list[Plan]:
    """The runs of one system, of those experiments that have it. In the sweep over λ, a system is a value of λ."""
    kept = [(one, {key: runs for key, runs in plan.items() if str(key) == system}) for one, plan in plans]
    if not any(plan for _, plan in kept):
        names = ", ".join(dict.fromkeys(str(key) for _, plan in plans for key in plan))
        raise Refusal(f"The experiment has no system “{system}”. Choose from: {names}.")
    return [(experiment, plan) for experiment, plan in kept if plan]


def _by_run(study: Study, results: Results, report: Report) -> None:
    """A table for one system, since an experiment's own needs them all. The test set has no labels to score on."""
    scored = [(key, one) for key, group in results.items() for one in group if one.run.split != "test"]
    rows = ((str(key), one.run.split, one.f1(), one.best_f1) for key, one in scored)
    report.table(["System", "Scored on", "Last checkpoint", "Best checkpoint"], rows)


def _seconds(run: Run, gflops: float) -> float:
    train, test = DataSize.of(run.train), DataSize.of(run.test)
    scorings = 1.0
    if run.watched:
        scorings += training_steps(run.recipe, train) / run.evaluate_every if run.evaluate_every else run.recipe.epochs
    return training_seconds(run.recipe, train, gflops) + scorings * prediction_seconds(run.recipe, test, gflops)
