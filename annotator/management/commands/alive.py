import socket
from typing import Any

from django.core.management import CommandParser

from annotator.management.base import PlainCommand
from annotator.models import Sweeper, Worker
from ml.errors import Refusal
from propaganda_app.celery import QUEUES


class Command(PlainCommand):
    help = "Exit with status 1 unless a worker on this host, or any sweeper, has a recent heartbeat. For health checks."
    requires_system_checks = ()  # they load every view

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("role", choices=[*QUEUES, "sweeper"])

    def handle(self, *, role: str, **options: Any) -> None:
        if role == "sweeper":
            if not Sweeper.objects.alive().exists():
                raise Refusal("No sweeper has a recent heartbeat.")
        elif not Worker.objects.alive(role).filter(name__startswith=f"{socket.gethostname()}:").exists():
            raise Refusal(f"No {role} worker on this host has a recent heartbeat.")
