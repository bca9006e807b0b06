"""Every page's address, for everyone. A new route fails here until it is listed. tests/api has the API's."""

import io
import re
import zipfile

import pytest
from django.core.management.color import no_style
from django.db import connection, transaction
from django.urls import reverse

from annotator.db import search_index
from annotator.models import Annotation, Article, Assignment, Job, ModelVersion, User
from annotator.services import access
from annotator.services.labelling import article_status, editing
from annotator.services.labelling.walk import Walk
from annotator.services.team import practice, queue
from ml.codebooks.files import built_in
from propaganda_app.urls import urlpatterns
from tests.annotator.conftest import TEXT, add_member, at, change, configure, hand_in, label, make_gold, paste

ROUTES = {url.name or str(url.pattern): url for url in urlpatterns if str(url.pattern) != "api/"}
PUBLIC = {"healthz", "sign-in", "join", "set-password"}
PASSING = re.compile(
    rb"\b[a-zA-Z0-9]{64}\b|(?<=>)(?:[^<>]{1,40} ago|now|[\d.,]+ [MG]B)\b|(?<=value=\")\d+(?=\" max)"
)  # CSRF tokens, the time since something, and sizes on the disk

SIGNED_IN = {"annotator", "teammate", "reviewer", "admin", "outsider"}
MEMBERS, REVIEWERS, ADMINS = SIGNED_IN - {"outsider"}, {"reviewer", "admin"}, {"admin"}
OWNER = {"annotator"}  # of the work and the upload in the address
ALLOWED = {
    name: (method, people)
    for method, people, names in [
        ("get", SIGNED_IN, "home change-password tokens upload-room"),
        ("post", SIGNED_IN, "sign-out revoke-token"),
        ("get", {"admin", "outsider"}, "new-project"),  # the outsider leads another project
        ("get", MEMBERS, "articles next add editor practice guideline search details"),
        ("post", MEMBERS, "paste upload samples take skip practise"),
        ("post", OWNER, "edit"),
        ("get", OWNER | REVIEWERS, "panel precedents submitted practice-result export-html"),
        ("get", OWNER | ADMINS, "report"),
        ("post", OWNER | ADMINS, "import-again cancel-import discard-import take-back"),
        ("get", REVIEWERS, "queue next-review review"),
        ("post", REVIEWERS, "archive give release rule send-back choose-practice for-practice"),
        ("post", REVIEWERS, "article-language article-languages articles-details"),
        ("get", REVIEWERS, "outlets"),
        ("get", REVIEWERS, "export export-jsonl export-ptc export-csv export-xlsx export-label-studio"),
        ("get", REVIEWERS, "dashboard agreement passages pull trials findings findings-csv mistakes survey"),
        ("get", REVIEWERS, "export-dataset findings-report findings-spans model-spans check-samples"),
        ("post", REVIEWERS, "read-new draw-sample change-sample"),
        ("get", REVIEWERS, "agreement-change choose-agreement-change"),
        ("post", REVIEWERS, "scan audit dismiss cancel-survey"),
        ("get", ADMINS, "people settings archive-project models version training download-model operations"),
        ("post", ADMINS, "member purge activate retrain schedule-training cancel-training install-model"),
        ("post", ADMINS, "retry-job cancel-job"),
        ("get", MEMBERS, "codebook-history codebook-file undecided"),
        ("post", OWNER | REVIEWERS, "decide"),
        ("post", REVIEWERS, "make-example"),
        ("get", ADMINS, "choose-codebook codebook"),
        ("post", ADMINS, "change-codebook"),
    ]
    for name in names.split()
}


@pytest.fixture(autouse=True)
def _keep_the_database_open(monkeypatch):
    monkeypatch.setattr("django.http.FileResponse.close", lambda self: None)


def subject_of(name):
    """What the `pk` in an address stands for."""
    return str(ROUTES[name].pattern).split("/")[0]


def address(name, **values):
    return reverse(name, kwargs={key: values[key] for key in ROUTES[name].pattern.converters})


def test_every_route_is_listed():
    assert set(ROUTES) == PUBLIC | set(ALLOWED)
    assert len(ROUTES) == len(urlpatterns) - 1  # no second route hides behind a name


@pytest.mark.slow_on_postgresql
@pytest.mark.usefixtures("teammate", "reviewer", "admin", "outsider")
@pytest.mark.both_modes
def test_who_gets_in(client, project, work, starter):
    label(work, "vile", "Doubt")
    editing.submit(change(work))
    jobs = {"uploads": Job.objects.get(), "training": project.jobs.create(kind="train")}
    jobs["surveys"] = jobs["operations"] = project.jobs.create(kind="audit")
    span = at(work, "vile")["span"]._asdict()
    project.codebook_changes.create(number=1, stored_codebook_id=built_in().hash, stored_before_id=built_in().hash)
    about = {"stored_codebook_id": built_in().hash, "grouping": {"by": "topic"}, "is_whole": True, "strata": []}
    project.check_samples.create(pk=1, user=work.user, **about)
    suspect = work.suspects.create(**span, technique="Doubt", suggested="Slogans", probability=0.99)

    def answer(name, user):
        route = str(ROUTES[name].pattern)
        subject = {"articles": work.article, "work": work}.get(subject_of(name), project)
        job = next((job.pk for word, job in jobs.items() if word in route), None)
        url = address(name, pk=subject.pk, job=job, version=starter.pk, user=work.user_id, suspect=suspect.pk, number=1)
        with transaction.atomic():
            client.force_login(user) if user else client.cookies.clear()
            response = getattr(client, ALLOWED[name][0])(url)
            transaction.set_rollback(True)
        assert response.status_code != 405, name
        return response

    found, users = {}, list(User.objects.all())
    for name in ALLOWED:
        assert answer(name, None).url.startswith("/sign-in/"), name
        found[name] = {user.username for user in users if answer(name, user).status_code not in (403, 404)}
    assert found == {name: people for name, (_, people) in ALLOWED.items()}


