"""What grows stays within its limit, and nothing that is needed goes."""

import os
import shutil
import subprocess
import sys
import time
from datetime import timedelta

import pytest
from axes.models import AccessLog
from django.contrib.sessions.models import Session
from django.utils import timezone

from annotator.formats import model_zip
from annotator.models import (
    Activation,
    DamagedModel,
    Embedding,
    Job,
    ModelVersion,
    Prediction,
    Proposal,
    ProposalScan,
    Suggestion,
)
from annotator.services.jobs import jobs
from annotator.services.labelling import precedents, predictions, proposals, suggestions
from annotator.services.labelling.withholding import Withholding
from annotator.services.learning import snapshots, versions
from annotator.services.operations import retention, storage
from ml import neural
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.proposals import Proposal as Found
from ml.recipes import load_recipe
from ml.store import space
from ml.store.folders import new_folder
from ml.store.manifest import Manifest
from tests.annotator.conftest import TEXT, at, hand_in, label, paste

pytestmark = pytest.mark.both_modes

MB = 10**6


@pytest.fixture(autouse=True)
def data(settings, tmp_path, monkeypatch):
    settings.DATA_DIR = tmp_path
    monkeypatch.setenv(space.MODELS, "0")
    return tmp_path


def ago(days):
    return timezone.now() - timedelta(days=days)


def tidy():
    for part in storage.parts():
        list(part)


def write(path, size=1, days=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(size))
    for one in (path, path.parent):
        os.utime(one, (ago(days).timestamp(),) * 2)
    return path


def make(project, days, size=1, active=False, **fields):
    """A version that was made, and perhaps activated, some days ago."""
    version = versions.draft_version(project, **fields)
    with new_folder(version.folder) as draft:
        Manifest.of(load_recipe("quick"), built_in(), [], "cpu").write(draft)
        write(draft / "heads.safetensors", size)
    ModelVersion.objects.filter(pk=versions.add_version(version).pk).update(created_at=ago(days))
    if active:
        Activation.objects.filter(pk=project.activations.create(version=version).pk).update(created_at=ago(days))
    return version


def stored():
    found = set(ModelVersion.objects.filter(removed_at=None))
    assert found == {version for version in ModelVersion.objects.all() if version.folder.exists()}
    return found


def test_with_no_room_only_the_versions_in_use_keep_their_files(project, admin, outsider):
    def by(user):
        return project.jobs.create(kind="train", state="done", user=user)

    project.retrain_every = 10
    project.save()
    needed = {make(None, 100), make(outsider.memberships.get().project, 100)}
    old = {make(project, 90), make(project, 80, active=True)}
    needed.add(scanning := make(project, 70, active=True))
    project.jobs.create(kind="scan", params={"version": scanning.pk})
    needed.add(make(project, 60, active=True))  # which a training has been waiting to compare with
    Job.objects.filter(pk=project.jobs.create(kind="train").pk).update(created_at=ago(55))
    needed |= {make(project, days, active=True) for days in (50, 40, 30, 20)}
    old |= {make(project, 8, job=by(admin)), make(project, 2, job=by(None))}
    needed |= {make(project, 6), make(project, 6, job=by(admin)), make(project, 0.9, job=by(None)), make(project, 9)}
    tidy()
    assert stored() == needed
    assert set(ModelVersion.objects.exclude(removed_at=None)) == old

    project.jobs.update(state="done")
    tidy()
    assert sorted(version.number for version in needed - stored()) == [3, 4, 5]


def test_the_version_that_a_project_falls_back_on_stays_however_many_are_damaged(project):
    sound, *damaged = (make(project, days, active=True) for days in range(60, 10, -10))
    for version in damaged:
        DamagedModel.objects.create(version=version)
    tidy()
    assert stored() == {sound, damaged[-1]}
    assert versions.active_version(project) == sound


def test_the_latest_used_that_fit_stay_and_a_removed_one_says_so(client, project, admin, monkeypatch, caplog):
    monkeypatch.setenv(space.MODELS, "0.0035")
    small, large, larger, newest = (make(project, 50 - n, size) for n, size in enumerate([MB, 2 * MB, 2 * MB, 9 * MB]))
    with caplog.at_level("INFO", "annotator"):
        tidy()
    assert stored() == {small, larger, newest}
    assert caplog.messages == [
        f"Removed the files of v2 quick in project {project.pk} (2.0 MB), to keep within PROPAGANDA_MODELS_GB."
    ]

    client.force_login(admin)
    page = f"/projects/{project.pk}/models/{large.pk}/"
    assert "Its files were removed on" in client.get(page).text
    assert "Download" not in client.get(page).text
    for response in (client.post(f"{page}activate/", follow=True), client.get(f"{page}download/", follow=True)):
        assert "The files of v2 quick were removed to save space." in response.text
    assert not project.activations.exists()


