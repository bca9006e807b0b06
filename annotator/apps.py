from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created


class AnnotatorConfig(AppConfig):
    name = "annotator"

    def ready(self) -> None:
        connection_created.connect(_without_jit)


def _without_jit(connection: BaseDatabaseWrapper, **_: object) -> None:
    """PostgreSQL overrates the access rules' subqueries, and would take longer to compile them than to run them."""
    if connection.vendor == "postgresql":
        connection.connection.execute("SET jit = off")
