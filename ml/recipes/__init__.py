"""A recipe says how to train a model. Each is a TOML file here, which may extend another."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ml.errors import Refusal

FOLDER = Path(__file__).parent
STARTER = "starter"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    summary: str
    kind: Literal["frozen", "fine-tuned"]
    encoder: str  # a Hugging Face name or a folder
    layers: int | None = None  # how many of the encoder's layers run; all by default
    window: int  # tokens, special ones included
    stride: int | None = None  # tokens; without it, windows are cut around the spans
    lanes: int = 8  # pairs of markers; deeper nesting uses them again
    epochs: int
    least_steps: int = 0  # little data gets more epochs
    batch_size: int
    learning_rate: float
    head_learning_rate: float
    schedule: Literal["linear", "step"]
    decay_after_epoch: int = 0  # for the step schedule
    weight_decay: float
    dropout: float
    freeze_words: bool = False  # leave the word embeddings as they are
    tree_weight: float  # the paper's λ, for training and prediction alike
    seed: int = 13
    encoder_parameters: float  # millions that run per token, for the estimate of training time


def recipe_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def load_recipe(name: str) -> Recipe:
    """PROPAGANDA_ENCODER replaces the encoder of every recipe."""
    if name not in recipe_names():
        raise Refusal(f"There is no recipe “{name}”. Choose from: {', '.join(recipe_names())}.")
    fields = _fields(name)
    fields["encoder"] = os.environ.get("PROPAGANDA_ENCODER") or fields["encoder"]
    return Recipe(name=name, **fields)


def _fields(name: str) -> dict[str, Any]:
    fields = tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    return _fields(fields.pop("extends")) | fields if "extends" in fields else fields
