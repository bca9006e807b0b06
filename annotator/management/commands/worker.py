import os
import sys
import threading
import warnings
from typing import Any

from celery.exceptions import SecurityWarning
from django.core.management import CommandParser
from django.utils import timezone

from annotator import runner, worker
from annotator.management.base import PlainCommand
from annotator.models import Worker
from annotator.models.jobs import HEARTBEAT
from propaganda_app import celery

SECONDS_TO_SETTLE = 120


class Command(PlainCommand):
    help = "Run a Celery worker for one queue. `serve` starts both."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("queue", choices=celery.QUEUES)
        parser.add_argument("--supervised", action="store_true", help="exit when standard input closes")

    def handle(self, *, queue: str, supervised: bool, **options: Any) -> None:
        def beat() -> None:
            fields = {"queue": queue, "heartbeat": timezone.now()}
            Worker.objects.update_or_create(name=runner.worker_name(), defaults=fields)

        if queue == celery.BACKGROUND and hasattr(os, "nice"):
            os.nice(10)  # people wait for pages and suggestions, not for this
        if supervised:
            threading.Thread(target=_exit_with_launcher, daemon=True).start()
        # Celery warns root users against pickled messages, which this app does not accept.
        warnings.simplefilter("ignore", SecurityWarning)
        beat()
        with runner.repeating(beat, HEARTBEAT.total_seconds()):
            worker.describe_device()
            if queue == celery.BACKGROUND:  # at start-up, the other processes held it back
                timer = threading.Timer(SECONDS_TO_SETTLE, worker.describe_device)
                timer.daemon = True
                timer.start()
            # Threads, since fork breaks CUDA. The second lets an import through while a model trains.
            threads = 2 if queue == celery.BACKGROUND else 1
            celery.app.Worker(
                queues=[queue],
                pool_cls="threads",
                concurrency=threads,
                hostname=f"{queue}@{runner.worker_name()}",
                quiet=True,
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
            ).start()


def _exit_with_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
