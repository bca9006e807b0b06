"""Limits on guessing passwords, and those that several web processes must share."""

from contextlib import ExitStack
from datetime import timedelta

import pytest
import requests
from axes.models import AccessAttempt, AccessLog
from django.db.models import F
from django.test import Client

from annotator.models import User
from annotator.services.team import sign_in
from benchmarks import client as over_http
from benchmarks.harness import PASSWORD, Part, Server

pytestmark = pytest.mark.both_modes

IN, WRONG, PAUSED = 302, 200, 429


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(sign_in, "FOR_AN_ADDRESS", 12)
    monkeypatch.setattr(sign_in, "FOR_A_NAME", 12)


@pytest.fixture
def user(admin):
    admin.set_password(PASSWORD)
    admin.save()


def attempt(name="admin", password="guess", address="192.0.2.1", **more):
    return Client(REMOTE_ADDR=address).post("/sign-in/", {"username": name, "password": password}, **more).status_code


def pass_minutes(minutes):
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))


def test_no_spelling_of_a_name_and_no_other_browser_gets_more_guesses(user):
    spellings = ["admin", " admin", "admin\t", "ａｄｍｉｎ", "ªdmin", "ADMIN"]
    statuses = [attempt(spellings[n % 6], headers={"User-Agent": f"\0{n}"}) for n in range(8)]
    assert statuses == [WRONG] * 7 + [PAUSED]
    assert [attempt(name, PASSWORD) for name in spellings] == [PAUSED] * 6
    assert attempt(password=PASSWORD, address="192.0.2.2") == IN


def test_a_pause_ends_after_ten_minutes_though_one_keeps_trying(user):
    for _ in range(8):
        attempt()
    pass_minutes(9)
    assert attempt(password=PASSWORD) == PAUSED
    pass_minutes(1)
    assert attempt(password=PASSWORD) == IN


@pytest.mark.parametrize("address", ["192.0.2.1", "2001:db8::{n}", "unknown"])
def test_one_address_cannot_try_many_names_even_with_an_account_of_its_own(user, address):
    for n in range(11):
        assert attempt(f"name{n}", address=address.format(n=n)) == WRONG
        assert attempt(password=PASSWORD, address=address.format(n=n)) == IN
    assert attempt("last", address=address.format(n=98)) == PAUSED
    assert attempt(password=PASSWORD, address=address.format(n=99)) == PAUSED
    assert attempt(password=PASSWORD, address="2001:db8:1::1") == IN


def test_many_addresses_cannot_try_one_name_nor_keep_its_owner_out(user):
    assert attempt(password=PASSWORD) == IN
    assert [attempt(address=f"198.51.100.{n}") for n in range(12)] == [WRONG] * 11 + [PAUSED]
    assert attempt(password=PASSWORD, address="198.51.100.99") == PAUSED
    assert attempt(password=PASSWORD) == IN


def test_a_failure_is_one_line_and_leaves_nothing_that_was_typed(client, user, caplog):
    sent = {"username": "admin", "password": "guess", "next": "/join/secret/"}
    assert 'value="/join/secret/"' in client.post("/sign-in/?next=/join/secret/", sent).text
    attempt("my password")
    for _ in range(10):
        attempt()
    assert [record.getMessage() for record in caplog.records if record.name == "annotator.sign_in"] == [
        "Sign-in failed from 127.0.0.1 as admin.",
        "Sign-in failed from 192.0.2.1 as an unknown name.",
        *["Sign-in failed from 192.0.2.1 as admin."] * 7,
        "Sign-in failed from 192.0.2.1 as admin. Paused for that name from that address.",
    ]
    assert "my password" not in caplog.text
    assert "secret" not in str([*AccessAttempt.objects.values(), *AccessLog.objects.values()])


@pytest.mark.slow
def test_web_processes_share_the_limits_on_signing_in_and_on_the_api(tmp_path):
    deployments = [Server(tmp_path / "data", PROPAGANDA_API_RATE="6") for _ in range(2)]
    with ExitStack() as stack:
        for deployment in deployments:
            (web := Part(deployment, "web")).start()
            stack.callback(web.stop)
        admin = over_http.Client(deployments[1].url).join(deployments[1].admin_link(), "admin")
        token = admin.post("/tokens/", name="Test").text.partition("pa_")[2][:48]
        clients = [over_http.Client(deployment.url) for deployment in deployments]

        def status(send, *arguments, **fields):
            try:
                return send(*arguments, **fields).status_code
            except requests.HTTPError as error:
                return error.response.status_code

        for one in clients:
            one.get("/sign-in/")
        guesses = [status(one.post, "/sign-in/", username="admin", password="guess") for one in clients * 4]
        assert guesses == [WRONG] * 7 + [PAUSED]
        for one in clients:
            one.session.headers["Authorization"] = f"Bearer pa_{token}"
        assert [status(one.get, "/api/v1/me/") for one in clients * 4] == [200] * 6 + [429] * 2

    log = deployments[0].log.read_text()
    assert [" WARNING annotator.sign_in: " in line for line in log.splitlines() if line[:2] == "20"] == [True] * 8


def test_a_name_signs_in_whatever_its_case(user):
    assert attempt("ADMIN", PASSWORD) == IN


def test_only_the_right_password_tells_that_an_account_is_deactivated(user):
    User.objects.update(is_active=False)
    pages = [Client().post("/sign-in/", {"username": "admin", "password": one}).text for one in ("guess", PASSWORD)]
    assert ["has been deactivated" in page for page in pages] == [False, True]
