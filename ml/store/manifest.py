"""What a model folder says about itself, readable without torch."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ml.codebooks.codebook import Codebook
from ml.codebooks.files import built_in, from_data
from ml.errors import Damaged, Refusal
from ml.recipes import Recipe
from ml.text.documents import Document, count_labels
from ml.text.languages import ENGLISH, Language

FILE = "manifest.json"
FORMAT = 2


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = FORMAT
    recipe: Recipe
    codebook: Codebook  # that it was trained under. The order of its techniques and answers is that of the outputs
    trained_on: list[str]  # hashes of the articles' texts
    labels: int
    languages: dict[str, int] = field(default_factory=dict)  # the labels that it was trained on, by language code
    device: str
    encoder_fingerprint: str = ""  # of a frozen encoder, whose weights are not in the folder
    # A classifier's weights in `ml.neural.calibration`, or a finder's for a proposal's confidence. Empty for none.
    calibration: list[float] = field(default_factory=list)
    innocence: list[float] = field(default_factory=list)  # a finder's weights for suggesting “No technique here”
    usual_confidence: float = 0.5  # from which its proposals count. This default is for those of format 1
    no_finder: str = "This model was trained without a span finder."  # why it has none; empty where it has one

    @classmethod
    def of(
        cls, recipe: Recipe, codebook: Codebook, documents: Sequence[Document], device: str, fingerprint: str = ""
    ) -> "Manifest":
        languages: Counter[str] = Counter()
        for document in documents:
            languages[document.language.code] += len(document.labels)
        return cls(
            recipe=recipe,
            codebook=codebook,
            trained_on=sorted(document.hash for document in documents),
            labels=count_labels(documents),
            languages=dict((+languages).most_common()),
            device=device,
            encoder_fingerprint=fingerprint,
        )

    def reads(self, language: Language) -> bool:
        """Whether its encoder was pretrained on a language. It does well only in those that it has `languages` of."""
        return self.recipe.can_read(language)

    def require_encoder(self, fingerprint: str) -> None:
        if fingerprint != self.encoder_fingerprint:
            raise Refusal(f"The encoder {self.recipe.encoder} has changed since this model was trained on it.")

    def write(self, folder: Path) -> None:
        fields = vars(self) | {"format": FORMAT, "recipe": asdict(self.recipe), "codebook": self.codebook.as_data()}
        (folder / FILE).write_text(json.dumps(fields, indent=1), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            fields = json.loads((folder / FILE).read_text(encoding="utf-8"))
            if fields["format"] > FORMAT:
                raise Refusal(f"The model in {folder} was made by a newer release.")
            codebook = _codebook_in(fields, folder)
            fields.setdefault("languages", {ENGLISH.code: fields["labels"]} if fields["labels"] else {})  # format 1
            return cls(**fields | {"recipe": Recipe(**fields["recipe"]), "codebook": codebook})
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError) as error:
            raise Damaged(f"{folder} is not a model folder: its {FILE} is missing or damaged.") from error
        except OSError as error:  # which may pass
            raise Refusal(f"The model in {folder} cannot be read: {error.strerror}.") from error


def _codebook_in(fields: dict[str, Any], folder: Path) -> Codebook:
    """A manifest's codebook. Format 1 has none, only a list of PTC's techniques, which this takes out of `fields`."""
    if fields["format"] > 1:
        try:
            return from_data(fields["codebook"])
        except Refusal as refusal:
            raise Damaged(f"The codebook of the model in {folder} is damaged. {refusal}") from None
    del fields["taxonomy"]
    if fields.pop("techniques") != list(built_in().techniques):
        raise Refusal(f"The model in {folder} has no codebook, and was trained for other techniques than PTC’s.")
    return built_in()
