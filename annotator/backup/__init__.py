"""Backing up, restoring, and migrating safely. docs/backup.md describes the archive."""

import sys


def say(line: str) -> None:
    """Not on standard output, which may carry an archive or an export."""
    print(line, file=sys.stderr, flush=True)
