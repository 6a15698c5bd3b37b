"""Plays a scripted history, such as cpython.toml, into a repository and a folder of advisories."""

import json
import tomllib
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from tracker.operations.example.repository import Writer, writing_repository
from tracker.upstreams.profile import load_profile

Step = tuple[float, Callable[[], None]]
Change = dict[str, Any]


def write_upstream(name: str, folder: Path, now: datetime, *, until_days_ago: int = 0) -> tuple[Path, Path]:
    """Returns where the repository and the advisories are."""
    repository, advisories = folder / f"{name}.git", folder / f"{name}-advisories"
    advisories.mkdir(parents=True, exist_ok=True)
    with writing_repository(repository) as writer:
        for day, step in sorted(_Story(name, writer, advisories, now).steps(), key=lambda step: -step[0]):
            if day >= until_days_ago:
                step()
    return repository, advisories


class _Story:
    def __init__(self, name: str, writer: Writer, advisories: Path, now: datetime) -> None:
        self.script = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
        self.profile, self.writer, self.advisories, self.now = load_profile(name), writer, advisories, now
        self.cites_issues = bool(self.profile.note_paths)
        self.last_number: int = self.script["first_issue"]

    def steps(self) -> Iterator[Step]:
        branches, routine = self.script.get("branches", {}), self.script["routine"]
        oldest = max(release["day"] for release in self.script["releases"])
        first_day = max([oldest, *branches.values()]) + 30
        yield first_day, partial(self.begin, first_day)
        for branch, day in branches.items():
            yield day, partial(self.writer.branch, branch, "main")
        for release in self.script["releases"]:
            yield release["day"], partial(self.release, **release)
        for position, (path, subject) in enumerate(routine):
            day = (position + 0.5) * oldest / len(routine)
            yield day, partial(self.commit, day, subject, {path: f"# {subject}\n"})
        for change in self.script["change"]:
            yield from self.steps_of(change)

    def steps_of(self, change: Change) -> Iterator[Step]:
        if added := change.get("added"):
            files = {change["path"]: _side(change["diff"], "-")}
            yield added["day"], partial(self.commit, added["day"], added["subject"], files)
        yield change["day"], partial(self.merge, change)
        if advisory := change.get("advisory"):
            yield advisory["day"], partial(self.publish, change, **advisory)

    def begin(self, day: int) -> None:
        files = {one["path"]: _side(one["diff"], "-") for one in self.script["change"] if "added" not in one}
        self.writer.commit("main", self.at(day), "Start the example history\n", files)

    def commit(self, day: float, subject: str, files: dict[str, str]) -> None:
        self.writer.commit("main", self.at(day), f"{subject} (#{self.number()})\n", files)

    def release(self, tag: str, day: int, branch: str = "main") -> None:
        self.writer.commit(branch, self.at(day), f"Release {tag[1:]}\n", {"VERSION": tag})
        self.writer.tag(tag, branch)

    def merge(self, change: Change) -> None:
        at, issue, pull = self.at(change["day"]), self.number(), self.number()
        subject = f"gh-{issue}: {change['subject']}" if self.cites_issues else change["subject"]
        body = f"\n{change['body']}\n" if "body" in change else ""
        files = {change["path"]: _side(change["diff"], "+")}
        if "note" in change:
            section = change.get("section") or ("Core_and_Builtins" if _in_core(change["path"]) else "Library")
            files[f"Misc/NEWS.d/next/{section}/{at:%Y-%m-%d-%H-%M-%S}.gh-issue-{issue}.sample.rst"] = change["note"]
        change["commit"] = self.writer.commit("main", at, f"{subject} (#{pull})\n{body}", files)
        for branch in change.get("backports", ()):
            message = f"[{branch}] {subject} (GH-{pull}) (#{self.number()})\n{body}"
            trailer = f"\n(cherry picked from commit {change['commit']})\n"
            self.writer.commit(branch, at + timedelta(hours=1), message + trailer, files)

    def publish(self, change: Change, day: int, summary: str) -> None:
        name, published = f"EXAMPLE-{self.at(day).year}-{self.number()}", f"{self.at(day):%Y-%m-%dT%H:%M:%SZ}"
        fixed = {"type": "GIT", "repo": self.profile.url, "events": [{"introduced": "0"}, {"fixed": change["commit"]}]}
        record = {"id": name, "summary": summary, "published": published, "modified": published}
        (self.advisories / f"{name}.json").write_text(json.dumps(record | {"affected": [{"ranges": [fixed]}]}))

    def number(self) -> int:
        self.last_number += 1
        return self.last_number

    def at(self, day: float) -> datetime:
        return self.now - timedelta(days=day)


def _side(diff: str, sign: str) -> str:
    """The file before a change ("-") or after it ("+")."""
    return "".join(f"{line[1:]}\n" for line in diff.splitlines() if line[:1] in ("", " ", sign))


def _in_core(path: str) -> bool:
    return path.startswith(("Objects/", "Python/", "Parser/"))
