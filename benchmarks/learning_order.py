"""Labels needed to reach the same F1 on PTC dev, taking train articles in the learning order and at random."""

import argparse
import functools
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from benchmarks import corpus
from ml import neural
from ml.codebooks.files import built_in
from ml.measures import held_out, scoring, uncertainty
from ml.neural.features import FrozenEncoder
from ml.recipes import load_recipe
from ml.text.documents import Document, Span, count_labels

POOL = 280  # of the 371 train articles, drawn anew for each seed
FIRST_ARTICLES = 5  # drawn at random, and the same in each order
BUDGETS = (250, 500, 1000, 2000)  # labels; at each the model is retrained, scored, and ranks what is left
RANDOM = "random"


class Order(NamedTuple):
    worth: Callable[[neural.Model, str], float]
    needs_finder: bool = False


PRODUCT = Order(uncertainty.worth, needs_finder=True)
CANDIDATES = {
    "sentences": Order(uncertainty.by_sentences),
    "shortest": Order(lambda model, text: -len(text)),
    "proposals": Order(uncertainty.by_proposals, needs_finder=True),
}


class Step(NamedTuple):
    labels: int
    words: int
    f1: float


def label_in_order(order: Order | None, pool: Sequence[Document], test: Sequence[Document], seed: int) -> list[Step]:
    waiting = random.Random(seed).sample(pool, len(pool))
    taken, waiting = waiting[:FIRST_ARTICLES], waiting[FIRST_ARTICLES:]
    steps = []
    for budget in (*BUDGETS, None):
        with_finder = bool(order and order.needs_finder and budget)
        model = neural.train(load_recipe("quick"), built_in(), taken, with_finder=with_finder)
        f1 = scoring.micro_f1([pair for document in test for pair in held_out.pairs_of(model, document)])
        words = sum(document.language.count_words(document.text) for document in taken)
        steps.append(Step(count_labels(taken), words, 100 * f1))
        if budget and order:
            waiting.sort(key=lambda document: -order.worth(model, document.text))
        while budget and waiting and count_labels(taken) < budget:
            taken.append(waiting.pop(0))
    return steps


def at_budgets(steps: Sequence[Step], field: str) -> list[float]:
    """Whole articles overshoot a budget, so each run is read off at the budget itself."""
    labels = np.log([max(step.labels, 1) for step in steps])
    return list(np.interp(np.log(BUDGETS), labels, [getattr(step, field) for step in steps]))


def labels_needed(curve: Sequence[float], f1: float) -> str:
    if curve[0] >= f1:
        return f"{BUDGETS[0]} or fewer"
    for at in range(1, len(curve)):
        if curve[at] >= f1:
            return f"{np.exp(np.interp(f1, curve[at - 1 : at + 1], np.log(BUDGETS[at - 1 : at + 1]))):.0f}"
    return f"over {BUDGETS[-1]}"


def describe(runs: Mapping[str, Sequence[Sequence[Step]]]) -> None:
    scores = {name: np.array([at_budgets(steps, "f1") for steps in seeds]) for name, seeds in runs.items()}
    targets = scores[RANDOM].mean(0)[1:]
    print(f"\nLabels: {BUDGETS}")
    for name, by_seed in scores.items():
        curve, words = by_seed.mean(0), np.mean([at_budgets(steps, "words") for steps in runs[name]], 0)
        print(f"{name}\n  micro-F1: {curve.round(1)}\n  thousand words read: {(words / 1000).round()}")
        print("  labels to reach " + "; ".join(f"{f1:.1f}: {labels_needed(curve, f1)}" for f1 in targets))
        if name != RANDOM:
            gains = (by_seed - scores[RANDOM]).mean(1)
            low, high = stats.ttest_1samp(gains, 0).confidence_interval()
            verdict = "wins" if low > 0 else "does not win"
            print(f"  mean gain over random: {gains.mean():+.2f} ({low:+.2f} to {high:+.2f} over seeds); it {verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--within-train", action="store_true", help="compare the candidates on a part of train")
    args = parser.parse_args()
    remember_features()
    train, dev = corpus.split("train"), corpus.split("dev")
    orders: dict[str, Order | None] = {RANDOM: None, **(CANDIDATES if args.within_train else {"learning": PRODUCT})}
    runs: dict[str, list[list[Step]]] = {name: [] for name in orders}
    for seed in range(args.seeds):
        drawn = random.Random(seed).sample(train, len(train))
        pool, test = drawn[:POOL], drawn[POOL:] if args.within_train else dev
        for name, order in orders.items():
            runs[name].append(label_in_order(order, pool, test, seed))
            print(f"seed {seed}, {name}:", *(f"{s.f1:.1f} at {s.labels}," for s in runs[name][-1]), flush=True)
    describe(runs)


def remember_features() -> None:
    """The same spans are pooled in every round. This changes the time, and no result."""
    features = functools.cache(FrozenEncoder.features)

    def remembered(encoder: FrozenEncoder, text: str, spans: Sequence[Span], *more: Any, **options: Any) -> Any:
        return features(encoder, text, tuple(spans), *more, **options)

    FrozenEncoder.features = remembered  # type: ignore[method-assign,assignment]


if __name__ == "__main__":
    main()
