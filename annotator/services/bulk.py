"""Writing many rows without keeping other people waiting."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections, models, transaction
from django.utils import timezone

from annotator.models import Edit

Item = TypeVar("Item")

# A writer that waits for SQLite's one lock tries again after 1 to 25 ms at first, then after 50 and 100.
SECONDS_BETWEEN_TURNS = 0.03
FIRST_COUNT = 200  # rows
SECONDS_FOR_PEOPLE = 0.08  # the same, while they are at work
AT_WORK = timedelta(seconds=30)  # after a save
NEWEST_EDITS = 500  # among which to look for one from the editor
PARTS = 6


class Turns:
    """Transactions in a row, with a gap in which someone else's save gets SQLite's lock."""

    _next = 0.0  # on the monotonic clock
    _watched_until = 0.0

    def _are_people_saving(self) -> bool:
        if connection.vendor != "sqlite":
            return False
        newest = Edit.objects.order_by("-pk").values("pk")[:NEWEST_EDITS]
        if Edit.objects.filter(pk__in=newest, created_at__gt=timezone.now() - AT_WORK).exclude(tab="").exists():
            self._watched_until = time.monotonic() + AT_WORK.total_seconds()
        return time.monotonic() < self._watched_until

    def parts(self, batch: list[Item]) -> list[list[Item]]:
        """A turn for each. Small ones cost more in all, so they are only for while people work in the editor."""
        size = math.ceil(len(batch) / PARTS) if batch and self._are_people_saving() else len(batch)
        return [batch[start : start + size] for start in range(0, len(batch), size or 1)]

    @contextmanager
    def take(self) -> Iterator[None]:
        if connection.vendor == "sqlite":
            time.sleep(max(self._next - time.monotonic(), 0))
        with transaction.atomic():
            yield
        is_watched = time.monotonic() < self._watched_until
        self._next = time.monotonic() + (SECONDS_FOR_PEOPLE if is_watched else SECONDS_BETWEEN_TURNS)


class Growth:
    """Have PostgreSQL count its tables again each time that a load has grown fourfold.

    By itself it does so a minute later, and only after a tenth of a table has changed. Until then it plans for a new
    project as for one row, and a query of milliseconds can take minutes.
    """

    def __init__(self, *grown: type[models.Model]) -> None:
        self._tables = ", ".join(model._meta.db_table for model in grown)
        self._rows, self._due = 0, FIRST_COUNT

    def add(self, rows: int) -> None:
        self._rows += rows
        if self._rows >= self._due and connection.vendor == "postgresql":
            self._due = 4 * self._rows
            transaction.on_commit(self._count, robust=True)

    def _count(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {self._tables}")


def insert_like(model: models.Model, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert copies of an unsaved object that differ in the named fields.

    `bulk_create` prepares every field of every row, which was most of an import's time.
    """
    db = connections[DEFAULT_DB_ALIAS]
    fields = {one.attname: one for one in model._meta.concrete_fields if not one.primary_key or one.attname in names}
    varying = [fields.pop(name) for name in names]
    alike = [field.get_db_prep_save(field.pre_save(model, True), db) for field in fields.values()]
    plain = models.IntegerField | models.ForeignKey | models.TextField | models.BooleanField
    to_prepare = [(index, field) for index, field in enumerate(varying) if not isinstance(field, plain)]
    prepared = [[*row, *alike] for row in rows]
    for index, field in to_prepare:
        for row in prepared:
            row[index] = field.get_db_prep_value(row[index], db)
    table = db.ops.quote_name(model._meta.db_table)
    columns = [db.ops.quote_name(str(field.column)) for field in (*varying, *fields.values())]
    target = f"{table} ({', '.join(columns)})"
    with db.cursor() as cursor:
        if db.vendor == "postgresql":  # where executemany is a statement for each row
            with db.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in prepared:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", prepared)
