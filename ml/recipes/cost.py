"""About how long a recipe takes to train. The constants are measured on PTC."""

from ml.recipes import Recipe

CHARACTERS_PER_TOKEN = 4.6
SHARE_NEAR_SPANS = 0.8  # of an article's tokens: windows without a span are not read
PASS_EFFICIENCY = 0.85  # of the device's best speed
STEP_EFFICIENCY = 0.5
SECONDS_TO_LOAD = 5
SECONDS_PER_FIT = 1
SECONDS_PER_LABEL_FITTED = 0.001


def training_seconds(
    recipe: Recipe, *, characters: int, held_out_characters: int, labels: int, fits: int, gflops: float
) -> float:
    """For a frozen encoder, the characters are those that it has not read yet."""
    gflop_per_character = 2 * recipe.encoder_parameters / 1000 * SHARE_NEAR_SPANS / CHARACTERS_PER_TOKEN
    reading = gflop_per_character / gflops * (recipe.window / recipe.stride if recipe.stride else 1)
    seconds = SECONDS_TO_LOAD + held_out_characters * reading / PASS_EFFICIENCY
    if recipe.kind == "frozen":
        fitting = fits * (SECONDS_PER_FIT + labels * SECONDS_PER_LABEL_FITTED)
        return seconds + characters * reading / PASS_EFFICIENCY + fitting
    return seconds + recipe.epochs * 3 * characters * reading / STEP_EFFICIENCY  # backward costs two forwards
