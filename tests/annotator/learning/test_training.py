from pathlib import Path
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from annotator import worker
from annotator.db import outages
from annotator.formats import model_zip
from annotator.models import Article, Worker
from annotator.services.corpus import articles, imports
from annotator.services.jobs import jobs
from annotator.services.labelling import article_status, editing
from annotator.services.learning import snapshots, training, versions
from annotator.services.operations import retrying
from annotator.services.team import people
from ml import neural
from ml.errors import Refusal
from ml.measures import comparison, held_out
from ml.neural import checkpoints
from ml.store.folders import data_folder
from ml.text.documents import read_snapshot
from tests import corpus
from tests.annotator.conftest import change, import_paths, label
from tests.annotator.simulation import add_article, add_work


@pytest.fixture
def load(project, tmp_path_factory):
    def load(into=project, **splits):
        import_paths(into, corpus.write(tmp_path_factory.mktemp("corpus"), **splits))

    return load


@pytest.fixture
def reference(project):
    return people.reference_project(project=project, user=None)


def retrain(project, recipe="quick"):
    job = training.start_training(project=project, user=None, recipe=recipe)
    worker.run_job(job.pk)
    job.refresh_from_db()
    assert (job.state, job.error) == ("done", "")
    return job.version


def frozen(project):
    return {document.id: (role, document) for role, document in read_snapshot(snapshots.freeze(project).path)}


@pytest.mark.both_modes
def test_a_snapshot_holds_settled_work_alone(project, annotator, teammate):
    def worked(text, *users, submit=True):
        article = imports.add_pasted(
            project=project, user=annotator, text=f"{text}: vile, plain, unclear", metadata={}
        )[0]
        for user in users:
            work = article_status.own_assignment(article=article, user=user)
            for quote, decision in [("vile", "Doubt"), ("plain", "none"), ("unclear", "unjudgeable")]:
                label(work, quote, decision)
            if submit:
                editing.submit(change(work))
        return article

    settled = worked("A", annotator)
    worked("B", annotator, submit=False)
    worked("C", annotator, teammate)
    articles.set_archived(article=worked("D", annotator), archived=True)
    Article.objects.update(split="train")
    ((role, document),) = frozen(project).values()
    assert (role, document.text, document.labels, document.negatives) == (
        "train",
        settled.text,
        ((3, 7, "Doubt"),),
        ((9, 14),),
    )


@pytest.mark.both_modes
def test_a_teams_article_reaches_a_snapshot_only_as_its_gold(project, annotator, teammate, admin):
    project.people_per_article = 2
    project.save()
    article = add_article(project, "A vile plan")
    for user in (annotator, teammate):
        add_work(article, user, [(2, 6, "Doubt")])
        assert frozen(project) == {}
    add_work(article, None, [(2, 6, "Slogans")])
    add_work(article, admin, [(7, 11, "Doubt")], is_practice=True)
    assert [document.labels for _, document in frozen(project).values()] == [((2, 6, "Slogans"),)]


def test_a_text_that_either_project_holds_out_is_never_trained_on(project, reference, load):
    load(train=[1, 2], dev=[3], test=[4])
    load(reference, train=[1, 3, 4, 5], dev=[2, 6])
    assert {id: role for id, (role, _) in frozen(project).items()} == {
        "1": "train",
        "5": "train",
        "3": "own",
        "6": "reference",
    }


def test_a_small_project_gets_past_the_starter_by_cross_validation(project, starter, load, monkeypatch):
    def spy(model, document, *scored):
        leaks.append(document.hash in model.manifest.trained_on)
        return held_out.pairs_of(model, document, *scored)

    load(train=range(6))
    leaks = []
    monkeypatch.setattr(comparison, "pairs_of", spy)
    version = retrain(project)
    assert (version.scores["method"], version.scores["articles"], version.compared_with) == (
        "cross-validation",
        6,
        starter,
    )
    assert version.scores["techniques"]["Slogans"]["new"] > version.scores["techniques"]["Slogans"]["active"]
    assert versions.active_version(project) == version
    assert len(version.job.losses) > 10

    assert leaks == [False] * 18  # both on each article, and the starter again on the newly learned ones

    load(train=[7])
    second = retrain(project)  # one article can prove nothing, and its corrections still reach the suggestions
    assert (second.scores["articles"], versions.active_version(project)) == (1, second)
    assert "only 1 of the 5" in second.verdict


def test_the_projects_own_held_out_articles_come_before_the_references(project, reference, starter, load):
    load(reference, train=range(6), dev=range(10, 15))
    first = retrain(project)
    assert (first.scores["method"], versions.active_version(project)) == ("reference", first)
    load(dev=range(20, 37))
    second = retrain(project)
    assert (second.scores["method"], second.scores["labels"]) == ("own", 102)
    assert versions.active_version(project) == first
    assert "has not shown itself better" in second.verdict


@pytest.mark.slow
def test_thorough_has_a_quick_version_serve_first(project, starter, load, tmp_path):
    load(train=range(5), dev=range(20, 37))
    thorough = retrain(project, "thorough")
    quick = project.versions.get(recipe="quick")
    assert (quick.took_over, quick.number, thorough.compared_with) == (True, 1, quick)
    assert thorough.took_over == (thorough.scores["new"]["f1"] > thorough.scores["active"]["f1"])
    (tmp_path / "model.zip").write_bytes(b"".join(model_zip.write(thorough.folder)))
    installed, _ = versions.install_zip(project=project, path=tmp_path / "model.zip")
    text = corpus.document(40).text
    assert neural.load(installed.folder).propose(text) == neural.load(thorough.folder).propose(text) != []


