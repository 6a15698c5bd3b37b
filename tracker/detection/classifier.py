"""The classifier's public face."""

import re
from collections.abc import Iterable

from tracker.detection.assessment import Assessment, FixClass, Impact, Reason
from tracker.detection.paths import role_of
from tracker.upstreams.changes import Commit, NoteEntry
from tracker.upstreams.globs import matches
from tracker.upstreams.profile import Profile

CLASSIFIER_VERSION = "keywords-1"

_RULES: tuple[tuple[str, FixClass, Impact, bool], ...] = (
    (r"use.after.free|overflow|out.of.bounds|double.free|segfault", "memory-safety", "memory-corruption", True),
    (r"\beval\b", "parser", "code-execution", True),
    (r"crash", "memory-safety", "crash", True),
    (r"fix.{0,80}pars|pars.{0,80}fix", "parser", "misparse", False),
    (r"security|CVE-\d|traversal|injection", "other-security", "bypass", True),
)


def needs_diff(path: str, profile: Profile) -> bool:
    """Whether the classifier reads this file's hunks."""
    return role_of(path, profile) != "other"


def can_matter(paths: Iterable[str], profile: Profile) -> bool:
    """False when a commit that touches only these files gets the same assessment without its hunks."""
    return any(role_of(path, profile) in ("shipped", "dependency") for path in paths)


def classify_commit(commit: Commit, profile: Profile) -> Assessment:
    paths = [file.path for file in commit.files]
    if (paths and not can_matter(paths, profile)) or commit.subject.startswith("Revert"):
        return Assessment(0.0, False, False, "none", "", False)
    surfaces = tuple(name for name, globs in profile.surfaces.items() if any(matches(path, globs) for path in paths))
    return _assess(commit.subject, surfaces)


def classify_note(entry: NoteEntry, profile: Profile) -> Assessment:
    return _assess(entry.text, (profile.default_surface,) if profile.default_surface else ())


def _assess(text: str, surfaces: tuple[str, ...]) -> Assessment:
    for pattern, fix_class, impact, serious in _RULES:
        if found := re.search(pattern, text, re.IGNORECASE):
            reasons = (Reason("The wording points to a relevant fix.", found[0]),)
            return Assessment(0.7, True, False, fix_class, impact, serious, surfaces, (), reasons)
    return Assessment(0.02, False, False, "none", "", False)
