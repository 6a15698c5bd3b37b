import contextlib
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracker.upstreams.changes import NoteEntry
from tracker.upstreams.notes import NoEntriesError, NotesError, advisory_ids, read_notes

SAMPLES = Path(__file__).parents[3] / "shared" / "samples" / "news"

MERGED = """\
+++++++++++
Python News
+++++++++++

What's New in Python 3.14.2 final?
==================================

*Release date: 2025-12-05*

Security
--------

- gh-1001: Reject café names in :mod:`tarfile`. This addresses
  :cve:`2025-123456`.

  - A nested point.

  A second paragraph.

Library
-------

- bpo-22: Keep a reference.

- Issue #33, #34: An old form.

- No issue at all, see #5.

What's New in Python 3.14.0 release candidate 2?
================================================

Release date: 2025-08-14

C API
-----

- gh-1001: Other wording.
"""


def test_merged_news_gives_each_entry_its_release_section_and_issue():
    entries = read_notes(MERGED)
    assert entries[0] == NoteEntry(
        text="Reject café names in :mod:`tarfile`. This addresses :cve:`2025-123456`."
        "\n\n- A nested point.\n\nA second paragraph.",
        release="3.14.2",
        released_on=date(2025, 12, 5),
        section="Security",
        issue="gh-1001",
        advisories=("CVE-2025-123456",),
    )
    assert [(entry.issue, entry.release, entry.section, entry.text) for entry in entries[1:]] == [
        ("bpo-22", "3.14.2", "Library", "Keep a reference."),
        ("bpo-33", "3.14.2", "Library", "An old form."),
        ("", "3.14.2", "Library", "No issue at all, see #5."),
        ("gh-1001", "3.14.0rc2", "C API", "Other wording."),
    ]
    assert not any(entry.pull_requests for entry in entries)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "  \n"])
def test_the_way_a_file_was_saved_changes_nothing(encoding, ending):
    assert read_notes(MERGED.replace("\n", ending).encode(encoding)) == read_notes(MERGED)


@pytest.mark.parametrize(("plain", "pasted"), [("- ", "-\xa0"), ("- ", "\x1b[32m- "), ("é", "e\u0301")])
def test_text_pasted_from_a_page_or_terminal_changes_nothing(plain, pasted):
    assert read_notes(MERGED.replace(plain, pasted)) == read_notes(MERGED)


def test_an_excerpt_of_news_keeps_the_entries_above_its_first_release():
    entries = read_notes("Library\n-------\n\n- gh-7: Fix a crash.\n\n" + MERGED.split("+\n\n")[1])
    assert (entries[0].issue, entries[0].release, entries[0].section) == ("gh-7", "", "Library")


def test_a_release_file_keeps_the_cve_that_only_its_key_names():
    text = (
        ".. cve: CVE-2026-114583\n.. date: 2026-10-01-00-00-00\n.. gh-issue: 16\n.. nonce: a\n"
        ".. release date: 2026-10-25\n.. section: Security\n\nReject link\nmembers.\n\n..\n\n"
        ".. bpo: 0\n.. section: Tools/Demos\n\n.. note:: Kept as text.\n"
    )
    assert read_notes(text, "Misc/NEWS.d/3.12.16rc1.rst") == [
        NoteEntry(
            "Reject link members.", "3.12.16rc1", date(2026, 10, 25), "Security", "gh-16", (), ("CVE-2026-114583",)
        ),
        NoteEntry(".. note:: Kept as text.", "3.12.16rc1", date(2026, 10, 25), "Tools/Demos"),
    ]


def test_a_release_that_declares_no_changes_is_no_error():
    assert read_notes(".. bpo: 0\n.. no changes: True\n\nThere were no changes.\n", "Misc/NEWS.d/3.6.2.rst") == []


@pytest.mark.parametrize(
    ("path", "section", "issue"),
    [
        ("Misc/NEWS.d/next/Core_and_Builtins/2026-08-14-10-00-00.gh-issue-15.a-_b.rst", "Core and Builtins", "gh-15"),
        ("Misc/NEWS.d/next/Tools-Demos/2020-05-19-10-54-08.bpo-40683.W8JHrr.rst", "Tools/Demos", "bpo-40683"),
        ("Misc\\NEWS.d\\next\\C API\\2020-05-19.bpo-0.W8JHrr.rst", "C API", ""),
    ],
)
def test_a_fragment_takes_section_and_issue_from_its_path(path, section, issue):
    assert read_notes(b"Fix a\ncrash.\n", path) == [NoteEntry("Fix a crash.", section=section, issue=issue)]


@pytest.mark.parametrize(
    "spelling",
    ["CVE-2026-4224", ":cve:`2026-4224`", ":cve:`CVE-2026-4224`", "CVE 2026-4224", "cve\u20112026\u20114224"],
)
def test_every_spelling_of_a_cve_is_one_id(spelling):
    assert advisory_ids(f"See ({spelling}).") == ("CVE-2026-4224",)


def test_a_markdown_changelog():
    entries = read_notes(
        "# Changelog\n\n- Not a change.\n\n## [Unreleased]\n\n- Next (#9)\n\n## [1.2.0-rc.1] - 2025-03-04\n\n"
        "<!-- - hidden -->\n### Security\n\n#### Parser\n\n* Bound the depth, [#12](https://example.com/o/n/pull/12)\n"
        "lazily wrapped\n\n### Python 3.8\n\n1. Dropped &#39;it&#39;\n\n[1.2.0]: https://example.com/compare\n"
    )
    assert [(e.release, e.released_on, e.section, e.pull_requests) for e in entries] == [
        ("", None, "", (9,)),
        ("1.2.0rc1", date(2025, 3, 4), "Security", (12,)),
        ("1.2.0rc1", date(2025, 3, 4), "Python 3.8", ()),
    ]
    assert entries[1].text.endswith("lazily wrapped")


