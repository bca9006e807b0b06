"""Reaching the database, and speaking of it without its password."""

import time

from django.db import DatabaseError, connection

from annotator.backup import say
from ml.errors import Refusal

PATIENCE = 60  # seconds


def is_sqlite() -> bool:
    return connection.vendor == "sqlite"


def title() -> str:
    given = connection.settings_dict
    if is_sqlite():
        return f"The database {given['NAME']}"
    return f"The database “{given['NAME']}” at {given['HOST'] or 'localhost'}:{given['PORT'] or 5432}"


def reason(error: Exception) -> str:
    """The first line: PostgreSQL's later ones give advice, or quote a row."""
    return str(error).strip().partition("\n")[0].rpartition("failed: ")[2].rstrip(".")


def reach(*, wait: bool = False) -> None:
    deadline = time.monotonic() + (PATIENCE if wait and not is_sqlite() else 0)
    said = ""
    while True:
        try:
            return connection.ensure_connection()
        except DatabaseError as error:
            trouble = f"{title()} cannot be opened: {reason(error)}."
        if time.monotonic() >= deadline:
            raise Refusal(trouble)
        if trouble != said:
            said = trouble
            say(f"{trouble} Waiting up to {PATIENCE} s for it.")
        time.sleep(1)


def other_connections() -> int:
    """Of the same role, to the same PostgreSQL database. They may come from a server with another data folder."""
    if is_sqlite():
        return 0
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = session_user "
            "AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        return int(cursor.fetchone()[0])
