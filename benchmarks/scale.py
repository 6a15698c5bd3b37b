"""Times the pages at 500 and at 5,000 deployments, with real history and the real matching.

    python -m benchmarks.scale CPYTHON_CLONE VLLM_CLONE

It fails if the larger fleet makes a page more than twice as slow, or makes it run more queries.
docs/benchmarks.md has the method.
"""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import time_machine
from django.apps import apps
from django.db import connection
from django.db.models import Sum
from django.test.utils import CaptureQueriesContext

from benchmarks.manager import ACCEPTANCE, Manager
from benchmarks.world import World, arguments, command, install, timed

WORST_RATIO = 2
ROUNDS = 15


class Site:
    """One size of fleet. Each lives in a process of its own, because Django has one database to a process."""

    current: "Site"

    def __init__(self, home: Path, options: argparse.Namespace, size: int, database_url: str) -> None:
        install(home, database_url)
        self.world = World(home, options, size)
        time_machine.travel(self.world.start).start()
        self.world.wind(self.world.start)
        self.world.watch()
        self.manager = Manager()
        self.manager.sign_in()
        # A few deployments bring every version, so that the timed import has nothing left to judge.
        self.world.import_inventory(100)
        command("sync")
        Site.current = self

    def import_fleet(self) -> dict[str, float]:
        with timed() as first:
            self.world.import_inventory()
        with timed() as again:
            self.world.import_inventory()
        tallies = apps.get_model("tracker", "Tally").objects
        widest = tallies.values("fix__public_id").annotate(size=Sum("count")).order_by("-size", "fix__public_id")
        self.fix = f"/fixes/{widest[0]['fix__public_id']}/"
        return {"import and match": first.cost, "import again": again.cost}

    def findings(self) -> int:
        return apps.get_model("tracker", "Finding").objects.count()

    def show(self, page: str) -> tuple[float, int]:
        address = {"overview": "/", "queue": "/queue/?tab=all", "fix": f"{self.fix}?tab=all"}[page]
        with CaptureQueriesContext(connection) as queries, timed() as spent:
            self.manager.fetch(address)
        return spent.cost, len(queries)

    def decide(self) -> dict[str, float]:
        """One request records the decision. The time includes the page that follows it."""
        form = self.manager.open(self.fix)
        with timed() as spent:
            self.manager.send(form, "decide", **ACCEPTANCE)
        decided = apps.get_model("tracker", "Decision").objects.get().findings.count()
        if decided != len(self.world.hosts):
            raise RuntimeError(f"The decision covers {decided} of {len(self.world.hosts)} deployments.")
        return {"decide one fix on every deployment": spent.cost}

    def clear_the_overview(self) -> dict[str, float]:
        self.manager.work()
        return {f"slowest {kind}": seconds for kind, seconds in self.manager.slowest.items()}


def _start(*parameters: Any) -> None:
    Site(*parameters)


def _call(method: Callable[..., Any], *parameters: Any) -> Any:
    return method(Site.current, *parameters)


def on_each(sites: Sequence[ProcessPoolExecutor], method: Callable[..., Any], *parameters: Any) -> list[Any]:
    """One after the other, so that neither disturbs the other's time."""
    return [site.submit(_call, method, *parameters).result() for site in sites]


def compare_pages(sites: Sequence[ProcessPoolExecutor], when: str) -> bool:
    held = True
    for page in ("overview", "queue", "fix"):
        seconds, queries = defaultdict(list), {}
        for _ in range(ROUNDS):
            for place, (taken, count) in enumerate(on_each(sites, Site.show, page)):
                seconds[place].append(taken)
                queries[place] = count
        small, large = (statistics.median(times) * 1000 for times in seconds.values())
        holds = large <= WORST_RATIO * small and queries[1] <= queries[0]
        print(
            f"{f'{page}, {when}':<36} {small:>7.0f} ms {large:>7.0f} ms  ratio {large / small:.2f}, "
            f"queries {queries[0]} and {queries[1]}{'' if holds else ' MISSED'}"
        )
        held &= holds
    return held


def compare_acts(sites: Sequence[ProcessPoolExecutor], method: Callable[[Site], dict[str, float]]) -> None:
    small, large = on_each(sites, method)
    for name in large:
        print(f"{name:<36} {small[name]:>8.1f} s {large[name]:>8.1f} s")


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=(500, 5000))
    parser.add_argument("--databases", nargs=2, default=("", ""), metavar="URL", help="two empty PostgreSQL databases")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        sites = [stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for _ in options.sizes]
        starting = [
            site.submit(_start, (options.keep or Path(scratch)) / str(size), options, size, url)
            for site, size, url in zip(sites, options.sizes, options.databases, strict=True)
        ]
        for start in starting:
            start.result()
        print("{:<36} {:>10,} {:>10,}".format("deployments", *options.sizes))
        compare_acts(sites, Site.import_fleet)
        print("{:<36} {:>10,} {:>10,}".format("findings", *on_each(sites, Site.findings)))
        held = compare_pages(sites, "nothing decided")
        compare_acts(sites, Site.decide)
        compare_acts(sites, Site.clear_the_overview)
        held &= compare_pages(sites, "all decided")
    return int(not held)


if __name__ == "__main__":
    sys.exit(main())
