"""The requests that benchmarks.scale makes, and how each is timed and its queries are counted."""

import time
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from benchmarks import scale_data  # isort: skip # it sets Django up

from django import test
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotator import worker
from annotator.models import Article, Job, Project, User
from annotator.models.audits import Report
from annotator.services import people
from benchmarks.client import Client
from benchmarks.scale import Results
from benchmarks.scale_texts import vocabulary

PEOPLE = ("admin", "annotator")
REPORTS = ("dashboard", "agreement", "pull", "findings")
WORDS = {
    "rare word": vocabulary()[3_000],
    "usual word": vocabulary()[200],
    "commonest word": "the",
    "common words": "of the and to that",
    "common and rare": f"the {vocabulary()[3_000]}",
    "no match": "zebra",
    "one letter": "t",
    "two letters": "co",
    "rare letters": "zq",
    "three letters": "con",
    "a sentence": "they have said that this was not from their first year with the government",
}


class Case(NamedTuple):
    page: str
    about: str
    address: str


def cases(project: Project, person: str) -> Iterator[Case]:
    is_admin, users = person == "admin", dict(User.objects.values_list("username", "pk"))

    def case(page: str, about: str, path: str = "", /, **query: object) -> Case:
        return Case(page, about, f"/projects/{project.pk}/{path and path + '/'}?{urlencode(query)}")

    yield case("list", "first page")
    yield case("list", "last page", page=10**6)
    for status in ("mine", "archived", *Article.Status.values):
        yield case("list", f"{status}, last page", status=status, page=10**6)
    for about, words in WORDS.items():
        yield case("article search", about, q=words)
        yield case("span search", about, "search", q=words)
    yield case("article search", "commonest word, last page", q="the", page=10**6)
    yield case("article search", "commonest word, one status", q="the", status="submitted")
    yield case("article search", "id", q=10**8 + 5)
    yield case("span search", "no filter", "search")
    yield case("span search", "last page", "search", page=10**6)
    rarest = scale_data.TAXONOMY.rarest(scale_data.TECHNIQUES)
    filters: dict[str, dict[str, object]] = {
        "commonest technique": {"decision": "Loaded_Language"},
        "rarest technique": {"decision": rarest},
        "an unused exit": {"decision": "unjudgeable"},
        "unsure": {"unsure": "on"},
        "commented": {"commented": "on"},
        "all filters": {"decision": rarest, "unsure": "on", "commented": "on", "whose": users["annotator"]},
    }
    if is_admin:
        filters |= {
            "gold": {"whose": "gold"},
            "settled": {"whose": "settled"},
            "someone who left": {"whose": users["former"]},
            "someone without spans": {"whose": users["reviewer"]},
            "unsure gold": {"whose": "gold", "unsure": "on"},
        }
    for about, query in filters.items():
        yield case("span search", about, "search", **query)
        yield case("span search", f"{about}, commonest word", "search", **query, q="the")
    yield case("next article", "", "next")
    own = project.articles.filter(assignments__user=users[person])
    for status, articles in [("new", project.articles), ("submitted", own), ("gold", project.articles)]:
        longest = articles.filter(status=status, archived=False).order_by("length", "pk").only("pk").last()
        yield Case("editor", f"longest {status} article", f"/articles/{longest and longest.pk}/")
    if is_admin:
        for path in (*REPORTS, "mistakes", "agreement/spans", "pull/spans"):
            yield case("dashboard", path, path)
        yield case("dashboard", "pull/spans of one", "pull/spans", person=users["former"], arm="withheld")
        yield case("dashboard", "findings by date", "findings", by="date")
        for path in ("queue", "export", "models"):
            yield case("other pages", path, path)


def count_reports(admin: Client, project: Project) -> dict[str, float]:
    """Ask for every stored figure, and do the worker's jobs here. Returns each one's seconds."""
    Report.objects.all().delete()
    Job.objects.filter(kind=Job.Kind.COUNT).delete()
    seconds = {}
    for case in cases(project, "admin"):
        if case.page in ("dashboard", "other pages"):
            admin.get(case.address)
            for job in Job.objects.unfinished().filter(kind=Job.Kind.COUNT):
                began = time.perf_counter()
                worker.run_job(job.pk)
                seconds[case.about] = time.perf_counter() - began
    if failed := Job.objects.filter(kind=Job.Kind.COUNT).exclude(state=Job.State.DONE).first():
        raise RuntimeError(f"A count failed: {failed.error}")
    return seconds


def measure(url: str, repeats: int, only: str) -> tuple[Results, dict[str, float]]:
    """By page, person and case. The queries are counted first, in this process, which also warms the disk's cache."""
    project, results, counts = people.default_project(), {}, {}
    for person in PEOPLE:
        client, inside = Client(url).sign_in(person), test.Client(SERVER_NAME="127.0.0.1")
        inside.force_login(User.objects.get(username=person))
        chosen = [case for case in cases(project, person) if only in f"{case.page} {person} {case.about}"]
        if any(case.page in ("dashboard", "other pages") for case in chosen):
            counts = count_reports(client, project)
        client.get("/")
        for page, about, address in chosen:
            if page in ("next article", "editor"):  # the first time, they may be given a place
                address = client.request("GET", address, allow_redirects=False).headers.get("Location", address)
            times, queries = [], 0
            for turn in range(repeats + 1):
                # The next after the one that they have just been given, so that one is handed out each time.
                asked = address if page != "next article" else f"/projects/{project.pk}/next/?after={address[10:-1]}"
                if turn:
                    began = time.perf_counter()
                    headers = client.request("GET", asked, allow_redirects=False).headers
                    times.append(1000 * (time.perf_counter() - began))
                else:
                    with CaptureQueriesContext(connection) as captured:
                        headers = inside.get(asked).headers  # type: ignore[assignment]
                    queries = len(captured)
                address = headers.get("Location", address)
            results[page, person, about] = times, queries
    return results, counts
