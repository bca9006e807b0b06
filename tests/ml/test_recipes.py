"""Every system of the two papers."""

from dataclasses import replace

import pytest
import torch

from ml import neural
from ml.codebooks.codebook import ranked
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.measures import held_out, scoring
from ml.neural import minority
from ml.neural.encoder import Encoder
from ml.neural.heads import Heads, targets_of
from ml.neural.readings import readings
from ml.progress import silent
from ml.recipes import load_recipe, recipe_names, stages
from ml.recipes.stages import Evidence
from ml.text.documents import Document, Label, Span
from tests import corpus

TECHNIQUES = list(built_in().techniques)
TRAIN = [corpus.document(n) for n in range(3)]
TEXT = "Title\nMr. Smith spoke. He called it a vile plan today. Nobody clapped."
VILE = Span(TEXT.index("vile"), TEXT.index(" today"))


def tiny(name):
    recipe = load_recipe(name)
    if recipe.kind == "frozen":
        return recipe
    if recipe.kind == "joined":
        return replace(recipe, upper_layers=1)
    changes = {"epochs": 12, "batch_size": 4, "learning_rate": 1e-3, "head_learning_rate": 1e-2, "freeze_words": True}
    return replace(recipe, layers=1, window=32, stride=recipe.stride and 16, **changes)


@pytest.fixture(scope="module")
def encoder():
    return Encoder.load(load_recipe("quick").encoder, 1)


ENGLISH_RECIPES = [name for name in recipe_names() if name != "starter" and not load_recipe(name).multilingual]


@pytest.mark.parametrize("name", [*ENGLISH_RECIPES, "quick+minority"])
def test_it_learns_and_comes_back_from_its_folder(name, tmp_path):
    model = neural.train(tiny(name), built_in(), TRAIN, with_finder=False)
    neural.save(model, tmp_path / "model")
    text, spans = TRAIN[0].text, TRAIN[0].spans
    loaded = neural.load(tmp_path / "model")
    assert loaded.predict(text, spans) == [pytest.approx(row, abs=1e-5) for row in model.predict(text, spans)]
    # Both spans of a line have the same context.
    assert scoring.micro_f1(held_out.pairs_of(loaded, TRAIN[0])) == (0.5 if name == "solomon-context" else 1)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("baseline", (2e-5, 16, 20, 0.01, 0, "binary", 0)),
        ("hier-baseline", (2e-5, 16, 20, 0.01, 0, "binary", 0.5)),
        ("miml", (1e-5, 8, 20, 0.1, 0.1, "cross-entropy", 0)),
        ("hier-miml", (1e-5, 8, 20, 0.1, 0.1, "cross-entropy", 0.5)),
        ("solomon", (1e-5, 8, 10, 0.1, 0.1, "cross-entropy", 0)),
        ("bert-fine-tuned", (3e-5, 16, 5, 0.01, 0.1, "cross-entropy", 0)),
    ],
)
def test_the_defaults_are_the_papers(name, expected):
    r = load_recipe(name)
    assert (r.learning_rate, r.batch_size, r.epochs, r.weight_decay, r.dropout, r.loss, r.tree_weight) == expected


def test_an_unknown_stage_is_refused():
    with pytest.raises(Refusal, match=r"\+minority"):
        load_recipe("quick+magic")


@pytest.mark.parametrize(
    ("name", "reads"),
    [
        ("solomon-fragment", "vile plan"),
        ("solomon-context", "he called it a vile plan today."),
        ("solomon", "vile plan [SEP] he called it a vile plan today."),
        ("baseline", "it a [ vile plan ] today."),
    ],
)
def test_what_each_reads(encoder, name, reads):
    recipe = replace(load_recipe(name), window=10 if name == "baseline" else 512)
    ((reading, _),) = readings(encoder, recipe, TEXT, [VILE], each_span_once=True)
    brackets = dict(zip((encoder.vocabulary, encoder.vocabulary + 1), encoder.tokenize("[]").ids, strict=True))
    assert encoder.tokenizer.decode([brackets.get(id, id) for id in reading.ids]) == reads


