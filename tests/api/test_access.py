"""Every operation of the API, for everyone. A new one fails here until it is listed."""

import io
import re
import zipfile

import pytest
from django.db import transaction

from annotator.api.urls import ENDPOINTS, urlpatterns
from annotator.models import Annotation, Assignment, Job, Membership
from annotator.services.corpus import imports
from annotator.services.labelling import editing
from annotator.services.team import queue
from tests.annotator.conftest import TEXT, at, change, label
from tests.api.conftest import Client, passage

EVERYONE = {"annotator", "teammate", "reviewer", "admin", "outsider"}
MEMBERS, REVIEWERS, ADMINS, OWNER = EVERYONE - {"outsider"}, {"reviewer", "admin"}, {"admin"}, {"annotator"}
UPLOADER = OWNER | ADMINS
READERS = OWNER | {"reviewer"}  # the admin labels too, and has yet to label this article
PUBLIC = {"v1/schema/", "v1/docs/", ""}
ALLOWED = {
    "get me/": EVERYONE,
    "get taxonomy/": EVERYONE,
    "get projects/": EVERYONE,
    "post projects/": ADMINS | {"outsider"},  # who is an admin elsewhere
    "get projects/{project}/": MEMBERS,
    "get projects/{project}/articles/": MEMBERS,
    "post projects/{project}/articles/": MEMBERS,
    "get articles/{article}/": MEMBERS,
    "patch articles/{article}/": REVIEWERS,
    "delete articles/{article}/": ADMINS,
    "post articles/{article}/take/": MEMBERS,
    "post articles/{article}/skip/": MEMBERS,
    "post projects/{project}/next/": MEMBERS,
    "get projects/{project}/assignments/": MEMBERS,
    "get projects/{project}/annotations/": MEMBERS,
    "get assignments/{assignment}/": READERS,
    "get assignments/{assignment}/html/": READERS,
    "post assignments/{assignment}/submit/": OWNER,
    "post assignments/{assignment}/reopen/": OWNER,
    "post assignments/{assignment}/undo/": OWNER,
    "post assignments/{assignment}/redo/": OWNER,
    "post assignments/{assignment}/annotations/": OWNER,
    "post assignments/{assignment}/annotations/move/": OWNER,
    "post assignments/{assignment}/annotations/note/": OWNER,
    "post assignments/{assignment}/annotations/delete/": OWNER,
    "post assignments/{assignment}/suggestion/": OWNER,
    "get assignments/{assignment}/proposals/": OWNER,
    "post assignments/{assignment}/proposals/accept/": OWNER,
    "post projects/{project}/analyses/": REVIEWERS,
    "get analyses/{analysis}/": {"reviewer"},  # who asked for it
    "post projects/{project}/imports/": MEMBERS,
    "get imports/{upload}/": UPLOADER,
    "post imports/{upload}/again/": UPLOADER,
    "post imports/{upload}/take-back/": UPLOADER,
    "get projects/{project}/export/": REVIEWERS,
    "get projects/{project}/export/summary/": REVIEWERS,
    "get projects/{project}/findings/": REVIEWERS,
    "get projects/{project}/findings/model-spans/": REVIEWERS,
    "get projects/{project}/jobs/": MEMBERS,
    "get jobs/{job}/": UPLOADER,
    "post jobs/{job}/cancel/": UPLOADER,
    "get projects/{project}/training/": ADMINS,
    "post projects/{project}/training/": ADMINS,
    "get projects/{project}/models/": ADMINS,
    "post projects/{project}/models/": ADMINS,
    "get projects/{project}/models/{version}/": ADMINS,
    "post projects/{project}/models/{version}/activate/": ADMINS,
    "get projects/{project}/models/{version}/download/": ADMINS,
}
VILE = passage(TEXT, "vile")
# Where the body is checked before it is asked who may do this.
BODIES = {
    "post projects/": {"name": "New"},
    "post assignments/{assignment}/annotations/": VILE,
    "post assignments/{assignment}/annotations/move/": VILE | {"to": passage(TEXT, "vile plan")},
    "post assignments/{assignment}/annotations/note/": VILE,
    "post assignments/{assignment}/annotations/delete/": VILE,
    "post assignments/{assignment}/suggestion/": VILE,
    "post assignments/{assignment}/proposals/accept/": {"proposals": [1]},
}


def test_every_operation_is_listed():
    assert {str(url.pattern) for url in urlpatterns} == PUBLIC | {f"v1/{route}" for route in ENDPOINTS}
    assert set(ALLOWED) == {
        f"{method} " + re.sub(r"<int:(\w+)>", r"{\1}", route)
        for route, view in ENDPOINTS.items()
        for method in view.http_method_names
        if method != "options" and hasattr(view, method)
    }


@pytest.fixture
def clients(annotator, teammate, reviewer, admin, outsider):
    return {user.username: Client(user) for user in (annotator, teammate, reviewer, admin, outsider)}


