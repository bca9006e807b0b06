"""No Docker engine is needed: Compose reads the files, and their commands run as plain processes."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from benchmarks.harness import ROOT, Team, wait_for

pytestmark = pytest.mark.servers
SECRETS = "POSTGRES_PASSWORD=p@ss/1\nREDIS_PASSWORD=0a1b\n"
OURS = ("web", "sweeper", "suggest", "background")


def compose(folder, env, *overrides):
    shutil.copytree(ROOT / "docker", folder, dirs_exist_ok=True)
    (folder / ".env").write_text(env)
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    line = [*program, *(f"--file={name}" for name in ("compose.yaml", *overrides)), "config", "--format=json"]
    bare = {name: os.environ[name] for name in ("PATH", "HOME")}
    return subprocess.run(line, cwd=folder, env=bare, capture_output=True, text=True)


def services(folder, *overrides, env=""):
    result = compose(folder, SECRETS + env, *overrides)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


@pytest.mark.parametrize("line", SECRETS.splitlines())
def test_no_secret_has_a_default(tmp_path, line):
    result = compose(tmp_path, SECRETS.replace(line, ""))
    assert result.returncode != 0
    assert line.split("=")[0] in result.stderr


def test_only_the_web_server_is_published_and_only_on_loopback(tmp_path):
    found = services(tmp_path, env="PORT=9000\nPROPAGANDA_API_RATE=5\nPROPAGANDA_DATA=/elsewhere\n")
    assert set(found) == {*OURS, "postgres", "redis"}
    ports = [(name, port["host_ip"], port["published"]) for name in found for port in found[name].get("ports", [])]
    assert ports == [("web", "127.0.0.1", "9000")]
    for name in OURS:
        assert found[name]["environment"]["PROPAGANDA_URL"] == "http://localhost:9000"
        assert found[name]["environment"]["PROPAGANDA_API_RATE"] == "5"
        assert found[name]["environment"]["PROPAGANDA_DATA"] == "/data"
        assert [(volume["source"], volume["target"]) for volume in found[name]["volumes"]] == [("data", "/data")]
    assert all("test" in service["healthcheck"] for service in found.values())


def test_the_override_gives_the_workers_a_gpu(tmp_path):
    found = services(tmp_path, "compose.gpu.yaml")
    devices = {name: s["deploy"]["resources"]["reservations"]["devices"] for name, s in found.items() if "deploy" in s}
    assert {name: device["capabilities"] for name, (device,) in devices.items()} == {
        "suggest": ["gpu"],
        "background": ["gpu"],
    }


@pytest.mark.slow
def test_its_commands_run_and_each_health_check_follows_its_own_process(tmp_path):
    found = services(tmp_path / "docker", env="PROPAGANDA_URL=https://labels.example.org\n")
    settings = {name: value for name, value in found["web"]["environment"].items() if name.startswith("PROPAGANDA")}
    team = Team(tmp_path / "data", **settings)
    for name in OURS:
        team.parts[name].arguments = [word.replace("0.0.0.0", "127.0.0.1") for word in found[name]["command"]]

    def is_healthy(name):
        _, program, *arguments = (word.replace("8000", str(team.port)) for word in found[name]["healthcheck"]["test"])
        line = [*{"python": [sys.executable], "propaganda": team.program}[program], *arguments]
        return subprocess.run(line, env=team.environment, capture_output=True).returncode == 0

    try:
        team.start(only=["web", "suggest"])
        wait_for(lambda: is_healthy("web") and is_healthy("suggest"))
        assert not is_healthy("background")
        assert not is_healthy("sweeper")
        team.parts["background"].start()
        team.parts["sweeper"].start()
        wait_for(lambda: is_healthy("background") and is_healthy("sweeper"))
        assert "Traceback" not in team.log.read_text()
        team.postgres.stop()
        assert not is_healthy("web")
        team.postgres.start()
        for part in team.parts.values():
            part.process.terminate()  # as `docker compose stop` does
        assert [part.process.wait(60) for part in team.parts.values()] == [0, 0, 0, 0]
    finally:
        team.stop()
