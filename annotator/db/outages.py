"""Sorting exceptions into outages, a full disk, lack of memory and defects, with a message for each."""

import errno
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from django.db import Error, InterfaceError, InternalError, OperationalError, connection

from ml.errors import Damaged, HubUnreachable, Refusal
from ml.text.stored_text import storable

logger = logging.getLogger(__name__)

DISK_FULL = "The server’s disk is full. Once an admin has made room on it, try again."
DATABASE_AWAY = "The database is not answering. Once it is back, try again."
OUT_OF_MEMORY = "The machine ran out of memory. Close other programs, or choose a smaller model or upload."
WORKER_DIED = (
    "Its worker stopped each time that it ran. The machine may be short of memory: "
    "close other programs, or choose a smaller model or upload."
)
UNEXPECTED = "An unexpected error stopped it ({}). Try again; if it comes back, the worker’s log has the details."
REMEDIES = {
    Damaged: "Restore its folder from a backup, or retrain.",
    HubUnreachable: "Check the server’s connection, or set PROPAGANDA_ENCODER to a folder that holds the encoder.",
}
LONGEST = 1000  # characters
SECONDS_BETWEEN_TRIES = 1

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# What SQLite reports where a quota stops it, or where its index of the log cannot grow.
_SQLITE_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
_SQLITE_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_POSTGRES_NO_ROOM = "53100"
_POSTGRES_PASSING = ("08", "40", "53300", "57P")  # connection lost, deadlock, too many connections, shutting down
_POSTGRES_TOO_SLOW = "25P03"  # it ended a transaction in which this process had been frozen

T = TypeVar("T")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def is_disk_full(error: BaseException) -> bool:
    return any(
        getattr(link, "errno", None) in _NO_ROOM
        or getattr(link, "sqlite_errorcode", None) in _SQLITE_NO_ROOM
        or getattr(link, "sqlstate", None) == _POSTGRES_NO_ROOM
        or any(f"(os error {number})" in str(link) for number in _NO_ROOM)  # from a library written in Rust
        for link in _chain(error)
    )


def is_outage(error: BaseException) -> bool:
    """Whether the database could not be used just now, through no fault of the query."""
    if is_disk_full(error):
        return False
    for link in _chain(error):
        if isinstance(link, InternalError):
            return getattr(link.__cause__, "sqlstate", None) == _POSTGRES_TOO_SLOW
        if isinstance(link, InterfaceError | OperationalError):
            if code := getattr(link.__cause__, "sqlite_errorcode", None):
                return code & 0xFF in _SQLITE_PASSING
            state = getattr(link.__cause__, "sqlstate", None)  # there is none where no server answered
            return state is None or str(state).startswith(_POSTGRES_PASSING)
    return False


def is_passing(error: BaseException) -> bool:
    """Whether a database error is temporary, so that the same query can succeed later."""
    return isinstance(error, Error) and (is_outage(error) or is_disk_full(error))


def _is_out_of_memory(error: BaseException) -> bool:
    """Whether memory ran out. Torch has an exception class for that on a GPU, but only a message on a CPU."""
    return any(
        isinstance(link, MemoryError)
        or type(link).__name__ == "OutOfMemoryError"
        or os.strerror(errno.ENOMEM) in str(link)
        for link in _chain(error)
    )


def known(error: BaseException) -> str:
    """A message that says what happened and what to do about it. Empty if the error is a defect."""
    if is_disk_full(error):
        return DISK_FULL
    if is_outage(error):
        return DATABASE_AWAY
    if _is_out_of_memory(error):
        return OUT_OF_MEMORY
    if isinstance(error, Refusal):
        return f"{storable(str(error))[:LONGEST]} {REMEDIES.get(type(error), '')}".strip()
    return ""


def explain(error: BaseException) -> str:
    return known(error) or UNEXPECTED.format(type(error).__name__)


def http_status(error: BaseException) -> int | None:
    """The status for an error after which the same request can be sent again. None for any other error."""
    return 507 if is_disk_full(error) else 503 if is_outage(error) else None


def patiently(action: Callable[[], T]) -> T:
    """Call `action` again and again until the database answers. It must be safe to repeat."""
    has_told = False
    while True:
        try:
            return action()
        except Error as error:
            if not is_passing(error) or connection.in_atomic_block:
                raise
            if not has_told:
                logger.warning("Waiting for the database: %s", error)
            has_told = True
        connection.close()
        time.sleep(SECONDS_BETWEEN_TRIES)
