"""The tables as a set of migrations leaves them. A database or an archive may be older than today's models."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

from django.apps.registry import Apps
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from annotator.backup import database
from ml.errors import Refusal

APP = "annotator"
DERIVED = ("annotator_articleterms", "annotator_spanterms")  # the search's indexes, which a restore makes anew


class Schema:
    def __init__(self, migrations: Iterable[str]) -> None:
        """Each is named as in `annotator.0001_initial`."""
        self.migrations = sorted(migrations)
        self._loader = MigrationLoader(None)
        known = {".".join(key): key for key in self._loader.graph.nodes}
        self.unknown = [name for name in self.migrations if name not in known]
        self._applied = [known[name] for name in self.migrations if name in known]
        self.is_behind = len(self._applied) < len(known)
        self.is_empty = not any(app == APP for app, _ in self._applied)

    @classmethod
    def stored(cls) -> Self:
        """The database's."""
        schema = cls(map(".".join, MigrationRecorder(connection).applied_migrations()))
        if schema.unknown:
            raise Refusal(
                f"{database.title()} is from a newer release, or from another program: it has the migration "
                f"{schema.unknown[0]}. Upgrade, or restore a backup into a new data folder and an empty database."
            )
        return schema

    @cached_property
    def apps(self) -> Apps:
        apps: Apps = self._loader.project_state(self._applied).apps
        return apps

    @cached_property
    def models(self) -> dict[str, type[Model]]:
        """By table. Those whose rows an archive holds."""
        models = self.apps.get_models(include_auto_created=True)
        found = {model._meta.db_table: model for model in models if model._meta.can_migrate(connection)}
        return {table: found[table] for table in sorted(found) if table not in DERIVED}

    def rows(self, model: str) -> Any:
        """A manager, of which nothing may be assumed that the first migration did not make."""
        return self.apps.get_model(APP, model)._base_manager

    def drop(self) -> None:
        """Tables that others keep in the same database stay."""
        own = {*self.models, *DERIVED, MigrationRecorder.Migration._meta.db_table}
        with connection.cursor() as cursor:
            for table in map(connection.ops.quote_name, sorted(own)):
                cursor.execute(f"DROP TABLE IF EXISTS {table}{'' if database.is_sqlite() else ' CASCADE'}")

    def create(self) -> None:
        """In a database that has none of the tables."""
        _apply(lambda name: name in self.migrations)


@contextmanager
def one_transaction() -> Iterator[None]:
    """In which migrations can run. On SQLite, foreign keys are checked only by them and by `check_constraints`."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


def apply_remaining() -> None:
    """As Django's `migrate` does, but inside `one_transaction`."""
    _apply(lambda name: True)
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


def between_migrations(action: str, *_: object) -> None:
    """An executor's callback. PostgreSQL alters no table that has checks pending from earlier in the transaction."""
    if action.endswith("apply_success") and not database.is_sqlite():
        connection.check_constraints()


def _apply(is_wanted: Callable[[str], bool]) -> None:
    executor = MigrationExecutor(connection, between_migrations)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    executor.migrate([], [step for step in plan if is_wanted(str(step[0]))])
