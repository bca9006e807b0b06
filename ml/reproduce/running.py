"""Carry out a run. A finished one is never repeated, and an interrupted one resumes from its checkpoint."""

import json
import platform
import time
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ml import neural, ptc
from ml.codebooks.files import built_in
from ml.measures import scoring
from ml.neural.classifier import Marked
from ml.neural.device import describe_device
from ml.progress import Progress
from ml.recipes.stages import Evidence
from ml.reproduce import results
from ml.reproduce.study import Run
from ml.store.folders import new_file, new_folder
from ml.text.documents import count_labels

LIBRARIES = ("torch", "transformers", "scikit-learn", "rapidfuzz")


class TrainingMonitor:
    """Progress that times the training steps, and scores the model between them."""

    model: neural.Model

    def __init__(self, run: Run, log: Path, progress: Progress) -> None:
        self.run, self.log, self.progress = run, log, progress
        self.scores: dict[str, float] = json.loads(log.read_text()) if log.exists() else {}
        self.steps, self.training_seconds, self.scoring_seconds = 0, 0.0, 0.0
        self._last: float | None = None

    def start(self, model: neural.Model) -> None:
        self.model = model

    def __call__(self, stage: str, done: int = 0, total: int = 0, loss: float | None = None) -> None:
        self.progress(stage, done, total, loss)
        if loss is None:
            return
        now = time.perf_counter()
        self.total = total
        if self._last is not None:
            self.steps += 1
            self.training_seconds += now - self._last
        if self.run.watched and done % (self.run.evaluate_every or total // self.run.recipe.epochs) == 0:
            self.scores[str(done)] = scoring.micro_f1(results.pairs_of(self.run, _evidence(self.model, self.run)))
            with new_file(self.log) as file:
                file.write(json.dumps(self.scores).encode())
            self.scoring_seconds += time.perf_counter() - now
        self._last = time.perf_counter()

    def seconds_per_epoch(self) -> dict[str, float]:
        """Training and scoring time per epoch, from the steps that this process ran. A resumed run has more."""
        if not self.steps:
            return {"training": 0, "scoring": 0}
        epochs = self.run.recipe.epochs * self.steps / self.total
        return {"training": self.training_seconds / epochs, "scoring": self.scoring_seconds / epochs}


def _evidence(model: neural.Model, run: Run) -> list[list[Evidence]]:
    return model.evidence(list(map(Marked.of, run.test)))


def carry_out(run: Run, folder: Path, progress: Progress) -> None:
    monitor = TrainingMonitor(run, folder.with_suffix(".scores"), progress)
    fitted_to: dict[str, Any] = {}
    model = neural.train(
        run.recipe,
        built_in(),
        run.train,
        monitor,
        with_finder=False,
        calibrated=False,
        on_start=monitor.start,
        on_vectors=lambda vectors, targets: fitted_to.update(vectors=vectors.numpy(), targets=targets.numpy()),
    )
    progress("Predicting")
    evidence = _evidence(model, run)
    manifest = {
        "recipe": asdict(run.recipe),
        "seed": run.recipe.seed,
        "split": run.split,
        "trained_on": {"articles": len(run.train), "labels": count_labels(run.train)},
        "scored_on": [document.id for document in run.test],
        "device": describe_device(),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        "seconds_per_epoch": monitor.seconds_per_epoch(),
        "f1_by_step": monitor.scores,
    }
    rows = [(document.id, label) for document in run.test for label in document.labels]
    with new_folder(folder) as draft:
        (draft / results.MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        (draft / results.EVIDENCE).write_text(json.dumps(evidence), encoding="utf-8")
        (draft / results.PREDICTIONS).write_bytes(ptc.fill_template(rows, results.rankings_of(run, evidence)).encode())
        if fitted_to:  # for the t-SNE plot
            np.savez(draft / results.VECTORS, **fitted_to)
    monitor.log.unlink(missing_ok=True)
