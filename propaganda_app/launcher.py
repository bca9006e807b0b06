"""The parts of `serve`: the address to listen on, and the worker processes."""

import errno
import ipaddress
import logging
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ml.errors import Refusal

logger = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OverflowError:
        raise Refusal(f"{port} is not a port. Choose one up to 65535.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(f"Port {port} is in use. Stop what runs there, or choose another with --port.") from None
        raise Refusal(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def public_name(host: str, listener: socket.socket) -> tuple[str, str]:
    """The host to put in links, and the one to allow in requests."""
    if ipaddress.ip_address(listener.getsockname()[0]).is_unspecified:
        return socket.gethostname(), "*"
    name = f"[{host}]" if ":" in host else host
    return name, name


class WorkerProcess:
    """A worker that lives as long as its standard input is open, so that not even `kill -9` orphans it."""

    def __init__(self, queue: str, on_exit: Callable[[int, bool], None]) -> None:
        """`on_exit` gets the process id, and whether it crashed."""
        self.queue, self.on_exit = queue, on_exit
        self._stopped = False
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "propaganda_app", "worker", self.queue, "--supervised"]
        paths = filter(None, [str(Path(__file__).resolve().parent.parent), os.environ.get("PYTHONPATH")])
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        # In a session of its own, the terminal's Ctrl-C reaches only the launcher.
        return subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True)

    def revive(self) -> None:
        if self._process.poll() is not None and not self._stopped:
            logger.error("The %s worker stopped with status %s. Starting it again.", self.queue, self._process.poll())
            dead, self._process = self._process, self._start()
            self.on_exit(dead.pid, True)

    def stop(self) -> None:
        """At once: every job can be run again, and training would not end for hours."""
        self._stopped = True
        self._process.kill()
        self._process.wait()
        self.on_exit(self._process.pid, False)
