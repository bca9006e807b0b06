"""`quick-multilingual` in each corpus's language: its accuracy, and how many labels it takes until it suggests."""

import argparse
import random
from collections.abc import Sequence
from functools import partial

from benchmarks import accuracy, corpora
from benchmarks.corpora import Corpus
from benchmarks.learning_order import remember_features
from ml import neural
from ml.measures import by_language, scoring
from ml.measures.by_language import FIRST_TRY, GROWTH
from ml.measures.held_out import ENOUGH_ARTICLES, OWN, REFERENCE, TRAIN, HeldOut, pairs_of
from ml.progress import silent
from ml.recipes import QUICK_MULTILINGUAL, Recipe, load_recipe
from ml.text.documents import Document, count_labels


def micro_f1(articles: Sequence[list[scoring.Pair]]) -> str:
    return accuracy.with_interval(articles, lambda some: scoring.micro_f1([p for i in some for p in articles[i]]))


def describe(recipe: Recipe, corpus: Corpus) -> None:
    model, labelled = neural.train(recipe, corpus.codebook, corpus.train), [d for d in corpus.dev if d.labels]
    counts = by_language.label_counts(corpus.codebook, corpus.train)
    commonest = [by_language.by_commonest(corpus.codebook, counts, document) for document in labelled]
    print(f"{corpus.language}: micro-F1 {micro_f1([pairs_of(model, d) for d in labelled])}", end="; ")
    print(f"always the commonest {micro_f1(commonest)}")
    accuracy.describe_finder(model, corpus.dev)


def replay_start(recipe: Recipe, corpus: Corpus, seed: int) -> None:
    """Settle the training articles in a random order, and try as the product does until suggestions begin."""
    fit = partial(neural.train, recipe, corpus.codebook, with_finder=False, calibrated=False)
    settled: list[Document] = []
    needed = FIRST_TRY
    for document in random.Random(seed).sample(corpus.train, len(corpus.train)):
        settled += [document] * bool(document.labels)
        if (labels := count_labels(settled)) >= needed and len(settled) >= ENOUGH_ARTICLES:
            held_out = HeldOut(model := fit(settled), {TRAIN: settled, OWN: [], REFERENCE: []}, fit, silent)
            if by_language.score(held_out)[corpus.language.code]["is_of_use"]:
                on_dev = scoring.micro_f1([pair for d in corpus.dev for pair in pairs_of(model, d)])
                print(f"{corpus.language}: {labels} labels in {len(settled)} articles; micro-F1 {100 * on_dev:.1f}")
                return
            needed = round(GROWTH * labels)
    print(f"{corpus.language}: not within {count_labels(settled)} labels")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("codes", nargs="*", default=corpora.CODES, help="of languages; default: all")
    parser.add_argument("--recipe", default=QUICK_MULTILINGUAL)
    parser.add_argument("--start", type=int, metavar="DRAWS", help="replay a new project so many times")
    args = parser.parse_args()
    remember_features()
    for corpus in map(corpora.load, args.codes):
        if args.start is None:
            describe(load_recipe(args.recipe), corpus)
        for seed in range(args.start or 0):
            replay_start(load_recipe(args.recipe), corpus, seed)


if __name__ == "__main__":
    main()
