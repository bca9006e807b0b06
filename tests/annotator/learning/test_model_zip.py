import io
import json
import pickle
import shutil
import zipfile
from dataclasses import replace

import pytest
from django.core.management import call_command
from django.utils import timezone

from annotator.formats import model_zip
from annotator.models import Worker
from annotator.services.labelling import analyses
from annotator.services.learning import versions
from annotator.services.team import people
from ml import neural
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.recipes import load_recipe
from ml.store import checksums
from ml.text.documents import Document, Label
from tests.annotator.conftest import run_queued

TEXT = "🔥 The EVIL plot, the vile mayor, a café of lies, a sham, a fraud and a farce."
LABELS = tuple(Label(start, start + 4, "Doubt") for start in (6, 11, 21, 35, 43, 51))
DOCUMENTS = [Document(str(n), f"{TEXT} {n}", LABELS) for n in range(5)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A fine-tuned model with a span finder has every kind of file."""
    folder = tmp_path_factory.mktemp("trained") / "model"
    neural.save(
        neural.train(replace(load_recipe("hier-miml-small"), epochs=1, layers=1), built_in(), DOCUMENTS), folder
    )
    return folder


@pytest.fixture(scope="module")
def files(trained):
    archive = zipfile.ZipFile(io.BytesIO(b"".join(model_zip.write(trained))))
    return {name: archive.read(name) for name in archive.namelist()}


def pack(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            if content is not None:
                archive.writestr(name, content)
    return path


def lay_out(path, files):
    with zipfile.ZipFile(pack(path.with_suffix(".zip"), files)) as archive:
        archive.extractall(path)
    return path


@pytest.fixture(params=["zip", "folder"])
def install(request, project, tmp_path):
    def run(files):
        if request.param == "folder":
            return versions.install(project=project, folder=lay_out(tmp_path / "model", files))
        return versions.install_zip(project=project, path=pack(tmp_path / "model.zip", files))[0]

    return run


def altered(files, name, recipe=None, **changes):
    fields = json.loads(files[name]) | changes
    return files | {name: json.dumps(fields | ({"recipe": fields["recipe"] | recipe} if recipe else {}))}


def test_a_model_predicts_the_same_after_a_trip_with_stowaways(install, trained, files, tmp_path):
    files = altered(files, model_zip.CONFIG, auto_map={"AutoModel": "run.Model"}, transformers_weights="weights.bin")
    files = altered(files, model_zip.TOKENIZER, vocab_file=str(tmp_path / "private.txt"))
    stowaways = {"encoder/run.py": "raise SystemExit", "encoder/weights.bin": pickle.dumps({}), "../../out.txt": "x"}
    folder = install(files | stowaways).folder

    assert {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")} == set(files) - {"README.md"}
    assert not list(folder.parent.parent.rglob("out.txt"))
    settings = (folder / model_zip.CONFIG).read_text() + (folder / model_zip.TOKENIZER).read_text()
    assert not any(word in settings for word in ("run.Model", "weights.bin", "private.txt"))
    before, after = neural.load(trained), neural.load(folder)
    assert after.predict(TEXT, DOCUMENTS[0].spans) == before.predict(TEXT, DOCUMENTS[0].spans)
    assert after.finder().chances(TEXT)[1].equal(before.finder().chances(TEXT)[1])


def test_an_installed_model_finds_spans_in_an_analysis(project, admin, files, tmp_path):
    rezipped = {f"my model/{name}": content for name, content in files.items()}
    version = versions.install_zip(project=project, path=pack(tmp_path / "model.zip", rezipped))[0]
    versions.activate(project=project, version=version, user=admin)
    Worker.objects.create(name="suggest", queue="suggest", heartbeat=timezone.now())
    job = analyses.start(project=project, user=admin, text=TEXT, spans=None)
    run_queued()
    job.refresh_from_db()
    assert job.report["spans"][0]["start"] == LABELS[0].start
    assert all(0 < span["confidence"] <= 1 for span in job.report["spans"])


@pytest.mark.parametrize(
    ("alter", "cause"),
    [
        (lambda f: altered(f, "manifest.json", {"encoder": "../some/folder"}), "needs the encoder"),
        (lambda f: altered(f, "finder/manifest.json", {"encoder": "someone/something"}), "needs the encoder"),
        (lambda f: altered(f, "manifest.json", {"kind": "classic"}), "comparison only"),
        (lambda f: altered(f, "manifest.json", {"kind": "other"}), "no training writes"),
        (lambda f: altered(f, "manifest.json", {"lanes": 10**9}), "no training writes"),
        (lambda f: altered(f, "manifest.json", {"hidden": 10**9}), "no training writes"),
        (lambda f: altered(f, "manifest.json", {"name": "x" * 65}), "no training writes"),
        (lambda f: altered(f, "manifest.json", labels="many"), "no training writes"),
        (lambda f: altered(f, "manifest.json", format=99), "in this (zip|folder) was made by a newer release"),
        (lambda f: altered(f, "manifest.json", codebook={}), "codebook of the model in this (zip|folder) is damaged"),
        (lambda f: altered(f, model_zip.CONFIG, model_type="custom"), "not accepted"),
        (lambda f: altered(f, model_zip.CONFIG, vocab_size=10**9), "does not describe its weights"),
        (lambda f: f | {"heads.safetensors": pickle.dumps({"mean": [0] * 9})}, "heads.safetensors is damaged"),
        (lambda f: f | {"manifest.json": "[" * 100_000}, "manifest.json is damaged"),
        (lambda f: f | {"finder/finder.safetensors": None}, "has no finder/finder.safetensors"),
        (lambda f: f | {"heads.safetensors": bytes(model_zip.MOST_OTHER_BYTES + 1)}, "larger than 50 MB"),
        (lambda f: {"article.txt": "A text"}, "has no manifest.json"),
        (lambda f: f | {"SHA256SUMS": f"{'0' * 64}  heads.safetensors\n"}, "heads.safetensors has changed"),
    ],
)
def test_a_bad_model_is_refused_and_leaves_nothing(project, install, files, tmp_path, settings, alter, cause):
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()
    with pytest.raises(Refusal, match=cause):
        install(alter(files))
    assert (list(tmp_path.glob("data/models/*")), project.versions.count()) == ([], 0)


def test_a_trained_folder_is_installed_but_no_file_that_it_only_links_to(project, trained, tmp_path):
    assert checksums.is_sound(versions.install(project=project, folder=trained).folder)
    linking = shutil.copytree(trained, tmp_path / "model", ignore=shutil.ignore_patterns("finder"))
    (linking / "finder").symlink_to(trained / "finder")
    with pytest.raises(Refusal, match="leads out of its folder"):
        versions.install(project=project, folder=linking)


def test_a_model_goes_from_page_to_page_once(client, project, admin, starter):
    client.force_login(admin)
    data = b"".join(client.get(f"/projects/{project.pk}/models/{starter.pk}/download/").streaming_content)

    def install(data):
        return client.post(f"/projects/{project.pk}/models/install/", {"file": io.BytesIO(data)}, follow=True).text

    assert "not a whole zip" in install(data[:-100])
    assert "not a whole zip" in install(data[100:])
    assert "Installed as v1 starter" in install(data)
    assert "installed before, as v1 starter" in install(data)
    assert versions.active_version(project) == starter


def test_a_model_goes_from_command_to_command(project, starter, tmp_path):
    other = people.create_project(name="Other")
    call_command("export_model", "--out", tmp_path / "model.zip")
    call_command("install_model", tmp_path / "model.zip", "--project", "Other", "--activate")
    active = versions.active_version(other)
    assert active.project == other
    assert (active.folder / "heads.safetensors").read_bytes() == (starter.folder / "heads.safetensors").read_bytes()


def test_a_zip_has_a_model_card_with_its_scores(trained, files):
    assert "It has not been scored" in files["README.md"].decode()
    scores = {"labels": 40, "articles": 5, "new": {"f1": 0.625}, "techniques": {"Doubt": {"labels": 8, "new": 0.5}}}
    card = zipfile.ZipFile(io.BytesIO(b"".join(model_zip.write(trained, scores)))).read("README.md").decode()
    assert "its micro-F1 is 62.5." in card
    assert "| Doubt | 8 | 50.0 |" in card
