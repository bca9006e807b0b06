"""Two writes on people, projects or models."""

from functools import partial

import pytest

from annotator.models import Invitation, Job, Project, Role, User
from annotator.services.jobs import jobs, project_passes
from annotator.services.jobs.runner import worker_name
from annotator.services.learning import taking_over, versions
from annotator.services.team import people, queue
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.measures.succession import Verdict
from ml.recipes import load_recipe
from ml.store import checksums
from ml.store.manifest import Manifest
from tests.annotator.conftest import add_member
from tests.annotator.races.conftest import again, overlap

pytestmark = pytest.mark.servers


def joining(token, name):
    return partial(people.accept_invitation, invitation=people.find_invitation(token), user=User(username=name))


def test_a_link_lets_one_person_in(project):
    token = people.invite(project=project, role=Role.ANNOTATOR)
    assert "used already" in str(overlap(joining(token, "ana"), joining(token, "ben")).result)
    assert User.objects.get().username == "ana"


def test_of_two_who_choose_one_name_the_second_keeps_their_link(project):
    first, second = (people.invite(project=project, role=Role.ANNOTATOR) for _ in range(2))
    assert "just taken the name" in str(overlap(joining(first, "ana"), joining(second, "Ana")).result)
    assert people.find_invitation(second)


def test_no_link_for_a_first_admin_outlives_the_first_admin(db):
    assert overlap(joining(people.invite_first_admin(), "ana"), people.invite_first_admin).result is None
    assert not Invitation.objects.exists()


def test_two_servers_that_start_leave_one_link_and_one_project(db):
    def start():
        return people.default_project(), people.invite_first_admin()

    overlap(start, start)
    assert (Invitation.objects.count(), Project.objects.count()) == (1, 1)


@pytest.mark.parametrize(
    "remove",
    [partial(people.change_member, role=Role.ANNOTATOR, labels=True), partial(people.set_active, active=False)],
    ids=["demoting", "deactivating"],
)
def test_the_last_two_admins_cannot_remove_each_other(project, admin, remove):
    add_member(project, Role.ADMIN, "other")
    second = overlap(*(partial(remove, member=member) for member in project.memberships.all()))
    assert "needs an admin" in str(second.result)
    assert project.memberships.active().filter(role=Role.ADMIN).count() == 1


def test_someone_who_is_deactivated_keeps_no_article(project, article, annotator, admin):
    deactivate = partial(people.set_active, member=project.memberships.get(user=annotator), active=False)
    overlap(partial(queue.take, article=article, user=annotator), deactivate)
    assert again(article).vacant


def test_two_uploads_make_one_reference_project(project, admin):
    make = partial(people.reference_project, project=project, user=admin)
    assert overlap(make, make).result == project.learns_from.get()


def test_a_name_goes_to_one_project(project):
    project.name = "News"
    rename = partial(people.configure, project=project, learns_from=[])
    assert isinstance(overlap(partial(people.create_project, name="News"), rename).result, Refusal)


def test_a_project_pass_is_started_once(project):
    start = partial(project_passes.start, Job.Kind.AUDIT, project=project, user=None)
    assert overlap(start, start).result == project.jobs.get()


def draft(project, **fields):
    version = versions.draft_version(project, **fields)
    version.folder.mkdir(parents=True)
    Manifest.of(load_recipe("quick"), built_in(), [], "cpu").write(version.folder)
    checksums.seal(version.folder)
    return version


def test_versions_that_come_at_once_get_a_number_each(project):
    assert overlap(*(partial(versions.add_version, draft(project)) for _ in range(2))).result.number == 2


def test_a_training_does_not_override_what_an_admin_is_activating(project, admin, monkeypatch):
    monkeypatch.setattr("ml.measures.succession.judge", lambda scores: Verdict(True, "It is better."))
    earlier, active = (versions.add_version(draft(project)) for _ in range(2))
    versions.activate(project=project, version=active, user=admin)
    (job,) = jobs.claim(jobs.enqueue(Job.Kind.TRAIN, send=False, project=project).pk, worker_name())
    trained = draft(project, job=job, compared_with=active, scores={"better": True})
    roll_back = partial(versions.activate, project=project, version=earlier, user=admin)
    overlap(roll_back, partial(taking_over.conclude, job=job, project=project, version=trained))
    assert (versions.active_version(project), again(job).report) == (earlier, {"took_over": False})
