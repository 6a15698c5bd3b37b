"""Streams many commits with their diffs through one git process."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from tracker.upstreams import git
from tracker.upstreams.changes import ChangeKind, Commit, FileChange, Hunk
from tracker.upstreams.git import GitFailed, as_text
from tracker.upstreams.repository import Repository

FILE_LIMIT = 200_000
COMMIT_LIMIT = 2_000_000
LISTING_LIMIT = 4_000_000

_DIFF = ("diff-tree", "--stdin", "--always", "--root", "-r", "--raw", "--no-ext-diff", "--no-textconv")
_WITH_PATCH = ("-p", "-M", "-l100")
_KINDS: dict[str, ChangeKind] = {"A": "added", "D": "deleted", "R": "renamed"}
# No line of a hunk can look like either: each starts with a space, a sign or a backslash.
_BOUNDARY = re.compile(rb"\n(?=diff --git |[0-9a-f]{40}\n)")
_BOUNDARY_LENGTH = 42
_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)")


def read_commits(
    repository: Repository, shas: Iterable[str], *, skip: Sequence[str] = (), diff_merges: bool = False
) -> Iterator[Commit]:
    """One `Commit` for each full hash, in order.

    Files that match a `skip` pattern (as in .gitattributes: `*.rst`, `Doc/**`) are listed, but not diffed. A merge has
    no files, since its commits are read on their own, unless `diff_merges` compares it with its first parent.
    """
    attributes = [f"{pattern.replace(' ', '[[:space:]]')} -diff" for pattern in skip]
    pending = list(shas)
    for start in range(0, len(pending), 5000):
        commits = [repository.commit(sha) for sha in pending[start : start + 5000]]
        wanted = [c for c in commits if not c.unreadable and (diff_merges or len(c.parents) < 2)]
        diffed, shas_wanted = _read_surviving(repository, wanted, attributes), {commit.sha for commit in wanted}
        for commit in commits:
            yield next(diffed) if commit.sha in shas_wanted else commit


def _read_surviving(repository: Repository, commits: list[Commit], attributes: list[str]) -> Iterator[Commit]:
    """Git stops at a missing object, so the commit that it stopped in is read alone and the rest start again."""
    done = 0
    while done < len(commits):
        try:
            for commit in _read(repository, commits[done:], _WITH_PATCH, attributes):
                done += 1
                yield commit
        except GitFailed:
            yield _read_alone(repository, commits[done], attributes)
            done += 1


def _read_alone(repository: Repository, commit: Commit, attributes: list[str]) -> Commit:
    try:
        [whole] = _read(repository, [commit], _WITH_PATCH, attributes)
    except GitFailed as error:
        commit = replace(commit, unreadable=f"Part of this change is missing from the repository: {error}")
    else:
        return whole
    try:
        [listed] = _read(repository, [commit], (), attributes)
    except GitFailed:
        return commit
    return listed


def _read(
    repository: Repository, commits: list[Commit], options: Sequence[str], attributes: list[str]
) -> Iterator[Commit]:
    requests = [" ".join((commit.sha, *commit.parents[:1])) for commit in commits]
    sections = _sections(git.read_objects(repository.git_dir, [*_DIFF, *options], requests, attributes))
    listing = next(sections, None)
    for commit in commits:
        if listing is None or not listing.startswith(commit.sha.encode()):
            raise GitFailed(f"git cannot compare {commit.sha} with its parent")
        patches, budget, following = [], COMMIT_LIMIT, None
        for section in sections:
            if not section.startswith(b"diff "):
                following = section
                break
            kept = section[: min(FILE_LIMIT, budget)]
            patches.append((kept, len(kept) < len(section)))
            budget -= len(kept)
        cut_off = "The commit changes too many files to list." if len(listing) >= LISTING_LIMIT else ""
        yield replace(commit, files=tuple(_files(listing, iter(patches))), unreadable=commit.unreadable or cut_off)
        listing = following


def _sections(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A commit's list of files, then each file's patch; each is cut off at a limit."""
    kept, tail = bytearray(), b""
    for chunk in chunks:
        *whole, rest = _BOUNDARY.split(tail + chunk)
        for piece in whole:
            yield bytes(kept) + piece if kept else piece
            kept.clear()
        if len(kept) < LISTING_LIMIT:
            kept += rest[:-_BOUNDARY_LENGTH]
        tail = rest[-_BOUNDARY_LENGTH:]
    if kept or tail:
        yield bytes(kept) + tail


def _files(listing: bytes, patches: Iterator[tuple[bytes, bool]]) -> Iterator[FileChange]:
    for line in listing[:LISTING_LIMIT].split(b"\n")[1 : -1 if len(listing) >= LISTING_LIMIT else None]:
        if not line.startswith(b":"):
            continue
        summary, *paths = line.split(b"\t")
        status = summary.rpartition(b" ")[2][:1].decode()
        if status == "T":  # A file that becomes a link is shown as a deletion, then an addition.
            next(patches, None)
        patch, cut = next(patches, (b"", True))
        header, found, body = patch.partition(b"\n@@ ")
        yield FileChange(
            path=_path(paths[-1]),
            kind=_KINDS.get(status, "modified"),
            old_path=_path(paths[0]) if status == "R" else "",
            hunks=tuple(_hunks(body.rpartition(b"\n")[0] if cut else body)) if found else (),
            truncated=cut or b"\nBinary files " in header,
        )


def _path(raw: bytes) -> str:
    return as_text(codecs.escape_decode(raw[1:-1])[0] if raw.startswith(b'"') else raw)


def _hunks(body: bytes) -> Iterator[Hunk]:
    text = as_text(body).replace("\n\\ No newline at end of file", "").replace("\r\n", "\n").rstrip("\r\n")
    for piece in text.split("\n@@ "):
        header, *lines = piece.split("\n")
        if match := _HUNK_HEADER.match(f"@@ {header}"):
            yield Hunk(int(match[1]), int(match[2]), match[3], tuple(lines))
