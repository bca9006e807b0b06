"""Processes that start, watch and stop others."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

logger = logging.getLogger(__name__)

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def exit_on_signals() -> None:
    """Turn Ctrl-C, `kill` and a closed terminal into an orderly exit."""

    def stop(*_: object) -> None:
        for number in STOP_SIGNALS:  # a second Ctrl-C must not break off the cleaning up
            signal.signal(number, signal.SIG_IGN)
        raise SystemExit(0)

    for number in STOP_SIGNALS:
        if number != getattr(signal, "SIGHUP", None) or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)


def exit_with_launcher() -> None:
    """For a `Child` to call. Its standard input closes with the launcher, so not even `kill -9` orphans it."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


class Child:
    """One of this program's commands, in a process of its own."""

    def __init__(
        self,
        name: str,
        arguments: Sequence[str],
        *,
        on_exit: Callable[[int, bool], None] = lambda pid, crashed: None,
        descriptors: Sequence[int] = (),
    ) -> None:
        """`on_exit` gets the process id, and whether it crashed."""
        self.name, self.arguments, self.on_exit, self.descriptors = name, arguments, on_exit, descriptors
        self._stopped = False
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "propaganda_app", *self.arguments]
        paths = filter(None, [str(Path(__file__).resolve().parent.parent), os.environ.get("PYTHONPATH")])
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        # In a group of its own, it is spared the terminal's Ctrl-C. In a session of its own, Linux would also give it
        # an equal share of the CPU, whatever its niceness.
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, env=environment, process_group=0, pass_fds=self.descriptors
        )

    def revive(self) -> None:
        if self._process.poll() is not None and not self._stopped:
            logger.error("The %s stopped with status %s. Starting it again.", self.name, self._process.poll())
            dead, self._process = self._process, self._start()
            self.on_exit(dead.pid, True)

    def stop(self) -> None:
        """At once: every job can be run again, and the editor sends again what was not acknowledged."""
        self._stopped = True
        self._process.kill()
        self._process.wait()
        self.on_exit(self._process.pid, False)
