"""PTC as a project that retrains after every five articles: is the version in use the best one so far?

Each version is judged by the product's own rule, on the project's labels. PTC's dev set only tells how good it was.
At every third step, a version is also trained with the five newest articles' techniques dealt out anew at random.
"""

import argparse
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from benchmarks import accuracy, corpus
from benchmarks.learning_order import remember_features
from ml import neural
from ml.codebooks.files import built_in
from ml.measures import comparison, succession
from ml.measures.held_out import OWN, REFERENCE, TRAIN, HeldOut
from ml.progress import silent
from ml.recipes import QUICK, STARTER, load_recipe
from ml.text.documents import Document

STEP = 5
SPOILT_EVERY = 3  # steps


def spoilt(document: Document, draw: random.Random) -> Document:
    """With techniques drawn at random, as often as they usually are."""
    names, weights = zip(*built_in().frequencies.items(), strict=True)
    labels = (label._replace(technique=draw.choices(names, weights)[0]) for label in document.labels)
    return replace(document, labels=tuple(dict.fromkeys(labels)))


def retrain(settled: Sequence[Document], active: neural.Model) -> tuple[neural.Model, bool]:
    """As in a project, a tenth of the articles is held out to score on, and a tenth for testing."""
    roles = {TRAIN: [d for n, d in enumerate(settled) if n % 5 != 4], OWN: settled[4::10], REFERENCE: []}
    fit = partial(neural.train, load_recipe(QUICK), built_in(), with_finder=False, calibrated=False)
    model = fit(roles[TRAIN])
    return model, succession.judge(comparison.compare(HeldOut(model, roles, fit, silent), active)).takes_over


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=75)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    remember_features()
    draw, dev = random.Random(args.seed), corpus.split("dev")
    articles = draw.sample(corpus.split("train"), args.articles)
    active = neural.train(load_recipe(STARTER), built_in(), [])
    best = in_use = accuracy.micro_f1(accuracy.ask(active, dev))
    for count in range(STEP, args.articles + 1, STEP):
        if count // STEP % SPOILT_EVERY == 1:
            bad, gets_in = retrain(
                [*articles[: count - STEP], *(spoilt(d, draw) for d in articles[count - STEP : count])], active
            )
            print(f"  spoilt: {accuracy.micro_f1(accuracy.ask(bad, dev)):.1f}, {'taken' if gets_in else 'kept out'}")
        model, takes_over = retrain(articles[:count], active)
        score = accuracy.micro_f1(accuracy.ask(model, dev))
        best, (active, in_use) = max(best, score), (model, score) if takes_over else (active, in_use)
        print(f"{count} articles: new {score:.1f}, in use {in_use:.1f}, {best - in_use:.1f} below the best", flush=True)


if __name__ == "__main__":
    main()
