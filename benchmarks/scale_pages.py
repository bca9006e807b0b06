"""The requests that benchmarks.scale makes, and how each is timed and its queries are counted."""

import re
import time
from collections.abc import Iterator
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlencode

from ml.codebooks.files import built_in

from benchmarks import scale_data  # isort: skip # it sets Django up

from django import test
from django.contrib.auth.hashers import make_password
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotator import worker
from annotator.models import Article, Job, Project, Role, User
from annotator.models.reports import Report
from annotator.services.corpus import imports
from annotator.services.team import people
from benchmarks.client import Client
from benchmarks.harness import PASSWORD, PageTimes
from benchmarks.scale_texts import vocabulary

PEOPLE = ("admin", "annotator", "newcomer")  # the others have unfinished work, so only the last gets new articles
REPORTS = ("dashboard", "agreement", "pull", "findings")
WORDS = {
    "rare word": vocabulary()[2_000],
    "usual word": vocabulary()[200],
    "commonest word": "the",
    "common words": "of the and to that",
    "common and rare": f"the {vocabulary()[2_000]}",
    "no match": "zebra",
    "one letter": "t",
    "two letters": "co",
    "rare letters": "zq",
    "three letters": "con",
    "a sentence": "they have said that this was not from their first year with the government",
}


MAY_BE_EMPTY = re.compile(r"no match|rare letters|mine|span.*(rare\b|words|sentence|unused|all f|without|unsure gold)")
HOLDS = {"": '<table class="articles">', "mistakes": "<h1>Dashboard"}
HOLDS |= dict.fromkeys([*REPORTS, "export", "models"], "Counted ")
HOLDS |= dict.fromkeys(["search", "agreement/spans", "pull/spans"], "<mark>")


class Case(NamedTuple):
    page: str
    about: str
    address: str
    holds: str = ""  # what the answer must have, so that an empty one cannot pass for a quick one


def cases(project: Project, person: str) -> Iterator[Case]:
    is_admin, users = person == "admin", dict(User.objects.values_list("username", "pk"))

    def case(page: str, about: str, path: str = "", within: Project = project, /, **query: object) -> Case:
        address = f"/projects/{within.pk}/{path and path + '/'}?{urlencode(query)}"
        has_rows = within == project and not MAY_BE_EMPTY.search(f"{page} {about}")
        return Case(page, about, address, HOLDS.get(path, "") if has_rows else "")

    yield case("next article", "", "next")
    if person == "newcomer":
        return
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
    rarest = built_in().rarest(scale_data.TECHNIQUES)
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
    every = project.articles.all()
    for status, articles in [
        ("new", every),
        ("submitted", every.filter(assignments__user=users[person])),
        ("gold", every),
    ]:
        longest = articles.filter(status=status, archived=False).order_by("length", "pk").only("pk").last()
        yield Case("editor", f"longest {status} article", f"/articles/{longest and longest.pk}/", 'id="text"')
    if is_admin:
        for path in (*REPORTS, "mistakes", "agreement/spans", "pull/spans"):
            yield case("dashboard", path, path)
        yield case("dashboard", "pull/spans of one", "pull/spans", person=users["former"], arm="withheld")
        yield case("dashboard", "findings by date", "findings", by="date")
        for path in ("queue", "export", "models"):
            yield case("other pages", path, path)
        for path in ("", "search", "dashboard", "mistakes", "agreement/spans", "pull/spans"):
            yield case("a small project", path or "list", path, _neighbour(), q="the")


def _neighbour() -> Project:
    """The three samples, beside the large project."""
    if (project := Project.objects.filter(name="Small").first()) is None:
        admin = User.objects.get(username="admin")
        imports.add_samples(project=(project := people.create_project(name="Small", admin=admin)), user=admin)
    return project


def count_reports(admin: Client, pages: list[Case]) -> dict[str, float]:
    """Ask for their stored figures, and do the worker's jobs here. Returns each one's seconds."""
    Report.objects.all().delete()
    Job.objects.filter(kind=Job.Kind.COUNT).delete()
    seconds = {}
    for case in pages:
        admin.get(case.address)
        for job in Job.objects.unfinished().filter(kind=Job.Kind.COUNT):
            began = time.perf_counter()
            worker.run_job(job.pk)
            seconds[case.about] = time.perf_counter() - began
    if failed := Job.objects.filter(kind=Job.Kind.COUNT).exclude(state=Job.State.DONE).first():
        raise RuntimeError(f"A count failed: {failed.error}")
    return seconds


def _time(case: Case, client: Client, inside: test.Client, repeats: int) -> tuple[list[float], int]:
    """The queries are counted first, in this process, which also warms the disk's cache."""
    address, given = case.address, set[str]()

    def check(status: int, text: str, location: str) -> None:
        nonlocal address
        if case.page == "next article":  # each time after the one just given, so that another is handed out
            is_right = location.startswith("/articles/") and location not in given
            given.add(location)
            address = f"{case.address}after={location.split('/')[-2]}"
        else:
            is_right = status == HTTPStatus.OK and case.holds in text
        if not is_right:
            raise RuntimeError(f"{case} was answered with {status} {location}: {text[-1000:]}")

    def fetch() -> float:
        began = time.perf_counter()
        answer = client.request("GET", address, allow_redirects=False)
        seconds = time.perf_counter() - began
        check(answer.status_code, answer.text, answer.headers.get("Location", ""))
        return 1000 * seconds

    if case.page in ("next article", "editor"):  # the first time, they may be given a place
        fetch()
    with CaptureQueriesContext(connection) as captured:
        response = inside.get(address)
    queries = len(captured)
    check(response.status_code, response.text, response.headers.get("Location", ""))
    return [fetch() for _ in range(repeats)], queries


def measure(url: str, repeats: int, only: str) -> tuple[PageTimes, dict[str, float]]:
    project, results, counts = people.default_project(), {}, dict[str, float]()
    newcomer = User.objects.get_or_create(username="newcomer", defaults={"password": make_password(PASSWORD)})[0]
    project.memberships.update_or_create(user=newcomer, defaults={"role": Role.REVIEWER, "labels": True})  # no practice
    for person in PEOPLE:
        client, inside = Client(url).sign_in(person), test.Client(SERVER_NAME="127.0.0.1")
        inside.force_login(User.objects.get(username=person))
        chosen = [case for case in cases(project, person) if re.search(only, f"{case.page} {person} {case.about}")]
        if reports := [case for case in chosen if case.page in ("dashboard", "other pages")]:
            counts |= count_reports(client, reports)
        for case in {case.address.partition("?")[0]: case for case in chosen}.values():
            client.get(case.address)  # a new process has its templates to compile
        for case in chosen:
            results[case.page, person, case.about] = _time(case, client, inside, repeats)
    return results, counts
