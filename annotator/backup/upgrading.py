"""No existing database is migrated without a backup."""

from collections.abc import Iterator
from contextlib import contextmanager

from annotator.backup import guard, say, shelf
from annotator.backup.schema import Schema, apply_remaining, one_transaction
from ml.errors import Refusal


@contextmanager
def safely(schema: Schema, *, wait: bool = False) -> Iterator[None]:
    """In a turn: back up, then run all of the block's migrations or none, so that the old release can go on.

    An older server must be gone first: what it saved after the backup would be in none.
    """
    with guard.alone("before this release migrates the database", wait=wait):
        if not schema.is_empty:
            shelf.clear_drafts()
            path = shelf.new_path(shelf.BEFORE_UPGRADE)
            say(f"Backing up to {path} before the database is migrated.")
            try:
                index = shelf.save(path)
            except Refusal as refusal:
                raise Refusal(f"{refusal} The database was not migrated.") from None
            shelf.thin_upgrades(path, index)
        with one_transaction():
            yield


def bring_up_to_date(*, wait: bool = False) -> None:
    with guard.turn(wait=wait):
        if (schema := Schema.stored()).is_behind:
            with safely(schema, wait=wait):
                apply_remaining()
        guard.join()
