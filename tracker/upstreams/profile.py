"""A profile describes one runtime, so that a new runtime needs data and no code."""

import tomllib
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import Literal

BUILT_IN = Path(__file__).parent / "profiles"

SupportStatus = Literal["bug-fixes", "security-only", "ended", "unknown"]


class ProfileError(Exception):
    """The profile is missing or malformed; the message says how."""


@dataclass(frozen=True)
class LineSupport:
    bug_fixes_until: date | None = None
    ends_on: date | None = None


@dataclass(frozen=True)
class Profile:
    name: str
    title: str = ""
    url: str = ""
    github: str = ""
    """`owner/name`, for links to commits and for release notes kept on GitHub."""
    main_branch: str = ""
    release_branches: str = r"(?:releases?[/-]|stable[/-]|v)?\d+(?:\.(?:\d+|x))+(?:[.-](?:x|stable|release))?"
    """A regular expression that a release branch's whole name matches."""
    tag_pattern: str = r"(?:[A-Za-z][A-Za-z-]*[-_/]?)?(?P<version>\d+(?:[._]\d+)+.*)"
    """A regular expression that a release tag's whole name matches; underscores in `version` read as dots."""
    line_parts: int = 2
    """How many leading numbers of a version name its release line."""
    rolling: bool = False
    """Only the newest release gets fixes, so moving to a later line is the ordinary upgrade."""
    lines: dict[str, LineSupport] = field(default_factory=dict)
    packages: tuple[str, ...] = ()
    """Regular expressions for the lower-case package names under which inventories list this runtime."""
    osv_packages: tuple[str, ...] = ()
    """`ecosystem/name`, such as `PyPI/vllm`."""
    note_paths: tuple[str, ...] = ()
    """Globs of the files in the repository that hold release notes."""
    github_releases: bool = False

    def support(self, line: str, today: date) -> SupportStatus:
        dates = self.lines.get(line)
        if dates is None:
            return "unknown"
        if dates.ends_on and today > dates.ends_on:
            return "ended"
        if dates.bug_fixes_until and today > dates.bug_fixes_until:
            return "security-only"
        return "bug-fixes"


def profile_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


@cache
def load_profile(name: str) -> Profile:
    if name not in profile_names():
        raise ProfileError(f"No profile is called {name!r}. Known profiles: {', '.join(profile_names())}.")
    data = tomllib.loads((BUILT_IN / f"{name}.toml").read_text(encoding="utf-8"))
    data["lines"] = {line: LineSupport(**dates) for line, dates in data.get("lines", {}).items()}
    return Profile(name=name, **{key: tuple(value) if isinstance(value, list) else value for key, value in data.items()})