@pytest.fixture
def ids(project, work, reviewer, starter):
    label(work, "vile", "Doubt")
    upload = Job.objects.get(kind="import").pk
    analysis = project.jobs.create(kind="analyse", user=reviewer).pk
    found = {"project": project.pk, "article": work.article_id, "assignment": work.pk, "version": starter.pk}
    return found | {"job": upload, "upload": upload, "analysis": analysis}


def attempt(client, operation, ids, query=""):
    """The status and all that was sent, unzipped. Whatever it changed is taken back."""
    method, route = operation.split()
    with transaction.atomic():
        response = getattr(client, method)(route.format(**ids) + query, BODIES.get(operation))
        content = b"".join(response.streaming_content) if response.streaming else response.content
        transaction.set_rollback(True)
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    return response.status_code, content


def test_who_gets_in(clients, ids, admin):
    admitted = {
        operation: {name for name, client in clients.items() if attempt(client, operation, ids)[0] not in (403, 404)}
        for operation in ALLOWED
    }
    assert admitted == ALLOWED


def test_an_outsider_cannot_tell_what_exists(clients, ids):
    absent = dict.fromkeys(ids, 999)
    for operation in (operation for operation in ALLOWED if "{" in operation):
        answer = attempt(clients["outsider"], operation, ids)
        assert (answer[0], answer) == (404, attempt(clients["outsider"], operation, absent))


def test_nothing_answers_without_a_working_token(ids, admin, reviewer, teammate):
    signed_in, revoked, deactivated = Client(), Client(reviewer), Client(teammate)
    signed_in.force_login(admin)
    reviewer.tokens.all().delete()
    teammate.is_active = False
    teammate.save()
    clients = Client(), signed_in, revoked, deactivated
    assert {attempt(client, operation, ids)[0] for client in clients for operation in ALLOWED} == {401}


def test_a_token_ends_with_a_membership(clients, ids, admin):
    Membership.objects.filter(user=admin).update(is_active=False)
    assert {attempt(clients["admin"], operation, ids)[0] for operation in ALLOWED if "{" in operation} == {404}


def test_a_read_only_token_cannot_write(ids, admin):
    client = Client(admin, read_only=True)
    assert {attempt(client, operation, ids)[0] for operation in ALLOWED if not operation.startswith("get")} == {403}
    assert attempt(client, "get projects/{project}/", ids)[0] == 200


def test_planted_labels_reach_only_those_who_may_see_them(project, clients, ids, work, annotator, reviewer):
    """Each piece of work has a comment and a technique of its own, which any answer is searched for."""

    def plant(work, technique):
        label(work, "plot", technique)
        editing.note_span(change(work), **at(work, "plot"), comment=f"planted-{technique}")
        editing.submit(change(work))
        return work

    project.people_per_article = 2
    project.save()
    settled = imports.add_pasted(project=project, user=annotator, text="Another plot", metadata={})[0]
    planted = {
        "Slogans": plant(work, "Slogans"),  # on an article that awaits a second person
        "Repetition": plant(queue.take(article=settled, user=annotator), "Repetition"),
        "Flag-Waving": plant(Assignment.objects.create(article=settled, is_gold=True), "Flag-Waving"),
    }
    practice = Assignment.objects.create(article=settled, user=reviewer, is_practice=True)
    planted["Appeal_to_Authority"] = plant(practice, "Appeal_to_Authority")
    assert Annotation.objects.live().exclude(comment="").count() == 4

    formats = "jsonl", "csv", "xlsx", "ptc", "label-studio"
    people = "whose=everyone", "whose=settled", "annotator=annotator"
    queries = {"get projects/{project}/export/": [f"?format={f}&{whose}" for f in formats for whose in people]}
    queries["get projects/{project}/annotations/"] = ["", "?limit=1", "?gold=true", "?annotator=annotator"]
    listing = [
        one for one in ALLOWED if one.endswith(("taxonomy/", "training/", "download/", "findings/"))
    ]  # of all techniques

    def seen(client):
        found = set()
        for operation in ALLOWED:
            varies = "{assignment}" in operation or "{article}" in operation
            for one in planted.values() if varies else [work]:
                for query in queries.get(operation, [""]):
                    content = attempt(
                        client, operation, ids | {"assignment": one.pk, "article": one.article_id}, query
                    )[1]
                    found |= {t for t in planted if (f"planted-{t}" if operation in listing else t).encode() in content}
        return found | {
            t for t in planted if client.get(f"projects/{project.pk}/articles/?technique={t}").data.get("results")
        }

    assert {name: seen(client) for name, client in clients.items()} == {
        "annotator": {"Slogans", "Repetition"},
        "teammate": set(),
        "reviewer": set(planted),
        "admin": set(planted) - {"Slogans"},
        "outsider": set(),
    }
