"""A fresh installation that watches CPython and vLLM, both on the clock of CPython's period."""

import argparse
import os
import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from io import StringIO
from pathlib import Path

import django
from django.core.management import call_command
from django.db import connection

from benchmarks import fleet
from benchmarks.histories import History

MONTH = timedelta(days=30)
SECURITY_ONLY, MAINTAINED = r"3\.6", r"3\.7"


@dataclass
class Spent:
    seconds: float = 0
    processor_seconds: float = 0
    """With git's and the sync's helper processes, and without a database server's."""

    @property
    def cost(self) -> float:
        """SQLite works in this process, and other work disturbs processor time less than it does the clock."""
        return self.processor_seconds if connection.vendor == "sqlite" else self.seconds


class World:
    def __init__(self, home: Path, options: argparse.Namespace, size: int) -> None:
        self.home = home
        self.start = datetime.combine(options.start, datetime.min.time(), UTC) + timedelta(hours=6)
        self.histories = {
            "cpython": History(home / "cpython", options.cpython, lines=r"3\.[5-9]"),
            "vllm": History(home / "vllm", options.vllm, earlier_by=options.vllm_start - options.start),
        }
        self.hosts = fleet.invent(size, self._versions())

    def watch(self) -> None:
        for name, history in self.histories.items():
            command("source", "add", name, f"--url={history.path}")

    def wind(self, moment: datetime) -> None:
        for history in self.histories.values():
            history.wind(moment)

    def import_inventory(self, first: int | None = None) -> None:
        fleet.write_inventory(self.hosts[:first], self.home / "fleet.csv")
        command("inventory", "import", str(self.home / "fleet.csv"))

    def _versions(self) -> dict[str, dict[str, int]]:
        """Four in five run one of the last three releases of 3.6. vLLM is one to four months old."""
        old, new = (self.histories["cpython"].releases(self.start, line) for line in (SECURITY_ONLY, MAINTAINED))
        vllm = [self.histories["vllm"].releases(self.start - months * MONTH)[0] for months in (1, 2, 3, 4)]
        return {
            "cpython": dict(zip([*old[:3], *new[:2]], (25, 40, 15, 10, 10), strict=True)),
            "vllm": dict(zip(vllm, (15, 40, 30, 15), strict=True)),
        }


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cpython", type=Path, help="a clone of CPython")
    parser.add_argument("vllm", type=Path, help="a clone of vLLM")
    parser.add_argument("--start", type=date.fromisoformat, default="2019-09-30", help="CPython's first day")
    parser.add_argument("--vllm-start", type=date.fromisoformat, default="2025-04-28", help="vLLM's first day")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the installation")
    return parser


def install(home: Path, database_url: str = "") -> None:
    """Starts Django on this home alone, whatever the environment points at."""
    home.mkdir(parents=True, exist_ok=True)
    for name in list(os.environ):
        if name.startswith("QUIETFIX_") or name in ("REDIS_URL", "EMAIL_URL"):
            del os.environ[name]
    os.environ.update(QUIETFIX_HOME=str(home), DATABASE_URL=database_url, DJANGO_SETTINGS_MODULE="tracker.settings")
    django.setup()


def command(*words: str) -> str:
    output = StringIO()
    call_command(*words, stdout=output, stderr=output)
    return output.getvalue()


@contextmanager
def timed() -> Iterator[Spent]:
    spent, began, used = Spent(), time.perf_counter(), _processor_seconds()
    yield spent
    spent.seconds, spent.processor_seconds = time.perf_counter() - began, _processor_seconds() - used


def _processor_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)
