"""The answer to "does this version have this fix?"."""

from dataclasses import dataclass
from typing import Literal

from tracker.upstreams.history import History

Status = Literal["fixed", "affected", "not_affected", "unknown"]
Basis = Literal["ancestor", "backport", "revert", "code", "version"]


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    reason: str
    commit: str = ""
    """The commit that it rests on, if on one."""
    basis: Basis = "code"

    @property
    def is_safe(self) -> bool:
        return self.status in ("fixed", "not_affected")


def describe(history: History, sha: str) -> str:
    return f"commit {sha[:12]} of {history.committed_at(sha).date().isoformat()}"
