import json
from dataclasses import replace

import pytest

from ml import neural
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.neural.likeness import Likeness
from ml.progress import silent
from ml.recipes import finder_recipe, load_recipe
from ml.recipes.encoders import FAMILIES
from ml.store.manifest import Manifest
from ml.text.documents import Document, Label, Span
from ml.text.languages import ENGLISH, UNKNOWN, Language, from_code

POLISH, RUSSIAN, MALTESE = Language("pl"), Language("ru"), Language("mt")
XLM_R = "FacebookAI/xlm-roberta-base"


@pytest.fixture
def own_encoders(monkeypatch):
    monkeypatch.delenv("PROPAGANDA_ENCODER")
    monkeypatch.delenv("PROPAGANDA_MULTILINGUAL_ENCODER")


def test_the_encoders_languages_are_iso_codes():
    assert all(from_code(code).code == code for family in FAMILIES for code in family["languages"].split())


@pytest.mark.parametrize(
    ("name", "environment", "encoder", "reads"),
    [
        ("quick", {}, "FacebookAI/roberta-base", "en"),
        ("quick-multilingual", {}, XLM_R, "en pl ru"),
        ("quick", {"ENCODER": "mine"}, "mine", "en"),
        ("quick-multilingual", {"ENCODER": "mine"}, XLM_R, "en pl ru"),
        ("hier-miml", {"ENCODER": "xlm-roberta-large"}, "xlm-roberta-large", "en pl ru"),
        ("quick-multilingual", {"ENCODER": "xlm-roberta-large"}, "xlm-roberta-large", "en pl ru"),
        ("quick-multilingual", {"MULTILINGUAL_ENCODER": "mine"}, "mine", "en pl ru"),
        ("quick-multilingual", {"MULTILINGUAL_ENCODER": "mine", "ENCODER_LANGUAGES": "pl, mt"}, "mine", "pl mt"),
        ("quick", {"MULTILINGUAL_ENCODER": "mine", "ENCODER_LANGUAGES": "pl"}, "FacebookAI/roberta-base", "en"),
    ],
)
def test_what_a_recipe_reads(own_encoders, monkeypatch, name, environment, encoder, reads):
    for variable, value in environment.items():
        monkeypatch.setenv(f"PROPAGANDA_{variable}", value)
    recipe = load_recipe(name)
    assert recipe.encoder == encoder
    assert [one.code for one in (ENGLISH, POLISH, RUSSIAN, MALTESE, UNKNOWN) if recipe.can_read(one)] == reads.split()


def test_a_copy_of_a_multilingual_encoder_is_known_under_any_name(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"vocab_size": 250002}))
    assert load_recipe("quick").on_encoder(str(tmp_path), []).can_read(RUSSIAN)


def test_the_span_finder_reads_what_its_model_reads(own_encoders):
    paper = load_recipe("hier-miml")
    assert finder_recipe(paper).encoder == load_recipe("quick").encoder
    assert finder_recipe(load_recipe("hier-miml-multilingual")).encoder == XLM_R
    assert finder_recipe(paper.on_encoder("a-polish-one", ["pl"])).encoder == XLM_R
    assert finder_recipe(paper.on_encoder("a-maltese-one", ["mt"])).encoder == "a-maltese-one"


def test_a_manifest_counts_labels_by_language(tmp_path):
    polish = Document("1", "podli zdrajcy", (Label(0, 5, "Doubt"), Label(6, 13, "Doubt")), language=POLISH)
    documents = [
        replace(polish, language=ENGLISH, labels=polish.labels[:1]),
        polish,
        Document("2", "да", language=RUSSIAN),
    ]
    Manifest.of(load_recipe("quick-multilingual"), built_in(), documents, "cpu").write(tmp_path)
    manifest = Manifest.read(tmp_path)
    assert manifest.languages == {"pl": 2, "en": 1}
    assert manifest.reads(RUSSIAN)

    fields = json.loads((tmp_path / "manifest.json").read_text())
    del fields["languages"], fields["recipe"]["languages"], fields["recipe"]["multilingual"]
    fields |= {"format": 1, "taxonomy": "", "techniques": list(built_in().techniques)}
    (tmp_path / "manifest.json").write_text(json.dumps(fields))
    released = Manifest.read(tmp_path)
    assert (released.languages, released.reads(ENGLISH), released.reads(POLISH)) == ({"en": 3}, True, False)


def test_a_language_that_it_cannot_read_is_refused(starter_model):
    text, span = "подлые предатели", Span(0, 6)
    labelled = Document("1", text, (Label(*span, "Doubt"),), language=RUSSIAN)
    for ask in (
        lambda: starter_model.predict(text, [span], RUSSIAN),
        lambda: starter_model.propose(text, RUSSIAN),
        lambda: starter_model.prepare(text, RUSSIAN),
        lambda: Likeness(load_recipe("quick"), silent).vector(text, span, RUSSIAN),
        lambda: neural.train(load_recipe("quick"), built_in(), [labelled]),
    ):
        with pytest.raises(Refusal, match=r"cannot read Russian\. Train quick-multilingual"):
            ask()
    assert Likeness(load_recipe("quick-multilingual"), silent).vector(text, span, RUSSIAN)
