from importlib import import_module

import pytest
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from annotator import worker
from annotator.models import Annotation, Article, Job, Project, ProposalScan, Worker
from annotator.models.likely_mistakes import LikelyMistake
from annotator.services.findings import project_reading
from annotator.services.jobs import jobs, project_passes, runner
from annotator.services.labelling import editing
from annotator.services.learning import likely_mistakes, ranking, training, versions
from annotator.services.team import queue, reviews
from annotator.worker import passing_over_projects
from ml import neural
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.measures import mistakes, uncertainty
from ml.recipes import load_recipe
from ml.text.documents import Span
from tests import corpus
from tests.annotator.conftest import run_queued, state
from tests.annotator.simulation import add_article, add_version, add_work


def settle(project, numbers):
    for document in map(corpus.document, numbers):
        add_work(add_article(project, document.text), None, document.labels)


def waiting(project, numbers):
    return [add_article(project, corpus.document(number).text) for number in numbers]


@pytest.fixture(scope="module")
def trained_model():
    return neural.train(load_recipe("quick"), built_in(), [corpus.document(number) for number in range(6)])


@pytest.fixture
def trained(project, starter, trained_model):
    version = versions.draft_version(project)
    neural.save(trained_model, version.folder)
    return versions.add_version(version)


@pytest.fixture
def crowded(project, monkeypatch):
    """A training holds the worker's other thread. The function makes a job wait."""
    monkeypatch.setattr(passing_over_projects, "SHORT_TURN", 0)
    project.jobs.create(kind="train", state="running", worker=runner.worker_name())
    return lambda: jobs.enqueue(Job.Kind.PREPARE, project=project)


@pytest.mark.slow
def test_a_planted_mistake_is_found_by_models_that_never_saw_it(
    client, project, reviewer, starter, crowded, monkeypatch
):
    settle(project, range(10))
    add_work(add_article(project, corpus.document(10).text, split="test"), None, corpus.document(10).labels)
    planted = Annotation.objects.filter(technique="Loaded_Language").last()
    Annotation.objects.filter(pk=planted.pk).update(technique="Appeal_to_Authority")
    leaks, doubts = [], mistakes.doubts
    monkeypatch.setattr(mistakes, "doubts", lambda m, d: leaks.append(d.hash in m.manifest.trained_on) or doubts(m, d))
    client.force_login(reviewer)
    page = f"/projects/{project.pk}/mistakes/"
    client.post(f"{page}check/")
    job = project_passes.latest(project, Job.Kind.AUDIT)
    worker.run_job(job.pk, lambda stage, done=0, *_: (stage, done) == ("Checking the labels", 3) and crowded())
    assert len(leaks) == 3
    Job.objects.filter(kind="prepare").delete()
    run_queued()
    assert leaks == [False] * 10
    assert "Checked 10 articles" in client.get(page).text

    ((suspect, _, question),) = client.get(page).context["rows"]
    assert (suspect.assignment, suspect.start, suspect.suggested) == (
        planted.assignment,
        planted.start,
        "Loaded_Language",
    )
    assert question.id == "argues"


@pytest.mark.both_modes
def test_a_dismissed_mistake_stays_dismissed_and_a_mended_one_goes(client, project, reviewer):
    settle(project, [1])
    rows = list(Annotation.objects.all()[:2])
    found = [mistakes.DoubtedLabel(row.label, 0.001, "Doubt") for row in rows]
    client.force_login(reviewer)
    page = f"/projects/{project.pk}/mistakes/"

    def counts():
        context = client.get(page).context
        return context["waiting"], context["dismissed"]

    likely_mistakes.store_doubts(rows[0].assignment_id, found)
    dismiss = f"{page}{LikelyMistake.objects.get(start=rows[0].start).pk}/dismiss/"
    client.post(dismiss)
    likely_mistakes.store_doubts(rows[0].assignment_id, found)
    assert counts() == (1, 1)
    Annotation.objects.filter(pk=rows[1].pk).update(removed_in=2)
    assert counts() == (0, 1)
    client.post(dismiss, {"restore": ""})
    assert counts() == (1, 0)


