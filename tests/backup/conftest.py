import shutil
from functools import cache
from itertools import count

import psycopg
import pytest

from annotator.management.base import migrate
from benchmarks.stores import Postgres
from tests.backup import released
from tests.backup.instance import Instance


@pytest.fixture(autouse=True)
def _own_databases(django_db_blocker):
    with django_db_blocker.unblock():
        yield


@pytest.fixture(scope="session")
def prototype(tmp_path_factory, django_db_blocker):
    """The newest released format, brought up to date. Do not change it."""
    instance = Instance(released.unpack_folder(released.NUMBERS[-1], tmp_path_factory.mktemp("prototype") / "data"))
    with django_db_blocker.unblock(), instance.entered():
        migrate()
    shutil.rmtree(instance.folder / "backups", ignore_errors=True)
    return instance


@pytest.fixture(scope="session")
def archive(prototype, tmp_path_factory, django_db_blocker):
    """Of the prototype."""
    path = tmp_path_factory.mktemp("archive") / "backup.zip"
    with django_db_blocker.unblock():
        prototype.call("backup", path)
    return path


@pytest.fixture
def laptop(prototype, tmp_path):
    """An instance on SQLite, with rows in every table."""
    return Instance(shutil.copytree(prototype.folder, tmp_path / "laptop", ignore=shutil.ignore_patterns("backups")))


@pytest.fixture(scope="session")
def new_database():
    """Gives the URL of a new PostgreSQL database: an empty one, or a copy of the one that it is `like`."""
    numbers = count()

    def create(like="/template1"):
        name = f"instance{next(numbers)}"
        with psycopg.connect(server.url, autocommit=True) as database:
            database.execute(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}")
        return f"{server.url.rpartition('/')[0]}/{name}"

    with Postgres(durable=False) as server:
        yield create


@pytest.fixture
def empty(request, tmp_path):
    """An instance that was never started. Its parameter, if any, names the database."""
    is_postgresql = getattr(request, "param", "") == "postgresql"
    return Instance(tmp_path / "empty", request.getfixturevalue("new_database")() if is_postgresql else "")


@pytest.fixture(scope="session")
def new_server(new_database, tmp_path_factory):
    """Gives an instance on PostgreSQL that was restored from a released format's archive. Each is restored once."""

    @cache
    def restored(number):
        folder = tmp_path_factory.mktemp("restored")
        server = Instance(folder / "data", new_database())
        server.call("restore", released.unpack_archive(number, folder / "backup.zip"))
        return server

    def copy(number, folder):
        original = restored(number)
        return Instance(shutil.copytree(original.folder, folder), new_database(original.environment["DATABASE_URL"]))

    return copy


@pytest.fixture
def either(request, tmp_path):
    """As `laptop`, on the database that its parameter names."""
    if request.param == "sqlite":
        return request.getfixturevalue("laptop")
    return request.getfixturevalue("new_server")(released.NUMBERS[-1], tmp_path / "server")


def on(fixture, *, sqlite=(), postgresql=pytest.mark.servers):
    """Run a test on both databases, with these marks."""
    cases = [pytest.param("sqlite", marks=sqlite), pytest.param("postgresql", marks=postgresql)]
    return pytest.mark.parametrize(fixture, cases, indirect=True)


def slow_on(fixture):
    return on(fixture, sqlite=pytest.mark.slow, postgresql=pytest.mark.slow)
