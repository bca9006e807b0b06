"""A damaged model folder, and the hub out of reach."""

import shutil
import socket

import pytest

from benchmarks.harness import Server, wait_for
from tests.faults.conftest import running
from tests.faults.crowd import Crowd
from tests.faults.site import Site


def flip_a_bit(path):
    """In the weights, so that the file would still load."""
    data = bytearray(path.read_bytes())
    data[-100] ^= 1
    path.write_bytes(data)


@pytest.mark.slow
def test_the_last_good_model_serves_in_place_of_a_damaged_one(site):
    site.teach(client := site.new_project())
    page, starter = f"/projects/{client.project}/models/", site.suggesting_version(client)
    for _ in range(2):
        site.require_done(client.retrain(), attempt=1)
    (first, first_folder), (second, second_folder) = site.versions(client)
    for version in (first, second):
        client.post(f"{page}{version}/activate/")
    assert site.suggesting_version(client) == second

    weights = second_folder / "heads.safetensors"
    flip_a_bit(weights)
    assert site.suggesting_version(client) == first
    assert "its heads.safetensors has changed. Restore" in client.get(page).text
    shutil.rmtree(first_folder)
    assert site.suggesting_version(client) == starter
    assert "is damaged" in client.post(f"{page}{second}/activate/").text
    assert site.suggesting_version(client) == starter

    flip_a_bit(weights)  # as it was
    client.post(f"{page}{second}/activate/")
    assert site.suggesting_version(client) == second


@pytest.mark.slow
def test_a_damaged_starter_is_made_anew(site):
    client = site.new_project()
    starter = site.suggesting_version(client)
    name = f"SELECT folder_name FROM annotator_modelversion WHERE id = {starter}"
    damaged = site.deployment.folder / "models" / site.one(name)
    (damaged / "heads.safetensors").write_bytes(b"")
    assert site.suggesting_version(client) == starter
    assert site.one(name) != damaged.name
    wait_for((site.deployment.folder / "unclaimed" / damaged.name).exists)  # for the next clean-up


@pytest.fixture
def no_hub():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and never listens
        yield {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "HF_HUB_OFFLINE": "0"}


@pytest.mark.slow
def test_without_the_hub_a_cached_encoder_serves(starter_model, tmp_path, no_hub):
    with running(Server(tmp_path / "data", **no_hub)) as site:
        assert site.suggesting_version(site.admin)
    assert "Retrying" not in site.deployment.log.read_text()


@pytest.mark.slow
def test_without_the_hub_or_a_cache_people_are_told_and_label_by_hand(tmp_path, no_hub):
    empty = {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub/cache")}
    with Server(tmp_path / "data", **no_hub, **empty) as server:
        site = Site(server)
        job = site.ended(site.one("SELECT id FROM annotator_job WHERE kind = 'starter'"))
        assert (job.state, job.attempt) == ("failed", 1)
        assert "the model hub is out of reach. Check the server’s connection" in job.error
        with Crowd(site, site.admin, size=1) as crowd:
            pass
        assert crowd.failures == []
        assert "the model hub is out of reach" in crowd.editors[0].panel
    assert "Retrying" not in server.log.read_text()
    assert "Traceback" not in server.log.read_text()
