"""The model's own time for each newly marked span of an article that it has read, and the process's memory."""

import argparse
import resource
import time
from pathlib import Path

from benchmarks import corpus
from benchmarks.harness import spread_of
from ml import neural

ARTICLES = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder of a trained model")
    model, times = neural.load(parser.parse_args().model), []
    for document in [document for document in corpus.split("dev") if document.labels][:ARTICLES]:
        model.prepare(document.text, document.language)
        for marked in range(1, len(document.spans) + 1):
            began = time.perf_counter()
            model.predict(document.text, document.spans[:marked])
            times.append(1000 * (time.perf_counter() - began))
    print(f"{spread_of(times)}; {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB at its peak")


if __name__ == "__main__":
    main()