def test_the_baseline_trains_on_all_of_a_spans_techniques_and_miml_on_the_rarest():
    both = [["Loaded_Language", "Slogans"]]
    assert targets_of(both, load_recipe("baseline"), built_in()).sum() == 2
    assert targets_of(both, load_recipe("miml"), built_in())[0].nonzero().tolist() == [[TECHNIQUES.index("Slogans")]]


def test_the_shuffled_tree_has_the_same_shape_and_other_leaves():
    plain, shuffled = (Heads(2, load_recipe(name), built_in()).on_path for name in ("hier-miml", "hier-miml-shuffled"))
    assert sorted(plain.T.tolist()) == sorted(shuffled.T.tolist())
    assert not torch.equal(plain, shuffled)


def longest_common_subsequence(a, b):
    row = [0] * (len(b) + 1)
    for x in a:
        before = row[:]
        for j, y in enumerate(b):
            row[j + 1] = before[j] + 1 if x == y else max(before[j + 1], row[j])
    return row[-1]


def test_recurrence_is_the_lcs_with_the_best_other_stretch():
    fragment, other = (
        "ferries were cancelled without the islanders’ consent",
        "Two ferry runs were cut without the islanders’ say, she wrote",
    )
    stretches = (other.lower()[max(at, 0) : at + len(fragment)] for at in range(1 - len(fragment), len(other)))
    expected = 100 * max(longest_common_subsequence(fragment, stretch) for stretch in stretches) / len(fragment)
    assert stages.recurrence(fragment + other, Span(0, len(fragment))) == pytest.approx(expected)
    assert stages.recurrence("vile", Span(0, 4)) == 0
    assert stages.recurrence("Vile, so vile", Span(0, 4)) == 100


@pytest.mark.parametrize(
    ("confidence", "match", "length", "best"),
    [
        (0.94, 79, 100, ["Doubt"]),
        (0.95, 79, 100, ["Appeal_to_Authority", "Doubt"]),
        (0.94, 80, 100, ["Repetition", "Doubt"]),
        (0.99, 80, 100, ["Repetition", "Appeal_to_Authority", "Doubt"]),
        (0, 69, 400, ["Doubt"]),  # the floor
    ],
)
def test_solomons_order_of_precedence(confidence, match, length, best):
    sure = dict.fromkeys(TECHNIQUES, 0.0) | {"Doubt": 1.0}
    evidence = Evidence(sure, sure, {"Appeal_to_Authority": confidence}, match, length)
    decided = stages.decide(evidence, load_recipe("solomon"))
    assert ranked(decided)[: len(best)] == best
    assert sum(decided.values()) == pytest.approx(1)


def test_five_minority_classifiers_of_thirteen_each():
    recipe, targets = load_recipe("solomon"), torch.arange(14).repeat(6)
    vectors = 10 * torch.eye(14)[targets]
    weights = minority.fit_minority(recipe, built_in(), vectors, targets, silent)
    assert [len(rows) for rows in weights.values()] == [13] * 5
    for technique, found in zip(TECHNIQUES, minority.confidences(weights, vectors[:14]), strict=True):
        assert [t for t, confidence in found.items() if confidence >= 0.95] == [technique] * (
            technique in recipe.minority
        )


def test_one_technique_is_too_few_for_a_classic_recipe():
    with pytest.raises(Refusal, match="two techniques"):
        neural.train(load_recipe("length-regression"), built_in(), [Document("1", "vile", (Label(0, 4, "Doubt"),))])


def test_int8_stays_close_to_full_precision(starter_model):
    plain = Encoder.load(load_recipe("quick").encoder).eval()
    ids = [plain.tokenize(TEXT).ids]
    with torch.no_grad():
        states = plain(ids), starter_model.classifier.encoder.encoder(ids)
    assert torch.cosine_similarity(*states, dim=-1).min() > 0.98
