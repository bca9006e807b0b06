from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created


class AnnotatorConfig(AppConfig):
    name = "annotator"

    def ready(self) -> None:
        connection_created.connect(_plan_for_short_queries)


def _plan_for_short_queries(connection: BaseDatabaseWrapper, **_: object) -> None:
    """PostgreSQL overrates the access rules' subqueries. It would take longer to compile them than to run them, and
    prefer a parallel scan to an index.
    """
    if connection.vendor == "postgresql":
        connection.connection.execute("SET jit = off; SET max_parallel_workers_per_gather = 0")
