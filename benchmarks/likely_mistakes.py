"""How many of PTC dev's labels the check for likely mistakes lists: as they are, and when each is made wrong."""

import random
from dataclasses import replace

from benchmarks import corpus
from ml import neural
from ml.codebooks.files import built_in
from ml.measures import mistakes
from ml.recipes import load_recipe
from ml.text.documents import Document, Label, count_labels


def main() -> None:
    train, dev, draw = corpus.split("train"), corpus.split("dev"), random.Random(0)
    usual = [label.technique for document in train for label in document.labels]

    def falsified(document: Document) -> Document:
        """Wrong techniques are as common as the right ones are, so rarity does not give them away."""
        wrong = (
            Label(*span, draw.choice([technique for technique in usual if technique not in right]))
            for span, right in document.techniques.items()
        )
        return replace(document, labels=tuple(wrong))

    model = neural.train(load_recipe("quick"), built_in(), train, with_finder=False)
    for name, documents in [("PTC's labels", dev), ("Wrong labels", [falsified(document) for document in dev])]:
        listed, labels = sum(len([*mistakes.doubts(model, d)]) for d in documents), count_labels(documents)
        print(f"{name}: {listed} of {labels} are listed, {listed / labels:.1%}")


if __name__ == "__main__":
    main()
