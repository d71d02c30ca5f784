"""Freezes every version that has left draft, and fills the library after migrations."""

from typing import Any

from django.apps import apps
from django.db import connection
from django.db.models.signals import post_migrate

from cohorts import guards
from instruments.models import Instrument, InstrumentVersion
from instruments.versions import load_library

guards.register(
    guards.Guard(
        InstrumentVersion,
        when="OLD.status <> 'draft'",
        mutable=("status", "series", "published_at"),
        # A version can be retired and brought back. A pilot gets its date and series once, when it is published.
        also_refuse="""
            NEW.status NOT IN (
                OLD.status, 'retired', CASE WHEN NEW.published_at IS NULL THEN 'pilot' ELSE 'published' END
            )
            OR (
                NOT (OLD.status = 'pilot' AND NEW.status = 'published')
                AND (
                    OLD.series <> NEW.series
                    OR (OLD.published_at IS NULL) <> (NEW.published_at IS NULL)
                    OR OLD.published_at <> NEW.published_at
                )
            )
        """,
    )
)


def fill_library(**signal: Any) -> None:
    """Unless the database was migrated only part of the way, or backwards."""
    tables = connection.introspection.table_names()
    with connection.cursor() as cursor:
        for meta in (Instrument._meta, InstrumentVersion._meta):
            found = (
                connection.introspection.get_table_description(cursor, meta.db_table)
                if meta.db_table in tables
                else []
            )
            if {field.column for field in meta.concrete_fields} != {column.name for column in found}:
                return
    load_library()


post_migrate.connect(fill_library, sender=apps.get_app_config("instruments"))
