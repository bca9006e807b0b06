"""Every address, for everyone. A new route fails here until it is listed."""

import re

import pytest
from django.db import transaction

from annotator.models import Job, User
from annotator.services import editing, people
from propaganda_app.urls import urlpatterns
from tests import corpus
from tests.annotator.conftest import change, import_paths, label

PUBLIC = {"healthz", "sign-in/", "join/<str:token>/"}
SIGNED_IN = {"annotator", "teammate", "reviewer", "admin", "outsider"}
MEMBERS, REVIEWERS, ADMINS = SIGNED_IN - {"outsider"}, {"reviewer", "admin"}, {"admin"}
UPLOADER = {"annotator", "admin"}
PROJECT = "projects/<int:pk>/"
ALLOWED = {
    "": ("get", SIGNED_IN),
    "sign-out/": ("post", SIGNED_IN),
    PROJECT: ("get", MEMBERS),
    PROJECT + "next/": ("get", MEMBERS),
    PROJECT + "add/": ("get", MEMBERS),
    PROJECT + "add/paste/": ("post", MEMBERS),
    PROJECT + "add/files/": ("post", MEMBERS),
    PROJECT + "add/samples/": ("post", MEMBERS),
    PROJECT + "uploads/<int:job>/": ("get", UPLOADER),
    PROJECT + "uploads/<int:job>/cancel/": ("post", UPLOADER),
    PROJECT + "uploads/<int:job>/take-back/": ("post", UPLOADER),
    PROJECT + "export/": ("get", REVIEWERS),
    PROJECT + "export/jsonl/": ("get", REVIEWERS),
    PROJECT + "export/ptc/": ("get", REVIEWERS),
    PROJECT + "models/": ("get", ADMINS),
    PROJECT + "models/<int:version>/": ("get", ADMINS),
    PROJECT + "models/<int:version>/activate/": ("post", ADMINS),
    PROJECT + "retrain/": ("post", ADMINS),
    PROJECT + "training/<int:job>/": ("get", ADMINS),
    PROJECT + "training/<int:job>/cancel/": ("post", ADMINS),
    PROJECT + "people/": ("get", ADMINS),
    "articles/<int:pk>/": ("get", MEMBERS),
    "articles/<int:pk>/archive/": ("post", REVIEWERS),
    "articles/<int:pk>/purge/": ("post", ADMINS),
    "work/<int:pk>/panel/": ("get", {"annotator", *REVIEWERS}),
    "work/<int:pk>/edit/": ("post", {"annotator"}),
}


def test_every_route_is_listed():
    assert {str(url.pattern) for url in urlpatterns} == PUBLIC | set(ALLOWED)


@pytest.mark.usefixtures("teammate", "reviewer", "admin", "outsider")
@pytest.mark.parametrize("route", ALLOWED)
def test_who_gets_in(client, project, work, starter, route, monkeypatch):
    monkeypatch.setattr("django.http.FileResponse.close", lambda self: None)  # it would close the test's database
    job = project.jobs.create(kind="train") if "training" in route else Job.objects.get()
    subject = {"articles": work.article, "work": work}.get(route.split("/")[0], project)
    values = {"pk": subject.pk, "job": job.pk, "version": starter.pk}
    url = "/" + re.sub(r"<int:(\w+)>", lambda found: str(values[found[1]]), route)
    method, allowed = ALLOWED[route]

    assert getattr(client, method)(url).url.startswith("/sign-in/")
    admitted = set()
    for user in User.objects.all():
        with transaction.atomic():
            client.force_login(user)
            if getattr(client, method)(url).status_code not in (403, 404):
                admitted.add(user.username)
            transaction.set_rollback(True)
    assert admitted == allowed


def test_an_annotator_sees_neither_a_teammates_spans_nor_the_gold(client, project, work, teammate, reviewer, tmp_path):
    label(work, "vile", "Doubt")
    editing.submit(change(work))
    import_paths(project, corpus.write(tmp_path, train=[1]))
    for article in project.articles.all():
        for user, sees in [(teammate, False), (reviewer, True)]:
            client.force_login(user)
            for query in ("", f"?work={article.settled_id}"):
                assert ("data-span" in client.get(f"/articles/{article.pk}/{query}").text) == sees
            assert [bool(count) for _, count in client.get(f"/projects/{project.pk}/").context["rows"]] == [sees] * 2


def test_the_sign_in_page_is_never_sent_for_part_of_a_page(client, work):
    response = client.get(f"/work/{work.pk}/panel/", headers={"HX-Request": "true"})
    assert (response.status_code, response.content) == (401, b"")


def join(client, token, name):
    return client.post(
        f"/join/{token}/", {"username": name, "password1": "a long secret", "password2": "a long secret"}
    )


def test_the_first_admins_link_works_once(client, db):
    stale, token = people.invite_first_admin(), people.invite_first_admin()
    statuses = [join(client, link, name).status_code for link, name in [(stale, "a"), (token, "b"), (token, "c")]]
    assert statuses == [404, 302, 404]
    assert User.objects.values_list("username", "is_superuser").get() == ("b", True)
    assert people.invite_first_admin() is None


def test_an_invitation_gives_its_role_and_no_more(client, project):
    join(client, people.invite(project=project, role="annotator"), "new")
    assert project.memberships.values_list("role", "user__is_superuser").get() == ("annotator", False)


def test_guessing_passwords_is_cut_short(client, annotator):
    statuses = [client.post("/sign-in/", {"username": "annotator", "password": "guess"}).status_code for _ in range(8)]
    assert statuses == [200] * 7 + [429]
