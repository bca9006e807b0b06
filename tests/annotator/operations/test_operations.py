"""The operations page: what it says, to whom, and what Retry does for each kind of job."""

import html
import re
import shutil
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotator import worker
from annotator.models import DamagedModel, Job, Sweeper, Worker
from annotator.services.corpus import imports
from annotator.services.corpus.uploads import uploads_folder
from annotator.services.jobs import jobs, workers
from annotator.services.learning import snapshots
from annotator.services.operations import health
from ml.codebooks.files import built_in
from tests.annotator.conftest import configure, hand_in

pytestmark = pytest.mark.both_modes


@pytest.fixture(autouse=True)
def _own_data(settings, tmp_path, monkeypatch):
    settings.DATA_DIR = tmp_path
    monkeypatch.setattr(health, "SECONDS_BETWEEN_MEASURES", 0)
    monkeypatch.setattr(health, "LITTLE_ROOM", 0)


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


@pytest.fixture
def read(client, project, admin):
    client.force_login(admin)
    return lambda **query: words(client.get(f"/projects/{project.pk}/operations/", query).text)


@pytest.fixture
def press(client, project, admin):
    """What the page says in answer."""
    client.force_login(admin)

    def press(button, job):
        response = client.post(f"/projects/{project.pk}/operations/{job.pk}/{button}/", follow=True)
        return " ".join(map(str, response.context["messages"]))

    return press


def failed(project, kind, **fields):
    fields = {"error": "It broke.", "finished_at": timezone.now()} | fields
    return Job.objects.create(project=project, kind=kind, state="failed", **fields)


def version_of(project, recipe):
    return project.versions.create(
        number=1, recipe=recipe, folder_name=recipe, stored_codebook_id=built_in().hash, labels=0
    )


def run_everything(**fields):
    Sweeper.objects.create(heartbeat=timezone.now(), broker_answered=True)
    for queue in ("suggest", "background"):
        Worker.objects.create(name=f"{queue}-host", queue=queue, heartbeat=timezone.now(), device="cpu", **fields)


def test_it_says_what_is_wrong_and_what_to_do(read, project, monkeypatch):
    run_everything(loaded=[version_of(project, "quick").pk])
    project.jobs.create(kind="train", title="quick", state="running", worker="background-host", done=4, total=40)
    project.jobs.update(seconds_left=170)
    assert "It keeps trying. Everything is running." in read()
    assert "Suggest worker suggest-host Alive CPU v1 quick Idle" in read()
    assert "background-host Alive CPU v1 quick Retraining: quick" in read()
    assert "Running Starting… 10% of this step, about 3 minutes left Cancel" in read()

    Worker.objects.filter(queue="suggest").update(heartbeat=timezone.now() - timedelta(minutes=5))
    Sweeper.objects.update(broker_answered=False)
    DamagedModel.objects.create(version=project.versions.get(), reason="Its weights are missing.")
    monkeypatch.setattr(health, "LITTLE_ROOM", 10**18)
    page = read()
    assert "Start one with propaganda worker suggest" in page
    assert "propaganda worker background" not in page
    assert "suggest-host Silent Last seen 5 minutes ago" in page
    assert "The broker does not answer." in page
    assert "is not in use. Its weights are missing." in page
    assert "of the disk is free." in page

    DamagedModel.objects.update(found_at=timezone.now() - timedelta(days=2))
    assert "is not in use" not in read()
    project.activations.create(version=project.versions.get())
    assert "is not in use" in read()

    Worker.objects.create(name="second", queue="suggest", heartbeat=timezone.now())
    assert "second Alive Starting… None yet Idle Suggest worker suggest-host Silent" in read()
    assert "No worker serves" not in read()

    Sweeper.objects.update(heartbeat=timezone.now() - timedelta(hours=1))
    assert "The sweeper is not running." in read()
    assert "Broker Unknown" in read()


def test_a_worker_says_why_it_leaves_its_gpu_unused(read):
    workers.beat("suggest", device="cpu", why_no_gpu="no kernel image is available")
    assert "CPU The GPU cannot be used: no kernel image is available" in read()


def test_an_admin_sees_and_touches_nothing_of_another_project(read, press, admin, outsider):
    other = outsider.memberships.get().project
    run_everything(loaded=[version_of(other, "secret").pk])
    DamagedModel.objects.create(version=other.versions.get(), reason="A secret")
    running = other.jobs.create(kind="import", title="secret.zip", state="running", worker="background-host")
    stopped = [failed(other, kind, title="secret", user=outsider, error="A secret") for kind in ("import", "suggest")]
    other.memberships.create(user=admin, role="reviewer")

    page = read() + read(jobs="failed")
    assert not re.search("secret|outsider|failed in the last day", page)
    assert "Alive CPU Another project’s Another project’s job" in page
    before = list(Job.objects.values())
    for button, job in [("cancel", running), *(("retry", job) for job in stopped)]:
        assert "no longer there" in press(button, job)
    assert list(Job.objects.values()) == before

    other.memberships.filter(user=admin).update(role="admin")
    assert "v1 secret in Another Import: secret.zip in Another" in read()


