"""Writes changed standings with their history and tallies. Plain SQL: model instances are too slow for a fleet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Max

from tracker.models import Finding, FindingChange, LedgerEntry, Tally
from tracker.triage.state import COUNTED_FIELDS, Change, State

Item = TypeVar("Item")
TallyKey = tuple[Any, ...]

_FINDINGS = Finding._meta.db_table
_COLUMNS = ", ".join(State._fields)
_INSERT = (
    f"INSERT INTO {_FINDINGS} (fix_id, deployment_id, detected_at, {_COLUMNS}) "
    f"VALUES ({', '.join(['%s'] * (3 + len(State._fields)))})"
)
_UPDATE = f"UPDATE {_FINDINGS} SET {', '.join(f'{name} = %s' for name in State._fields)} WHERE id = %s"
_COPY_TO_HISTORY = (
    f"INSERT INTO {FindingChange._meta.db_table} (finding_id, at, entry_id, {_COLUMNS}) "
    f"SELECT id, %s, %s, {_COLUMNS} FROM {_FINDINGS} WHERE "
)


def chunks(items: Sequence[Item], size: int = 500) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def save_changes(changes: Sequence[Change], entry: LedgerEntry, now: datetime) -> None:
    """Call inside `ledger.entries.writing`, which keeps other writers out."""
    at = connection.ops.adapt_datetimefield_value(now)
    created = [change for change in changes if change.finding_id is None]
    updated = [change for change in changes if change.finding_id is not None]
    with connection.cursor() as cursor:
        if created:
            newest = Finding.objects.aggregate(newest=Max("pk"))["newest"] or 0
            cursor.executemany(_INSERT, [(one.fix_id, one.deployment_id, at, *one.new) for one in created])
            cursor.execute(_COPY_TO_HISTORY + "id > %s", [at, entry.pk, newest])
        for part in chunks(updated):
            cursor.executemany(_UPDATE, [(*one.new, one.finding_id) for one in part])
            marks = ", ".join(["%s"] * len(part))
            cursor.execute(_COPY_TO_HISTORY + f"id IN ({marks})", [at, entry.pk, *(one.finding_id for one in part)])
    shift: Counter[TallyKey] = Counter()
    for change in changes:
        shift[tally_key(change.fix_id, change.new)] += 1
        if change.old:
            shift[tally_key(change.fix_id, change.old)] -= 1
    shift_tallies(shift)


def tally_key(fix_id: int, state: State) -> TallyKey:
    return (fix_id, *state[: len(COUNTED_FIELDS)])


def shift_tallies(shift: Counter[TallyKey]) -> None:
    names = ("fix_id", *COUNTED_FIELDS)
    counts = {key: count for key, count in shift.items() if count}
    replaced = []
    for fix_ids in chunks(list({key[0] for key in counts})):
        for pk, count, *columns in Tally.objects.filter(fix__in=fix_ids).values_list("pk", "count", *names):
            if tuple(columns) in counts:
                counts[tuple(columns)] += count
                replaced.append(pk)
    for part in chunks(replaced):
        Tally.objects.filter(pk__in=part).delete()
    Tally.objects.bulk_create(
        (Tally(count=count, **dict(zip(names, key, strict=True))) for key, count in counts.items() if count),
        batch_size=1000,
    )
