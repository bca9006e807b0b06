"""`serve` with real processes."""

import json
import select
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import psutil
import pytest
from django.core.management import call_command

from benchmarks.harness import Part, Server, wait_for
from propaganda_app import launcher


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path / "100%41 sure?; #1 [é]").start()
    wait_for(lambda: all(health(server)["workers"].values()))
    yield server
    server.stop()


def health(server):
    with urlopen(f"{server.url}/healthz") as response:
        return json.load(response)


def children(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_starts_safely_and_ctrl_c_leaves_nothing(server):
    assert health(server).items() >= {"database": True, "workers": {"suggest": True, "background": True}}.items()
    listening = [c.laddr.ip for c in psutil.Process(server.process.pid).net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert {stat.S_IMODE((server.folder / name).stat().st_mode) for name in ("secret", "signing-key")} == {0o600}
    with pytest.raises(HTTPError, match="400"):
        urlopen(Request(f"{server.url}/healthz", headers={"Host": "elsewhere.example"}))
    assert sorted(server.folder.parent.iterdir()) == [server.folder, server.log]
    with closing(sqlite3.connect(server.folder / "broker.sqlite3")) as broker:
        assert {name for (name,) in broker.execute("SELECT name FROM kombu_queue")} == {"suggest", "background"}
    workers = children(server)
    assert len(workers) >= 2
    assert server.stop() == 0
    assert all(map(gone, workers))


def test_a_second_server_gets_one_line(server, tmp_path):
    same_folder = server.command("serve", "--port", 0, check=False)
    same_port = Server(tmp_path / "other").command("serve", "--port", server.port, check=False)
    for result, says in [
        (same_folder, "already running on the data folder"),
        (same_port, f"Port {server.port} is in use"),
    ]:
        (line,) = (result.stdout + result.stderr).splitlines()
        assert says in line
        assert result.returncode == 1


@pytest.mark.slow
def test_a_killed_worker_is_replaced_and_a_killed_launcher_takes_them_along(server):
    victim = children(server)[0]
    victim.kill()
    wait_for(
        lambda: (
            victim not in children(server) and len(children(server)) >= 2 and all(health(server)["workers"].values())
        )
    )
    workers = children(server)
    server.process.kill()
    assert wait_for(lambda: all(map(gone, workers)))


@pytest.mark.slow
def test_web_processes_share_a_port_and_outlive_each_other_but_not_their_parent(tmp_path):
    server = Server(tmp_path / "data")
    web = Part(server, "web", "--processes=2")
    web.start()
    try:
        parent = psutil.Process(web.process.pid)
        first, second = wait_for(lambda: len(found := parent.children()) == 2 and found)
        for paused in (first, second):  # so the other must answer
            paused.suspend()
            assert health(server)["database"]
            paused.resume()
        first.kill()
        assert health(server)["database"]
        both = wait_for(lambda: len(found := parent.children()) == 2 and first not in found and found)
    finally:
        web.kill()
    assert wait_for(lambda: all(map(gone, both)))


def test_a_frozen_child_is_replaced_and_one_that_wakes_in_time_is_not():
    code = "from propaganda_app import launcher; launcher.exit_with_launcher(); import time; time.sleep(600)"
    before, ended = set(psutil.Process().children()), []
    child = launcher.Child("child", ["shell", "-v0", "-c", code], on_exit=lambda *how: ended.append(how))
    (process,) = set(psutil.Process().children()) - before

    def freeze_for(checks):
        child.revive()
        wait_for(lambda: not select.select([child._stdin], [], [], 0)[0])
        process.suspend()
        wait_for(lambda: process.status() == psutil.STATUS_STOPPED)
        for _ in range(checks):
            child.revive()

    try:
        for _ in range(2):
            freeze_for(launcher.FROZEN_AFTER - 1)
            process.resume()
        freeze_for(launcher.FROZEN_AFTER + 2)
        assert wait_for(lambda: child.revive() or ended, 10) == [(process.pid, True)]
    finally:
        child.stop()
    assert ended[1][0] != process.pid


@pytest.mark.parametrize("command", ["serve", "web", "worker suggest", "sweeper"])
def test_on_windows_it_stops_with_a_line_that_points_to_wsl(monkeypatch, command):
    monkeypatch.setattr(launcher, "sys", SimpleNamespace(platform="win32", exit=sys.exit))
    with pytest.raises(SystemExit, match="Install it in WSL"):
        call_command(*command.split())


def test_the_web_process_does_not_import_torch():
    code = (
        "import sys, django.core.wsgi; django.core.wsgi.get_wsgi_application()\n"
        "import propaganda_app.urls, annotator.management.commands.serve\n"
        "print(sorted({'torch', 'transformers'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.both_modes
def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")
