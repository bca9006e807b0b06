"""One recipe on PTC's dev set and six folds: its accuracy, its span finder, and how honest its confidence is.

What each part gave is kept in a folder, so a run can be resumed, or shared out among processes.
"""

import argparse
import pickle
import random
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from benchmarks import accuracy, corpus
from benchmarks.accuracy import Articles
from ml import neural
from ml.codebooks.files import built_in
from ml.measures import scoring
from ml.neural.finder_calibration import innocent_spans
from ml.proposals import Proposal
from ml.recipes import load_recipe
from ml.reproduce.study import FOLDS, deal_folds
from ml.text.documents import Document, Label

PARTS = ["dev", *map(str, range(1, FOLDS + 1))]


class Outcome(NamedTuple):
    seconds: float  # of training
    all_marked: Articles
    earlier_marked: Articles
    gold: dict[str, Sequence[Label]]
    found: dict[str, Sequence[Label]]
    proposed: dict[str, list[Proposal]]
    confidences: list[tuple[float, bool]]  # of each proposal, and whether it touches a gold span
    doubted: dict[str, list[bool]]  # whether “No technique here” is suggested, for gold and for innocent spans


def measure(name: str, train: Sequence[Document], test: Sequence[Document]) -> Outcome:
    began = time.perf_counter()
    model, draw = neural.train(load_recipe(name), built_in(), train), random.Random(1)
    seconds, confidences = time.perf_counter() - began, []
    doubted: dict[str, list[bool]] = {"gold": [], "innocent": []}
    proposed = {d.id: model.propose(d.text) for d in test}
    for d in test:
        gold = scoring.merge(d.spans)
        confidences += [(p.confidence, scoring.shared_characters(p.span, gold) > 0) for p in proposed[d.id]]
        doubted["gold"] += model.innocent(d.text, d.spans)
        doubted["innocent"] += model.innocent(d.text, innocent_spans(d, [span.length for span in d.spans], draw))
    asked = accuracy.ask(model, test), accuracy.ask(model, test, as_marked=True)
    labels = {d.id: d.labels for d in test}, {d.id: model.find_labels(d.text) for d in test}
    return Outcome(seconds, *asked, dict(labels[0]), dict(labels[1]), proposed, confidences, doubted)


def out_of_fold(folder: Path, recipe: str = "quick") -> list[Outcome]:
    """What a run of this script has left in its folder."""
    if not (paths := sorted(folder.glob(f"{recipe}-[0-9].pickle"))):
        raise SystemExit(f"First run: python -m benchmarks.folds {recipe} --out {folder}")
    return [Outcome(*pickle.loads(path.read_bytes())) for path in paths]


def replay_arguments(description: str | None) -> argparse.Namespace:
    """The command line of a benchmark that draws again and again from what `out_of_fold` gives."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=Path("folds"), help="where `benchmarks.folds quick` wrote")
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def describe(name: str, outcomes: Sequence[Outcome]) -> None:
    scores = [accuracy.micro_f1(one.all_marked) for one in outcomes]
    by_fold = f", {fmean(scores):.1f} ± {stdev(scores):.1f} by fold" if scores[1:] else ""
    accuracy.describe(f"{name}{by_fold}", [article for one in outcomes for article in one.all_marked])
    accuracy.describe_mistakes([article for one in outcomes for article in one.all_marked])
    earlier = accuracy.micro_f1([article for one in outcomes for article in one.earlier_marked])
    print(
        f"  with only the earlier spans marked: {earlier:.1f}; training took {fmean(o.seconds for o in outcomes):.0f} s"
    )
    gold = {id: labels for one in outcomes for id, labels in one.gold.items()}
    found = {id: labels for one in outcomes for id, labels in one.found.items()}
    for task in ("SI", "FLC"):
        precision, recall, f1 = (100 * share for share in scoring.overlap(gold, found, by_technique=task == "FLC"))
        print(f"  {task}: F1 {f1:.1f}; precision {precision:.1f}; recall {recall:.1f}")
    confidences = [pair for one in outcomes for pair in one.confidences]
    print(f"  proposals: calibration error {scoring.calibration_error(confidences):.3f}", end="")
    for level in (0.3, 0.5, 0.7, 0.9):
        if near := [touches for confidence, touches in confidences if abs(confidence - level) < 0.05]:
            print(f"; at {level:.0%}, {fmean(near):.0%} of {len(near)} touch", end="")
    shares = (
        f"{fmean(x for one in outcomes for x in one.doubted[kind]):.1%} of {kind}" for kind in outcomes[0].doubted
    )
    print(f"\n  “No technique here” for {' and '.join(shares)} spans")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("--out", required=True, type=Path, help="a folder of this script's own")
    parser.add_argument("--folds", type=Path, help="rows of article id and fold; default: dealt at random")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS, help="to run; all that are done are shown")
    args = parser.parse_args()
    train, dev = corpus.split("train"), corpus.split("dev")
    folds = deal_folds(train + dev, args.folds, seed=0)
    args.out.mkdir(parents=True, exist_ok=True)
    paths = {part: args.out / f"{args.recipe}-{part}.pickle" for part in PARTS}
    for part in (part for part in args.parts if not paths[part].exists()):
        test = dev if part == "dev" else [d for d in train + dev if folds[d.id] == int(part)]
        held_out = {d.id for d in test}
        outcome = measure(args.recipe, [d for d in train + dev if d.id not in held_out], test)
        paths[part].write_bytes(pickle.dumps(tuple(outcome)))
    done = {part: Outcome(*pickle.loads(path.read_bytes())) for part, path in paths.items() if path.exists()}
    if "dev" in done:
        describe("dev", [done.pop("dev")])
    if done:
        describe(f"folds {', '.join(done)}", list(done.values()))


if __name__ == "__main__":
    main()