def test_the_sign_in_page_is_never_sent_for_part_of_a_page(client, work):
    response = client.get(f"/work/{work.pk}/panel/", headers={"HX-Request": "true"})
    assert (response.status_code, response.content) == (401, b"")


@pytest.fixture
def secrets(project, annotator, teammate, reviewer, admin):
    """Others' work on articles that the teammate and the admin have yet to label, each for another reason."""
    configure(project, people_per_article=3)
    another, third = (add_member(project, "annotator", name) for name in ("another", "third"))
    waiting, held_by_others, begun, exercise = (paste(project, f"{TEXT} {n}") for n in range(4))
    Article.objects.update(split="train")
    about = {"stored_codebook_id": built_in().hash, "labels": 0, "languages": ["en"]}
    project.versions.create(number=1, recipe="quick", folder_name="none", **about)
    project.jobs.create(kind="audit", state="cancelled")
    for article in (waiting, held_by_others, begun):
        for user in (annotator, another):
            hand_in(article, user, ("vile", "Doubt"))
    queue.take(article=held_by_others, user=third)
    for user in (teammate, admin):
        label(article_status.own_assignment(article=begun, user=user), "plot", "Doubt")
    for article in (begun, exercise):
        make_gold(article, reviewer, ("vile", "Doubt"))
    practice.set_exercise(article=exercise, chosen=True)
    editing.submit(change(practice.start(article=exercise, user=annotator)))
    practice.start(article=exercise, user=admin)
    return Assignment.objects.filter(revision__gt=0).exclude(user__in=[teammate, admin]).order_by("pk")


def plant(work):
    answers = Walk.of(built_in(), ["target", "purpose", "pushes", "Slogans"]).answers_to("Slogans", direct=False)
    span = at(work, "swamp rats")["span"]
    fields = {"kind": "label", "technique": "Slogans", "answers": answers, "comment": "A secret", "unsure": True}
    fields |= {"author": work.user, "stored_codebook_id": built_in().hash, "added_in": 1}
    search_index.add_spans(work, [Annotation.objects.create(assignment=work, **span._asdict(), **fields)])
    work.suspects.create(**span._asdict(), technique="Slogans", suggested="Doubt", probability=0.99)
    trial = {"withheld": work.pk % 2, "suggested": "Doubt", "decision": "Slogans"}
    work.trials.create(**span._asdict(), version=ModelVersion.objects.get(), **trial)


def content(response):
    body = b"".join(response.streaming_content) if response.streaming else response.content
    if body.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            body = b"".join(archive.read(name) for name in archive.namelist() if "docProps" not in name)
    return response.status_code, PASSING.sub(b"", body)


def everything_shown(client, project, user, secrets):
    """Every page of the project, of each article and of each piece of work, asked for in ways that might show more."""
    span = at(secrets[0], "swamp rats")["span"]
    prying = {"whose": "everyone", "q": "swamp", "held": "target", "all": "on", "at": span.start, **span._asdict()}
    secrets = secrets.exclude(user__username="another")  # whose work is like the annotator's
    requests = {
        "projects": [(project.pk, query) for query in ({}, prying, {"whose": secrets[0].user_id})],
        "articles": [(work.article_id, prying | {"work": work.pk}) for work in secrets],
        "work": [(work.pk, prying) for work in secrets],
    }
    shown = {}
    for statement in connection.ops.sequence_reset_sql(no_style(), [Assignment]):
        connection.cursor().execute(statement)  # on PostgreSQL, a rollback does not give ids back
    with transaction.atomic():
        client.force_login(user)
        for name in ALLOWED:
            if ALLOWED[name][0] == "get" and set(ROUTES[name].pattern.converters) == {"pk"}:
                for n, (pk, query) in enumerate(requests[subject_of(name)]):
                    client.cookies.pop("messages", None)
                    shown[name, n] = content(client.get(address(name, pk=pk), query))
        transaction.set_rollback(True)
    return shown


def pages_that_change(client, project, user, secrets):
    before = everything_shown(client, project, user, secrets)
    for work in secrets:
        plant(work)
    after = everything_shown(client, project, user, secrets)
    return {name for name, n in before if before[name, n] != after[name, n]}


@pytest.mark.parametrize("name", ["teammate", "admin"])
def test_no_page_depends_on_labels_that_someone_may_not_see(client, project, secrets, name):
    user = User.objects.get(username=name)
    assert access.still_to_label(user, project).count() == 4
    assert pages_that_change(client, project, user, secrets) == set()


def test_the_planted_labels_do_reach_a_reviewer_who_does_not_label(client, project, secrets, reviewer):
    exports = {name for name in ALLOWED if name.startswith("export")} | {"findings-spans"}
    pages = "articles editor panel review practice practice-result search"
    pages += " dashboard agreement passages pull trials findings findings-csv findings-report mistakes"
    assert pages_that_change(client, project, reviewer, secrets) >= {*pages.split(), *exports}
