import os
import time
from dataclasses import replace

import pytest
import torch

from ml import neural
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.neural import checkpoints
from ml.neural.fine_tuned import Network
from ml.recipes import load_recipe
from ml.store.folders import data_folder
from tests import corpus

DOCUMENTS = [corpus.document(n) for n in range(3)]
RECIPE = replace(load_recipe("hier-miml-small"), layers=1, window=32, epochs=2, learning_rate=1e-3)


def weights(recipe=RECIPE, **options):
    network = neural.train(recipe, built_in(), DOCUMENTS, **options).classifier.network
    return torch.cat([network.markers.flatten(), network.heads.flat.weight.flatten()]).detach()


def out_of_memory_above(monkeypatch, most):
    forward = Network.forward

    def limited(self, batch):
        if len(batch) > most:
            raise torch.OutOfMemoryError
        return forward(self, batch)

    monkeypatch.setattr(Network, "forward", limited)


def test_after_running_out_of_memory_the_batch_goes_in_parts_to_the_same_result(monkeypatch):
    recipe = replace(RECIPE, dropout=0)
    whole = weights(recipe)
    out_of_memory_above(monkeypatch, 1)
    assert torch.allclose(weights(recipe), whole, atol=1e-4)


def test_memory_too_small_for_one_window_is_explained(monkeypatch):
    out_of_memory_above(monkeypatch, 0)
    with pytest.raises(Refusal, match="too little memory"):
        weights()


def test_a_run_outside_the_application_keeps_two_abandoned_checkpoints_of_others(tmp_path, monkeypatch):
    monkeypatch.setenv("PROPAGANDA_DATA", str(tmp_path))
    own = neural.checkpoint_of(RECIPE, built_in(), DOCUMENTS)
    own.path.parent.mkdir()
    paths = {days: own.path.with_stem(str(days)) for days in (0, 2, 3, 4)} | {5: own.path}
    for days, path in paths.items():
        path.touch()
        os.utime(path, (time.time() - days * 24 * 3600,) * 2)
    own.thin_others()
    assert [days for days, path in paths.items() if path.exists()] == [0, 2, 3, 5]


@pytest.mark.parametrize("damaged", [False, True])
def test_an_interrupted_training_resumes_to_the_same_weights(monkeypatch, damaged):
    unbroken, steps = weights(), []
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)

    def interrupt(stage, done=0, total=0, loss=None):
        if loss is not None and done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        weights(progress=interrupt)
    (checkpoint,) = (data_folder() / "checkpoints").iterdir()
    if damaged:
        checkpoint.write_bytes(checkpoint.read_bytes()[:1000])
    resumed = weights(progress=lambda stage, done=0, total=0, loss=None: loss is not None and steps.append(done))
    assert steps[0] == (1 if damaged else 3)
    assert torch.equal(resumed, unbroken)
    assert not checkpoint.exists()
