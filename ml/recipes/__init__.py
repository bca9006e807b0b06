"""A recipe says how to train a model. Each is a TOML file here, which may extend another.

A name may carry Solomon's stages, which then sit on top of that recipe: `quick+minority+repetition`.
"""

import os
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ml.errors import Refusal
from ml.recipes.encoders import known_languages, stated_languages
from ml.text.languages import ENGLISH, Language

FOLDER = Path(__file__).parent
STARTER = "starter"
QUICK, QUICK_MULTILINGUAL, THOROUGH = "quick", "quick-multilingual", "thorough"
FINDER = "finder"
STAGES = tomllib.loads((FOLDER / "parts" / "stages.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    summary: str = ""
    kind: Literal["frozen", "joined", "fine-tuned", "classic"]
    servable: bool = True  # if so, a span finder is trained with it
    seed: int = 13

    encoder: str = ""  # a Hugging Face name or a folder
    multilingual: bool = field(default=False, repr=False)  # whether it is meant for other languages than English
    languages: list[str] = field(default_factory=lambda: [ENGLISH.code], repr=False)  # that its encoder reads
    encoder_parameters: float = 0  # millions that run per token, for the estimate of training time
    layers: int | None = None  # how many of the encoder's layers run; all by default
    int8: bool = True  # predict in 8-bit integers on a CPU that can

    reads: Literal["all spans", "one span", "fragment", "context", "fragment and context"] = "all spans"
    window: int = 512  # tokens, special ones included
    stride: int | None = None  # tokens; without it, windows are cut around the spans
    lanes: int = 8  # pairs of markers; deeper nesting uses them again

    hidden: int = 0  # units of a layer beside a frozen recipe's linear heads
    words: bool = False  # give those heads the span's word embeddings too
    cues: bool = field(default=False, repr=False)  # give a fine-tuned recipe's heads the cues too
    second_pass: bool = field(default=False, repr=False)  # adjust a span's answer by those of the others
    upper_layers: int = field(default=0, repr=False)  # that a joined recipe fine-tunes, on top of its frozen `layers`
    finders: int = field(default=1, repr=False)  # networks whose mean its span finder takes
    first: str = field(default="", repr=False)  # the frozen recipe that it is joined with, and that serves meanwhile

    epochs: int = 1
    least_steps: int = 0  # little data gets more epochs
    batch_size: int = 1
    learning_rate: float = 0
    head_learning_rate: float = 0
    schedule: Literal["linear", "step", "constant"] = "constant"
    decay_after_epoch: int = 0  # for the step schedule
    weight_decay: float = 0
    dropout: float = 0
    freeze_words: bool = False  # leave the word embeddings as they are

    loss: Literal["cross-entropy", "binary"] = "cross-entropy"
    several: Literal["rarest", "all"] = "all"  # which of a span's techniques it trains on
    tree_weight: float = 0  # the paper's λ, for training and prediction alike
    usual_sharpness: float = field(default=1, repr=False)  # scales log-probabilities where no label can calibrate them
    shuffle_tree: bool = False  # the ablation: deal the techniques to the leaves at random

    classifier: Literal["", "length", "linear", "rbf"] = ""  # of a classic recipe

    minority: list[str] = field(default_factory=list)  # techniques with one-versus-one classifiers
    minority_threshold: float = 1
    repetition: str = ""  # the technique that a recurring fragment gets
    repetition_slope: float = 0
    repetition_floor: float = 100

    @property
    def has_frozen_encoder(self) -> bool:
        return self.kind in ("frozen", "joined")

    def can_read(self, language: Language) -> bool:
        return language.code in self.languages

    def require_reading(self, language: Language) -> None:
        if not self.can_read(language):
            raise Refusal(f"{self.name} cannot read {language}. {advice_for(language)}")

    def on_encoder(self, encoder: str, languages: list[str]) -> "Recipe":
        """The recipe on another encoder. That reads `languages`, else those it is known for, else the recipe's."""
        return replace(self, encoder=encoder, languages=languages or known_languages(encoder) or self.languages)


def advice_for(language: Language) -> str:
    """What to do about a language that a model cannot read."""
    if load_recipe(QUICK_MULTILINGUAL).can_read(language):
        return f"Train {QUICK_MULTILINGUAL}, which can."
    return "That takes an encoder that was pretrained on it."


def recipe_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def load_recipe(name: str) -> Recipe:
    base, *stages = name.split("+")
    if base not in recipe_names() or not set(stages) <= STAGES.keys() or len(set(stages)) < len(stages):
        raise Refusal(
            f"There is no recipe “{name}”. Choose from {', '.join(recipe_names())}, "
            f"and add any of {', '.join('+' + stage for stage in STAGES)}."
        )
    return _recipe(name, _fields(FOLDER / f"{base}.toml", stages))


def quick_recipe(*, multilingual: bool) -> Recipe:
    return load_recipe(QUICK_MULTILINGUAL if multilingual else QUICK)


def first_recipe(recipe: Recipe) -> Recipe:
    """The frozen recipe in a joined one, on that one's encoder."""
    first = load_recipe(recipe.first).on_encoder(recipe.encoder, recipe.languages)
    return replace(first, layers=recipe.layers, window=recipe.window, int8=recipe.int8, seed=recipe.seed)


def finder_recipe(recipe: Recipe) -> Recipe:
    """The span finder that goes with a recipe.

    A frozen recipe shares its encoder with it. A fine-tuned one takes that of a quick recipe, whose states are
    cached already, unless that cannot read all of its languages.
    """
    quick = quick_recipe(multilingual=recipe.languages != [ENGLISH.code])
    if recipe.has_frozen_encoder:
        quick = replace(quick_recipe(multilingual=recipe.multilingual), layers=recipe.layers)
    if recipe.has_frozen_encoder or not set(recipe.languages) <= set(quick.languages):
        quick = quick.on_encoder(recipe.encoder, recipe.languages)
    return replace(quick, name=FINDER, finders=recipe.finders, **_fields(FOLDER / "parts" / f"{FINDER}.toml", []))


def _recipe(name: str, fields: dict[str, Any]) -> Recipe:
    """A recipe on the encoder that the environment gives it, or on its own.

    PROPAGANDA_ENCODER is for every recipe, but a multilingual one passes over an encoder that may read English alone.
    PROPAGANDA_MULTILINGUAL_ENCODER is for the multilingual recipes, and PROPAGANDA_ENCODER_LANGUAGES says what
    their encoder reads.
    """
    recipe, for_all = Recipe(name=name, **fields), os.environ.get("PROPAGANDA_ENCODER", "")
    if not recipe.multilingual:
        return recipe.on_encoder(for_all, []) if recipe.encoder and for_all else recipe
    encoder = os.environ.get("PROPAGANDA_MULTILINGUAL_ENCODER")
    stated = stated_languages(os.environ.get("PROPAGANDA_ENCODER_LANGUAGES", ""))
    if not encoder:
        encoder = for_all if for_all and (stated or known_languages(for_all)) else recipe.encoder
    return recipe.on_encoder(recipe.encoder, []).on_encoder(encoder, stated)


def _fields(path: Path, stages: list[str]) -> dict[str, Any]:
    fields = tomllib.loads(path.read_text(encoding="utf-8"))
    if "extends" in fields:
        fields = _fields(FOLDER / f"{fields.pop('extends')}.toml", []) | fields
    for stage in (*fields.pop("stages", ()), *stages):
        fields |= STAGES[stage]
    return fields
