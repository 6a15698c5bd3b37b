"""Writes many rows at once, without the cost of the model instances and statements that `bulk_create` builds."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model


def write_rows(
    model: type[Model], rows: Sequence[Mapping[str, Any]], *, key: Sequence[str] = (), **shared: Any
) -> None:
    """All rows have the same fields, named as attributes. One whose `key` is stored overwrites those fields."""
    if not rows:
        return
    database = connections[DEFAULT_DB_ALIAS]
    quote = database.ops.quote_name
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    varying = [field for field in fields if field.attname in rows[0]]
    fixed = [field for field in fields if field not in varying]
    constants = [field.get_db_prep_save(shared.get(field.attname, field.get_default()), database) for field in fixed]
    columns = [quote(field.attname) for field in (*varying, *fixed)]
    sql = (
        f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"
    )
    if key:
        updates = ", ".join(
            f"{quote(name)} = EXCLUDED.{quote(name)}" for name in (*rows[0], *shared) if name not in key
        )
        sql += f" ON CONFLICT ({', '.join(map(quote, key))}) DO UPDATE SET {updates}"
    values = [[field.get_db_prep_save(row[field.attname], database) for field in varying] + constants for row in rows]
    with database.cursor() as cursor:
        cursor.executemany(sql, values)
