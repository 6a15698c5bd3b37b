"""Scores the real `quietfix exposure` against a model-labelled key.

    python -m benchmarks.verdicts KEY.tsv --clone RUNTIME=GIT_DIR... [--misses]

Only the runtimes with a clone are scored. The exit status is 1 where a target is missed.
"""

import argparse
import csv
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.cli import Cli

WATCHED_SINCE = {
    "cpython": "2017-12-01",
    "expat": "2019-01-01",
    "jinja": "2019-01-01",
    "ollama": "2024-01-01",
    "redis": "2020-12-01",
    "vllm": "2024-12-01",
}
LEAST_RIGHT, MOST_FALSELY_SAFE = 0.96, 0.005

Case = dict[str, str]


def answers(runtime: str, clone: str, cases: list[Case]) -> list[tuple[Case, Case]]:
    with tempfile.TemporaryDirectory() as home:
        cli = Cli(home)
        cli.run("source", "add", runtime, "--url", clone, "--since", WATCHED_SINCE[runtime])
        cli.run("sync")
        commits = {f"--commit={case['commit']}" for case in cases}
        found = cli.json("exposure", runtime, *{case["version"] for case in cases}, *commits)
    by_question = {(answer["commit"], answer["version"]): answer for answer in found}
    return [(case, by_question[case["commit"], case["version"]]) for case in cases]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("key", type=Path)
    parser.add_argument("--clone", action="append", required=True, metavar="RUNTIME=GIT_DIR")
    parser.add_argument("--misses", action="store_true", help="list them; a key that was read this way is tuned on")
    options = parser.parse_args()
    with options.key.open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    outcomes: Counter[tuple[str, str]] = Counter()
    for runtime, _, clone in (given.partition("=") for given in options.clone):
        if not (own := [case for case in cases if case["runtime"] == runtime]):
            parser.error(f"The key has no case of {runtime!r}.")
        scored = answers(runtime, clone, own)
        outcomes.update((case["expected"], answer["verdict"]) for case, answer in scored)
        misses = [(case, answer) for case, answer in scored if case["expected"] != answer["verdict"]]
        print(f"{runtime}: {len(own) - len(misses)} of {len(own)}")
        for case, answer in misses if options.misses else ():
            print(f"  {case['commit'][:12]} {case['version']}: {case['note']}\n    {answer['reason']}")

    total = outcomes.total()
    right = sum(count for (expected, verdict), count in outcomes.items() if expected == verdict)
    falsely_safe = outcomes["affected", "fixed"] + outcomes["affected", "not_affected"]
    for (expected, verdict), count in sorted(outcomes.items()):
        print(f"{expected:<13} called {verdict:<13}{count:5}")
    print(f"Right: {right} of {total}, {right / total:.1%} (at least {LEAST_RIGHT:.0%})")
    print(f"Falsely safe: {falsely_safe}, {falsely_safe / total:.1%} (at most {MOST_FALSELY_SAFE:.1%})")
    sys.exit(right < LEAST_RIGHT * total or falsely_safe > MOST_FALSELY_SAFE * total)


if __name__ == "__main__":
    main()
