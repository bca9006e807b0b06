"""`serve` behind a real nginx, set up as docs/deployment.md says."""

import re
import subprocess
from types import SimpleNamespace

import pytest
import requests
from requests.adapters import HTTPAdapter

from benchmarks.harness import PASSWORD, ROOT, Part, Server, wait_for
from benchmarks.stores import free_port, program

pytestmark = pytest.mark.servers
NGINX = """daemon off; master_process off; pid pid; error_log errors; events {{}}
http {{ access_log off; {temporary} {site} }}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("https"), free_port()
    url = f"https://localhost:{port}"
    server = Server(folder / "data", PROPAGANDA_URL=url)
    web = Part(server, "web")
    web.start()
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run([*certify.split(), "-keyout", "key.pem", "-out", "cert.pem"], cwd=folder, check=True)
    documented = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)[1]
    for old, new in {"443": f"127.0.0.1:{port}", ":8000": f":{server.port}", "/etc/ssl/labels": str(folder)}.items():
        documented = documented.replace(old, new, 1 if old == "443" else -1)
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(NGINX.format(temporary=temporary, site=documented))
    nginx = subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "errors"])
    try:
        wait_for((folder / "pid").exists, 20)
        yield SimpleNamespace(server=server, url=url, certificate=str(folder / "cert.pem"))
    finally:
        nginx.terminate()
        web.stop()


def visitor(site, address="127.0.0.1"):
    session, adapter = requests.Session(), HTTPAdapter()
    adapter.init_poolmanager(1, 1, source_address=(address, 0))
    session.mount("https://", adapter)
    session.trust_env, session.verify = False, site.certificate
    return session


def submit(session, site, url, headers=(), **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', session.get(url).text)[1]
    return session.post(url, {"csrfmiddlewaretoken": token, **fields}, headers={"Origin": site.url, **dict(headers)})


@pytest.fixture(scope="module")
def admin(site):
    session, link = visitor(site), site.server.admin_link()
    assert link.startswith(f"{site.url}/join/")
    response = submit(session, site, link, username="admin", password1=PASSWORD, password2=PASSWORD)
    assert response.url.startswith(f"{site.url}/projects/")
    return session


def test_cookies_and_links_are_for_https(site, admin):
    assert {cookie.name for cookie in admin.cookies if not cookie.secure} == set()
    assert "propaganda_session" in admin.cookies
    response = submit(admin, site, f"{site.url}/projects/1/people/", role="annotator")
    assert f"{site.url}/join/" in response.text
    assert response.headers["Strict-Transport-Security"] == "max-age=31536000"


@pytest.mark.slow
def test_the_deployment_check_is_clean(site, tmp_path):
    assert "no issues" in site.server.command("check", "--deploy", "--fail-level=WARNING").stdout
    assert Server(tmp_path / "plain").command("check", "--deploy", "--fail-level=WARNING", check=False).returncode


def test_plain_http_through_a_proxy_is_sent_to_https_and_other_names_are_refused(site):
    session, host = visitor(site), site.url.removeprefix("https://")
    plain = session.get(site.server.url, headers={"Host": host, "X-Forwarded-Proto": "http"}, allow_redirects=False)
    assert plain.headers["Location"] == f"{site.url}/"
    assert session.get(f"{site.server.url}/healthz", headers={"Host": "elsewhere.example"}).status_code == 400


@pytest.mark.slow
def test_wrong_passwords_lock_out_their_sender_and_not_everyone_behind_the_proxy(site, admin):
    def sign_in(address, password, claimed):
        session, claim = visitor(site, address), {"X-Forwarded-For": claimed}
        return submit(session, site, f"{site.url}/sign-in/", claim, username="admin", password=password)

    for attempt in range(8):
        sign_in("127.0.0.2", "wrong", claimed=f"192.0.2.{attempt}")
    assert sign_in("127.0.0.2", PASSWORD, claimed="192.0.2.99").status_code == 429
    assert "/projects/" in sign_in("127.0.0.3", PASSWORD, claimed="127.0.0.2").url


@pytest.mark.slow
def test_ipv4_clients_of_a_proxy_that_listens_on_ipv6_have_a_limit_each(site, admin):
    """Such a proxy names them as ::ffff:192.0.2.1. This test stands in for it."""

    def sign_in(address, password):
        token = "a" * 32
        headers = {"X-Forwarded-For": address, "X-Forwarded-Proto": "https", "Origin": site.url}
        fields = {"csrfmiddlewaretoken": token, "username": "admin", "password": password}
        options = {"headers": headers, "cookies": {"propaganda_csrf": token}, "allow_redirects": False}
        return visitor(site).post(f"{site.server.url}/sign-in/", fields, **options).status_code

    for _ in range(8):
        sign_in("::ffff:198.51.100.1", "wrong")
    same = ["::ffff:198.51.100.1", "198.51.100.1", "198.51.100.1:4711", "[::ffff:198.51.100.1]:4711"]
    assert [sign_in(address, PASSWORD) for address in [*same, "::ffff:198.51.100.2"]] == [429] * 4 + [302]
