from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from annotator.models import Edit, Job, Worker
from annotator.models.prepared import prepared
from tests.annotator.conftest import label


def edits(request_id, since, name):
    found = Edit.objects.filter(created_at__gt=since, kind="label", user__username=name, request_id=request_id)
    return found.select_related("assignment__article")


def test_it_finds_what_the_queryset_does(work, django_assert_num_queries):
    label(work, "vile", "Doubt")
    label(work, "evil", "Doubt")
    fetch, hour = prepared(edits), timedelta(hours=1)
    for edit in Edit.objects.all():
        with django_assert_num_queries(1):
            [found] = fetch(edit.request_id, edit.created_at - hour, "annotator")
            assert (found, found.created_at, found.assignment.article.text) == (
                edit,
                edit.created_at,
                work.article.text,
            )
        assert fetch(edit.request_id, edit.created_at + hour, "annotator") == []
        assert fetch(edit.request_id, edit.created_at - hour, "' OR '%s' <> '") == []


@pytest.mark.parametrize("pk", [None, 10**30, -(10**30)])
def test_an_impossible_key_finds_nothing(article, pk):
    fetch = prepared(lambda pk: Job.objects.filter(pk=pk).values_list("report__imported", flat=True))
    assert fetch(Job.objects.get().pk) == [1]
    assert fetch(pk) == []


def test_a_time_cannot_be_built_in(db):
    with pytest.raises(TypeError, match="one time for ever"):
        prepared(lambda queue: Worker.objects.filter(queue=queue, heartbeat__gt=timezone.now()))("suggest")


def test_each_thread_uses_its_own_connection(transactional_db):
    Worker.objects.create(name="one", heartbeat=timezone.now())
    fetch = prepared(lambda name: Worker.objects.filter(name=name).values_list("name", flat=True))

    def elsewhere():
        try:
            return fetch("one"), connection.connection is not None
        finally:
            connection.close()

    assert fetch("one") == ["one"]
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(elsewhere).result() == (["one"], True)