def test_routine_jobs_and_single_articles_do_not_drown_a_failure(read, project, article):
    failed(project, "import", title="<b>news</b>.csv", finished_at=timezone.now() - timedelta(hours=2))
    failed(project, "suggest", error="Too long.")

    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            read()
        return len(queries)

    few = count_queries()
    assert "Suggesting is failing. Too long." in read()
    done = {"project": project, "state": "done", "attempt": 1, "finished_at": timezone.now()}
    Job.objects.bulk_create(Job(kind=kind, **done) for kind in ["suggest"] * 300 + ["import"] * 20)
    assert count_queries() <= few
    page = read()
    assert "1 job failed in the last day." in page
    assert "All 21 Unfinished 0 Failed 1" in page
    assert "Suggesting 0 300 1 Too long. Retry" in page
    assert "is failing" not in page
    assert "news" not in page
    assert re.search("Import: <b>news</b>.csv The server, .* Failed It broke. Ended 2 hours ago", read(jobs="failed"))


def upload(project, user):
    (path := uploads_folder() / "sent").write_text("A vile plan")
    job = imports.start_import(project=project, user=user, upload=[("plan.txt", path)], received=True)
    return Job.objects.get(pk=job.pk)


def test_an_import_is_cancelled_and_retried_once_however_often_one_clicks(press, project, annotator):
    job = upload(project, annotator)
    assert [press("cancel", job) for _ in range(2)] == ["", ""]
    assert "queued again" in press("retry", job)
    assert "already" in press("retry", job)
    worker.run_job(job.pk)
    assert "already" in press("retry", job)
    assert "ended already" in press("cancel", job)
    assert (Job.objects.get().state, Job.objects.get().user, project.articles.count()) == ("done", annotator, 1)


def test_an_import_whose_upload_is_gone_says_so(read, press, project, annotator):
    jobs.cancel(job := upload(project, annotator))
    shutil.rmtree(uploads_folder())
    assert "Upload them again" in press("retry", job)
    Job.objects.update(params={})
    assert "Upload them again" in read()
    assert "Retry" not in read()
    assert Job.objects.get().state == "cancelled"


def test_a_taking_back_that_failed_goes_on_and_does_not_import_again(read, press, project, admin):
    worker.run_job((job := upload(project, admin)).pk)
    Job.objects.update(state="failed", report=Job.objects.get().report | {"taking_back_by": admin.pk})
    assert "Taking back: plan.txt" in read()
    assert "being taken back" in press("retry", job)
    assert "was taken back" in press("retry", job)
    assert not project.articles.exists()


@pytest.fixture
def labelled(project, article, annotator):
    project.articles.update(split="train")
    hand_in(article, annotator, ("vile", "Doubt"))


@pytest.mark.usefixtures("labelled")
@pytest.mark.parametrize("checkpoint", ["its own", "another"])
def test_a_training_is_retried_on_todays_labels_unless_it_has_a_checkpoint(
    read, press, project, admin, tmp_path, checkpoint
):
    params, recipe = {"snapshot": snapshots.freeze(project).pk, "checkpoint": "its own"}, "hier-miml"
    earlier, job = (failed(project, "train", title=recipe, params=params) for _ in range(2))
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints" / checkpoint).touch()
    goes_on = checkpoint == "its own"
    assert "later retraining" in press("retry", earlier)
    assert ("from its checkpoint" if goes_on else "today’s labels") in press("retry", job)
    assert "later retraining" in press("retry", job)
    again = Job.objects.unfinished().get()
    assert (again.title, again.user, again.params) == (recipe, admin, params if goes_on else {})
    assert "failed in the last day" not in read()


@pytest.mark.usefixtures("labelled")
@pytest.mark.parametrize("kind", ["scan", "rank", "audit"])
def test_a_project_pass_is_retried_once_and_with_the_model_that_is_active_now(press, project, kind, monkeypatch):
    monkeypatch.setattr("annotator.services.learning.versions.why_no_finder", lambda version: "")
    configure(project, order="learning")
    project.activations.create(version=(active := version_of(project, "quick")))
    job = failed(project, kind, params={"version": 0, "ranked": 7})
    assert "queued again" in press("retry", job)
    assert "already" in press("retry", job)
    scan = {"version": active.pk, "newest": project.articles.latest("pk").pk}
    expected = {"scan": scan, "rank": {"version": active.pk, "afresh": True}, "audit": {}}
    assert Job.objects.values_list("state", "params").get(kind=kind) == ("queued", expected[kind])


def test_the_starter_is_retried_at_once_but_never_cancelled(press):
    assert "queued again" in press("retry", failed(None, "starter"))
    press("cancel", Job.objects.get())
    assert Job.objects.values_list("kind", "state").get() == ("starter", "queued")


def test_an_analysis_cannot_be_retried_and_other_routine_jobs_are_asked_for_anew(read, press, project):
    analysis, *reads = (failed(project, kind) for kind in ("analyse", "prepare", "prepare"))
    assert "text is not kept" in press("retry", analysis)
    assert "as soon as a page needs them" in press("retry", reads[0])
    assert list(Job.objects.all()) == [analysis]
    assert "Retry" not in read()


def test_storage_is_set_against_its_limits(read, project, tmp_path, monkeypatch):
    monkeypatch.setenv("PROPAGANDA_MODELS_GB", "0.25")
    monkeypatch.setenv("PROPAGANDA_DATA", str(tmp_path))  # other tests have filled the usual cache
    cache.clear()
    for number in (1, 2):
        version = project.versions.create(
            number=number, folder_name=number, stored_codebook_id=built_in().hash, labels=0
        )
        (folder := tmp_path / "models" / str(version.folder_name)).mkdir(parents=True)
        (folder / "weights").write_bytes(bytes(number * 10**6))
    project.versions.update(created_at=timezone.now() - timedelta(days=30))
    assert "Models in use 2.0 MB Old models 1.0 MB 250 MB Encoded text 0 MB 3.0 GB Checkpoints 0 MB 5.0 GB" in read()
    assert "No backup has been made." in read()
