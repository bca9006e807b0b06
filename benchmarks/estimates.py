"""How often the intervals of corrected rates hold the truth, in corpora that people have labelled whole.

It replays the product's own passages, draw and estimator. The helper is a model that has not seen the article.
"""

import pickle
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks import corpora, folds
from ml import neural
from ml.measures import estimates
from ml.measures.estimates import PER_WORDS, Rates, Stratum
from ml.measures.intervals import Values
from ml.proposals import Proposal
from ml.recipes import QUICK_MULTILINGUAL, load_recipe
from ml.text import sample_passages
from ml.text.documents import Document

WHOLE_ARTICLES = 80  # that the precision is compared with


class Passages(NamedTuple):
    """All of a corpus. The first column of the counts is for all techniques together."""

    articles: NDArray[np.intp]
    words: Values
    helper: Values
    labels: Values

    @classmethod
    def of(cls, documents: Sequence[Document], proposed: Mapping[str, Sequence[Proposal]]) -> "Passages":
        rows, techniques = [], sorted({label.technique for d in documents for label in d.labels})
        for number, d in enumerate(documents):
            count = d.language.count_words(d.text)
            for start, end in sample_passages.cut(d.text, count, d.language):
                found = [one for one in proposed[d.id] if start <= one.span.start < end]
                given = Counter(label.technique for label in d.labels if start <= label.start < end)
                helper = [sum(one.confidence * one.techniques.get(id, 0) for one in found) for id in techniques]
                counts = [sum(helper), *helper], [given.total(), *(given[id] for id in techniques)]
                rows.append((number, count * (end - start) / len(d.text), *counts))
        return cls(*map(np.array, zip(*rows, strict=True)))

    def among(self, chosen: NDArray[np.bool_]) -> "Passages":
        return Passages(self.articles[chosen], self.words[chosen], self.helper[chosen], self.labels[chosen])

    @property
    def truth(self) -> Values:
        return np.asarray(PER_WORDS * self.labels.sum(0) / self.words.sum())

    def stratum(self, seen: list[int]) -> Stratum:
        totals = len(self.words), self.words.sum(), self.helper.sum(0)
        return Stratum(*totals, self.words[seen], self.helper[seen], self.labels[seen])


def replay(name: str, groups: Sequence[Passages], wanted: int, draws: int, seed: int, done: float = 1) -> Values:
    """Print how often the intervals hold, and return each draw's rate of all techniques in all groups."""
    generator, held, values, widths = np.random.default_rng(seed), [], [], []
    whole = Passages(*map(np.concatenate, zip(*groups, strict=True)))
    truths = [whole.truth, *(one.truth for one in groups), *(groups[0].truth - one.truth for one in groups[1:2])]
    for _ in range(draws):
        drawn = estimates.draw([len(one.words) for one in groups], wanted, generator)
        drawn = drawn[: round(done * len(drawn))]
        strata = [one.stratum([at for n, at in drawn if n == number]) for number, one in enumerate(groups)]
        slopes = estimates.slopes(strata)
        found = [estimates.rates(own, slopes) for own in (strata, *([one] for one in strata))]
        if groups[1:]:
            found.append(found[1] and found[2] and estimates.difference(found[1], found[2]))
        held.append([_holds(rates, truth) for rates, truth in zip(found, truths, strict=True)])
        if found[0]:
            values.append(found[0].value[0])
            widths.append((found[0].high[0] - found[0].low[0]) / 2 / truths[0][0])
    shares = 100 * np.ma.masked_invalid(held).mean(0)
    print(
        f"{name}: all techniques {shares[0, 0]:.1f}%, ±{np.mean(widths):.0%} of the rate; "
        f"of {shares.count()} intervals, the mean holds {shares.mean():.1f}% and the worst {shares.min():.1f}%",
        flush=True,
    )
    return np.array(values)


def _holds(rates: Rates | None, truth: Values) -> Values:
    if rates is None:
        return np.full(len(truth), np.nan)
    return np.asarray((rates.low - 1e-9 <= truth) & (truth <= rates.high + 1e-9), dtype=float)


def _by_whole_articles(passages: Passages, draws: int, seed: int) -> Values:
    words, labels = (np.bincount(passages.articles, one) for one in (passages.words, passages.labels[:, 0]))
    generator = np.random.default_rng(seed)
    drawn = np.array([generator.choice(len(words), WHOLE_ARTICLES, replace=False) for _ in range(draws)])
    return np.asarray(PER_WORDS * labels[drawn].sum(1) / words[drawn].sum(1))


def on_ptc(folder: Path, draws: int, seed: int) -> None:
    proposed = {id: found for outcome in folds.out_of_fold(folder) for id, found in outcome.proposed.items()}
    corpus = corpora.load("en")
    every = Passages.of([d for d in corpus.train + corpus.dev if d.id in proposed], proposed)
    useless = every._replace(helper=np.random.default_rng(seed).permutation(every.helper))
    wanted = round(WHOLE_ARTICLES * len(every.words) / len(proposed))
    print(f"PTC: {len(every.words):,} passages of {every.words.mean():.0f} words, {every.truth[0]:.1f} labels in 1,000")
    corrected = replay(f"{wanted} passages", [every], wanted, draws, seed)
    gain = _by_whole_articles(every, draws, seed).var() / corrected.var()
    print(f"  {gain:.1f} times as precise as {WHOLE_ARTICLES} whole articles, which have as many words")

    def thirds(passages: Passages) -> list[Passages]:
        """Two groups, and a small one."""
        small = passages.articles < 12
        return [passages.among(one) for one in (small, *(~small & (passages.articles % 2 == n) for n in (0, 1)))]

    replay("100 passages", [every], 100, draws, seed)
    replay("100 passages, with a useless model", [useless], 100, draws, seed)
    replay("Three groups of 60 passages, one of 12 articles", thirds(every), 60, draws, seed)
    replay("Three groups of 40 passages, half done", thirds(every), 40, draws, seed, done=0.5)


def _arabic_proposals(corpus: corpora.Corpus, path: Path) -> dict[str, list[Proposal]]:
    """Each of its two parts is read by a model of the other. They are kept at `path`."""
    if not path.exists():
        proposed: dict[str, list[Proposal]] = {}
        for train, test in ((corpus.train, corpus.dev), (corpus.dev, corpus.train)):
            model = neural.train(load_recipe(QUICK_MULTILINGUAL), corpus.codebook, train)
            proposed |= {d.id: model.propose(d.text, d.language) for d in test}
        path.write_bytes(pickle.dumps(proposed))
    return dict(pickle.loads(path.read_bytes()))


def on_arabic(folder: Path, draws: int, seed: int) -> None:
    corpus = corpora.load("ar")
    documents = corpus.train + corpus.dev
    every = Passages.of(documents, _arabic_proposals(corpus, folder / "arabic.pickle"))
    outlet = {
        one["paragraph_id"]: one["page_domain"] for part in ("test", "dev") for one in corpora.records(f"arpro-{part}")
    }
    outlets = np.array([outlet[d.id] for d in documents])[every.articles]
    largest = Counter(outlets).most_common(4)
    print(f"ArPro: the four largest outlets have {', '.join(str(count) for _, count in largest)} passages")
    groups = [every.among(outlets == name) for name, _ in largest]
    groups.append(every.among(~np.isin(outlets, [name for name, _ in largest])))
    replay("Those and the rest, 30 passages each", groups, 30, draws, seed)


def main() -> None:
    args = folds.replay_arguments(__doc__)
    on_ptc(args.out, args.draws, args.seed)
    on_arabic(args.out, args.draws, args.seed)


if __name__ == "__main__":
    main()
