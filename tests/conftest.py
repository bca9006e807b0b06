import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from benchmarks.harness import Server
from ml.codebooks.files import built_in

SLOWEST_FOLDERS = ("editor", "faults", "browser", "deployment", "tests", "ml", "neural", "backup")
FIRST_START = """
from annotator import worker
from annotator.management.base import migrate
from annotator.services.learning import versions
migrate()
worker.run_job(versions.ensure_starter(send=False).pk)
assert versions.starter()
"""

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a run that is cut off stops its servers


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Tests that share a server or a model stay in one process. Slow folders go first, so that all end together."""
    for item in items:
        folder = item.path.parent.name
        item.add_marker(
            pytest.mark.xdist_group(folder if folder in ("editor", "faults") else f"{folder}-{item.path.stem}")
        )
    yield
    items.sort(key=lambda item: [item.path.parent.name != folder for folder in SLOWEST_FOLDERS])


@pytest.fixture(scope="session")
def ptc_dir():
    if not os.environ.get("PTC_DIR"):
        pytest.skip("PTC_DIR is not set")
    return Path(os.environ["PTC_DIR"])


@pytest.fixture(scope="session")
def corpora_dir():
    if not os.environ.get("CORPORA_DIR"):
        pytest.skip("CORPORA_DIR is not set")
    return Path(os.environ["CORPORA_DIR"])


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """Gives the folder of a name. The first of the run's processes to ask has it filled, and the others wait."""
    own = tmp_path_factory.getbasetemp()
    root = own if worker_id == "master" else own.parent

    def get(name, fill):
        with FileLock(root / f"{name}.lock"):
            if not (done := root / f"{name}.done").exists():
                shutil.rmtree(root / name, ignore_errors=True)
                fill(root / name)
                done.touch()
        return root / name

    return get


@pytest.fixture(scope="session")
def wheel(pytestconfig, shared_folder):
    """Built by way of the source distribution, as a release is."""
    build = [sys.executable, "-m", "build", "--no-isolation", pytestconfig.rootpath, "--outdir"]
    return next(shared_folder("dist", lambda folder: subprocess.run([*build, folder], check=True)).glob("*.whl"))


@pytest.fixture(scope="session")
def installed(wheel, shared_folder):
    """The wheel's command, in an environment that borrows the libraries of this one but cannot see the checkout."""

    def install(folder):
        venv.create(folder, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
        subprocess.run([*pip, "install", "--no-deps", "--no-index", wheel], check=True)
        (next(folder.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    return shared_folder("installed", install) / "bin/propaganda"


@pytest.fixture(scope="session")
def copy_started(shared_folder):
    """Makes a data folder as a first start leaves it: migrated, with the starter, and with nobody signed up."""
    started = shared_folder("started", lambda folder: Server(folder).command("shell", "--command", FIRST_START))
    return lambda folder: shutil.copytree(started, folder)


@pytest.fixture(scope="session")
def starter_model():
    from ml import neural
    from ml.recipes import load_recipe

    return neural.train(load_recipe("starter"), built_in(), [])