def test_of_an_activation_and_a_removal_the_later_gives_way(project):
    first, second, newest = (make(project, days) for days in (30, 20, 10))
    doomed = list(retention.past_the_limit())
    assert {old.version for old in doomed} == {first, second}
    versions.activate(project=project, version=first, user=None)
    for old in doomed:
        retention.remove(old)
    with pytest.raises(Refusal, match="were removed"):
        versions.activate(project=project, version=second, user=None)  # as it was loaded before
    assert (stored(), versions.active_version(project)) == ({first, newest}, first)


def test_installing_a_removed_model_again_brings_it_back_for_a_week(project, starter_model, data):
    neural.save(starter_model, data / "model")
    (path := data / "model.zip").write_bytes(b"".join(model_zip.write(data / "model")))
    version, _ = versions.install_zip(project=project, path=path)
    project.versions.update(created_at=ago(30))
    newest = make(project, 20)
    tidy()
    assert stored() == {newest}
    assert versions.install_zip(project=project, path=path) == (version, True)
    tidy()
    assert stored() == {version, newest}
    versions.activate(project=project, version=version, user=None)

    assert versions.install_zip(project=project, path=path) == (version, False)
    (version.folder / "heads.safetensors").write_bytes(b"")
    DamagedModel.objects.create(version=version)
    assert versions.install_zip(project=project, path=path) == (version, True)
    assert neural.load(versions.active_version(project).folder).manifest == starter_model.manifest


def test_what_a_crash_left_goes_after_a_day_but_another_databases_models_never(project, data):
    def unsaved(days):
        version = versions.draft_version(project)
        write(versions.unclaimed_folder() / version.folder_name, 0, days)
        return write(version.folder / "heads.safetensors", days=days)

    whole, half_removed = make(project, 0), make(project, 0)
    write(versions.unclaimed_folder() / whole.folder_name, 0, days=2)  # killed just after it got its row
    project.versions.filter(pk=half_removed.pk).update(removed_at=ago(0))
    project.jobs.create(kind="import", state="failed", params={"folder": "a" * 32})
    drafts = ["models/.draft-", "snapshots/.draft-", "checkpoints/.draft-", "uploads/.draft-", "uploads/receiving-"]
    left = [unsaved(2), half_removed.folder / "heads.safetensors", write(data / "uploads" / ("b" * 32) / "0", days=8)]
    left += [write(data / f"{name}old" / "draft", days=2) for name in drafts]
    needed = [unsaved(0), whole.folder, write(data / "uploads" / ("a" * 32) / "0", days=8)]
    needed += [write(data / f"{name}new" / "draft") for name in drafts]
    needed += [write(data / "models" / "unknown" / "heads.safetensors", days=400)]
    needed += [write(data / "snapshots" / "unknown.jsonl", days=400)]
    tidy()
    assert [path for path in left if path.parent.exists()] == []
    assert [path for path in needed if not path.exists()] == []
    assert len(list(versions.unclaimed_folder().iterdir())) == 1


def test_a_snapshot_stays_while_a_stored_version_or_the_last_training_has_it(project, annotator):
    def freeze(n):
        hand_in(paste(project, f"{TEXT} {n}"), annotator, ("vile", "Doubt"))
        project.articles.update(split="train")
        return snapshots.freeze(project)

    of_removed, of_failed, shared, of_last = map(freeze, range(4))
    twin = project.snapshots.create(hash=shared.hash, articles=1, labels=1, characters=1)
    project.snapshots.update(created_at=ago(30))
    just_frozen = freeze(4)
    for snapshot in (of_removed, twin, shared):
        make(project, 30, snapshot=snapshot)
    for snapshot in (of_failed, of_last):
        project.jobs.create(kind="train", state="failed", params={"snapshot": snapshot.pk})
    tidy()
    assert set(shared.path.parent.iterdir()) == {shared.path, of_last.path, just_frozen.path}
    assert project.versions.get(number=1).snapshot == of_removed


def test_checkpoints_keep_their_limit_but_for_that_of_an_unfinished_training(project, outsider, data, monkeypatch):
    monkeypatch.setenv(space.CHECKPOINTS, "0.001")
    paths = [write(data / "checkpoints" / f"{days}.safetensors", 2 * MB, days) for days in (1, 2, 3)]
    owners = {paths[1].name: project, paths[2].name: outsider.memberships.get().project}
    trainings = [one.jobs.create(kind="train", params={"checkpoint": name}) for name, one in owners.items()]
    project.jobs.filter(kind="train").update(state="failed")
    tidy()
    assert [path.exists() for path in paths] == [False, True, True]
    project.jobs.create(kind="train", state="done")
    jobs.cancel(trainings[1])
    tidy()
    assert not any(path.exists() for path in paths)


