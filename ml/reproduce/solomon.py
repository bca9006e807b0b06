"""The tables and figures of Raj et al. (2020), and both papers' systems side by side on dev."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from ml.codebooks.files import built_in
from ml.measures import scoring
from ml.reproduce.experiment import PUBLISHED, Experiment, Results
from ml.reproduce.report import Report
from ml.reproduce.results import VECTORS
from ml.reproduce.study import Run, Study

SOLOMON = "solomon"
OTHERS = [
    "length-regression",
    "bert-svm-linear",
    "bert-svm-rbf",
    "bert-fine-tuned",
    "solomon-fragment",
    "solomon-context",
]
# One trained system gives all three rows: its stages are switched off when it decides.
STEPS: dict[str, dict[str, Any]] = {
    "solomon-roberta": {"minority": [], "repetition": ""},
    "solomon-roberta+minority": {"repetition": ""},
    SOLOMON: {},
}
SLOPES = [n / 20 for n in range(21)]


def _on_dev(*names: str) -> Callable[[Study], dict[str, list[Run]]]:
    return lambda study: {name: [study.on_dev(name)] for name in names}


def _table(study: Study, results: Results, report: Report) -> None:
    rows = []
    for name, (result,) in results.items():
        for row, changes in STEPS.items() if name == SOLOMON else [(name, {})]:
            tree_f1 = 100 * scoring.tree_f1(built_in(), result.pairs(**changes))
            rows.append([row, result.f1_with_interval(**changes), tree_f1, PUBLISHED["solomon"].get(row)])
    report.text("Trained on train and scored on dev. The 95% interval is from a bootstrap over articles.")
    report.table(["System", "Micro-F1", "Tree-F1", "Paper’s micro-F1"], rows)


def _per_technique(study: Study, results: Results, report: Report) -> None:
    (result,) = results[SOLOMON]
    scores = {name: scoring.per_technique(built_in(), result.pairs(**changes)) for name, changes in STEPS.items()}
    support = Counter(gold for gold, _ in result.pairs())
    paper = PUBLISHED["techniques"]
    rows = [
        [
            built_in().techniques[t].name,
            support[t],
            paper[t],
            *(100 * s[t].f1 if support[t] else None for s in scores.values()),
        ]
        for t in paper
    ]
    report.table(["Technique", "Labels", "Paper’s RoBERTa", *scores], rows)
    with report.plot("per-technique", "F1 by technique on dev") as axes:
        places = np.arange(len(paper))
        axes.barh(places - 0.2, [100 * scores["solomon-roberta"][t].f1 for t in paper], 0.4, label="solomon-roberta")
        axes.barh(places + 0.2, list(paper.values()), 0.4, color="silver", label="paper")
        axes.set_yticks(places, [built_in().techniques[t].tag for t in paper])
        axes.invert_yaxis()


def _slope_sweep(study: Study, results: Results, report: Report) -> None:
    (result,) = results[SOLOMON]
    scores = [result.f1(repetition_slope=slope) for slope in SLOPES]
    report.table(["Slope", "Micro-F1"], ([f"{slope:.2f}", f1] for slope, f1 in zip(SLOPES, scores, strict=True)))
    with report.plot("slope-sweep", "Micro-F1 on dev against the slope of the repetition threshold") as axes:
        axes.plot(SLOPES, scores, marker="o", label="whole system")
        axes.axhline(result.f1(repetition=""), color="grey", linestyle="--", label="without repetition")
        axes.plot(
            [result.run.recipe.repetition_slope], [PUBLISHED["solomon"][SOLOMON]], "k*", markersize=11, label="paper"
        )
        axes.set(xlabel="slope", ylabel="micro-F1")


def _tsne(study: Study, results: Results, report: Report) -> None:
    from sklearn.manifold import TSNE

    (result,) = results[SOLOMON]
    with np.load(result.folder / VECTORS) as saved:
        vectors, techniques = saved["vectors"], np.array(list(built_in().techniques))[saved["targets"]]
    points = TSNE(perplexity=min(40, len(vectors) - 1), max_iter=300, random_state=study.seed).fit_transform(vectors)
    minority = result.run.recipe.minority
    report.text("The training spans’ pooled vectors, with the paper’s perplexity of 40 and 300 iterations.")
    with report.plot("tsne", "The minority techniques among the others") as axes:
        axes.plot(*points[~np.isin(techniques, minority)].T, ".", markersize=3, color="lightgrey", label="all others")
        for technique, marker in zip(minority, "o^sDv", strict=False):
            axes.plot(
                *points[techniques == technique].T, marker, markersize=4, label=built_in().techniques[technique].tag
            )
        axes.set(xticks=[], yticks=[])


EXPERIMENTS = {
    "solomon": Experiment("Solomon and its baselines (Raj et al., table 1)", _on_dev(*OTHERS, SOLOMON), _table),
    "per-technique": Experiment("F1 by technique (Raj et al., table 2)", _on_dev(SOLOMON), _per_technique),
    "slope-sweep": Experiment("The slope sweep (Raj et al., figure 3)", _on_dev(SOLOMON), _slope_sweep),
    "tsne": Experiment("t-SNE of the pooled vectors (Raj et al., figure 4)", _on_dev(SOLOMON), _tsne),
    "dev": Experiment("Both papers’ systems on dev", _on_dev("miml", "hier-miml", SOLOMON), _table),
}
