"""Keep polls few, and behind saves.

A process runs one thread's Python at a time. So each poll slows the save that holds SQLite's write lock, which delays
the worker's answer, which brings more polls.
"""

import threading
import time
from collections.abc import Callable
from contextlib import nullcontext

from django.http import HttpRequest, HttpResponse, JsonResponse

from annotator.services import locks

CROWD = 2  # of the editor's requests in progress
LONGEST_WAIT, BETWEEN_LOOKS, BETWEEN_ADMISSIONS = 0.8, 0.02, 0.5  # seconds

View = Callable[[HttpRequest], HttpResponse]

_in_progress: set[int] = set()  # threads
_last_admitted = 0.0
_seats = threading.Semaphore(4)  # half of the web server's threads


def unchanged(**more: bool) -> HttpResponse:
    """The page keeps what it shows, and asks again."""
    return JsonResponse({"isUnchanged": True, **more}, headers={"Cache-Control": "no-store"})


def _must_give_way() -> bool:
    """A few get through any crowd, or one that lasts would keep all suggestions from being asked for."""
    global _last_admitted
    if len(_in_progress) >= CROWD and time.monotonic() < _last_admitted + BETWEEN_ADMISSIONS:
        return True
    _last_admitted = time.monotonic()
    return False


def polls_give_way(view: View) -> View:
    """In a crowd, a poll is answered before even its session is read."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/work/"):
            return view(request)
        if request.method == "GET" and "poll" in request.GET and _must_give_way():
            return unchanged(isBusy=True)
        _in_progress.add(threading.get_ident())
        try:
            # Saves that come at once end sooner one after the other than taking turns at the interpreter.
            with locks.in_line() if request.method == "POST" else nullcontext():
                return view(request)
        finally:
            _in_progress.discard(threading.get_ident())

    return middleware


def hold_poll(has_come: Callable[[], bool]) -> None:
    """Wait a moment for what a poll is after, if a thread can be spared. That costs far less than being asked again."""
    if not _seats.acquire(blocking=False):
        return
    _in_progress.discard(threading.get_ident())
    try:
        began = time.monotonic()
        while (waited := time.monotonic() - began) < LONGEST_WAIT:
            time.sleep(max(BETWEEN_LOOKS, waited / 6))
            if has_come():
                return
    finally:
        _seats.release()
