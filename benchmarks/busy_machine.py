"""How long fitting the starter takes, alone and beside one busy program, by what torch's idle threads do."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

FIT = """
import time
from ml import neural
from ml.codebooks.files import built_in
from ml.recipes import STARTER, load_recipe
began = time.perf_counter()
neural.train(load_recipe(STARTER), built_in(), [])
print(time.perf_counter() - began)
"""
# What runs before FIT. If torch loads before `ml` has set OMP_WAIT_POLICY, it keeps OpenMP's own default.
POLICIES = {"PASSIVE, the product's default": "", "OpenMP's default, which spins": "import torch"}


@contextmanager
def busy_program() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def seconds_to_fit(prelude: str) -> float:
    """In a new process that may use all cores, and with nothing cached."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "GOMP_"))}
    with tempfile.TemporaryDirectory() as folder:
        environment["PROPAGANDA_DATA"] = folder
        return float(subprocess.check_output([sys.executable, "-c", prelude + FIT], env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    rounds = parser.parse_args().rounds
    for company, is_busy in {"Alone": False, "Beside a busy program": True}.items():
        with busy_program() if is_busy else nullcontext():  # the policies take turns, so a slow spell meets both
            timed = [{name: seconds_to_fit(prelude) for name, prelude in POLICIES.items()} for _ in range(rounds)]
        for name in POLICIES:
            seconds = [turn[name] for turn in timed]
            spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
            print(f"{company}, {name}: median {statistics.median(seconds):.1f} s ({spread})", flush=True)


if __name__ == "__main__":
    main()
