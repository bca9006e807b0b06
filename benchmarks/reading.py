"""How many articles an hour a model reads for the findings: with one background worker, and with two."""

import argparse
import shutil
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import corpus
from benchmarks.harness import Part, Team, wait_for

READ_NEW = "Project.objects.update(reads_new=True)"


def read(team: Team, files: list[Path], name: str) -> None:
    def scans() -> int:
        return int(team.query("SELECT count(*) FROM annotator_scan")[0][0])

    (folder := team.folder.with_name(name)).mkdir()
    for file in files:
        shutil.copy(file, folder)
    before, workers = scans(), Counter[str]()
    team.command("import_articles", folder)
    wait_for(lambda: scans() > before, 300)
    began, first = time.perf_counter(), scans()
    while scans() < before + len(files):
        running = "SELECT worker FROM annotator_job WHERE kind IN ('scan', 'help-scan') AND state = 'running'"
        workers.update(worker for (worker,) in team.query(running))
        time.sleep(0.5)
    seconds, words = time.perf_counter() - began, sum(len(file.read_bytes().split()) for file in files) / len(files)
    busy = ", ".join(f"{looks / 2:.0f} s" for looks in workers.values())
    print(f"{name}: {3600 * (scans() - first) / seconds:,.0f} articles an hour, of {words:.0f} words; at work: {busy}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model with a span finder")
    parser.add_argument("--articles", type=int, default=70, help="of PTC train, in each of the two rounds")
    args = parser.parse_args()
    files = sorted((corpus.folder() / "train-articles").glob("*.txt"))
    with TemporaryDirectory() as scratch:
        team = Team(Path(scratch, "data"))
        try:
            team.start(only=[])
            team.command("install_model", args.model, "--activate")
            team.command("shell", "--command", READ_NEW)
            for name in ("background", "sweeper"):
                team.parts[name].start()
            read(team, files[::2][: args.articles], "One worker")
            team.parts["second"] = Part(team, "worker", "background")
            team.parts["second"].start()
            wait_for(lambda: len(team.query("SELECT 1 FROM annotator_worker WHERE device != ''")) == 2)
            read(team, files[1::2][: args.articles], "Two workers")
        finally:
            team.stop()


if __name__ == "__main__":
    main()
