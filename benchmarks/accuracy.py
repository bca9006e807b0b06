"""The accuracy of `starter` on PTC, and how that of `quick` grows with its articles. `folds.py` has the rest."""

import argparse
import random
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from benchmarks import corpus
from ml import neural
from ml.codebooks.codebook import ranked
from ml.codebooks.files import built_in
from ml.measures import scoring
from ml.recipes import load_recipe
from ml.reproduce.study import FOLDS, deal_folds
from ml.text.documents import Document, Label

CURVE = (5, 10, 25, 100)
DRAWS = 3
ROUNDS = 500


class Case(NamedTuple):
    gold: list[str]
    probabilities: dict[str, float]


Articles = Sequence[Sequence[Case]]


def ask(model: neural.Model, documents: Sequence[Document], *, as_marked: bool = False) -> list[list[Case]]:
    """`as_marked` gives the model, for each span, only that span and the ones before it."""
    articles = []
    for d in (document for document in documents if document.labels):
        if as_marked:
            predicted = [model.predict(d.text, d.spans[: n + 1])[-1] for n in range(len(d.spans))]
        else:
            predicted = model.predict(d.text, d.spans)
        articles.append(list(map(Case, d.techniques.values(), predicted)))
    return articles


def pairs(cases: Sequence[Case]) -> list[scoring.Pair]:
    return scoring.match_best(built_in(), (case.gold for case in cases), (case.probabilities for case in cases))


def micro_f1(articles: Articles) -> float:
    return 100 * scoring.micro_f1([pair for cases in articles for pair in pairs(cases)])


def with_interval(articles: Sequence[object], figure: Callable[[list[int]], float]) -> str:
    """A figure over the articles with given indices, and its 95% interval from a bootstrap over them."""
    everything = list(range(len(articles)))
    low, high = scoring.interval(everything, figure, ROUNDS)
    return f"{100 * figure(everything):.1f} ({100 * low:.1f}–{100 * high:.1f})"


def describe(name: str, articles: Articles) -> None:
    matched = [pairs(cases) for cases in articles]
    in_three = [[t in ranked(c.probabilities)[:3] for c in cases for t in c.gold] for cases in articles]

    def of(indices: list[int]) -> list[scoring.Pair]:
        return [pair for i in indices for pair in matched[i]]

    figures: dict[str, Callable[[list[int]], float]] = {
        "micro-F1": lambda indices: scoring.micro_f1(of(indices)),
        "macro-F1": lambda indices: fmean(
            score.f1 for score in scoring.per_technique(built_in(), of(indices)).values()
        ),
        "among the best three": lambda indices: fmean(hit for i in indices for hit in in_three[i]),
    }
    print(f"{name}:", "; ".join(f"{label} {with_interval(articles, figure)}" for label, figure in figures.items()))

    cases = [case for cases in articles for case in cases]
    best = [(max(c.probabilities.values()), ranked(c.probabilities)[0] in c.gold) for c in cases]
    errors = {"techniques": scoring.calibration_error(best)}
    for question in built_in().questions.values():  # on the spans whose gold path passes through it
        outcomes = []
        for case in cases:
            if right := {a.to for t in case.gold for a in built_in().path(t) if a.question == question.id}:
                answers = built_in().answer_probabilities(case.probabilities)
                chosen = ranked({answer.to: answers[answer.to] for answer in question.answers})[0]
                outcomes.append((answers[chosen], chosen in right))
        errors[f"{question.id} ({len(outcomes)} spans)"] = scoring.calibration_error(outcomes)
    print("  calibration error:", "; ".join(f"{label} {error:.3f}" for label, error in errors.items()), flush=True)


def describe_mistakes(articles: Articles) -> None:
    matched = [pair for cases in articles for pair in pairs(cases)]
    for technique, score in sorted(scoring.per_technique(built_in(), matched).items(), key=lambda item: -item[1].f1):
        chosen = Counter(predicted for gold, predicted in matched if gold == technique)
        instead = [(other, count) for other, count in chosen.most_common() if other != technique][:1]
        print(f"  {technique}: {chosen.total()} labels, F1 {100 * score.f1:.1f}, most often taken for {instead}")


def describe_finder(model: neural.Model, documents: Sequence[Document]) -> None:
    found: list[list[Label]] = [model.find_labels(d.text, d.language) for d in documents]
    for task, by_technique in [("SI", False), ("FLC", True)]:

        def score(indices: list[int], by_technique: bool = by_technique) -> scoring.Score:
            gold = {str(n): documents[i].labels for n, i in enumerate(indices)}
            return scoring.overlap(gold, {str(n): found[i] for n, i in enumerate(indices)}, by_technique=by_technique)

        whole = score(list(range(len(documents))))
        f1 = with_interval(documents, lambda indices: score(indices).f1)
        print(f"span finder, {task}: F1 {f1}; precision {100 * whole.precision:.1f}; recall {100 * whole.recall:.1f}")


def quick(documents: Sequence[Document], *, with_finder: bool = False) -> neural.Model:
    return neural.train(load_recipe("quick"), built_in(), documents, with_finder=with_finder)


def describe_curve(starter: neural.Model, train: list[Document], test: list[Document]) -> None:
    print(f"learning curve, starter: {micro_f1(ask(starter, test)):.1f}")
    for size in CURVE:
        scores = [micro_f1(ask(quick(random.Random(seed).sample(train, size)), test)) for seed in range(DRAWS)]
        print(f"  after {size} articles: {fmean(scores):.1f} ({min(scores):.1f} to {max(scores):.1f})", flush=True)


def cross_validate(name: str, documents: list[Document], folds: dict[str, int]) -> None:
    results = [
        ask(quick([d for d in documents if folds[d.id] != fold]), [d for d in documents if folds[d.id] == fold])
        for fold in range(1, FOLDS + 1)
    ]
    scores = [micro_f1(articles) for articles in results]
    describe(f"{name}, {fmean(scores):.1f} ± {stdev(scores):.1f} by fold; pooled", [a for r in results for a in r])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--within-train", action="store_true", help="for choosing settings: dev is not read")
    args = parser.parse_args()
    train, starter = corpus.split("train"), neural.train(load_recipe("starter"), built_in(), [])
    if args.within_train:
        folds = deal_folds(train, None, seed=0)
        describe("starter on train", ask(starter, train))
        cross_validate("quick within train", train, folds)
        rest, held_out = [d for d in train if folds[d.id] > 2], [d for d in train if folds[d.id] <= 2]
        describe_finder(quick(rest, with_finder=True), held_out)
        describe_curve(starter, rest, held_out)
        return

    dev = corpus.split("dev")
    describe("starter on dev", ask(starter, dev))
    describe_curve(starter, train, dev)


if __name__ == "__main__":
    main()
