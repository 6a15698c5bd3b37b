"""Writes a commit as a patch, and tries it on another commit, in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import pygit2

from tracker.upstreams.git import RepositoryError
from tracker.upstreams.repository import Repository


@dataclass(frozen=True, slots=True)
class _Hunk:
    old: bytes
    at_start: bool
    at_end: bool


@dataclass(frozen=True, slots=True)
class Diff:
    text: str
    files: dict[str, tuple[_Hunk, ...] | None]
    """None for a file that the patch creates."""


@lru_cache(maxsize=16)
def diff_of(repository: Repository, sha: str, choose: Callable[[list[str]], list[str]], limit: int) -> Diff:
    """Against the first parent, for the paths that `choose` keeps."""
    commit = repository.commit(sha)
    if commit.unreadable or not commit.parents:
        raise RepositoryError(commit.unreadable or "The commit has no parent to compare it with.")
    changed = repository.changed_files(commit.parents[0], sha)
    text, files = b"", {}
    for path in choose(list(changed)):
        old, new = (repository.blob(side, limit=limit * 4) if side else None for side in changed[path])
        patch = pygit2.Patch.create_from(old, new, old_as_path=path, new_as_path=path)
        text += patch.data
        if len(text) > limit or b"\0" in (old or b"")[:8000] + (new or b"")[:8000]:
            raise RepositoryError("The change is binary, or too large to offer as a patch.")
        files[path] = None if old is None else tuple(map(_hunk, patch.hunks))
    if not text or b"\0" in text or text.decode(errors="replace").encode() != text:
        raise RepositoryError("The change is empty, or is not UTF-8 text.")
    return Diff(text.decode(), files)


def conflicts(repository: Repository, diff: Diff, target: str) -> list[str]:
    """The files that `git apply` would refuse: each hunk's old lines must be there exactly, at any offset."""
    return [path for path, hunks in diff.files.items() if not _fits(hunks, repository.read(target, path))]


def _hunk(hunk: pygit2.DiffHunk) -> _Hunk:
    lines = [line for line in hunk.lines if line.origin in " +-"]
    old = b"".join(line.raw_content for line in lines if line.origin != "+")
    return _Hunk(old, at_start=hunk.old_start <= 1, at_end=lines[-1].origin != " ")


def _fits(hunks: tuple[_Hunk, ...] | None, content: bytes | None) -> bool:
    if hunks is None or content is None:
        return hunks is None and content is None
    content = b"\n" + content
    for hunk in hunks:
        old = b"\n" + hunk.old
        if old not in content or (hunk.at_start and not content.startswith(old)):
            return False
        if hunk.at_end and not content.endswith(old):
            return False
    return True
