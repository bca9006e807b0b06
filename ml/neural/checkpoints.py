"""The state of a training run, written atomically so that it can go on after any interruption."""

import hashlib
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from torch.optim import Optimizer

from ml.codebooks.codebook import Codebook
from ml.recipes import Recipe
from ml.store.folders import data_folder, draft_of, require_room
from ml.text.documents import Document

logger = logging.getLogger(__name__)

SECONDS_BETWEEN = 300
KEPT = 2  # of abandoned runs; one of RoBERTa-large takes 4 GB
ABANDONED_AFTER = 24 * 3600  # seconds; a newer one may be another worker's


class Checkpoint:
    """A training's saved state. It is named by the recipe, tree and data, so the same training finds it again."""

    def __init__(self, recipe: Recipe, codebook: Codebook, documents: Sequence[Document]) -> None:
        tree = [(answer.question, answer.to) for answer in codebook.answers.values()]
        identity = repr(
            (recipe, list(codebook.techniques), tree, [(document.hash, document.labels) for document in documents])
        )
        self.path = data_folder() / "checkpoints" / f"{hashlib.sha256(identity.encode()).hexdigest()}.safetensors"
        self._saved_at = time.monotonic()

    def save_if_due(self, step: int, network: nn.Module, optimizer: Optimizer) -> None:
        if time.monotonic() - self._saved_at < SECONDS_BETWEEN:
            return
        tensors = {"step": torch.tensor(step), "random": torch.get_rng_state()}
        for name, parameter in network.named_parameters():
            if parameter in optimizer.state:
                state = {"weights": parameter.detach(), **optimizer.state[parameter]}
                tensors |= {f"{name}/{part}": value for part, value in state.items()}
        try:
            with draft_of(self.path) as draft:
                require_room(draft.parent, sum(tensor.nbytes for tensor in tensors.values()))
                save_file(tensors, draft)
        except (OSError, SafetensorError) as error:
            logger.warning("The training goes on without a new checkpoint: %s", error)
        self._saved_at = time.monotonic()

    @torch.no_grad()
    def restore(self, network: nn.Module, optimizer: Optimizer) -> int:
        """Load the saved state, and return the number of steps done: 0 if there is no sound checkpoint."""
        try:
            tensors = load_file(self.path)
        except (OSError, SafetensorError):
            return 0
        parameters = dict(network.named_parameters())
        for key, value in tensors.items():
            name, _, part = key.rpartition("/")
            if part == "weights":
                parameters[name].copy_(value)
            elif name:
                optimizer.state[parameters[name]][part] = value.to(parameters[name].device, copy=True)
        torch.set_rng_state(tensors["random"].clone())
        return int(tensors["step"])

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def thin_others(self) -> None:
        """Delete all but the newest abandoned checkpoints. It is for the command line, which has no sweeper."""
        with suppress(FileNotFoundError):  # another process is clearing up too
            others = set(self.path.parent.glob("*.safetensors")) - {self.path}
            for old in sorted((path for path in others if _age(path) > ABANDONED_AFTER), key=_age)[KEPT:]:
                old.unlink()


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
