"""Comparing only the lines near a change must give what git gives for the whole files."""

import random
import re
import subprocess

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tracker.upstreams.hunks import hunks_between
from tracker.upstreams.recent import Recent

NO_LIMIT = 10**9
STYLES = {
    "c": ("default", "static int step_{n}(void)\n{{\n", "}}\n\n"),
    "py": ("python", "class Step{n}:\n    async def run_{n}(self):\n", "\n"),
    "go": ("golang", "func (s *Step) Run{n}() error {{\n", "}}\n\n"),
    "rs": ("rust", "impl Step{n} {{\n    pub(crate) async fn run_{n}(&self) {{\n", "    }}\n}}\n"),
}


def by_git(folder, driver, old, new):
    for name, content in (("old", old), ("new", new), ("attributes", f"* diff={driver}\n")):
        (folder / name).write_text(content)
    command = ["git", "-c", f"core.attributesFile={folder / 'attributes'}", "diff", "--no-index", "old", "new"]
    patch = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout
    found = re.findall(r"^@@ -(\d+),\d+ \+(\d+),\d+ @@ ?(.*)\n((?:[-+ ].*\n)+)", patch, re.MULTILINE)
    return [(int(old), int(new), heading, tuple(lines.splitlines())) for old, new, heading, lines in found]


@pytest.mark.parametrize("suffix", STYLES)
@pytest.mark.parametrize("edits", [1, 6, 60])
def test_hunks_and_headings_are_gits(tmp_path, suffix, edits):
    driver, top, bottom = STYLES[suffix]
    body = "".join(f"        total = add(total, {{n}}, {step})\n" for step in range(25))
    old = "".join((top + body + bottom).format(n=n) for n in range(80))
    lines, chance = old.splitlines(keepends=True), random.Random(edits)
    for number in range(edits):
        place = chance.choice([n for n, line in enumerate(lines) if "total" in line])
        lines[place : place + number % 2] = [f"        check({number}, {n})\n" for n in range(1 + number % 3)]
    new = "".join(lines)
    hunks, _ = hunks_between(old.encode(), new.encode(), suffix, NO_LIMIT)
    assert hunks
    assert [(h.old_start, h.new_start, h.heading, h.lines) for h in hunks] == by_git(tmp_path, driver, old, new)


def test_a_repeating_table_between_two_changes_is_no_change():
    table = "".join(f"  0x{n % 16:02x}, 0, 0, 0,\n" for n in range(4000))
    hunks, _ = hunks_between(
        f"int t[] = {{\n{table}}};\n".encode(), f"long t[] = {{\n{table}}} ;\n".encode(), "c", NO_LIMIT
    )
    assert [(hunk.removed, hunk.added) for hunk in hunks] == [(["int t[] = {"], ["long t[] = {"]), (["};"], ["} ;"])]


BLOCKS = st.lists(st.tuples(st.sampled_from(["", "}", "same line " * 4, "x" * 900]), st.integers(1, 150)), max_size=8)


@seed(1)
@settings(database=None, deadline=None, max_examples=300)
@given(BLOCKS, st.lists(st.tuples(st.floats(0, 1), st.integers(0, 200), BLOCKS), max_size=3), st.booleans())
def test_the_hunks_turn_any_repetitive_file_into_the_other(blocks, edits, ends_in_a_break):
    def lines_of(parts):
        return [line for line, times in parts for _ in range(times)]

    old = [*lines_of(blocks), "end"]
    new = list(old)
    for share, taken, put in edits:
        place = int(share * (len(new) - 1))
        new[place : min(place + taken, len(new) - 1)] = lines_of(put[:2])
    hunks, _ = hunks_between("\n".join(old).encode(), ("\n".join(new) + "\n" * ends_in_a_break).encode(), "c", NO_LIMIT)
    patched = list(old)
    for hunk in hunks:
        before, after = ([line[1:] for line in hunk.lines if line[0] != sign] for sign in "+-")
        assert old[hunk.old_start - 1 :][: len(before)] == patched[hunk.new_start - 1 :][: len(before)] == before
        patched[hunk.new_start - 1 : hunk.new_start - 1 + len(before)] = after
    assert patched == new


def test_the_cache_drops_what_was_used_longest_ago():
    recent = Recent(str.upper, len, limit=4)
    assert [recent(key) for key in ("aa", "bb", "aa", "cc")] == ["AA", "BB", "AA", "CC"]
    assert [key in recent for key in ("aa", "bb", "cc")] == [True, False, True]
    assert recent("too long") == "TOO LONG"
    assert "too long" not in recent
