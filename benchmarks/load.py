"""Many annotators at once on PTC's articles: is anything lost, and how long do saves and suggestions take?

The exit status is 1 after an error, a lost change or a missed target.
"""

import argparse
import math
import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import corpus, crowd
from benchmarks.client import Client
from benchmarks.crowd import Annotator, Timings
from benchmarks.harness import Deployment, Server, Team, spread_of, wait_for

PHASES = {
    "quiet": "with nothing else running",
    "retraining": "during retraining",
    "upload": "from the first byte of an upload to the end of its import",
    "import": "while an import stores articles",
    "together": "the same, all saving at the same instant",
}
# Targets in ms, at p95, on the embedded default. A suggestion is held up if it misses its person's next action.
SAVES = {"upload": 150, "import": 150, "together": 400}
SUGGESTIONS = dict.fromkeys(["upload", "import"], round(1000 * crowd.PACE))
SETTLED, TO_LEARN_FROM = 10, 120  # articles with gold: in the project, for precedents; and in its reference
SECONDS_TO_SETTLE = 600  # for the workers to read the articles that are open at the start
LONGEST_UPLOAD = 5  # times the length of another phase


class Trial:
    def __init__(self, server: Deployment, people: int, articles: int) -> None:
        self.server, self.articles, self.uploads = server, articles, 0
        self.admin = Client.create_admin(server.url, server.log)
        self.documents = [document for document in corpus.split("train") + corpus.split("dev") if document.labels]
        known, fresh = self.documents[: SETTLED + TO_LEARN_FROM], self.documents[SETTLED + TO_LEARN_FROM :]
        scratch = server.folder.parent
        for job in (
            self.admin.upload(corpus.write(scratch / "fresh.jsonl", [replace(one, labels=()) for one in fresh])),
            self.admin.upload(corpus.write(scratch / "settled.jsonl", known[:SETTLED])),
            self.admin.upload(corpus.write_zip(scratch / "reference.zip", known[SETTLED:]), into="reference"),
        ):
            self.wait_for_end(job)
        by_text = {document.text: document for document in fresh}
        self.people = [Annotator(self.admin.invite(f"person-{n}"), by_text, seed=n) for n in range(people)]
        server.wait_until_idle(SECONDS_TO_SETTLE)

    def progress(self, job: int) -> tuple[bool, str, int]:
        """Whether it has ended, its stage, and how far that has come."""
        [(end, stage, done)] = self.server.query(f"SELECT finished_at, stage, done FROM annotator_job WHERE id = {job}")
        return end is not None, stage, done

    def wait_for_end(self, job: int) -> None:
        wait_for(lambda: self.progress(job)[0], 600)

    def upload(self) -> int:
        """PTC's articles with their gold, over and over, each with a last line of its own."""
        self.uploads += 1
        path = self.server.folder.parent / "upload.jsonl"
        open_ended = [corpus.as_json(document).removesuffix('"}').encode() for document in self.documents]
        with path.open("wb") as file:
            for n in range(self.articles):
                file.write(b'%s\\nCopy %d of upload %d"}\n' % (open_ended[n % len(open_ended)], n, self.uploads))
        return self.admin.upload(path)

    def retrain(self) -> int:
        """Once it is under way."""
        job = self.admin.retrain() or sys.exit("The retraining was refused.")
        wait_for(lambda: self.progress(job)[1], SECONDS_TO_SETTLE)
        return job

    def count_articles(self) -> int:
        return int(self.server.query("SELECT count(*) FROM annotator_article")[0][0])

    def run_beside(self, job: "Future[int]", seconds: float, cancel: str) -> Timings:
        """Until the job ends. If that takes too long, it is cancelled by the address `cancel`."""
        has_ended = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            began, timings = time.monotonic(), pool.submit(crowd.run, self.people, seconds, is_over=has_ended.is_set)
            while not timings.done() and not self.progress(job.result())[0]:
                time.sleep(0.5)
            has_ended.set()
        is_finished, stage, done = self.progress(job.result())
        outcome = "ended" if is_finished else f"was at “{stage}”, {done:,}"
        print(f"  after {time.monotonic() - began:.0f} s the job {outcome}")
        self.admin.post(cancel.format(job.result()))
        self.wait_for_end(job.result())
        return timings.result()

    @contextmanager
    def importing(self) -> Iterator[None]:
        """From when articles are being stored. Shortly before one import ends, the next is uploaded."""
        jobs, stop = [self.upload()], threading.Event()
        wait_for(lambda: self.progress(jobs[0])[1] == "Importing", 600)

        def keep_up() -> None:
            while not stop.wait(0.5):
                is_finished, stage, done = self.progress(jobs[-1])
                if is_finished or (stage == "Importing" and done > 0.8 * self.articles):
                    jobs.append(self.upload())

        with ThreadPoolExecutor(1) as pool:
            keeping_up = pool.submit(keep_up)
            try:
                yield
            finally:
                stop.set()
            keeping_up.result()
        for job in jobs:
            self.admin.post(f"/projects/1/uploads/{job}/cancel/")
            self.wait_for_end(job)

    def measure(self, phase: str, seconds: float) -> Timings:
        with ThreadPoolExecutor(1) as pool:
            if phase == "retraining":
                (job := pool.submit(self.retrain)).result()
                return self.run_beside(job, seconds, "/projects/1/training/{}/cancel/")
            if phase == "upload":
                job = pool.submit(self.upload)
                return self.run_beside(job, LONGEST_UPLOAD * seconds, "/projects/1/uploads/{}/cancel/")
        if phase == "quiet":
            return crowd.run(self.people, seconds)
        with self.importing():
            before = self.count_articles()
            timings = crowd.run(self.people, seconds, together=phase == "together")
            print(f"  {(stored := self.count_articles() - before):,} articles were stored meanwhile")
        if not stored:
            sys.exit("The import stood still.")
        return timings

    def failed_jobs(self) -> set[str]:
        """Routine ones are forgotten after ten minutes."""
        failed = self.server.query("SELECT kind, error FROM annotator_job WHERE state = 'failed'")
        return {f"failed job: {job}" for job in failed}

    def faults(self) -> list[str]:
        logged = re.findall(r".* (?:ERROR|CRITICAL) .*", self.server.log.read_text())
        return [*crowd.faults(self.people, self.server), *logged]


