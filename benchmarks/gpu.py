"""Check the CUDA path: train there, predict there and on the CPU, and time RoBERTa-large against plain fp32."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from ml import neural
from ml.codebooks.files import built_in
from ml.codebooks.starter import starter_documents
from ml.neural.device import best_device, describe_device
from ml.neural.fine_tuned import Example, FineTuned
from ml.neural.heads import targets_of
from ml.neural.readings import WindowInput
from ml.progress import silent
from ml.recipes import load_recipe

TECHNIQUES = list(built_in().techniques)
DOCUMENTS = starter_documents(built_in())[::2]
LARGEST_MEAN_GAP = 0.05  # in total variation: the GPU predicts in bfloat16, and the CPU in int8


def predictions(model: neural.Model) -> list[list[float]]:
    return [list(answers[0].values()) for answers in model.predict_many(list(map(neural.Marked.of, DOCUMENTS)))]


def check(name: str) -> bool:
    model = neural.train(load_recipe(name), built_in(), DOCUMENTS)
    with tempfile.TemporaryDirectory() as folder:
        neural.save(model, Path(folder, "model"))
        command = [sys.executable, "-m", "benchmarks.gpu", "--predict", f"{folder}/model"]
        on_cpu = torch.tensor(
            json.loads(subprocess.check_output(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}))
        )
    here = torch.tensor(predictions(model))
    gap = (here - on_cpu).abs().sum(1).mean().item() / 2
    learned = sum(TECHNIQUES[best] == d.labels[0].technique for best, d in zip(here.argmax(1), DOCUMENTS, strict=True))
    print(f"{name}: learned {learned} of {len(DOCUMENTS)} passages; mean gap to the CPU's probabilities {gap:.4f}")
    return gap <= LARGEST_MEAN_GAP and learned > len(DOCUMENTS) / 3


def speed(steps: int) -> None:
    recipe = replace(load_recipe("hier-miml"), epochs=1)
    classifier = FineTuned.untrained(recipe, built_in(), silent)
    ids = torch.randint(1000, 20_000, (recipe.batch_size, recipe.window), device=best_device())
    batch = [
        Example(WindowInput(tuple(row[2:]), (1,)), targets_of([TECHNIQUES[:1]], recipe, built_in()), torch.zeros(1, 0))
        for row in ids.tolist()
    ]

    def ours(count: int) -> None:
        classifier.fit_examples(batch * count, silent)

    def plain(count: int) -> None:
        transformer = classifier.network.encoder.transformer.train()
        transformer.set_attn_implementation("eager")
        optimizer = torch.optim.AdamW(transformer.parameters(), recipe.learning_rate)
        for _ in range(count):
            optimizer.zero_grad()
            loss = transformer(ids).last_hidden_state[:, 0, 0].square().mean()
            loss.backward()
            optimizer.step()
            loss.item()

    loops: dict[str, Callable[[int], None]] = {"this training loop": ours, "a plain fp32 loop": plain}
    for name, loop in loops.items():
        loop(1)
        began = time.perf_counter()
        loop(steps)
        print(f"{name}: {steps * len(batch) / (time.perf_counter() - began):.1f} windows a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--allow-cpu", action="store_true", help="to try the script itself")
    parser.add_argument("--predict", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.predict:
        print(json.dumps(predictions(neural.load(args.predict))))
        return
    if best_device().type != "cuda" and not args.allow_cpu:
        sys.exit("torch finds no CUDA device.")
    print(f"On {describe_device()}")
    passed = [check(name) for name in ("quick", "thorough", "hier-miml-small")]
    speed(args.steps)
    sys.exit(0 if all(passed) else "The check failed.")


if __name__ == "__main__":
    main()
