"""Starting a worker is the main cost, so the tests share one deployment of each mode, and each leaves it sound."""

from contextlib import contextmanager

import pytest

from benchmarks.harness import Part, Server, Team, wait_for
from tests.faults.site import Site

TEAM = pytest.param("team", marks=pytest.mark.servers)
SERVE_IN_FULL_RUNS = pytest.param("serve", marks=pytest.mark.slow)


@contextmanager
def running(deployment):
    with deployment:
        site = Site(deployment)
        wait_for(lambda: site.query("SELECT 1 FROM annotator_modelversion"), 300)
        yield site


@contextmanager
def web_alone(folder):
    """On the embedded database, for tests that need no model."""
    server = Server(folder)
    web = Part(server, "web")
    web.start()
    try:
        yield Site(server), web
    finally:
        web.stop()


@pytest.fixture(scope="package")
def serve(tmp_path_factory):
    with running(Server(tmp_path_factory.mktemp("serve") / "data")) as site:
        yield site


@pytest.fixture(scope="package")
def team(tmp_path_factory):
    with running(Team(tmp_path_factory.mktemp("team") / "data")) as site:
        yield site


@pytest.fixture(params=[TEAM, SERVE_IN_FULL_RUNS])
def site(request):
    return request.getfixturevalue(request.param)
