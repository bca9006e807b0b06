"""About how long a recipe takes. The constants are measured on PTC, on a CPU."""

from collections.abc import Sequence
from dataclasses import dataclass

from ml.recipes import Recipe, quick_recipe
from ml.text.documents import Document, count_labels

CHARACTERS_PER_TOKEN = 4.6
MULTILINGUAL_CHARACTERS_PER_TOKEN = 3.8
SHARE_NEAR_SPANS = 0.8  # of an article's tokens, for MIML: windows without a span are not read
TOKENS_PER_LABEL = {"fragment": 13, "context": 45, "fragment and context": 58}
TOKENS_PER_EXCERPT = 30  # that a joined recipe's upper layers read for a span
PASS_EFFICIENCY = 0.8  # of the device's best speed
STEP_EFFICIENCY = 0.7
OVERHEAD_PARAMETERS = 4  # millions: attention and the like cost about as much as these would
SECONDS_PER_LABEL_FITTED = 0.001  # the heads of a frozen encoder
SECONDS_PER_CHARACTER_FOUND = 1.2e-5  # the span finder


@dataclass(frozen=True)
class DataSize:
    articles: int = 0
    labels: int = 0
    characters: int = 0

    @classmethod
    def of(cls, documents: Sequence[Document]) -> "DataSize":
        return cls(len(documents), count_labels(documents), sum(len(document.text) for document in documents))

    def __add__(self, other: "DataSize") -> "DataSize":
        return DataSize(self.articles + other.articles, self.labels + other.labels, self.characters + other.characters)


def _tokens(recipe: Recipe, amount: DataSize) -> float:
    if recipe.reads == "one span":
        return amount.labels * recipe.window * 0.9
    if recipe.reads in TOKENS_PER_LABEL:
        return amount.labels * min(TOKENS_PER_LABEL[recipe.reads], recipe.window)
    tokens = amount.characters / (MULTILINGUAL_CHARACTERS_PER_TOKEN if recipe.multilingual else CHARACTERS_PER_TOKEN)
    if recipe.has_frozen_encoder:
        return tokens
    return tokens * SHARE_NEAR_SPANS * (recipe.window / recipe.stride if recipe.stride else 1)


def prediction_seconds(recipe: Recipe, amount: DataSize, gflops: float) -> float:
    parameters = recipe.encoder_parameters + OVERHEAD_PARAMETERS if recipe.encoder else 0
    return _tokens(recipe, amount) * 2 * parameters / 1000 / gflops / PASS_EFFICIENCY


def training_steps(recipe: Recipe, amount: DataSize) -> float:
    examples = _tokens(recipe, amount) / recipe.window if recipe.reads == "all spans" else amount.labels
    return recipe.epochs * examples / recipe.batch_size


def training_seconds(recipe: Recipe, amount: DataSize, gflops: float) -> float:
    """The time to train. For a frozen encoder it covers only the heads, and `reading_seconds` has the rest."""
    if recipe.kind == "frozen":
        return 1 + amount.labels * SECONDS_PER_LABEL_FITTED
    if recipe.kind == "joined":  # its quick part is fitted three times
        parameters = recipe.encoder_parameters * recipe.upper_layers / (recipe.layers or 12)
        upper = recipe.epochs * amount.labels * TOKENS_PER_EXCERPT * 6 * parameters / 1000 / gflops / STEP_EFFICIENCY
        return upper + 3 * amount.labels * SECONDS_PER_LABEL_FITTED + recipe.finders * finder_seconds(amount)
    one_pass = prediction_seconds(recipe, amount, gflops)
    if recipe.kind == "classic":
        return 1 + one_pass
    # Going backward costs twice as much as going forward.
    return 1 + recipe.epochs * 3 * one_pass * PASS_EFFICIENCY / STEP_EFFICIENCY + one_pass * bool(recipe.minority)


def reading_seconds(characters: int, gflops: float, *, multilingual: bool = False) -> float:
    """The time that the frozen encoder, which `quick` and the span finder share, takes to read so much text."""
    return prediction_seconds(quick_recipe(multilingual=multilingual), DataSize(characters=characters), gflops)


def finder_seconds(amount: DataSize) -> float:
    return amount.characters * SECONDS_PER_CHARACTER_FOUND


def about(seconds: float) -> str:
    if seconds < 45:
        return "under a minute"
    unit, size = ("minute", 60) if seconds < 5400 else ("hour", 3600) if seconds < 172_800 else ("day", 86_400)
    count = round(seconds / size)
    return f"about {count} {unit}{'s' if count > 1 else ''}"
