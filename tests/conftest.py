import os
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a run that is cut off stops its servers


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a server or a model stay in one process. Those with a database run in both modes."""
    for item in items:
        folder = item.path.parent.name
        item.add_marker(
            pytest.mark.xdist_group(folder if folder in ("editor", "faults") else f"{folder}-{item.path.stem}")
        )
        if {"db", "transactional_db"} & {*item.fixturenames} or item.get_closest_marker("django_db"):
            item.add_marker(pytest.mark.both_modes)


@pytest.fixture(scope="session")
def ptc_dir():
    if not os.environ.get("PTC_DIR"):
        pytest.skip("PTC_DIR is not set")
    return Path(os.environ["PTC_DIR"])


@pytest.fixture(scope="session")
def wheel(pytestconfig, tmp_path_factory):
    """Built by way of the source distribution, as a release is."""
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, pytestconfig.rootpath]
    subprocess.run(build, check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    """The wheel's command, in an environment that borrows the libraries of this one but cannot see the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-deps", "--no-index", wheel]
    subprocess.run(pip, check=True)
    (next(folder.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/propaganda"


@pytest.fixture(scope="session")
def starter_model():
    from ml import neural
    from ml.recipes import load_recipe

    return neural.train(load_recipe("starter"), [])
