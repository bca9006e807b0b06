"""Backing up, restoring, and migrating safely. docs/backup.md describes the archive."""
