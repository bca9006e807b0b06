"""Time and memory of `manage.py retrain` on PTC: the first time, and after ten more articles."""

import argparse
import random
import resource
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks import corpus
from benchmarks.harness import Server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a new data folder to use and leave behind")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        app, first = Server(args.keep or Path(scratch, "data")), Path(scratch, "first")
        later = {document.id for document in random.Random(0).sample(corpus.split("train"), 10)}
        for split in ("train", "dev"):
            (first / f"{split}-articles").mkdir(parents=True)
            for path in (corpus.folder() / f"{split}-articles").iterdir():
                if path.stem.removeprefix("article") not in later:
                    shutil.copyfile(path, first / f"{split}-articles" / path.name)
            rows = (corpus.folder() / f"{split}-task-flc-tc.labels").read_text().splitlines(keepends=True)
            (first / f"{split}-task-flc-tc.labels").write_text("".join(r for r in rows if r.split()[0] not in later))

        for name, source in [("First training, without ten articles", first), ("With them", corpus.folder())]:
            app.command("import_articles", source)
            began = time.perf_counter()
            said = app.command("retrain", "--recipe", "quick").stdout
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6  # kB on Linux
            print(f"{name}: {time.perf_counter() - began:.0f} s; peak memory so far {peak:.1f} GB\n{said}", flush=True)


if __name__ == "__main__":
    main()
