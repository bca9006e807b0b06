"""What a finished run keeps in its folder, and its scores."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ml.codebooks.codebook import ranked
from ml.codebooks.files import built_in
from ml.measures import scoring
from ml.measures.scoring import Pair
from ml.recipes.stages import Evidence, decide
from ml.reproduce.study import Run
from ml.text.documents import Span

MANIFEST, EVIDENCE, PREDICTIONS, VECTORS = "manifest.json", "evidence.json", "predictions.tsv", "vectors.npz"


def pairs_by_article(run: Run, evidence: list[list[Evidence]], **changes: Any) -> list[list[Pair]]:
    """Gold and predicted techniques. `changes` alter how the recipe decides: its λ, or its stages."""
    recipe = replace(run.recipe, **changes)
    return [
        scoring.match_best(built_in(), document.techniques.values(), (decide(span, recipe) for span in spans))
        for document, spans in zip(run.test, evidence, strict=True)
    ]


def pairs_of(run: Run, evidence: list[list[Evidence]], **changes: Any) -> list[Pair]:
    return [pair for pairs in pairs_by_article(run, evidence, **changes) for pair in pairs]


def rankings_of(run: Run, evidence: list[list[Evidence]]) -> dict[tuple[str, Span], list[str]]:
    return {
        (document.id, span): ranked(decide(found, run.recipe))
        for document, spans in zip(run.test, evidence, strict=True)
        for span, found in zip(document.spans, spans, strict=True)
    }


@dataclass(frozen=True)
class Result:
    run: Run
    folder: Path

    @cached_property
    def manifest(self) -> dict[str, Any]:
        manifest: dict[str, Any] = json.loads((self.folder / MANIFEST).read_text(encoding="utf-8"))
        return manifest

    @cached_property
    def evidence(self) -> list[list[Evidence]]:
        articles = json.loads((self.folder / EVIDENCE).read_text(encoding="utf-8"))
        return [[Evidence(*span) for span in spans] for spans in articles]

    def pairs(self, **changes: Any) -> list[Pair]:
        return pairs_of(self.run, self.evidence, **changes)

    def f1(self, **changes: Any) -> float:
        return 100 * scoring.micro_f1(self.pairs(**changes))

    def f1_with_interval(self, **changes: Any) -> str:
        articles = [pairs for pairs in pairs_by_article(self.run, self.evidence, **changes) if pairs]
        low, high = scoring.bootstrap([(scoring.count_right(pairs), len(pairs)) for pairs in articles])
        return f"{self.f1(**changes):.1f} ({100 * low:.1f}–{100 * high:.1f})"

    @property
    def best_f1(self) -> float:
        """The F1 of the checkpoint that did best on the very articles that it is scored on."""
        return max(self.f1(), *(100 * float(f1) for f1 in self.manifest["f1_by_step"].values()))