def doubt_all(work):
    likely_mistakes.store_doubts(
        work.pk, [mistakes.DoubtedLabel(row.label, 0.001, "Slogans") for row in work.annotations.live()]
    )


@pytest.fixture
def listed(client, project, reviewer):
    """The starts of the labels to look at, and of the dismissed ones."""
    client.force_login(reviewer)
    project.jobs.create(kind="audit", state="done", report={"articles": 1})
    pages = [f"/projects/{project.pk}/mistakes/{query}" for query in ("", "?dismissed=1")]
    return lambda: [sorted(row.start for row, *_ in client.get(page).context["rows"]) for page in pages]


def test_mending_one_mistake_keeps_the_others_and_their_dismissals(client, project, annotator, reviewer, listed):
    article = add_article(project, "one two six ten")
    doubt_all(add_work(article, annotator, [(start, start + 3, "Doubt") for start in (0, 4, 8, 12)]))
    likely_mistakes.set_dismissed(suspect=LikelyMistake.objects.get(start=8), user=reviewer, dismissed=True)

    def act(action, **fields):
        action(change := reviews.change_of_gold(article, reviewer), **fields)
        return change.assignment

    act(reviews.rule, key=reviews.Review(article).points[0].key, choice="Slogans")
    assert listed() == [[4, 12], [8]]
    act(editing.undo)
    assert listed() == [[0, 4, 12], [8]]
    act(editing.redo)
    act(reviews.take_agreed)
    gold = act(reviews.finish)
    assert listed() == [[4, 12], [8]]
    assert f"?work={gold.pk}&amp;start=4" in client.get(f"/projects/{project.pk}/mistakes/").text
    doubt_all(gold)
    assert listed() == [[0, 4, 12], [8]]
    act(editing.reopen)
    act(editing.delete_span, span=Span(4, 7), quote="two")
    assert listed() == [[0, 12], [8]]


def test_ones_own_reopened_work_stays_listed_but_tells_nothing_of_anothers(client, project, annotator, admin, listed):
    article, labels = add_article(project, "one two"), [(0, 3, "Doubt")]
    doubt_all(own := add_work(article, admin, labels))
    editing.reopen(editing.Change(own, admin))
    client.force_login(admin)
    assert listed() == [[0], []]
    queue.release(project=project, work=admin.assignments.all())
    add_work(article, annotator, labels)
    assert listed() == [[], []]


@pytest.mark.both_modes
def test_an_upgrade_lists_a_label_once_and_keeps_its_dismissal(project, annotator, reviewer, listed):
    article, labels = add_article(project, "one two six"), [(start, start + 3, "Doubt") for start in (0, 4, 8)]
    for user, dismissed in ((annotator, (4, 8)), (None, (8,))):
        work = add_work(article, user, labels)
        for start, end, technique in labels:
            doubt = {"suggested": "Slogans", "probability": 0, "dismissed_by": reviewer if start in dismissed else None}
            work.suspects.create(start=start, end=end, technique=technique, **doubt)
    migration = "0010_deserted_reviews_and_suspects"
    apps = MigrationLoader(None).project_state(("annotator", migration)).apps
    import_module(f"annotator.migrations.{migration}").keep_one_suspect_per_label(apps, None)
    assert listed() == [[0], [4, 8]]


def test_no_test_article_is_listed_or_checked(project, reviewer, listed):
    for start, split in enumerate(("test", "dev")):
        doubt_all(add_work(add_article(project, f"A {split} text", split=split), None, [(start, 5, "Doubt")]))
    assert listed() == [[1], []]
    project.learns_from.add(reference := Project.objects.create(name="Reference"))
    add_article(reference, "A dev text", split="test")
    with pytest.raises(Refusal, match="not kept for a final test"):
        likely_mistakes.start_audit(project=project, user=reviewer)


