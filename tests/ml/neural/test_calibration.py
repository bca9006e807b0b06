import random
from dataclasses import replace

import pytest
import torch

from ml.codebooks.files import built_in
from ml.neural import calibration, finder_calibration
from ml.neural.calibration_plan import Plan
from ml.neural.classifier import Marked
from ml.neural.encoder import Encoder
from ml.neural.fine_tuned import FineTuned
from ml.neural.thorough import Joined
from ml.neural.upper_layers import Excerpt
from ml.progress import silent
from ml.recipes import load_recipe
from ml.text.documents import Document, Label, Span, count_labels
from ml.text.languages import ENGLISH
from ml.text.windows import Tokens

LABELLED = [Document(str(n), f"text {n} " * 20, tuple(Label(k, k + 1, "Doubt") for k in range(20))) for n in range(50)]


def test_an_overconfident_model_is_brought_down_to_the_truth():
    torch.manual_seed(0)
    true = torch.randn(3000, 5).log_softmax(-1)
    targets = torch.nn.functional.one_hot(true.exp().multinomial(1)[:, 0], 5)
    assert calibration.fit((3 * true).log_softmax(-1)[..., None], targets, 1) == [pytest.approx(1 / 3, abs=0.03)]


def test_the_second_pass_hears_spans_with_the_same_words():
    article = Marked("vile\nplan\nother\nvile", [Span(0, 4), Span(5, 9), Span(16, 20)], ENGLISH)
    answers = torch.tensor([[0.5, 0.5], [0.5, 0.5], [1, 0]], dtype=torch.double)
    adjusted = calibration.apply([1, 0, 2, 0, 0], article, answers)
    assert adjusted[:2, 0].tolist() == [pytest.approx(0.731, abs=0.001), 0.5]


@pytest.mark.parametrize("name", ["hier-miml-small", "thorough"])
def test_what_it_is_calibrated_on_is_not_trained_on(name):
    training, dev = LABELLED[:25], LABELLED[25:]
    alone, with_dev = (Plan.of(load_recipe(name), training, unseen) for unseen in ([], dev))
    assert sorted([*alone.training, *alone.unseen], key=training.index) == training
    assert 75 <= count_labels(alone.unseen) < 100
    assert with_dev == (alone if name == "thorough" else Plan(training, dev))  # its scores come from dev


def test_a_finders_chances_become_honest_and_spare_true_spans():
    draw, readings = random.Random(0), []
    for number in range(40):
        text, is_true = "w " * 400, [draw.random() < 0.3 for _ in range(20)]
        chances = torch.full((400,), 0.01)
        chances[5::20] = 0.9
        labels = tuple(Label(40 * n + 10, 40 * n + 11, "Doubt") for n in range(20) if is_true[n])
        tokens = Tokens([0] * 400, list(range(0, 800, 2)), list(range(1, 800, 2)))
        readings.append(finder_calibration.Reading(Document(str(number), text, labels), tokens, chances))
    proposed, plain = (readings[0].figures(Span(start, start + 1)) for start in (10, 20))
    confidence = finder_calibration.log_odds(finder_calibration.confidence(readings), proposed).sigmoid()
    assert confidence == pytest.approx(0.3, abs=0.04)
    weights = finder_calibration.innocence(readings)
    assert finder_calibration.log_odds(weights, proposed) < 0.001 < 1 < finder_calibration.log_odds(weights, plain)
    assert finder_calibration.innocence(readings[:5]) == []


def test_windows_of_several_articles_share_batches_and_give_the_same():
    recipe = replace(load_recipe("hier-miml-cues"), layers=2, window=32, stride=None, int8=False)
    texts = [" ".join(["Their vile plan."] * count) for count in (1, 3, 30)]
    articles = [Marked(text, sorted({Span(6, 10), Span(len(text) - 5, len(text))}), ENGLISH) for text in texts]
    alone = FineTuned.untrained(recipe, built_in(), silent)
    batched, sizes = FineTuned(alone.network, recipe, built_in()), []
    batched.tokens_in_batch = 1000
    expected = [alone.vectors(*article) for article in articles]
    alone.network.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0])))
    for found, wanted in zip(batched.vectors_of(articles), expected, strict=True):
        torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-4)
    assert sizes == [4]


def test_the_upper_layers_start_as_the_encoders_own():
    recipe = replace(load_recipe("thorough"), layers=2, int8=False)
    joined, text = Joined.untrained(recipe, built_in(), silent), "What a vile plan"
    whole = Encoder.load(recipe.encoder, 4).eval()
    ids = whole.tokenize(text).ids
    with torch.no_grad():
        lower = joined.quick.encoder.encoder([ids])[0]
        inside = torch.ones(len(lower), dtype=torch.long)
        found = joined.network.upper([Excerpt(lower, inside), Excerpt(lower[:2], inside[:2])])
        torch.testing.assert_close(found[0, : whole.width], whole([ids])[0].mean(0), atol=1e-3, rtol=1e-3)
