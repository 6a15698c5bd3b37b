"""Picks the main branch, the release branches and the release tags out of a repository's refs."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from packaging.version import InvalidVersion, Version

from tracker.upstreams.git import RepositoryError
from tracker.upstreams.profile import Profile
from tracker.upstreams.repository import Repository


@dataclass(frozen=True, slots=True)
class Branch:
    name: str
    sha: str
    line: str = ""
    """The release line that its name spells, if any."""


@dataclass(frozen=True, slots=True)
class Release:
    name: str
    """The version in its normal spelling, such as `3.13.0rc1`."""
    version: Version
    line: str
    tag: str
    sha: str
    released_on: date


@dataclass(frozen=True)
class Refs:
    main: Branch
    branches: tuple[Branch, ...]
    """The watched branches other than the main one."""
    releases: tuple[Release, ...]
    """In version order, pre-releases included."""
    missing_branches: tuple[str, ...] = ()
    """Asked for by name, and not in the repository."""

    @property
    def fingerprint(self) -> str:
        """Changes exactly when a watched branch or a release tag appears, moves or goes."""
        tips = [(branch.name, branch.sha) for branch in (self.main, *self.branches)]
        return hashlib.sha256(repr(tips + [(r.tag, r.sha) for r in self.releases]).encode()).hexdigest()


def line_of(numbers: Sequence[int], profile: Profile) -> str:
    return ".".join(str(number) for number in [*numbers, *[0] * profile.line_parts][: profile.line_parts])


def read_refs(repository: Repository, profile: Profile, branches: Sequence[str] = ()) -> Refs:
    """`branches` are watched beside the main branch, in place of the profile's release branches."""
    tips = repository.branches()
    main = _main_branch(repository, profile, tips)
    names = branches or [name for name in tips if re.fullmatch(profile.release_branches, name)]
    watched = sorted({name for name in names if name in tips} - {main.name}, key=_numbers)
    return Refs(
        main=main,
        branches=tuple(Branch(name, tips[name], _branch_line(name, profile)) for name in watched),
        releases=_releases(repository, profile),
        missing_branches=tuple(name for name in branches if name not in tips),
    )


def _main_branch(repository: Repository, profile: Profile, tips: dict[str, str]) -> Branch:
    for name in (profile.main_branch, "main", "master", repository.head_branch()):
        if name in tips:
            return Branch(name, tips[name])
    if head := repository.find_commit("HEAD"):
        return Branch("HEAD", head)
    if tips:
        raise RepositoryError("The repository has no branch called main or master, and its HEAD names none.")
    raise RepositoryError("The repository has no commits.")


def _numbers(name: str) -> tuple[list[int], str]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", name)], name


def _branch_line(name: str, profile: Profile) -> str:
    numbers = _numbers(name)[0]
    return line_of(numbers, profile) if len(numbers) >= profile.line_parts else ""


def _releases(repository: Repository, profile: Profile) -> tuple[Release, ...]:
    found: dict[Version, Release] = {}
    # Where `v1.2.0` and `helper-1.2.0` both exist, the plainer name is the release.
    for tag in sorted(repository.tags(), key=lambda tag: (len(re.split(r"\d", tag.name)[0]), -len(tag.name), tag.name)):
        if not (match := re.fullmatch(profile.tag_pattern, tag.name)):
            continue
        try:
            version = Version(match["version"].replace("_", "."))
        except InvalidVersion:
            continue
        if not version.local:
            line = line_of(version.release, profile)
            found.setdefault(version, Release(str(version), version, line, tag.name, tag.sha, tag.made_at.date()))
    return tuple(found[version] for version in sorted(found))