@pytest.mark.parametrize("state", ["cancelled", "failed", "done"])
def test_only_a_check_that_ran_to_its_end_finds_no_doubt(client, project, reviewer, state):
    project.jobs.create(kind="audit", state=state, report={"articles": 1})
    client.force_login(reviewer)
    assert ("No label is in doubt" in client.get(f"/projects/{project.pk}/mistakes/").text) == (state == "done")


@pytest.mark.both_modes
def test_complete_findings_stay_until_another_version_has_read_everything(client, project, reviewer):
    found, (old, new) = waiting(project, range(3)), (add_version(project, number) for number in (1, 2))
    client.force_login(reviewer)

    def read(version, count, state):
        job = project_passes.start(Job.Kind.SCAN, project=project, user=reviewer, version=version.pk)
        for article in found[:count]:
            ProposalScan.objects.get_or_create(article=article, version=version)
        Job.objects.filter(pk=job.pk).update(state=state)
        context = client.get(f"/projects/{project.pk}/findings/").context
        return context["version"], context["total"]["model"]["articles"]

    assert [read(old, 1, "cancelled"), read(old, 3, "done")] == [(old, 1), (old, 3)]
    assert [read(new, 1, state) for state in ("cancelled", "failed", "running")] == [(old, 3)] * 3
    assert read(new, 3, "done") == (new, 3)


def test_project_passes_say_what_they_lack(client, project, reviewer, starter):
    client.force_login(reviewer)
    assert "nothing to check" in client.post(f"/projects/{project.pk}/mistakes/check/", follow=True).text
    assert "does not look for spans" in client.post(f"/projects/{project.pk}/findings/scan/", follow=True).text
    assert not Job.objects.exists()


def test_a_scan_gives_way_as_often_as_it_must_and_then_fills_the_findings(client, project, reviewer, trained, crowded):
    waiting(project, range(20, 25))
    versions.activate(project=project, version=trained, user=None)
    job = project_reading.start_scan(project=project, user=reviewer)
    assert project_reading.start_scan(project=project, user=reviewer) == job
    look_ahead = crowded()
    for read in range(1, jobs.MAX_ATTEMPTS + 2):
        worker.run_job(job.pk)
        job.refresh_from_db()
        assert (job.state, job.attempt, ProposalScan.objects.count()) == ("queued", 0, read)
    look_ahead.delete()
    Project.objects.create(name="Other").jobs.create(kind="train")  # it could not run before the first has ended
    worker.run_job(job.pk)
    job.refresh_from_db()
    assert job.state == "done"

    versions.activate(project=project, version=versions.starter(), user=None)
    client.force_login(reviewer)
    total = client.get(f"/projects/{project.pk}/findings/").context["total"]
    assert (total["people"], total["model"]["articles"]) == (None, 5)
    assert total["model"]["labels"]["Slogans"] > 0


def rank():
    ranking.rank_where_due()
    is_due = Job.objects.filter(kind="rank", state="queued").exists()
    run_queued()
    assert not Job.objects.filter(state="failed").exists()
    return is_due and Article.objects.waiting().exclude(worth=None).count()


@pytest.mark.slow_on_postgresql
@pytest.mark.both_modes
def test_the_learning_order_is_kept_fresh_a_sample_at_a_time(project, trained, trained_model, monkeypatch):
    monkeypatch.setattr(ranking, "SAMPLE", 4)
    monkeypatch.setattr(ranking, "TAKEN_BETWEEN_SAMPLES", 2)
    waiting(project, range(20, 40))
    Project.objects.update(order="arrival")
    assert not rank()
    Project.objects.update(order="learning")
    assert [rank(), rank()] == [4, False]  # by the starter, which has no span finder
    for expected in (False, 6):
        add_work(Article.objects.waiting().exclude(worth=None).first(), None, [])
        assert rank() == expected
    waiting(project, [50])
    assert rank() == 10
    versions.activate(project=project, version=trained, user=None)
    assert [rank(), rank()] == [4, False]
    for article in Article.objects.exclude(worth=None):
        assert article.worth == pytest.approx(uncertainty.worth(trained_model, article.text))


