"""A PostgreSQL and a Redis to throw away, on loopback. Both must be installed.

    python -m benchmarks.stores COMMAND…

runs a command with TEST_DATABASE_URL and TEST_REDIS_URL, which make the tests use them.
"""

import atexit
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil
import psycopg
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

T = TypeVar("T")


def wait_for(check: Callable[[], T | None], seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Nothing came of {check} in {seconds} s")
        time.sleep(0.1)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def program(name: str) -> str:
    """Debian keeps PostgreSQL's programs off the path."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if path := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, debian), "/usr/sbin"])):
        return path
    raise FileNotFoundError(f"{name} is not installed. docs/architecture.md lists what these tests need.")


class Store(ABC):
    """It keeps its port and its data from one start to the next. Without a `folder`, the data goes at exit."""

    url: str

    def __init__(self, folder: Path | None = None) -> None:
        self.folder, self.port = folder or Path(tempfile.mkdtemp(prefix="propaganda-store-")), free_port()
        self.process: subprocess.Popen[bytes] | None = None
        if folder is None:
            atexit.register(shutil.rmtree, self.folder, ignore_errors=True)
        atexit.register(self.stop)

    @abstractmethod
    def _launch(self, **options: Any) -> subprocess.Popen[bytes]: ...

    @abstractmethod
    def _answers(self) -> bool: ...

    def start(self) -> Self:
        if self.process is None:
            self.folder.mkdir(parents=True, exist_ok=True)
            with (self.folder / "log").open("ab") as log:
                process = self.process = self._launch(stdout=log, stderr=log, cwd=self.folder)
            wait_for(lambda: process.poll() is not None or self._answers())
            if process.poll() is not None:
                raise ChildProcessError((self.folder / "log").read_text())
        return self

    def stop(self) -> None:
        if self.process:
            self.process.send_signal(signal.SIGCONT)
            self.process.send_signal(signal.SIGINT)
            self.process.wait(60)
            self.process = None

    def kill(self) -> None:
        """As a power cut would, with all its processes."""
        if self.process:
            self.process.send_signal(signal.SIGSTOP)  # or it would see its children die, and start others
            children = psutil.Process(self.process.pid).children()
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            self.process.kill()
            self.process.wait()
            psutil.wait_procs(children, timeout=5)
            self.process = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


class Postgres(Store):
    """As a hosted one would be: the product's role owns its database, and is no superuser."""

    def __init__(self, folder: Path | None = None, *, durable: bool = True) -> None:
        super().__init__(folder)
        self.url, self.durable = f"postgresql://propaganda@127.0.0.1:{self.port}/propaganda", durable

    def _launch(self, **options: Any) -> subprocess.Popen[bytes]:
        if os.geteuid() == 0:  # which PostgreSQL refuses
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid}
        if not (self.folder / "data").exists():
            locale = ["--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"]
            subprocess.run([program("initdb"), "-ND", "data", "-A", "trust", *locale], check=True, **options)
            setup = b"CREATE ROLE propaganda LOGIN CREATEDB\nCREATE DATABASE propaganda OWNER propaganda\n"
            subprocess.run(
                [program("postgres"), "--single", "-FD", "data", "postgres"], input=setup, check=True, **options
            )
        line = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return subprocess.Popen(line if self.durable else [*line, "-F", "--statement_timeout=60s"], **options)

    def _answers(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False


class Redis(Store):
    """It stores nothing, so it starts empty each time."""

    def __init__(self, folder: Path | None = None) -> None:
        super().__init__(folder)
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def _launch(self, **options: Any) -> subprocess.Popen[bytes]:
        line = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        return subprocess.Popen(line, **options)

    def _answers(self) -> bool:
        with (
            suppress(redis.ConnectionError),
            redis.Redis("127.0.0.1", self.port, retry=Retry(NoBackoff(), 0)) as client,
        ):
            return bool(client.ping())
        return False


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    with Postgres(durable=False) as database, Redis() as broker:
        urls = {"TEST_DATABASE_URL": database.url, "TEST_REDIS_URL": broker.url}
        return subprocess.call(sys.argv[1:], env=os.environ | urls)


if __name__ == "__main__":
    sys.exit(main())
