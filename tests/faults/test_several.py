"""Several admins, workers and sweepers at once."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from benchmarks.harness import Part, wait_for
from tests.faults.site import is_half_imported, is_learning, numbers


@pytest.mark.slow
def test_two_admins_press_retrain_at_once(site):
    site.teach(first := site.new_project())
    admins, together = [first, first.invite(f"admin{next(numbers)}", role="admin")], threading.Barrier(2)

    def press(admin):
        together.wait()
        return admin.retrain()

    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(press, admins))
    (job,) = filter(None, answers)
    assert "being retrained already" in admins[answers.index(None)].get(f"/projects/{first.project}/models/").text
    site.require_done(job, attempt=1)
    assert site.one(f"SELECT count(*) FROM annotator_job WHERE kind = 'train' AND project_id = {first.project}") == 1
    assert len(site.versions(first)) == 1


@pytest.fixture(scope="module")
def doubled(team):
    """With a second background worker and a second sweeper."""
    with ExitStack() as stack:
        for part in (Part(team.deployment, "worker", "background"), Part(team.deployment, "sweeper")):
            part.start()
            stack.callback(part.stop)
        wait_for(lambda: team.one("SELECT count(device) FROM annotator_worker WHERE device != ''") == 3)
        yield team


@pytest.mark.slow
@pytest.mark.servers
def test_one_projects_training_does_not_wait_for_anothers_while_a_worker_is_free(doubled):
    first, second = doubled.new_project(), doubled.new_project()
    doubled.teach(first)
    doubled.teach(second)
    with doubled.frozen_in(endless := first.retrain(), is_learning):
        doubled.require_done(other := second.retrain(), attempt=1)
        assert doubled.job(other).worker != doubled.job(endless).worker
    assert doubled.ended(endless).state == "done"
    assert [len(doubled.versions(client)) for client in (first, second)] == [1, 1]


@pytest.mark.slow
@pytest.mark.servers
def test_a_worker_that_wakes_after_its_import_was_given_away_adds_nothing(doubled):
    client = doubled.new_project()
    job = doubled.start_import(client)
    with doubled.frozen_in(job, is_half_imported):  # most likely with its locks, which PostgreSQL takes from it
        sleeper = doubled.job(job).worker
        doubled.require_done(job, attempt=2)
    assert doubled.job(job).worker != sleeper
    wait_for(lambda: doubled.deployment.log.read_text().count(f"Job {job} (import) ends") == 2)
    doubled.require_imported_once(client, job)
    assert "unexpected error" not in doubled.deployment.log.read_text()
