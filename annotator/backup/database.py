"""Reaching the database, and speaking of it without its password."""

import logging
import time

from django.db import DatabaseError, connection

from ml.errors import Refusal

logger = logging.getLogger(__name__)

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
            logger.warning("%s Waiting up to %s s for it.", said := trouble, PATIENCE)
        time.sleep(1)
