"""Archiving and deleting a project."""

import pytest
from django.urls import reverse

from annotator.models import Article, Project, User
from annotator.services.team import closing, people, tokens

pytestmark = pytest.mark.both_modes


def step(client, project, name, /, **fields):
    return client.post(reverse("archive-project", args=[project.pk]), {"step": name, **fields}, follow=True)


def test_an_archived_project_is_closed_but_for_its_exports(client, project, work, admin):
    client.force_login(admin)
    assert "is archived" in step(client, project, "archive").text
    assert b"vile" in client.get(reverse("export-jsonl", args=[project.pk])).getvalue()
    assert "Make a project" in client.get("/").text

    client.force_login(work.user)
    bearer = {"Authorization": f"Bearer {tokens.make(user=work.user, name='Script')}"}
    answers = [client.get(f"/articles/{work.article_id}/"), client.post(f"/work/{work.pk}/edit/")]
    answers.append(client.post(f"/api/v1/projects/{project.pk}/next/", headers=bearer))
    assert [(one.status_code, "is archived" in one.text) for one in answers] == [(403, True)] * 3

    client.force_login(admin)
    assert step(client, project, "restore").context["rows"][0][0] == work.article


def test_deleting_takes_an_archived_project_and_its_name(client, project, article, admin):
    client.force_login(admin)
    assert "Archive the project before" in step(client, project, "delete", name=project.name).text
    step(client, project, "archive")
    assert "not the project’s name" in step(client, project, "delete", name="my").text
    assert Article.objects.exists()


def test_a_reference_stays_if_another_project_learns_from_it(project, admin):
    reference, other = people.reference_project(project=project, user=admin), people.create_project(name="Other")
    other.learns_from.add(reference)
    closing.set_archived(project=project, archived=True)
    closing.delete(project=project, typed=project.name, user=admin)
    assert set(Project.objects.filter(archived=False)) == set(Project.objects.all()) == {reference, other}


def test_a_large_project_is_gone_at_once_and_deleted_by_the_upkeep(client, project, article, admin, monkeypatch):
    name = project.name
    closing.set_archived(project=project, archived=True)
    with monkeypatch.context() as patch:
        patch.setattr(closing, "SECONDS_A_CALL", -1)
        closing.delete(project=project, typed=name, user=admin)
    client.force_login(User.objects.create_superuser("root"))
    assert (Article.objects.count(), step(client, project, "restore").status_code) == (1, 404)
    anew = people.create_project(name=name)
    closing.go_on_deleting()
    assert (list(Project.objects.all()), Article.objects.count()) == ([anew], 0)
