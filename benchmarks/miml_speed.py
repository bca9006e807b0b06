"""What reading all spans at once saves: in prediction, and in training."""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from benchmarks import corpus
from benchmarks.accuracy import ask, micro_f1
from ml import neural
from ml.codebooks.files import built_in
from ml.neural.fine_tuned import FineTuned
from ml.neural.readings import readings
from ml.progress import silent
from ml.recipes import load_recipe
from ml.reproduce.study import SCALES
from ml.store.manifest import Manifest
from ml.text.documents import Document, count_labels

PLAIN = "fp32, one span per pass, one after another"
TRAINED_EVERY, PREDICTED_EVERY = 25, 4  # only every so-manyth article is timed


@torch.no_grad()
def plain_loop(classifier: FineTuned, document: Document) -> None:
    network = classifier.network
    for reading, _ in readings(network.encoder, classifier.recipe, document.text, document.spans, each_span_once=True):
        classifier.distributions(network([reading]))


def prediction(folder: Path, *, score: bool) -> None:
    manifest, dev = Manifest.read(folder), corpus.split("dev")
    ways: dict[str, dict[str, Any]] = {
        "as served": {},
        "fp32, all spans at once": {"int8": False},
        "fp32, one span per pass, a core for each": {"int8": False, "reads": "one span"},
        PLAIN: {"int8": False, "reads": "one span"},
    }
    for name, changes in ways.items():
        if score and "reads" in changes:  # the model was not trained for it, so its score would say nothing
            continue
        classifier = FineTuned.load(folder, replace(manifest.recipe, **changes), manifest.codebook, silent)
        model = neural.Model(classifier, manifest)
        ask(model, corpus.split("train")[:1])  # the first call quantises
        if score:
            print(f"{name}: micro-F1 {micro_f1(ask(model, dev)):.1f}", flush=True)
        else:
            began = time.perf_counter()
            documents = [document for document in dev[::PREDICTED_EVERY] if document.labels]
            count = len(documents)
            for document in documents:
                plain_loop(classifier, document) if name == PLAIN else model.predict(document.text, document.spans)
            print(f"{name}: {(time.perf_counter() - began) / count:.2f} s an article, over {count}", flush=True)


def training() -> None:
    # The saving depends on how many spans an article has, so the sample is spread evenly over that.
    by_labels = sorted(corpus.split("train"), key=lambda document: len(document.labels))
    documents, small = by_labels[TRAINED_EVERY // 2 :: TRAINED_EVERY], SCALES["medium"]["recipe"]
    for name in ("miml", "baseline"):  # the paper's windows and batches, on a small encoder
        recipe = replace(load_recipe(name), encoder=small["encoder"], freeze_words=True, epochs=1)
        classifier = FineTuned.untrained(recipe, built_in(), silent)
        began = time.perf_counter()
        classifier.fit(documents, silent)
        seconds = time.perf_counter() - began
        print(
            f"{name}: {seconds:.0f} s for {len(documents)} articles with {count_labels(documents)} labels", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model", type=Path, nargs="?", help="a MIML model to time prediction with; else an epoch is timed"
    )
    parser.add_argument("--score", action="store_true", help="score each way of predicting on all of dev instead")
    args = parser.parse_args()
    prediction(args.model, score=args.score) if args.model else training()


if __name__ == "__main__":
    main()
