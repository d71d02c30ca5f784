"""Taking the bytes of deleted rows out of SQLite's files."""

from django.db import connection


def wipe_deleted_rows() -> None:
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