def test_a_rest_changelog_with_roles():
    entries = read_notes(
        "Version 3.2.0\n-------------\n\nUnreleased\n\n-   Soon.\n\nVersion 3.1.5\n-------------\n\n"
        "Released 2024-12-21\n\n-   Escape names.\n    :issue:`17`, :pr:`18`, :ghsa:`gmj6-6f8f-6699`\n"
    )
    assert [(e.release, e.released_on, e.issue, e.pull_requests, e.advisories) for e in entries] == [
        ("", None, "", (), ()),
        ("3.1.5", date(2024, 12, 21), "gh-17", (18,), ("GHSA-gmj6-6f8f-6699",)),
    ]


def test_a_page_about_one_release_makes_one_entry_of_each_titled_passage():
    (entry,) = read_notes(
        "10.3.0\n------\n\nSecurity\n========\n\n:cve:`2024-0001`: Overflow\n^^^^^^^^^^^^^^^^^^^^^^^^^^\n\n"
        "Two calls copied too much.\n\nThey are now bounded.\n"
    )
    assert (entry.release, entry.section, entry.advisories) == ("10.3.0", "Security", ("CVE-2024-0001",))
    assert entry.text.endswith("Overflow\n\nTwo calls copied too much.\n\nThey are now bounded.")


def test_a_plain_changelog_with_numbers_in_the_margin():
    entries = read_notes(
        "Release 2.8.3 Mon August 10 2026\n        Security fixes:\n"
        "           #1296  CVE-2026-0002 -- Fix a read\n                    past the end.\n"
        "     #1297 #1300  Second\n        #1 #2 ..\n              #3  Third\n"
        "                  Without a number\n\n"
        "        Special thanks to:\n            Everyone\n"
    )
    assert [entry.pull_requests for entry in entries] == [(1296,), (1297, 1300), (1, 2, 3), ()]
    assert entries[0].text.endswith("Fix a read past the end.")
    assert {(e.release, e.released_on, e.section) for e in entries} == {("2.8.3", date(2026, 8, 10), "Security fixes")}


def test_plain_release_notes_with_banners():
    rule = "=" * 80
    entries = read_notes(
        f"Store 7.2 release notes\n=======\n\nLOW: No need to upgrade.\n\n{rule}\n"
        f"Store 7.2.5    Released Thu 16 May 2024 12:00:00 IST\n{rule}\n\nUpgrade urgency HIGH: See below.\n\n"
        f"Bug fixes\n=========\n* A crash (#12, #13)\n\n{rule}\n"
        f"Store 7.2 RC1   Released Mon Dec 14 11:50:00 IST 2020\n{rule}\n\nModules:\n* A leak\n"
    )
    assert [(e.release, e.released_on, e.section, e.text) for e in entries] == [
        ("7.2.5", date(2024, 5, 16), "Bug fixes", "A crash (#12, #13)"),
        ("7.2rc1", date(2020, 12, 14), "Modules", "A leak"),
    ]


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf", b"Put notes here.\n\n- one per file\n", b"## 1.0.0\n"])
def test_a_file_with_no_entries_is_an_error(content):
    with pytest.raises(NoEntriesError, match=r"README\.rst holds no release-note entries"):
        read_notes(content, "README.rst")


@pytest.mark.parametrize(
    ("content", "cause"), [(b"PK\3\4\0\0\0" + bytes(range(256)), "binary"), (b"<!DOCTYPE html><ul>", "HTML")]
)
def test_another_kind_of_file_is_named(content, cause):
    with pytest.raises(NotesError, match=cause):
        read_notes(content)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the shared samples are not beside this checkout")
@pytest.mark.parametrize("line", ["3.12", "3.13", "3.14", "3.15"])
def test_every_entry_of_real_news_is_read(line):
    content = (SAMPLES / f"NEWS-{line}.txt").read_bytes()
    entries = read_notes(content)
    assert len(entries) == content.count(b"\n- ")
    assert all(entry.issue and entry.release and entry.released_on and entry.section for entry in entries)


WORDS = st.lists(st.from_regex(r"[a-z]{1,9}[:,]?|3\.1|-|\*", fullmatch=True), max_size=15)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 999_999), WORDS), min_size=1, max_size=5), st.integers(1, 4))
def test_however_entries_wrap_they_read_back_whole(notes, width):
    text = "What's New in Python 3.13.1 final?\n=====\n\nLibrary\n-------\n\n"
    for number, words in notes:
        lines = [" ".join(words[start : start + width]) for start in range(0, len(words), width)]
        text += "\n  ".join([f"- gh-{number}: Fix", *lines]) + "\n\n"
    assert [(entry.issue, entry.text) for entry in read_notes(text)] == [
        (f"gh-{number}", " ".join(["Fix", *words])) for number, words in notes
    ]


PIECES = st.sampled_from(
    [*MERGED.split("\n"), "## 1.0 - 2025-13-45", "```", "<!--", "..", ".. bpo: ²", "  #1  x", "\0"]
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(PIECES | st.text(st.characters(), max_size=12), max_size=20).map("\n".join))
def test_any_text_gives_storable_entries_or_a_notes_error(text):
    with contextlib.suppress(NotesError):
        for entry in read_notes(text):
            assert entry.text
            assert b"\0" not in (entry.text + entry.section).encode()
