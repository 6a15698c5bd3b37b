"""Real histories as they stood at a past moment. The repositories that are given are only read."""

import hashlib
import re
import struct
import subprocess
import zlib
from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

_MAIN = ("master", "main")
_DATE = re.compile(rb"^((?:author|committer) .*> )(\d+)", re.MULTILINE)
_SHA = re.compile(rb"\b[0-9a-f]{40}\b")


@dataclass(frozen=True)
class Step:
    """A ref's value from a moment on."""

    at: float
    sha: str


class History:
    """A repository that borrows a real one's objects, and whose refs `wind` sets to those of any moment."""

    def __init__(self, path: Path, real: Path, *, lines: str = "", earlier_by: timedelta = timedelta(0)) -> None:
        self.path, self.real = path, real.resolve()
        branches = self._branches(lines)
        self._git("init", "--bare", "--initial-branch", next(iter(branches)))
        objects = git(self.real, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (path / "objects/info/alternates").write_bytes(objects)
        self._refs = {f"refs/heads/{name}": self._steps(ref) for name, ref in branches.items()} | self._tags()
        if earlier_by:
            self._move_back(int(earlier_by.total_seconds()))

    def wind(self, moment: datetime) -> None:
        commands = []
        for name, steps in self._refs.items():
            reached = bisect_right(steps, moment.timestamp(), key=lambda step: step.at)
            commands.append(f"update {name} {steps[reached - 1].sha}\n" if reached else f"delete {name}\n")
        self._git("update-ref", "--stdin", feed="".join(commands).encode())

    def releases(self, moment: datetime, line: str = r"\d+\.\d+") -> list[str]:
        """The final releases that were out by then, newest first."""
        tagged = ((steps[0].at, name.removeprefix("refs/tags/v")) for name, steps in self._refs.items())
        final = re.compile(rf"{line}\.\d+(\.post\d+)?")
        return [name for at, name in sorted(tagged, reverse=True) if at <= moment.timestamp() and final.fullmatch(name)]

    def _git(self, *arguments: str, feed: bytes = b"") -> bytes:
        return git(self.path, *arguments, feed=feed)

    def _branches(self, lines: str) -> dict[str, str]:
        """Main comes first. CPython turns the branch of a line that has ended into a tag."""
        refs = git(self.real, "for-each-ref", "--format=%(refname)", "refs/tags", "refs/heads").decode().split()
        named = {ref.split("/", 2)[2]: ref for ref in reversed(refs)}
        main = next(name for name in _MAIN if name in named)
        return {main: named[main]} | {name: ref for name, ref in named.items() if lines and re.fullmatch(lines, name)}

    def _steps(self, ref: str) -> list[Step]:
        """A commit arrives no sooner than its parent. A line begins with its first commit that main lacks."""
        on_main = ref.rpartition("/")[2] in _MAIN
        main = [] if on_main else [f"^{next(iter(self._branches('').values()))}"]
        steps, at = [], 0
        for line in git(self.real, "rev-list", "--first-parent", "--reverse", "--timestamp", ref, *main).splitlines():
            made, sha = line.decode().split()
            at = max(at, int(made))
            steps.append(Step(at, sha))
        return steps

    def _tags(self) -> dict[str, list[Step]]:
        listed = git(self.real, "for-each-ref", "--format=%(refname) %(creatordate:unix) %(objectname)", "refs/tags/v*")
        rows = (line.split() for line in listed.decode().splitlines())
        return {name: [Step(int(made), sha)] for name, made, sha in rows if "+" not in name}

    def _move_back(self, seconds: int) -> None:
        """Copies every commit with earlier dates. Trees stay, and a hash in a message follows its commit."""
        tips = "".join(f"{steps[-1].sha}^{{commit}}\n" for steps in self._refs.values()).encode()
        shas = git(self.real, "rev-list", "--reverse", "--topo-order", "--stdin", feed=tips)
        stream, start = git(self.real, "cat-file", "--batch", feed=shas), 0
        moved: dict[bytes, bytes] = {}
        copies = []
        for sha in shas.split():
            body_at = stream.index(b"\n", start) + 1
            end = body_at + int(stream[start:body_at].split()[2])
            copy = _DATE.sub(lambda found: b"%s%d" % (found[1], int(found[2]) - seconds), stream[body_at:end], count=2)
            copies.append(_SHA.sub(lambda found: moved.get(found[0], found[0]), copy))
            name = hashlib.sha1(b"commit %d\0%s" % (len(copies[-1]), copies[-1]), usedforsecurity=False)
            moved[sha], start = name.hexdigest().encode(), end + 1
        self._git("index-pack", "--stdin", feed=_pack(copies))
        peeled = git(self.real, "cat-file", "--batch-check=%(objectname)", feed=tips).split()
        moved |= {steps[-1].sha.encode(): moved[sha] for steps, sha in zip(self._refs.values(), peeled, strict=True)}
        for steps in self._refs.values():
            steps[:] = [Step(step.at - seconds, moved[step.sha.encode()].decode()) for step in steps]


def git(repository: Path, *arguments: str, feed: bytes = b"") -> bytes:
    folder = repository / ".git" if (repository / ".git").exists() else repository
    return subprocess.run(["git", "--git-dir", folder, *arguments], input=feed, check=True, capture_output=True).stdout


def _pack(commits: list[bytes]) -> bytes:
    """Git's pack format: each object is its type and size, seven bits at a time, and then its deflated text."""
    pack = bytearray(b"PACK" + struct.pack(">II", 2, len(commits)))
    for commit in commits:
        byte, rest = 0x10 | len(commit) & 0x0F, len(commit) >> 4
        while rest:
            pack.append(byte | 0x80)
            byte, rest = rest & 0x7F, rest >> 7
        pack += bytes([byte]) + zlib.compress(commit)
    return bytes(pack) + hashlib.sha1(pack, usedforsecurity=False).digest()
