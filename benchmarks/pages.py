"""Times the overview, the queue and a fix's page at 500 and at 5,000 deployments, and one decision on all 5,000.

Run: python -m benchmarks.pages. It fails if a page takes more than twice as long on the larger fleet.
Fifty deployments are matched by the product, and the rest are copies of their rows. The database is SQLite.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import django
from django.core.management import call_command
from django.db import connection, transaction

SEED, SIZES, FIXES = 50, (500, 5000), 200
PAGES = ("/", "/queue/?tab=open", "/fixes/QF-2026-0002/?tab=open")
WORST_RATIO = 2
ROUNDS = 7


def seed(fleet: Any) -> None:
    contexts = ({"untrusted_templates": True, "isolation": "in-process sandbox"}, {"untrusted_templates": False}, {})
    for number in range(SEED):
        fleet.deploy(f"host-{number}", f"3.{12 + number % 2}.{number % 5}", **contexts[number % 3])
    fleet.version("3.12.9", candidate=True), fleet.version("3.13.9", candidate=True)
    for number in range(FIXES):
        fleet.fix(("3.12.9", "3.13.9") if number % 2 else ("3.13.9",), serious=number % 4 == 1, released=number % 50)


def grow(have: int, wanted: int) -> None:
    """Keeps the rows of one deployment together, as an import writes them."""
    with transaction.atomic(), connection.cursor() as cursor:
        for shift in range(have, wanted, SEED):
            copy(cursor, "deployment", "id", {"id": f"id + {shift}", "name": f"name || '-{shift}'"})
            for table in ("component", "finding"):
                copy(cursor, table, "deployment_id", {"id": "NULL", "deployment_id": f"deployment_id + {shift}"})
        cursor.execute(f"UPDATE tracker_tally SET count = count * {wanted // have}")


def copy(cursor: Any, table: str, key: str, changed: dict[str, str]) -> None:
    names = [row[1] for row in cursor.execute(f"PRAGMA table_info(tracker_{table})").fetchall()]
    values = ", ".join(changed.get(name, f'"{name}"') for name in names)
    cursor.execute(
        f"INSERT INTO tracker_{table} SELECT {values} FROM tracker_{table} WHERE {key} <= {SEED} ORDER BY {key}"
    )


def milliseconds(request: Callable[[], Any]) -> float:
    """Processor time, which other work on the machine disturbs less than it does the clock."""
    start = time.process_time()
    assert request().status_code in (200, 302)
    return (time.process_time() - start) * 1000


def measure() -> bool:
    # These need Django set up, on the scratch database.
    from tests.support.fleet import Fleet
    from tests.support.pages import Page, signed_in
    from tracker.models import Decision, Finding

    call_command("migrate", verbosity=0)
    fleet = Fleet()
    seed(fleet)
    client, times = signed_in(fleet.user()), {}
    for have, size in zip((SEED, *SIZES), SIZES, strict=False):
        grow(have, size)
        print(f"{size:,} deployments, {Finding.objects.count():,} findings", flush=True)
        for path in PAGES:
            times[path, size] = min(milliseconds(partial(client.get, path)) for _ in range(ROUNDS))
    ratios = {path: times[path, SIZES[1]] / times[path, SIZES[0]] for path in PAGES}
    for path, ratio in ratios.items():
        print(f"{path:32} {times[path, SIZES[0]]:5.0f} ms {times[path, SIZES[1]]:5.0f} ms  {ratio:.2f} times")
    form = Page(client, PAGES[2]).values("decide") | {"status": "accepted", "reason": "Measured"}
    took = milliseconds(lambda: client.post(PAGES[2], form))
    print(f"One request decided {Decision.objects.get().findings.count():,} findings in {took:,.0f} ms")
    return max(ratios.values()) <= WORST_RATIO


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(
            QUIETFIX_HOME=home, QUIETFIX_ALLOWED_HOSTS="testserver", DJANGO_SETTINGS_MODULE="tracker.settings"
        )
        django.setup()
        sys.exit(0 if measure() else 1)
