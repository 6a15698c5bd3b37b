"""Commits built in memory, for tests that need no repository."""

from datetime import UTC, datetime

from tracker.upstreams.changes import Commit, FileChange, Hunk


def change(path, *lines, kind="modified", heading=""):
    return FileChange(path, kind, hunks=(Hunk(10, 20, heading, lines),) if lines else ())


def commit(message, *files, parents=("0" * 40,)):
    return Commit("1" * 40, parents, datetime(2026, 1, 1, tzinfo=UTC), message, files)
