import math
import shutil
from dataclasses import replace

import pytest
import torch

from ml import neural, ptc
from ml.codebooks import edits
from ml.codebooks.codebook import ranked
from ml.codebooks.files import built_in
from ml.codebooks.starter import starter_documents
from ml.errors import Refusal
from ml.measures import held_out, scoring
from ml.neural.cache import TensorCache
from ml.neural.encoder import Encoder
from ml.neural.heads import Heads, targets_of
from ml.neural.readings import readings
from ml.recipes import load_recipe
from ml.store.space import Shelf
from ml.text.documents import Document, Label, Span
from tests import corpus

NESTED = Document(
    "1",
    "🔥 It is the evil foreign plot again, said the vile mayor.",
    (
        Label(8, 24, "Name_Calling,Labeling"),
        Label(12, 16, "Loaded_Language"),
        Label(12, 29, "Appeal_to_fear-prejudice"),
        Label(46, 50, "Slogans"),
        Label(46, 50, "Loaded_Language"),
    ),
)


@pytest.fixture(scope="module")
def overfitted():
    return neural.train(
        replace(load_recipe("hier-miml-small"), epochs=60, layers=2, learning_rate=1e-3), built_in(), [NESTED]
    )


@pytest.fixture(params=["overfitted", "starter_model"])
def model(request):
    return request.getfixturevalue(request.param)


def test_the_loss_is_the_papers():
    heads = Heads(3, replace(load_recipe("hier-miml"), tree_weight=0.25), built_in())
    for parameter in heads.parameters():
        torch.nn.init.zeros_(parameter)
    log_probabilities = heads(torch.ones(1, 3))
    assert log_probabilities[1].exp().sum().item() == pytest.approx(1)
    tree = (math.log(2) + math.log(3) + math.log(2) + math.log(4)) / 4  # the four questions on the way to Doubt
    loss = heads.loss(log_probabilities, targets_of([["Doubt"]], heads.recipe, built_in()))
    assert loss.item() == pytest.approx(0.75 * math.log(14) + 0.25 * tree)


def test_miml_learns_overlapping_spans_and_the_rarer_of_two_techniques(overfitted):
    best = [ranked(p)[0] for p in overfitted.predict(NESTED.text, NESTED.spans)]
    assert best == ["Name_Calling,Labeling", "Loaded_Language", "Appeal_to_fear-prejudice", "Slogans"]


def test_a_saved_model_predicts_the_same(model, tmp_path):
    neural.save(model, tmp_path / "model")
    loaded = neural.load(tmp_path / "model").predict(NESTED.text, NESTED.spans)
    assert loaded == [pytest.approx(row, abs=1e-5) for row in model.predict(NESTED.text, NESTED.spans)]


def test_a_damaged_folder_is_refused(model, tmp_path):
    neural.save(model, tmp_path / "model")
    (tmp_path / "model" / "heads.safetensors").write_bytes(b"cut")
    with pytest.raises(Refusal, match="damaged"):
        neural.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("word " * 900, [Span(0, 4499), Span(4490, 4499)]),
        ("a vile plan " * 4, [Span(n, 47 - n) for n in range(20)]),
        ("\u200b \n", [Span(0, 1), Span(1, 2)]),
        ("a [SEP] </s> <bop0> b", [Span(2, 7), Span(13, 19)]),
        ("nothing marked", []),
    ],
)
def test_odd_spans_get_a_distribution_each(model, text, spans):
    assert [sum(row.values()) for row in model.predict(text, spans)] == pytest.approx([1] * len(spans), abs=1e-4)


def test_special_tokens_in_an_article_are_text(overfitted):
    encoder = overfitted.classifier.network.encoder
    assert not {encoder.tokenizer.sep_token_id, encoder.tokenizer.cls_token_id} & set(
        encoder.tokenize("[CLS] [SEP]").ids
    )


@pytest.mark.parametrize("name", ["hier-miml", "hier-miml-small"])
def test_every_span_of_ptc_reaches_training(ptc_dir, overfitted, name):
    encoder, recipe = overfitted.classifier.network.encoder, load_recipe(name)
    for document in ptc.read_split(ptc_dir, "train") + ptc.read_split(ptc_dir, "dev"):
        windows = readings(encoder, recipe, document.text, document.spans, each_span_once=False)
        assert {i for _, indices in windows for i in indices} == set(range(len(document.spans)))
        assert all(len(reading.ids) + 2 <= recipe.window for reading, _ in windows)


def test_quick_learns_what_the_starter_cannot_know(starter_model):
    quick = neural.train(load_recipe("quick"), built_in(), [corpus.document(n) for n in range(6)])
    unseen = corpus.document(99)
    assert scoring.micro_f1(held_out.pairs_of(starter_model, unseen)) <= 0.5
    assert scoring.micro_f1(held_out.pairs_of(quick, unseen)) == 1


def test_retraining_quick_encodes_only_new_articles(starter_model, monkeypatch):
    documents = [corpus.document(n) for n in range(200, 204)]
    neural.train(load_recipe("quick"), built_in(), documents[:3])
    starter_model.classifier.encoder._states_of.cache_clear()  # as in a new process
    encoded, forward = [], Encoder.forward
    monkeypatch.setattr(Encoder, "forward", lambda self, windows: encoded.extend(windows) or forward(self, windows))
    neural.train(load_recipe("quick"), built_in(), documents)
    assert [list(ids) for ids in encoded] == [starter_model.classifier.encoder.encoder.tokenize(documents[3].text).ids]


def test_a_changed_encoder_is_noticed(starter_model, tmp_path):
    neural.save(starter_model, tmp_path / "model")
    replace(starter_model.manifest, encoder_fingerprint="other").write(tmp_path / "model")
    with pytest.raises(Refusal, match="has changed"):
        neural.load(tmp_path / "model")


def test_the_cache_keeps_its_limit_and_survives_damage(tmp_path):
    cache = TensorCache(Shelf(tmp_path / "cache", limit=20_000))
    for n in range(20):
        cache.get(n, lambda: torch.ones(1000))
    files = list(cache.shelf.folder.iterdir())
    assert 0 < sum(file.stat().st_size for file in files) <= 20_000
    for file in files:
        file.write_bytes(b"cut")
    assert cache.get(19, lambda: torch.zeros(1)).tolist() == [0]
    shutil.rmtree(cache.shelf.folder)
    assert cache.get(19, lambda: torch.ones(1)).tolist() == [1]


def test_a_starter_is_fitted_to_a_codebook_with_a_single_passage():
    codebook = edits.flat(["Sarcasm"])
    assert len(starter_documents(codebook)) == 1
    model = neural.train(load_recipe("starter"), codebook, [])
    assert model.predict("A vile plan", [Span(2, 6)]) == [dict.fromkeys(codebook.techniques, 1)]
