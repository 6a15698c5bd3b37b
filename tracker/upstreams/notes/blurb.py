"""CPython's Misc/NEWS.d: one file per unreleased note, and one per release."""

import re
from pathlib import PurePosixPath

from tracker.upstreams.changes import NoteEntry
from tracker.upstreams.notes.mentions import advisory_ids, issue_name
from tracker.upstreams.notes.outline import unwrap
from tracker.upstreams.notes.releases import find_date, find_version

_FRAGMENT_NAME = re.compile(r"(?:^|/)[\d-]+\.(?P<tracker>gh-issue|bpo)-(?P<number>\d+)\.[^/]*rst$")
_KEY = re.compile(r"\.\. ([a-z][a-z -]*):(?!:)(.*)")
_FIRST_KEY = re.compile(r"\.\. (?:bpo|cve|date|gh-issue|no changes|nonce|release date|section):(?!:)")
_SEPARATOR = re.compile(r"^\.\.[ \t]*$", re.MULTILINE)


def is_fragment(path: str) -> bool:
    return _FRAGMENT_NAME.search(path) is not None


def is_release_file(text: str) -> bool:
    return _FIRST_KEY.match(text.lstrip()) is not None


def declares_no_changes(text: str) -> bool:
    return ".. no changes:" in text


def read_fragment(text: str, path: str) -> list[NoteEntry]:
    name = _FRAGMENT_NAME.search(path)
    keys, body = _split_keys(text)
    if name is None or not body:
        return []
    folder = PurePosixPath(path).parent
    section = folder.name.replace("_", " ").replace("Tools-Demos", "Tools/Demos")
    entry = NoteEntry(
        text=body,
        section=keys.get("section") or (section if folder.parent.name in ("next", "") else ""),
        issue=issue_name(name["tracker"].removesuffix("-issue"), name["number"]),
        advisories=_advisories(keys, body),
    )
    return [entry]


def read_release_file(text: str, path: str) -> list[NoteEntry]:
    notes = [_split_keys(part) for part in _SEPARATOR.split(text)]
    release = find_version(PurePosixPath(path).name)
    released_on = find_date(next((keys["release date"] for keys, _ in notes if "release date" in keys), ""))
    return [
        NoteEntry(
            text=body,
            release=release,
            released_on=released_on,
            section=keys.get("section", ""),
            issue=issue_name("gh", keys.get("gh-issue", "")) or issue_name("bpo", keys.get("bpo", "")),
            advisories=_advisories(keys, body),
        )
        for keys, body in notes
        if body and "no changes" not in keys
    ]


def _split_keys(note: str) -> tuple[dict[str, str], str]:
    lines = note.strip().split("\n")
    keys: dict[str, str] = {}
    start = 0
    while start < len(lines) and (match := _KEY.match(lines[start])):
        keys[match[1]] = match[2].strip()
        start += 1
    return keys, unwrap(lines[start:])


def _advisories(keys: dict[str, str], body: str) -> tuple[str, ...]:
    declared = " ".join(f"CVE-{number}" for number in re.findall(r"\d{4}-\d{4,9}", keys.get("cve", "")))
    return advisory_ids(f"{declared} {body}")
