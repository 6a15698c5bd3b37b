"""Triggers by which the database itself refuses to change the record."""

from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

APPEND_ONLY = ("tracker_ledgerentry", "tracker_decision", "tracker_decision_findings", "tracker_findingchange")
_REFUSAL = "quietfix: this table is append-only"


def install_guards(using: str = DEFAULT_DB_ALIAS, **_signal: Any) -> None:
    connection = connections[using]
    tables = [table for table in APPEND_ONLY if table in connection.introspection.table_names()]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "CREATE OR REPLACE FUNCTION tracker_refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
                f"$$ BEGIN RAISE EXCEPTION '{_REFUSAL}' USING ERRCODE = 'integrity_constraint_violation'; END $$"
            )
            for table in tables:
                cursor.execute(
                    f"CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
                    "FOR EACH STATEMENT EXECUTE FUNCTION tracker_refuse_change()"
                )
            return
        for table in tables:
            for act in ("update", "delete"):
                cursor.execute(
                    f"CREATE TRIGGER IF NOT EXISTS {table}_no_{act} BEFORE {act} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
                )
            key = connection.introspection.get_primary_key_column(cursor, table)
            # REPLACE deletes the old row without firing its trigger.
            cursor.execute(
                f"CREATE TRIGGER IF NOT EXISTS {table}_no_replace BEFORE INSERT ON {table} "
                f"WHEN EXISTS (SELECT 1 FROM {table} WHERE {key} = NEW.{key}) "
                f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
            )