def report(timings: Timings) -> None:
    print(f"  saves: {spread_of(timings.saves)}; the longest {max(timings.saves):.0f} ms")
    if timings.suggestions:
        missed = f"{timings.suggestions.count(math.inf)} had not come after {crowd.PACE:.0f} s"
        prompt = f"{np.mean(np.array(timings.suggestions) <= 1000):.0%} within 1 s"
        print(f"  suggestions: {spread_of(timings.suggestions)}; {prompt}; {missed}".replace("inf ms", "never"))
    if timings.openings:
        print(f"  submitting and opening the next: {spread_of(timings.openings)}")


def missed(phase: str, timings: Timings) -> Iterator[str]:
    for what, times, targets in [("save", timings.saves, SAVES), ("suggestion", timings.suggestions, SUGGESTIONS)]:
        if phase in targets and np.quantile(times or [math.inf], 0.95, method="inverted_cdf") > targets[phase]:
            yield f"missed: {targets[phase]} ms for a {what} at p95, in the phase “{phase}”"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder of a trained model")
    parser.add_argument("--team", action="store_true", help="on PostgreSQL and Redis, with two web processes")
    parser.add_argument("--people", type=int, help="default: 20, and 100 with --team")
    parser.add_argument("--seconds", type=float, default=45, help="of a phase")
    parser.add_argument("--articles", type=int, default=10_000, help="in an upload")
    parser.add_argument(
        "--phases", nargs="+", choices=PHASES, help="default: all; with --team, all but upload and together"
    )
    args = parser.parse_args()
    phases = args.phases or (["quiet", "retraining", "import"] if args.team else PHASES)
    faults = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "data")
        with Team(folder, web_processes=2) if args.team else Server(folder) as server:
            server.command("install_model", args.model.resolve(), "--activate")
            trial = Trial(server, args.people or (100 if args.team else 20), args.articles)
            for phase in phases:
                print(f"{len(trial.people)} people, {PHASES[phase]}", flush=True)
                report(timings := trial.measure(phase, args.seconds))
                faults += [*trial.failed_jobs(), *([] if args.team else missed(phase, timings))]
            faults += trial.faults()
            checked = sum(len(person.client.acknowledged) for person in trial.people)
    print(f"{checked:,} acknowledged changes were looked up in the database.", *faults or ["No fault."], sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
