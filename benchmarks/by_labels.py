"""From how many labels `thorough` is better than `quick`. It is measured within PTC train, since it sets a default."""

import argparse
import random
from collections.abc import Sequence
from statistics import fmean

from benchmarks import accuracy, corpus
from ml import neural
from ml.codebooks.files import built_in
from ml.recipes import load_recipe
from ml.reproduce.study import deal_folds
from ml.text.documents import Document, count_labels


def drawn(documents: Sequence[Document], labels: int, seed: int) -> list[Document]:
    """Articles in random order, until they hold so many labels."""
    shuffled = random.Random(seed).sample(documents, len(documents))
    return next(shuffled[:count] for count in range(len(shuffled) + 1) if count_labels(shuffled[:count]) >= labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, nargs="+", default=[250, 500, 1000, 2000])
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()
    train = corpus.split("train")
    folds = deal_folds(train, None, seed=0)
    rest, held_out = [d for d in train if folds[d.id] > 2], [d for d in train if folds[d.id] <= 2]

    def score(recipe: str, documents: Sequence[Document]) -> float:
        model = neural.train(load_recipe(recipe), built_in(), documents, with_finder=False)
        return accuracy.micro_f1(accuracy.ask(model, held_out))

    for labels in args.labels:
        draws = [drawn(rest, labels, seed) for seed in range(args.draws)]
        quick, thorough = ([score(recipe, one) for one in draws] for recipe in ("quick", "thorough"))
        gains = ", ".join(f"{new - old:+.1f}" for old, new in zip(quick, thorough, strict=True))
        print(f"{labels} labels: quick {fmean(quick):.1f}, thorough {fmean(thorough):.1f}; by draw {gains}", flush=True)


if __name__ == "__main__":
    main()
