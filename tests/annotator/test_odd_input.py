"""What SQLite takes and PostgreSQL does not: NUL, text longer than its column, and numbers past their range."""

from uuid import uuid4

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.db.models import CharField
from django.db.models.functions import Length
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from annotator.models import Annotation, Article, Edit, Invitation, Job, Project, User
from annotator.services.team import people, queue
from tests.annotator.conftest import configure, hand_in, label, run_queued
from tests.annotator.corpus.imports.conftest import jsonl
from tests.api.conftest import Client

pytestmark = pytest.mark.both_modes

NUL, LONG, LARGE = "a\0b", "a" + "\u0301" * 300, str(2**64)  # Django does not count combining marks where it truncates
PASSWORD = "correct horse battery"
SETTINGS = {"name": "News", "people_per_article": 2, "doubled": 0, "abandoned_after": 9, "order": "random"}
COMMENT = {"action": "comment", "start": 4, "end": 8, "quote": "vile", "comment": "Hm", "tab": "a", "revision": 1}
# Each address with a form that it takes, and the fields that get an odd value in turn.
FORMS = [
    ("get /projects/{project}/", {}, "q page"),
    ("get /projects/{project}/search/", {}, "q whose"),
    ("get /projects/{project}/findings/", {}, "by"),
    ("get /projects/{project}/next/", {}, "after"),
    ("get /projects/{project}/export/", {}, "whose"),
    ("post /projects/new/", {}, "name"),
    ("post /projects/{project}/settings/", SETTINGS | {"suggestions": "never"}, "name abandoned_after learns_from"),
    ("post /projects/{project}/people/", {"role": "annotator"}, "note revoke"),
    ("post /projects/{project}/queue/give/", {"count": 1, "people": "{user}"}, "words people upload"),
    ("post /projects/{project}/add/paste/", {"text": "New"}, "text outlet"),
    ("post /projects/{project}/retrain/schedule/", {}, "every"),
    ("post /articles/{article}/skip/", {"reason": "other"}, "comment"),
    ("post /work/{work}/edit/", COMMENT | {"request_id": str(uuid4())}, "comment tab revision"),
    ("post /tokens/", {}, "name"),
    ("post /tokens/revoke/", {}, "token"),
    ("post /sign-in/", {"username": "admin", "password": "wrong"}, "username password other"),
    ("post /join/{token}/", {"password1": PASSWORD, "password2": PASSWORD}, "username"),
]


def too_long():
    """As PostgreSQL would have found."""
    return [
        (model.__name__, field.name)
        for model in (Article, Edit, Invitation, Job, Project, User)
        for field in model._meta.fields
        if isinstance(field, CharField) and model.objects.alias(n=Length(field.name)).filter(n__gt=field.max_length)
    ]


@pytest.mark.slow_on_postgresql
def test_no_form_or_header_breaks_a_page(client, project, article, annotator, admin):
    configure(project, people_per_article=2)
    hand_in(article, annotator)
    label(work := queue.take(article=article, user=admin), "vile", "Doubt")
    ids = {"project": project.pk, "article": article.pk, "work": work.pk, "user": annotator.pk}
    ids["token"] = people.invite(project=project, role="annotator")
    client.force_login(admin)
    client.raise_request_exception, cookies, broken = False, client.cookies.output(header=""), []
    for request, form, names in FORMS:
        method, path = request.format(**ids).split()
        form = {name: str(value).format(**ids) for name, value in form.items()}
        for name, value in ((name, value) for name in names.split() for value in (NUL, LONG, LARGE)):
            with transaction.atomic():
                client.cookies.load(cookies)
                response = getattr(client, method)(path, form | {name: value}, headers={"User-Agent": NUL})
                if response.status_code in (403, 405, 500) or "/sign-in/" in response.get("Location", ""):
                    broken.append((request, name, value[:3], response.status_code))
                transaction.set_rollback(True)
    assert broken == []


def test_no_charset_makes_a_lone_surrogate(client, admin):
    name = "\ud800".encode("utf-7").decode()
    client.force_login(admin)
    client.generic(
        "POST", "/tokens/", encode_multipart(BOUNDARY, {"name": name}), f"{MULTIPART_CONTENT}; charset=utf-7"
    )
    assert admin.tokens.get().name == name


def test_odd_names_and_values_in_an_upload_are_stored(client, project, admin):
    odd = f"{NUL}\ud800{LONG}"
    spans = [{"start": 0, "end": 1, "technique": "Doubt", "annotator": odd, "comment": odd}]
    lines = jsonl({"text": odd, "title": odd, "id": odd, odd: odd, "spans": spans}, {"text": "B", "id": "9" * 41})
    files = [SimpleUploadedFile("a.jsonl", lines.encode()), SimpleUploadedFile("b", b"?")]
    client.force_login(admin)
    client.post(f"/projects/{project.pk}/add/files/", {"files": files, "paths": f"{NUL}{LONG}/a.jsonl\n{NUL}"})
    run_queued()
    job = Job.objects.get()
    assert (job.error, job.report["imported"], job.report["refused"], too_long()) == ("", 2, 1, [])
    assert Annotation.objects.get().comment == f"a\ufffdb\ufffd{LONG}"


@pytest.mark.parametrize("value", [NUL, "\ud800"], ids=["NUL", "surrogate"])
def test_the_api_replaces_what_cannot_be_stored(project, admin, value):
    body = jsonl({"text": value + LONG, "id": value, "metadata": {value: value}})
    answer = Client(admin).generic("POST", f"projects/{project.pk}/articles/", body, "application/json").json()
    stored = value.replace("\0", "\ufffd").replace("\ud800", "\ufffd")
    assert (answer["sources"], too_long()) == ([{"name": "API", "id": stored, "metadata": {stored: stored}}], [])
