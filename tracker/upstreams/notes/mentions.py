"""The issues, pull requests and advisories that a note's text names."""

import re

_DASH = "[-\u2010-\u2015]"
_CVE = re.compile(rf"\bCVE(?::`!?(?:CVE-)?|{_DASH}\s?|[ _\xa0])(\d{{4}}){_DASH}\s?(\d{{4,9}})(?!\d)", re.IGNORECASE)
_GHSA = re.compile(r"\bGHSA(?:-|:`(?:GHSA-)?)((?:[0-9a-z]{4}-){2}[0-9a-z]{4})\b", re.IGNORECASE)
_PULL_REQUEST = re.compile(
    r"(?:(?<![\w&/])#|\bPR ?#?|:(?:pr|pull):`|/pull/|/merge_requests/)([1-9]\d{0,7})(?!\w)", re.IGNORECASE
)
_ISSUE = re.compile(r"(?::(?:issue|gh):`|\bgh-|/issues/)([1-9]\d{0,7})(?!\w)", re.IGNORECASE)
_LEADING_ISSUE = re.compile(
    r"(?P<security>\[Security\] )?(?:(?P<tracker>gh|bpo)-(?:issue-)?|Issues? ?#?)(?P<number>\d{1,8})"
    r"(?:(?:,| and|/) ?(?:#|gh-|bpo-|issue #)?\d{1,8}){0,20}(?::|\.| -|(?= ))\s*",
    re.IGNORECASE,
)


def advisory_ids(text: str) -> tuple[str, ...]:
    cves = [f"CVE-{year}-{number}" for year, number in _CVE.findall(text)]
    return tuple(dict.fromkeys(cves + [f"GHSA-{code.lower()}" for code in _GHSA.findall(text)]))


def pull_requests(text: str) -> tuple[int, ...]:
    """A bare `#123` counts: GitHub numbers issues and pull requests in one series, so it cannot join a wrong fix."""
    return tuple(dict.fromkeys(int(number) for number in _PULL_REQUEST.findall(text)))


def first_issue(text: str) -> str:
    match = _ISSUE.search(text)
    return f"gh-{match[1]}" if match else ""


def issue_name(tracker: str, number: str) -> str:
    """CPython writes 0 where a change has no issue."""
    digits = number.strip().lstrip("0")
    return f"{tracker}-{digits}" if digits.isascii() and digits.isdigit() else ""


def split_leading_issue(text: str, *, old_tracker: str) -> tuple[str, str]:
    """Parts `gh-1: Text`, `bpo-1: Text` and `Issue #1: Text` into the issue and the text."""
    match = _LEADING_ISSUE.match(text)
    if match is None:
        return "", text
    tracker = (match["tracker"] or old_tracker).lower()
    return issue_name(tracker, match["number"]), (match["security"] or "") + text[match.end() :]
