from contextlib import nullcontext
from typing import Any

from django.core.management.commands import migrate

from annotator.backup import guard, upgrading
from annotator.backup.schema import Schema, between_migrations
from annotator.management.base import PlainCommand


class Command(PlainCommand, migrate.Command):
    help = "Django's `migrate`, after a backup of an existing database. Other commands migrate by themselves."

    def handle(self, *args: Any, **options: Any) -> None:
        with guard.turn():
            schema = Schema.stored()
            only_looks = options["plan"] or options["check_unapplied"]
            may_change = (schema.is_behind or options["migration_name"]) and not only_looks
            with upgrading.safely(schema) if may_change else nullcontext():
                super().handle(*args, **options)

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        between_migrations(action)
        super().migration_progress_callback(action, migration, fake)
