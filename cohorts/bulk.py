"""Storing many new rows at once."""

import json
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.db.models import JSONField, Model

FEWEST_TO_COPY = 20


def insert(rows: Sequence[Model]) -> None:
    """`bulk_create` for rows of one model. PostgreSQL takes them by COPY, which spares Django's work on each value.

    The values must already be of their fields' types.
    """
    if not rows:
        return
    if connection.vendor != "postgresql" or len(rows) < FEWEST_TO_COPY:
        type(rows[0])._base_manager.bulk_create(rows, batch_size=1000)
        return
    options: Any = rows[0]._meta
    names = ", ".join(f'"{field.column}"' for field in options.concrete_fields)
    readers = [_reader(field) for field in options.concrete_fields]
    with transaction.mark_for_rollback_on_error(), connection.cursor() as cursor:
        if options.auto_field:
            cursor.execute(
                "SELECT nextval(pg_get_serial_sequence(%s, %s)) FROM generate_series(1, %s)",
                [options.db_table, options.pk.column, len(rows)],
            )
            for row, (key,) in zip(rows, cursor.fetchall(), strict=True):
                row.pk = key
        with (
            connection.wrap_database_errors,
            cursor.copy(f'COPY "{options.db_table}" ({names}) FROM STDIN') as copy,
        ):
            for row in rows:
                copy.write_row([read(row) for read in readers])
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def _reader(field: Any) -> Callable[[Model], Any]:
    value_of = attrgetter(field.attname)

    def key_of_related(row: Model) -> Any:
        """It may have been stored since it was assigned."""
        if value_of(row) is None and (related := field.get_cached_value(row, None)) is not None:
            setattr(row, field.name, related)
        return value_of(row)

    def as_json(row: Model) -> str | None:
        return None if value_of(row) is None else json.dumps(value_of(row), cls=field.encoder)

    if field.is_relation:
        return key_of_related
    if getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False):
        return lambda row: field.pre_save(row, True)
    return as_json if isinstance(field, JSONField) else value_of
