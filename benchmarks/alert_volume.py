"""Counts the messages that 91 days of real history send about 200 deployments, when nobody decides anything.

    python -m benchmarks.alert_volume CPYTHON_GIT_DIR VLLM_GIT_DIR [--home FOLDER]

Both histories advance a day at a time, each through its own period. The repositories are only read.
"""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import django
import time_machine
from django.core.management import call_command

from tests.support.http import LoopbackServer, Reply

DAYS = 91


@dataclass(frozen=True)
class Upstream:
    name: str
    start: datetime
    branches: tuple[str, ...]
    versions: tuple[str, ...]


CPYTHON = Upstream(
    "cpython", datetime(2019, 3, 1, 6, tzinfo=UTC), ("master", "3.7", "3.6"), ("3.6.8", "3.6.7", "3.7.2")
)
VLLM = Upstream("vllm", datetime(2025, 4, 24, 6, tzinfo=UTC), ("main",), ("0.8.2", "0.8.3", "0.8.4"))


def git(repository: Path, *arguments: str, feed: str = "") -> str:
    command = ["git", "--git-dir", str(repository), *arguments]
    return subprocess.run(command, input=feed, check=True, capture_output=True, text=True).stdout.strip()


def wind(copy: Path, real: Path, upstream: Upstream, day: int) -> None:
    """Gives a repository that borrows the real one's objects the refs of that day."""
    if not copy.exists():
        git(copy, "init", "--bare", "--initial-branch", upstream.branches[0])
        (copy / "objects/info/alternates").write_text(f"{real.resolve()}/objects\n")
    moment = int((upstream.start + timedelta(days=day)).timestamp())
    refs = {
        f"refs/heads/{branch}": git(real, "rev-list", "-1", "--first-parent", f"--before={moment}", f"heads/{branch}")
        for branch in upstream.branches
    }
    tags = git(real, "for-each-ref", "--format=%(refname) %(objectname) %(creatordate:unix)", "refs/tags/v*")
    refs |= {name: sha for name, sha, made in map(str.split, tags.splitlines()) if int(made) <= moment}
    git(copy, "update-ref", "--stdin", feed="".join(f"update {name} {sha}\n" for name, sha in refs.items()))


def inventory() -> str:
    """One host in ten renders untrusted templates in process; one in two runs vLLM with a tool-call parser."""
    rows = ["deployment,environment,owner,runtime,version,untrusted_templates,isolation,tool_call_parser"]
    for number in range(200):
        context = "yes,in-process sandbox" if number % 10 == 0 else "no,hardened container"
        parser = ("hermes", "mistral", "llama3_json", "pythonic")[number // 2 % 4] if number % 2 else ""
        for upstream in (CPYTHON, VLLM)[: 1 + number % 2]:
            host = f"host-{number:03},production,team-{number % 7}@example.com"
            rows.append(f"{host},{upstream.name},{upstream.versions[number % 3]},{context},{parser}")
    return "\n".join(rows)


def replay(home: Path, repositories: dict[Upstream, Path], server: LoopbackServer) -> None:
    (home / "fleet.csv").write_text(inventory())
    for day in range(DAYS + 1):
        with time_machine.travel(VLLM.start + timedelta(days=day)) as clock:
            for upstream, real in repositories.items():
                wind(home / upstream.name, real, upstream, day)
            if day == 0:
                set_up(home, server)
            if day % 7 == 0:
                call_command("inventory", "import", home / "fleet.csv")
            call_command("sync")
            call_command("alerts", "send")
            clock.shift(timedelta(hours=3))
            call_command("alerts", "send")


def set_up(home: Path, server: LoopbackServer) -> None:
    for upstream in (CPYTHON, VLLM):
        since = (upstream.start - timedelta(days=60)).date()
        call_command("source", "add", upstream.name, f"--url={home / upstream.name}", f"--since={since}")
    call_command("channel", "add", "default", "--slack", f"{server.url}/default", "--default-rules")
    call_command("channel", "add", "everything", "--slack", f"{server.url}/everything")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cpython", type=Path)
    parser.add_argument("vllm", type=Path)
    parser.add_argument("--home", type=Path, help="an empty folder in which to keep the result")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, LoopbackServer() as server:
        home = options.home or Path(scratch)
        home.mkdir(exist_ok=True)
        for name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL"):
            os.environ.pop(name, None)
        os.environ.update(QUIETFIX_HOME=str(home), DJANGO_SETTINGS_MODULE="tracker.settings")
        django.setup()
        server.reply("*", Reply(body="ok"))
        replay(home, {CPYTHON: options.cpython, VLLM: options.vllm}, server)
    for channel in ("default", "everything"):
        subjects = [request.json["text"] for request in server.requests if request.path == f"/{channel}"]
        digests = sum(subject.startswith("Daily digest") for subject in subjects)
        at_once = len(subjects) - digests
        print(f"{channel}: {at_once} at once ({at_once * 7 / DAYS:.1f} a week), {digests} digests")


if __name__ == "__main__":
    main()
