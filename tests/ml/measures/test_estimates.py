import numpy as np
import pytest

from ml.measures import estimates
from ml.measures.estimates import Stratum
from ml.text import sample_passages
from ml.text.languages import ENGLISH

PASSAGES = 3000


@pytest.fixture(scope="module")
def corpus():
    """Words, a model that counts twice too much, and labels of a common and of a rare technique."""
    draw = np.random.default_rng(0)
    words, density = draw.uniform(60, 160, PASSAGES), draw.gamma(0.8, size=(PASSAGES, 2)) * [2, 0.02]
    return words, 2 * density, draw.poisson(density).astype(float)


def sample(words, helper, labels, seen, **settled):
    return [Stratum(len(words), words.sum(), helper.sum(0), words[seen], helper[seen], labels[seen], **settled)]


def rates(strata):
    return estimates.rates(strata, estimates.slopes(strata))


def test_intervals_hold_with_any_model_and_a_good_one_narrows_them(corpus):
    (words, helper, labels), draw, widths = corpus, np.random.default_rng(1), []
    truth = 1000 * labels.sum(0) / words.sum()
    for model in (helper, draw.permutation(helper)):
        found = [rates(sample(words, model, labels, draw.choice(PASSAGES, 60, replace=False))) for _ in range(300)]
        value, low, high = np.array(found).transpose(1, 0, 2)
        assert ((low <= truth) & (truth <= high)).mean(0).min() >= 0.93
        assert value[:, 0].mean() == pytest.approx(truth[0], rel=0.03)
        widths.append((high - low)[:, 0].mean())
    assert widths[0] < 0.75 * widths[1]


def test_a_group_that_is_labelled_whole_is_exact_and_one_with_few_passages_has_no_rate(corpus):
    words, helper, labels = (part[:8] for part in corpus)
    exact = rates(sample(words, helper, labels, range(8), settled_words=500, settled_labels=np.array([7, 1])))
    assert np.allclose(exact, 1000 * (labels.sum(0) + np.array([7, 1])) / (words.sum() + 500))
    assert rates(sample(*corpus, range(estimates.LEAST_PASSAGES - 1))) is None


def test_a_small_group_may_have_no_label_but_the_one_that_was_seen():
    labels = np.eye(40, 1)
    assert rates(sample(np.full(40, 25.0), np.zeros((40, 1)), labels, range(20))).low == pytest.approx([1])


def test_every_start_of_the_draw_is_spread_over_the_strata():
    drawn = estimates.draw([100, 3, 0, 100], 10, np.random.default_rng(0))
    assert len(set(drawn)) == len(drawn) == 23
    assert sorted(stratum for stratum, _ in drawn[:6]) == [0, 0, 1, 1, 3, 3]


@pytest.mark.parametrize("between", ["\n\n", " "])
def test_passages_make_up_the_whole_text_also_without_lines(between):
    text = between.join(["One more sentence that has eight words here."] * 100)
    spans = sample_passages.cut(text, 800, ENGLISH)
    assert "".join(text[start:end] for start, end in spans) == text
    assert all(text[start:].startswith("One") and 35 < len(text[start:end].split()) < 130 for start, end in spans)
