import subprocess
from datetime import date

import pytest

from tests.support.judging import COPY, GUARD, PARSER, TODAY, Judged, add_guard, release
from tracker.exposure.patches import patch_for
from tracker.exposure.remedies import line_matrix
from tracker.upstreams.profile import LineSupport

PATH = "src/parser.c"
LINES = {"1.0": LineSupport(date(2024, 6, 1), date(2027, 1, 1)), "1.1": LineSupport(date(2026, 1, 1))}


def kinds(judged, fix, *versions):
    return [(found.kind, found.version) if (found := judged.remedy(fix, version)) else None for version in versions]


def test_remedies_follow_a_fix_from_the_main_branch_into_releases(repo):
    fix = add_guard(repo)
    assert kinds(Judged(repo), fix, "1.0.0", "1.1.0") == [("none_released", None)] * 2
    repo.cherry_pick(fix, on="1.1")
    release(repo, "1.1.1rc1", on="1.1")
    assert kinds(Judged(repo), fix, "1.0.0", "1.1.0") == [("none_released", None), ("await_release", None)]
    release(repo, "1.1.1", on="1.1", date="2024-07-02")
    release(repo, "1.1.2", on="1.1")
    judged = Judged(repo, lines=LINES)
    assert kinds(judged, fix, "1.0.0", "1.1.0", "1.1.1") == [("change_line", "1.1.1"), ("upgrade", "1.1.1"), None]
    stranded = judged.remedy(fix, "1.0.0")
    assert (stranded.released_on, stranded.support) == (date(2024, 7, 2), "security-only")
    assert "waiting is unlikely to work" in stranded.text


def test_a_rolling_project_upgrades_across_lines(repo):
    fix = add_guard(repo)
    assert kinds(Judged(repo, rolling=True), fix, "1.0.0") == [("await_release", None)]
    release(repo, "1.2.0")
    assert kinds(Judged(repo, rolling=True), fix, "1.0.0") == [("upgrade", "1.2.0")]


def test_an_upgrade_skips_releases_after_which_the_fix_was_dropped(repo):
    fix = add_guard(repo)
    last = repo.cherry_pick(fix, on="1.0")
    for version in ("1.0.1", "1.0.2"):
        release(repo, version, on="1.0")
        last = repo.revert(last, on="1.0")
    release(repo, "1.0.3", on="1.0")
    assert kinds(Judged(repo), fix, "1.0.0") == [("upgrade", "1.0.3")]


def test_a_change_of_line_avoids_one_that_has_ended(repo):
    fix = add_guard(repo)
    repo.cherry_pick(fix, on="1.1")
    release(repo, "1.1.1", on="1.1")
    release(repo, "1.2.0")
    judged = Judged(repo, lines={"1.1": LineSupport(ends_on=date(2024, 6, 1))})
    assert kinds(judged, fix, "1.0.0") == [("change_line", "1.2.0")]


def test_the_matrix_says_where_each_line_stands(repo):
    repo.commit("Add a decoder", {"src/decoder.c": "int decode(void)\n{\n    return table[unchecked_index];\n}\n"})
    for line in ("1.2", "1.3", "1.4", "1.5"):
        repo.branch(line)
        release(repo, f"{line}.0", on=line)
    fix = repo.edit("Bound the index", "src/decoder.c", "unchecked_index", "bounded(index)")
    picks = {line: repo.cherry_pick(fix, on=line) for line in ("1.3", "1.4", "1.5")}
    repo.revert(picks["1.3"], on="1.3")
    for line in ("1.3", "1.5"):
        release(repo, f"{line}.1", on=line)
    judged = Judged(repo)
    matrix = line_matrix(judged.judge, judged.judge.change_named(fix), TODAY)
    assert [(row.line, row.state, row.version) for row in matrix] == [
        ("1.0", "not_affected", None),
        ("1.1", "not_affected", None),
        ("1.2", "never_backported", None),
        ("1.3", "reverted", None),
        ("1.4", "waiting", None),
        ("1.5", "fixed", "1.5.1"),
    ]


@pytest.mark.parametrize(
    ("deployed", "applies"),
    [
        (PARSER, True),
        ("int moved_down;\n" * 30 + PARSER, True),
        (PARSER.replace("headers_seen", "count"), False),
        (PARSER.replace("\n", "\r\n"), False),
    ],
)
def test_a_patch_applies_exactly_when_git_says_so(repo, tmp_path, deployed, applies):
    repo.commit("Diverge", {PATH: deployed}, on="1.0")
    release(repo, "1.0.1", on="1.0")
    fixed = {PATH: PARSER.replace(COPY, GUARD + COPY), "src/new limits.h": "#define L 1", "tests/test_x.c": "t();\n"}
    fix = repo.commit("Check it\n\n--- a/VERSION\n+++ b/VERSION\n@@ -1 +1 @@\n-1\n+2\n", fixed)
    patch = patch_for(*Judged(repo).ask(fix, "1.0.1"))
    tree = tmp_path / "tree"
    (tree / "src").mkdir(parents=True)
    (tree / PATH).write_bytes(deployed.encode())
    done = subprocess.run(["git", "apply"], input=patch.text.encode(), cwd=tree, capture_output=True)
    assert (patch.applies, done.returncode == 0, GUARD in (tree / PATH).read_text()) == (applies,) * 3
    assert "tests/" not in patch.text
    assert "VERSION" not in patch.text


def test_the_patch_is_the_backport_where_only_that_applies(repo):
    repo.edit("Rename", PATH, "headers_seen", "count")
    fix = add_guard(repo)
    backport = add_guard(repo, on="1.1")
    patch = patch_for(*Judged(repo).ask(fix, "1.0.0"))
    assert (patch.commit, patch.applies) == (backport, True)
