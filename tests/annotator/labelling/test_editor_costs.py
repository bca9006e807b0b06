"""The queries behind the editor's commonest requests. On a small machine they decide how many people can work."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotator.db.bulk import Turns
from annotator.models import Job, Worker
from annotator.services.corpus import imports
from annotator.services.jobs import jobs
from annotator.services.labelling import article_status, editing, predictions, proposals
from annotator.services.labelling.changes import View
from annotator.services.learning import versions
from annotator.web import holding, turns
from benchmarks.harness import wait_for
from ml.codebooks.files import built_in
from ml.proposals import Proposal
from ml.text.documents import Span
from propaganda_app.celery import SUGGEST
from tests.annotator.conftest import at, change, label

pytestmark = pytest.mark.both_modes

EVEN = dict.fromkeys(built_in().techniques, 1 / len(built_in().techniques))
BOOKKEEPING = re.compile("BEGIN|COMMIT|SAVEPOINT|RELEASE|SET LOCAL")  # and PostgreSQL's locks


@pytest.mark.parametrize("earlier", [1, 20])
def test_their_number_does_not_grow(client, project, annotator, teammate, starter, monkeypatch, earlier):
    monkeypatch.setattr(
        "annotator.services.labelling.withholding.Withholding.until_decided", lambda *_: ""
    )  # whatever the lot
    Worker.objects.create(name="worker", queue=SUGGEST, heartbeat=timezone.now())
    versions.activate(project=project, version=starter, user=None)
    article = imports.add_pasted(project=project, user=annotator, text="vile " * 50, metadata={})[0]
    work, words = (
        article_status.own_assignment(article=article, user=annotator),
        [Span(5 * n, 5 * n + 4) for n in range(50)],
    )
    proposals.store_scan(article, starter, [Proposal(span, 0.9, EVEN) for span in words[-earlier:]])
    for span in words[1 : 1 + earlier]:
        editing.label_span(change(work), span=span, quote="vile", decision="Doubt")
    client.force_login(annotator)
    offer = client.get(f"/work/{work.pk}/panel/").json()["state"]["offer"]["stamp"]
    counts, place = {}, {"start": 0, "end": 4, "quote": "vile", "offer": offer, "tab": "a", "revision": earlier}

    def count(name, send, address, **fields):
        with CaptureQueriesContext(connection) as queries:
            response = send(f"/work/{work.pk}/{address}/", place | fields | {"request_id": uuid4()})
        assert response.status_code == 200
        counts[name] = sum(not BOOKKEEPING.match(query["sql"]) for query in queries)
        return response.json()

    marked = count("mark", client.post, "edit", action="mark")
    known = dict(re.findall(r'data-(stamp|job)="(\w+)"', marked["panel"]))
    known = {"revision": earlier + 1, "poll": known["stamp"], "job": known["job"]}
    assert Job.objects.get(kind="suggest").pk == int(known["job"])  # the save has asked the model itself
    assert count("poll in vain", client.get, "panel", **known) == {"isUnchanged": True}
    predictions.store(work, starter, words[: 1 + earlier], [EVEN] * (1 + earlier))
    shown = re.search(r"suggestion=(\d+)", count("answer", client.get, "panel", **known)["panel"])[1]
    count("label", client.post, "edit", action="label", decision="Doubt", suggestion=shown)
    assert work.trials.count() == 1
    assert counts == {"mark": 12, "poll in vain": 10, "answer": 10, "label": 14}


@pytest.mark.django_db(transaction=True)
def test_held_requests_end_with_their_own_jobs(monkeypatch):
    monkeypatch.setattr(holding, "LONGEST_WAIT", 60)
    monkeypatch.setattr(holding, "_seats", threading.Semaphore(2))
    first, second = (jobs.enqueue(Job.Kind.SUGGEST, send=False) for _ in range(2))

    def hold(job):
        holding.until_ended(job.pk)
        connection.close()

    with ThreadPoolExecutor() as pool:
        held = [pool.submit(hold, job) for job in (first, second)]
        wait_for(lambda: len(holding._waiting) == 2)
        pool.submit(hold, first).result(30)  # no thread can be spared for a third
        jobs.cancel(first)
        held[0].result(30)
        assert not held[1].done()
        jobs.cancel(second)
        held[1].result(30)


def test_requests_take_turns_but_for_one_that_is_held_or_stuck_and_polls_give_way(rf, monkeypatch):
    monkeypatch.setattr(turns, "_turns", threading.Semaphore(1))
    monkeypatch.setattr(turns, "STUCK_AFTER", 600)
    inside, leave = threading.Semaphore(0), threading.Event()

    def view(request):
        if "slow" in request.GET:
            with turns.given_up() if "held" in request.GET else nullcontext():
                inside.release()
                leave.wait()
        return "answered"

    handle = turns.take_turns(view)
    with ThreadPoolExecutor() as pool:
        for query in ("slow&held", "slow"):
            pool.submit(handle, rf.get(f"/work/1/panel/?{query}"))
            assert inside.acquire(timeout=30)
        assert b"isBusy" in handle(rf.get("/work/3/precedents/?poll")).content
        save = pool.submit(handle, rf.post("/work/2/edit/"))
        wait_for(lambda: turns._waiting)
        answers = [handle(rf.get("/work/3/panel/?poll")).content, handle(rf.get("/projects/1/")), save.done()]
        monkeypatch.setattr(turns, "STUCK_AFTER", 0.01)
        answers.append(handle(rf.post("/work/4/edit/")))
        leave.set()
    assert answers == [b'{"isUnchanged": true, "isBusy": true}', "answered", False, "answered"]
    assert (save.result(), handle(rf.get("/work/3/precedents/?poll"))) == ("answered", "answered")


def test_an_import_takes_short_turns_on_sqlite_while_someone_saves(work):
    writes, batch = Turns(), list(range(50))
    label(work, "vile", "Doubt")  # not from the editor
    assert writes.parts(batch) == [batch]
    editing.mark_span(editing.Change(work, work.user, view=View("tab", 1)), **at(work, "evil"))
    parts = writes.parts(batch)
    assert (len(parts) > 1, [item for part in parts for item in part]) == (connection.vendor == "sqlite", batch)
    assert writes.parts([]) == []