def test_an_old_versions_output_goes_but_not_what_was_shown_or_what_the_findings_count(project, work):
    made = [make(project, days, active=True) for days in (60, 50, 40, 30, 20)]
    label(work, "vile", "Doubt")
    span, odds = at(work, "vile")["span"], dict.fromkeys(built_in().techniques, 1 / 14)
    project.jobs.create(kind="scan", state="done", params={"version": made[1].pk})
    for version in (made[0], made[1], made[4]):
        proposals.store_scan(work.article, version, [Found(span, 0.9, odds)])
        predictions.store(work, version, [span], [odds])
    shown = suggestions.Adviser(Withholding(work, made[0])).suggest(span)
    tidy()
    assert set(ProposalScan.objects.values_list("version", flat=True)) == {made[1].pk, made[4].pk}
    assert Proposal.objects.count() == 2
    left = {prediction.version: bool(prediction.probabilities) for prediction in Prediction.objects.all()}
    assert left == {made[0]: False, made[4]: True}
    assert Suggestion.objects.get(prediction__version=made[0]).techniques == shown.techniques


def test_only_the_embeddings_that_are_compared_stay(project, annotator, article, monkeypatch):
    monkeypatch.setattr(precedents, "MOST_COMPARED", 2)
    project.articles.update(split="train")
    work = hand_in(article, annotator, *((word, "Doubt") for word in ("vile", "evil", "plot", "rats")))
    pks = sorted(work.annotations.live().values_list("pk", flat=True))
    precedents.store_vectors(work, dict.fromkeys(pks, b"00"), "encoder")
    tidy()
    assert sorted(Embedding.objects.values_list("pk", flat=True)) == pks[2:]
    assert precedents.unencoded(project, "encoder", ["en"]) == []


def test_old_records_go_unless_something_rests_on_them(project, article):
    needed = {Job.objects.get(), make(project, 0, job=project.jobs.create(kind="train", state="done")).job}
    for kind in ("import", "train"):
        project.jobs.create(kind=kind, state="failed")
    needed.add(project.jobs.create(kind="train", state="cancelled"))
    Job.objects.update(finished_at=ago(91))
    needed.add(project.jobs.create(kind="import", state="failed", finished_at=ago(89)))
    for name, days in [("old", 91), ("new", -1)]:
        Session.objects.create(session_key=name, expire_date=ago(days))
        project.invitations.create(token_hash=name, role="admin", expires_at=ago(days))
        AccessLog.objects.filter(pk=AccessLog.objects.create(username=name).pk).update(attempt_time=ago(days))
    tidy()
    assert set(Job.objects.all()) == needed
    assert Session.objects.get().pk == project.invitations.get().token_hash == AccessLog.objects.get().username == "new"


def test_the_sweep_works_a_little_at_a_time_survives_a_part_that_fails_and_then_rests(
    project, data, monkeypatch, django_assert_num_queries
):
    monkeypatch.setattr(storage, "_round", storage._Round([], time.monotonic()))
    monkeypatch.setattr(storage, "SECONDS_A_CALL", -1)
    (data / "uploads").touch()  # where a folder should be
    Session.objects.bulk_create(Session(session_key=n, expire_date=ago(1)) for n in range(2 * storage.BATCH))
    counts, failures = [], 0
    while not counts or storage._round.parts:
        try:
            storage.tidy()
        except OSError:
            failures += 1
        counts.append(Session.objects.count())
    assert (failures, sorted(set(counts))) == (1, [0, storage.BATCH, 2 * storage.BATCH])
    with django_assert_num_queries(0):
        storage.tidy()


FILL = """
import pathlib, sys
from ml.store import space
space.SECONDS_FOR_LOCK = 60
shelf = space.Shelf(pathlib.Path(sys.argv[1]), 100_000)
for n, _ in enumerate(sys.stdin):
    shelf.put(f"{sys.argv[2]}-{n}", bytes(3000))
    print(flush=True)
"""


def test_processes_that_share_a_cache_keep_one_limit(data):
    folder, pipes, sizes = data / "cache" / "states", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}, []
    writers = [subprocess.Popen([sys.executable, "-c", FILL, folder, name], bufsize=0, **pipes) for name in "abc"]
    for _ in range(40):
        for writer in writers:
            writer.stdin.write(b"\n")
        for writer in writers:
            writer.stdout.readline()
        sizes.append(space.size_of(folder))
    assert [writer.communicate() and writer.returncode for writer in writers] == [0, 0, 0]
    assert 90_000 < max(sizes) <= 100_000

    lowered = space.Shelf(folder, 10_000)
    assert lowered.size() == sizes[-1]
    lowered.trim()
    assert lowered.size() == space.size_of(folder) == 9000
    shutil.rmtree(folder)
    assert lowered.size() == 0


@pytest.mark.parametrize("given", ["5 GB", "-1", "nan", "1e999"])
def test_a_misspelt_limit_is_refused(given, monkeypatch):
    monkeypatch.setenv(space.CACHE, given)
    with pytest.raises(Refusal, match="must be a number of gigabytes"):
        space.cache_shelves()
