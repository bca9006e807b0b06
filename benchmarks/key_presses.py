"""Key presses for each of PTC dev's gold spans, from the marked span to its last technique."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import django

from benchmarks import corpus
from benchmarks.accuracy import Case, ask
from ml import neural
from ml.codebooks.files import built_in
from ml.measures import scoring

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "propaganda_app.settings")
django.setup()

from annotator.services.labelling.walk import Walk  # noqa: E402 - it needs Django set up

Presses = Callable[[str, dict[str, float]], int]


def presses(gold: str, probabilities: dict[str, float] | None, *, accepted: int = 1) -> int:
    """The annotator takes the right technique if it is among the first `accepted` suggestions.

    Otherwise they answer the question in focus, or go back if it lies on a wrong branch.
    """
    right = {answer.question: answer.to for answer in built_in().path(gold)}
    walk, count = Walk(built_in(), (), probabilities), 1
    while gold not in [technique for technique, _ in walk.ranking[:accepted]] and right.get(walk.focus) != gold:
        walk = walk.answering(right[walk.focus]) if walk.focus in right else walk.back() or walk
        count += 1
    return count


def for_span(case: Case, way: Presses) -> int:
    """Each further technique takes `+` first."""
    return sum(way(gold, case.probabilities) for gold in case.gold) + len(case.gold) - 1


WAYS: dict[str, Presses] = {
    "the tree unaided": lambda gold, _: presses(gold, None),
    "Enter, numbers and Backspace": presses,
    "and the keys shown beside the second and third suggestion": lambda gold, p: presses(gold, p, accepted=3),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder of a model trained on PTC train")
    articles = ask(neural.load(parser.parse_args().model), corpus.split("dev"), as_marked=True)
    spans = sum(map(len, articles))
    totals = {name: [sum(for_span(case, way) for case in cases) for cases in articles] for name, way in WAYS.items()}
    unaided = totals["the tree unaided"]
    for name, counts in totals.items():
        low, high = scoring.bootstrap(list(zip(counts, unaided, strict=True)))
        share = f"{sum(counts) / sum(unaided):.1%} ({low:.1%} to {high:.1%})"
        print(f"{name}: {sum(counts) / spans:.2f} a span over {spans}; {share} of the unaided count")


if __name__ == "__main__":
    main()