def test_a_fine_tuned_version_with_nothing_to_score_on_waits_for_a_click(client, project, admin, starter, load):
    load(train=[1, 2])
    version = retrain(project, "hier-miml-small")
    client.force_login(admin)
    assert "could not be compared" in client.get(f"/projects/{project.pk}/models/{version.pk}/").text
    for chosen in (version, starter):
        assert versions.active_version(project) != chosen
        client.post(f"/projects/{project.pk}/models/{chosen.pk}/activate/")
        assert versions.active_version(project) == chosen


def test_a_damaged_active_version_does_not_cost_the_new_one(project, starter, load):
    load(train=[1])
    (starter.folder / "manifest.json").unlink()
    assert "could not be compared with the active version" in retrain(project).verdict


def test_cancelling_leaves_no_version(project, starter, load):
    load(train=[1])
    job = training.start_training(project=project, user=None, recipe="quick")
    with pytest.raises(Refusal, match="already"):
        training.start_training(project=project, user=None, recipe="quick")
    worker.run_job(job.pk, lambda stage, *_: stage == "Training" and jobs.cancel(job))
    job.refresh_from_db()
    assert (job.state, project.versions.count()) == ("cancelled", 0)


@pytest.mark.slow
def test_a_version_that_is_cancelled_while_it_is_saved_does_not_take_over(project, starter, load, monkeypatch):
    load(train=range(6))
    save = neural.save
    monkeypatch.setattr(neural, "save", lambda *given: (jobs.cancel(project.jobs.first()), save(*given)))
    version = retrain(project)
    assert (version.scores["better"], versions.active_version(project)) == (True, starter)
    assert version.verdict.endswith("But the retraining was cancelled.")


def test_no_training_begins_on_the_last_of_the_disk(project, starter, load, monkeypatch):
    load(train=[1])
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(total=10**12, free=10**8))
    worker.run_job(training.start_training(project=project, user=None, recipe="quick").pk)
    assert (project.jobs.first().error, project.snapshots.count()) == (outages.DISK_FULL, 0)


def test_too_little_data_is_explained(project, load):
    with pytest.raises(CommandError, match="no article is finished"):
        call_command("retrain")
    load(dev=[1])
    assert "kept aside" in training.plan(project).obstacle
    load(train=[2])
    assert len(training.plan(project).missing) == 12


@pytest.mark.parametrize(
    ("device", "least", "default"), [("cpu", 6, "quick"), ("cuda", 7, "quick"), ("cuda", 6, "thorough")]
)
def test_the_default_recipe_follows_the_device_and_the_labels(project, load, monkeypatch, device, least, default):
    load(train=[1])
    monkeypatch.setattr(training, "THOROUGH_FROM", least)
    Worker.objects.create(name="w", queue="background", device=device, gflops=100, heartbeat=timezone.now())
    options = training.plan(project).options
    assert [option.recipe.name for option in options if option.is_default] == [default]
    assert all(option.seconds for option in options)


def test_the_command_makes_the_starter_if_no_server_ever_has(project, starter_model, load, capsys):
    load(dev=range(17), train=range(20, 23))
    call_command("retrain")
    assert "Active now: v1 quick" in capsys.readouterr().out


def test_a_model_from_the_command_line_can_be_installed(project, starter_model, tmp_path):
    with pytest.raises(CommandError, match="folder is not a whole model"):
        call_command("install_model", tmp_path)
    neural.save(starter_model, tmp_path)
    call_command("install_model", tmp_path, "--activate")
    assert neural.load(versions.active_version(project).folder).manifest == starter_model.manifest


def test_a_fine_tuning_that_cannot_be_saved_goes_on_from_its_checkpoint(
    client, admin, project, starter, load, monkeypatch
):
    load(train=[1])
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    job, steps = training.start_training(project=project, user=None, recipe="hier-miml-small"), []
    with monkeypatch.context() as full:
        full.setattr(neural, "save", lambda *_: Path("/dev/full").write_text("Weights"))
        worker.run_job(job.pk, lambda stage, done, *_: stage == "Training" and steps.append(done))
    job.refresh_from_db()
    assert (job.error, steps[:1]) == (outages.DISK_FULL, [1])

    Worker.objects.create(name="w", queue="background", device="cpu", gflops=100, heartbeat=timezone.now())
    training.set_retrain_every(project=project, articles=1)
    load(train=[2])
    assert training.settled_since_training(project) == 1
    training.retrain_where_due()
    assert not project.jobs.unfinished()  # or it would take the place of the one that can go on
    client.force_login(admin)
    assert "Automatic retraining waits" in client.get(f"/projects/{project.pk}/models/").text
    assert "from its checkpoint" in retrying.retry(job=job, user=None)
    worker.run_job(project.jobs.first().pk, lambda stage, *_: stage == "Training" and pytest.fail("It trained again"))
    assert project.versions.count() == 1
    assert not list((data_folder() / "checkpoints").iterdir())
