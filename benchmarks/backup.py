"""Time and memory of `backup` and `restore`, on the way from SQLite to PostgreSQL and back.

    python -m benchmarks.backup [--articles N] [--data FOLDER]

The project is that of benchmarks.scale_data, with ten spans an article. It has no model files, which are only copied.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from benchmarks.harness import ROOT, Server
from benchmarks.stores import Postgres


def measure(title: str, instance: Server, *arguments: object) -> None:
    """The memory is the command's own, without PostgreSQL's."""
    began = time.monotonic()
    with instance.log.open("wb") as log:
        line = [*instance.program, *map(str, arguments)]
        process = subprocess.Popen(line, env=instance.environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(instance.log.read_text())
    print(f"{title}: {time.monotonic() - began:.0f} s, at most {usage.ru_maxrss / 1000:.0f} MB of memory", flush=True)


def row_counts(archive: Path) -> dict[str, int]:
    with zipfile.ZipFile(archive) as opened:
        return {name: table["rows"] for name, table in json.loads(opened.read("backup.json"))["tables"].items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--articles", type=int, default=100_000)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="one that benchmarks.scale_data has filled")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres:
        scratch = Path(name)
        laptop, home = Server(options.data or scratch / "laptop"), Server(scratch / "home")
        server = Server(scratch / "server", DATABASE_URL=postgres.url)
        if not options.data:
            build = [sys.executable, "-m", "benchmarks.scale_data", str(options.articles)]
            subprocess.run(build, env=laptop.environment, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)

        out, back = scratch / "out.zip", scratch / "back.zip"
        measure("Backup of SQLite", laptop, "backup", out)
        rows, size = row_counts(out), (laptop.folder / "db.sqlite3").stat().st_size
        print(
            f"{rows['annotator_article']:,} articles, {rows['annotator_annotation']:,} annotations, "
            f"{sum(rows.values()):,} rows: {size / 1e6:,.0f} MB in SQLite, {out.stat().st_size / 1e6:,.0f} MB archived"
        )
        measure("Restore into PostgreSQL", server, "restore", out)
        measure("Backup of PostgreSQL", server, "backup", back)
        measure("Restore into SQLite", home, "restore", back)
        for table, count in rows.items():
            if home.query(f"SELECT count(*) FROM {table}") != [(count,)]:
                sys.exit(f"{table} did not come back whole.")


if __name__ == "__main__":
    main()
