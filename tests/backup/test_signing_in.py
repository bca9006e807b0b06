"""An archive lets nobody sign in: not to the instance that it was made of, nor to one that is restored from it."""

import zipfile

from django.contrib.sessions.models import Session
from django.test import Client

from annotator.models import PasswordLink, User
from annotator.services.team import credentials
from benchmarks.harness import PASSWORD
from tests.backup import released
from tests.backup.conftest import on
from tests.backup.instance import tables_in


def opens(session_key):
    (browser := Client(HTTP_HOST="localhost")).cookies["propaganda_session"] = session_key
    return browser.get("/tokens/").status_code == 200


def sign_in(name, password=PASSWORD):
    (browser := Client(HTTP_HOST="localhost")).post("/sign-in/", {"username": name, "password": password})
    return browser.session.session_key


def test_an_archive_holds_no_session_no_link_no_signing_key_and_nothing_that_was_typed(laptop, tmp_path):
    (laptop.folder / "signing-key").write_text("the key that signs")
    with laptop.entered():
        key = sign_in("ada")
        assert opens(key)
        sign_in("a password in the wrong field")
        credentials.make_password_link(user=User.objects.get(username="ben"), made_by=User.objects.get(pk=1))
        secrets = [key, PasswordLink.objects.latest("pk").token_hash, "the key that signs", "in the wrong field"]
    laptop.call("backup", tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        contents = b"".join(map(archive.read, archive.namelist()))
    assert [secret for secret in secrets if secret.encode() in contents] == []
    with laptop.entered():
        assert opens(key)


@on("either")
def test_the_sessions_in_an_archive_of_the_first_release_open_nothing(either, tmp_path):
    """On SQLite, this is the instance that it was made of, upgraded. On PostgreSQL, it is restored from it."""
    (session,) = tables_in(released.unpack_archive("1", tmp_path / "old.zip"))["django_session"]
    with either.entered():
        prolonged = Session.objects.update(expire_date="2999-01-01T00:00Z")
        assert prolonged == (0 if either.environment["DATABASE_URL"] else 1)
        assert not opens(session["session_key"])
        assert opens(sign_in("ada"))


def test_sessions_are_not_signed_with_the_secret_that_archives_hold(laptop):
    code = "from django.conf import settings; print(settings.SECRET_KEY, end='')"
    key = laptop.command("shell", "--verbosity=0", "--command", code).stdout
    assert key == (laptop.folder / "signing-key").read_text() != (laptop.folder / "secret").read_text()
