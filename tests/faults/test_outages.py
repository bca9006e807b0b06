"""PostgreSQL and Redis go away, and come back."""

import signal
import time

import pytest
import requests

from annotator.db import outages
from annotator.models.jobs import SILENCE
from benchmarks.harness import wait_for
from ml.text.documents import Span
from tests.faults.crowd import Crowd
from tests.faults.site import is_half_imported, is_learning

pytestmark = pytest.mark.servers


@pytest.mark.parametrize("how", [pytest.param("stop", marks=pytest.mark.slow), "kill"])
def test_postgresql_during_saves_and_an_import(team, how):
    client, database, url = team.new_project(), team.deployment.postgres, team.deployment.url
    with Crowd(team, team.new_project()) as crowd:
        job = team.start_import(client)
        with team.frozen_in(job, is_half_imported):
            getattr(database, how)()
        try:
            assert outages.DATABASE_AWAY in crowd.is_told(503)
            assert requests.get(f"{url}/healthz").status_code == 503
            answer = requests.get(f"{url}/api/v1/projects/", headers={"Authorization": "Bearer any"})
            assert (answer.status_code, answer.json()["error"]["code"]) == (503, "unavailable")
        finally:
            database.start()
        crowd.saves_more()
    assert team.ended(job).state == "done"
    team.require_imported_once(client, job)
    assert team.suggesting_version(team.new_project())


@pytest.mark.slow
def test_a_training_goes_on_without_postgresql_and_is_not_taken_for_dead(team):
    team.teach(client := team.new_project())
    job, database = client.retrain(), team.deployment.postgres
    drafts = lambda: set((team.deployment.folder / "unclaimed").iterdir())  # noqa: E731
    with team.frozen_in(job, is_learning) as worker:
        before = drafts()
        database.stop()
    try:
        wait_for(lambda: drafts() - before)  # it has learned all there is, and has a model to store
        time.sleep(SILENCE.seconds)
        worker.suspend()  # so that the sweeper is the first to wake
    finally:
        database.start()
    try:
        wait_for(lambda: team.query("SELECT 1 FROM annotator_sweeper WHERE heartbeat > pg_postmaster_start_time()"))
    finally:
        worker.resume()
    team.require_done(job, attempt=1)
    assert len(team.versions(client)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("how", ["emptied", "frozen"])
def test_without_redis_people_label_by_hand_and_jobs_wait(team, how):
    client, redis = team.new_project(), team.deployment.redis
    editor = client.add_article(f"A vile plan, {how}.")
    team.deployment.wait_until_idle()
    redis.kill() if how == "emptied" else redis.process.send_signal(signal.SIGSTOP)
    try:
        with Crowd(team, team.new_project()) as crowd:
            editor.mark(Span(2, 6))
            job = team.start_import(importer := team.new_project(), 5)
        assert crowd.failures == []
        wait_for(lambda: team.health()["broker"] is False)
        assert team.job(job).state == "queued"
        assert editor.wait_for_suggestion(0.5) is None
    finally:
        redis.start() if how == "emptied" else redis.process.send_signal(signal.SIGCONT)
    assert editor.wait_for_suggestion()
    team.require_done(job, attempt=1)
    team.require_imported_once(importer, job, 5)


@pytest.mark.slow
def test_a_worker_may_start_before_both_servers(team):
    deployment = team.deployment
    deployment.parts["suggest"].stop()
    deployment.redis.stop()
    deployment.postgres.stop()
    try:
        before = len(deployment.log.read_text())
        deployment.parts["suggest"].start()
        wait_for(lambda: "Waiting up to" in deployment.log.read_text()[before:])
        deployment.postgres.start()
        wait_for(lambda: team.query("SELECT 1 FROM annotator_worker WHERE queue = 'suggest' AND device != ''"))
        time.sleep(3)  # in which it finds no Redis
    finally:
        deployment.postgres.start()
        deployment.redis.start()
    assert team.suggesting_version(team.new_project())
