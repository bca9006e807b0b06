"""How often the dashboard's intervals of agreement and of the model's pull hold the truth.

Articles are drawn from PTC. No second annotator's labels are public, so stand-ins play that part: a model that has not
seen the article, and the gold with a few slips.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from benchmarks import folds
from ml.codebooks.files import built_in
from ml.measures import agreement, intervals
from ml.measures.agreement import TECHNIQUES, Alpha, Overlap
from ml.measures.intervals import ENOUGH_ARTICLES, Estimate, Values
from ml.measures.pull import Pull
from ml.text.documents import Label

SIZES = (ENOUGH_ARTICLES, 40)
SLIPS, WITHHELD, FOLLOWING = 0.05, 0.3, 0.3

Pair = tuple[Sequence[Label], Sequence[Label]]  # two people's labels on an article
Figure = Callable[[Sequence[int]], Values]  # of these articles, with its resamples


def _agreement(pairs: Sequence[Pair]) -> dict[str, Figure]:
    book = built_in()
    works = [
        {
            n: {one: {a.question: a.to for a in book.path(one.technique)} for one in labels}
            for n, labels in enumerate(pair)
        }
        for pair in pairs
    ]
    coverages, units = list(map(agreement.coverages_of, works)), [agreement.compared(book, one) for one in works]

    def spans(articles: Sequence[int]) -> Values:
        overlap = Overlap()
        for number, article in enumerate(articles):
            overlap.add(number, (0, 1), coverages[article][0, 1])
        return overlap.resampled()

    def alpha_on(subject: str) -> Figure:
        def figure(articles: Sequence[int]) -> Values:
            alpha = Alpha()
            for number, article in enumerate(articles):
                for values in (values for own, values in units[article] if own == subject):
                    alpha.add(number, values)
            return alpha.resampled()

        return figure

    return {"spans": spans, TECHNIQUES: alpha_on(TECHNIQUES), "the first question": alpha_on(book.root)}


def _pull(sizes: Sequence[int], draw: random.Random) -> Estimate | None:
    """People agree with the model more in some articles than in others, and follow it on a share of the rest."""
    pull = Pull()
    for article, size in enumerate(sizes):
        alike = draw.betavariate(3, 3)
        for withheld in (draw.random() < WITHHELD for _ in range(size)):
            agreed = draw.random() < alike or (not withheld and draw.random() < FOLLOWING)
            pull.add(article, 1, withheld=withheld, trials=1, agreed=agreed)
    found: Estimate | None = pull.figures()["pull"]
    return found


def _describe(name: str, found: Sequence[Estimate | None], truth: float) -> None:
    shown = [one["interval"] for one in found if one and one["interval"]]
    held = f"{fmean(low <= truth <= high for low, high in shown):.1%}" if shown else "none"
    print(f"{name}: {held} of {len(shown):,} shown", flush=True)


def measure(gold: Mapping[str, Sequence[Label]], found: Mapping[str, Sequence[Label]], draws: int, seed: int) -> None:
    draw, techniques = random.Random(seed), list(built_in().techniques)

    def slip(label: Label) -> Label:
        return label._replace(technique=draw.choice(techniques)) if draw.random() < SLIPS else label

    slipped = {id: [slip(label) for label in labels if draw.random() > SLIPS] for id, labels in gold.items()}
    for name, other in (("the model", found), ("the gold with slips", slipped)):
        for subject, figure in _agreement([(gold[id], other[id]) for id in gold]).items():
            truth = figure(range(len(gold)))[0]
            for size in SIZES:
                drawn = [figure(draw.choices(range(len(gold)), k=size)) for _ in range(draws)]
                about = f"With {name}, on {subject} ({truth:.2f}), {size} articles"
                _describe(about, list(map(intervals.estimate_of, drawn)), truth)
                _describe("  before and after no change", list(map(intervals.difference, drawn, drawn[1:])), 0)
    sizes = [len(labels) for labels in gold.values()]
    for size in SIZES:
        _describe(
            f"The pull, {size} articles",
            [_pull(draw.choices(sizes, k=size), draw) for _ in range(draws)],
            FOLLOWING / 2,
        )


def main() -> None:
    args = folds.replay_arguments(__doc__)
    outcomes = folds.out_of_fold(args.out)
    gold = {id: labels for one in outcomes for id, labels in one.gold.items()}
    measure(gold, {id: labels for one in outcomes for id, labels in one.found.items()}, args.draws, args.seed)


if __name__ == "__main__":
    main()