@pytest.mark.parametrize("text", ["Hi", "…", "字" * 50])
def test_any_text_has_a_worth(starter_model, trained_model, text):
    assert all(0 <= uncertainty.worth(model, text) < 10 for model in (starter_model, trained_model))


@pytest.mark.both_modes
def test_retraining_starts_after_every_so_many_settled_articles(client, project, admin):
    def runs():
        training.retrain_where_due()
        return project.jobs.filter(kind="train").count()

    Worker.objects.create(name="w", queue="background", device="cpu", gflops=100, heartbeat=timezone.now())
    settle(project, [1, 2])
    assert runs() == 0
    client.force_login(admin)
    schedule = f"/projects/{project.pk}/retrain/schedule/"
    assert "whole number" in client.post(schedule, {"every": "-1"}, follow=True).text
    client.post(schedule, {"every": "3"})
    assert runs() == 0
    settle(project, [3])
    assert (runs(), runs(), project.jobs.first().title) == (1, 1, "quick")
    settle(project, [7, 8, 9])
    jobs.cancel(project.jobs.first())
    settle(project, [4, 5])
    assert runs() == 1
    settle(project, [6])
    assert runs() == 2


def test_new_articles_are_read_as_they_arrive_by_the_findings_own_version(client, project, reviewer, trained):
    versions.activate(project=project, version=trained, user=None)
    client.force_login(reviewer)

    def read(numbers):
        waiting(project, numbers)
        project_reading.read_where_due()
        run_queued()
        return trained.scans.count()

    assert read([20]) == 0
    client.post(f"/projects/{project.pk}/findings/read-new/", {"on": ""})
    assert read([21]) == 2
    versions.activate(project=project, version=versions.starter(), user=None)
    assert read([22]) == 3
    project_reading.read_where_due()
    assert not Job.objects.unfinished().exists()
    client.post(f"/projects/{project.pk}/findings/read-new/")
    assert read([23]) == 3


def test_a_second_worker_takes_a_share_of_a_reading(project, reviewer, trained, monkeypatch):
    waiting(project, range(20, 26))
    versions.activate(project=project, version=trained, user=None)
    scan = project_reading.start_scan(project=project, user=reviewer)
    earlier = timezone.now() - project_reading.ALONE_FOR
    Job.objects.filter(pk=scan.pk).update(state="running", worker="another", created_at=earlier)
    for name, helpers in (("another", 0), ("this", 1), ("that", 2)):
        Worker.objects.create(name=name, queue="background", heartbeat=timezone.now())
        for _ in range(2):
            project_reading.read_where_due()
        assert Job.objects.filter(kind="help-scan").count() == helpers
    worker.run_job(Job.objects.filter(kind="help-scan").first().pk)
    assert trained.scans.count() == 6


@pytest.mark.parametrize("is_gold", [True, False])
def test_a_likely_mistake_is_mended_in_one_step(client, project, annotator, reviewer, is_gold):
    article, labels = add_article(project, "one two six"), [(0, 3, "Doubt"), (4, 7, "Doubt")]
    work = add_work(article, None if is_gold else annotator, labels)
    doubted = work.suspects.create(start=4, end=7, technique="Doubt", suggested="Slogans", probability=0)
    client.force_login(reviewer)
    url = f"/projects/{project.pk}/mistakes/{doubted.pk}/dismiss/"
    first, second = (client.post(url, {"mend": ""}, follow=True).text for _ in range(2))
    assert ("“two” is now Slogans" in first, "dealt with meanwhile" in second) == (True, True)
    article.refresh_from_db()
    assert (article.status, state(article.settled)) == ("gold", [("one", "Doubt"), ("two", "Slogans")])
    assert is_gold or state(work) == [("one", "Doubt"), ("two", "Doubt")]
