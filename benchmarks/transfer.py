"""Import and export through the commands, start-up included: seconds and peak memory at two sizes.

python -m benchmarks.transfer [--articles 10000] [--times 10] [--jsonl-only]
"""

import argparse
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ml.codebooks.files import built_in

ROOT = Path(__file__).resolve().parent.parent
WORDS, LABELS = 600, 10  # in each article
IMPORT_SECONDS, EXPORT_SECONDS = 30, 10  # for 10,000 articles
GROWTH = 1.2  # of the time per article, and of memory, from the small size to the large
OTHER_FORMATS = {"ptc": ".zip", "label-studio": ".json", "csv": ".csv", "xlsx": ".xlsx"}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float


def write_articles(path: Path, count: int) -> None:
    """The sample articles' words, shuffled."""
    rng, techniques = random.Random(0), sorted(built_in().techniques)
    words = [word for file in sorted(ROOT.glob("annotator/samples/*")) for word in file.read_text("utf-8").split()]
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            text = f"Report {number}\n\n" + " ".join(rng.choices(words, k=WORDS))
            places = [(start, start + rng.randint(5, 60)) for start in rng.sample(range(len(text) - 60), LABELS)]
            spans = [{"start": s, "end": e, "text": text[s:e], "technique": rng.choice(techniques)} for s, e in places]
            about = {"outlet": f"Outlet {number % 40}", "date": f"2024-{number % 12 + 1:02}-{number % 28 + 1:02}"}
            print(json.dumps({"text": text, "spans": spans} | about, ensure_ascii=False), file=file)


def run(data: Path, *arguments: object, checkout: Path = ROOT) -> Cost:
    """Run one of a checkout's commands on SQLite in this data folder."""
    line = [sys.executable, str(checkout / "manage.py"), *map(str, arguments)]
    environment = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
    with tempfile.TemporaryFile("w+") as log:
        start = time.monotonic()
        process = subprocess.Popen(line, env=environment | {"PROPAGANDA_DATA": str(data)}, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read())
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.monotonic() - start, megabytes, usage.ru_utime + usage.ru_stime)


@contextmanager
def lock_waits(database: Path) -> Iterator[list[float]]:
    """How long a save would wait for the database, in ms, tried every 100 to 300 ms."""
    waits: list[float] = []
    stop, rng = threading.Event(), random.Random(0)

    def probe() -> None:
        with closing(sqlite3.connect(database, timeout=30, isolation_level=None)) as connection:
            while not stop.wait(rng.uniform(0.1, 0.3)):
                start = time.monotonic()
                connection.executescript("BEGIN IMMEDIATE; COMMIT")
                waits.append(1000 * (time.monotonic() - start))

    thread = threading.Thread(target=probe)
    thread.start()
    try:
        yield waits
    finally:
        stop.set()
        thread.join()


def measure(count: int, *, in_full: bool) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as name:
        folder, data = Path(name), Path(name, "data")
        write_articles(source := folder / "articles.jsonl", count)
        run(data, "migrate")
        with lock_waits(data / "db.sqlite3") as waits:
            costs = {"import": run(data, "import_articles", source)}
        costs["export"] = run(data, "export_annotations", "--format", "jsonl", "--out", folder / "out.jsonl")
        with (folder / "out.jsonl").open("rb") as lines:
            labels = sum(line.count(b'"start":') for line in lines)
        if labels != count * LABELS:
            sys.exit(f"{labels:,} labels came out, not {count * LABELS:,}.")
        if in_full:
            costs["import again"] = run(data, "import_articles", source)
            for format, ending in OTHER_FORMATS.items():
                out = folder / f"out{ending}"
                costs[f"export {format}"] = run(data, "export_annotations", "--format", format, "--out", out)
        print(f"{count:,} articles with {labels:,} labels, {source.stat().st_size / 1e6:.0f} MB of JSONL")
    for step, cost in costs.items():
        print(f"  {step:20} {cost.seconds:6.1f} s {cost.megabytes:5.0f} MB")
    p95 = statistics.quantiles(waits, n=20, method="inclusive")[-1]
    print(f"  a save waits during the import: p95 {p95:.0f} ms, at most {max(waits):.0f} ms", flush=True)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=10_000)
    parser.add_argument("--times", type=int, default=10, help="as many articles in a second run; 0 for none")
    parser.add_argument("--jsonl-only", action="store_true", help="no second import and no other export")
    arguments = parser.parse_args()
    small = measure(arguments.articles, in_full=not arguments.jsonl_only)
    missed = [
        f"{step} is too slow"
        for step, cost in small.items()
        if cost.seconds > (IMPORT_SECONDS if step.startswith("import") else EXPORT_SECONDS)
    ]
    large = measure(arguments.articles * arguments.times, in_full=False) if arguments.times else {}
    for step, cost in large.items():
        slower, larger = cost.seconds / small[step].seconds, cost.megabytes / small[step].megabytes
        print(f"{step}: {slower:.1f} times as long, in {larger:.2f} times the memory")
        if slower > GROWTH * arguments.times or larger > GROWTH:
            missed.append(f"{step} does not scale")
    sys.exit("; ".join(missed) or None)


if __name__ == "__main__":
    main()
