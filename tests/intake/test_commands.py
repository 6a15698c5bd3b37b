import io
import json
import shutil
import subprocess

import pytest
from django.core.management import CommandError, call_command

from tests.support.cli import Cli
from tests.support.upstream import Upstream, standing
from tracker.models import Commit, JudgedVersion


def run(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=io.StringIO())
    return out.getvalue()


def items(*arguments):
    return json.loads(run(*arguments, "--json"))


@pytest.fixture
def story(upstream):
    upstream.original = upstream.fix()
    upstream.tag("v1.1.0")
    upstream.quiet = upstream.tidy()
    run("source", "add", "runtime", "--url", upstream.path)
    run("sync")
    return upstream


def test_fixes_have_the_keys_that_scripts_rely_on(story):
    [fix] = items("fixes", "runtime")

    assert {"id", "title", "class", "serious", "surfaces"} < fix.keys()
    assert (fix["commits"], fix["advisories"]) == ([story.original], [])


def test_exposure_answers_for_versions_as_typed_and_stores_none(story):
    found = items("exposure", "runtime", "v1.0.0", "1.1.0", "9.9.9")

    assert [(one["commit"], one["version"], one["verdict"]) for one in found] == [
        (story.original, "v1.0.0", "affected"),
        (story.original, "1.1.0", "fixed"),
        (story.original, "9.9.9", "unknown"),
    ]
    assert (found[0]["remedy"]["kind"], found[0]["remedy"]["version"]) == ("change_line", "1.1.0")
    assert found[1]["remedy"] is None
    assert not JudgedVersion.objects.filter(text="9.9.9").exists()


def test_exposure_judges_a_named_commit_that_was_not_flagged(story):
    [found] = items("exposure", "runtime", "1.1.0", "--commit", story.quiet[:9])

    assert (found["commit"], found["verdict"], found["fix"]) == (story.quiet, "affected", None)
    with pytest.raises(CommandError, match="no single commit 'abcdef0'"):
        run("exposure", "runtime", "1.1.0", "--commit", "abcdef0")


def test_exposure_never_looks_clean_before_a_sync(upstream):
    upstream.watch()
    with pytest.raises(CommandError, match="has not been synced"):
        run("exposure", "runtime", "1.0.0")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_classify_scores_as_the_sync_did(story, tmp_path, encoding):
    (listing := tmp_path / "commits.txt").write_text(f"{story.quiet} a subject\r\n\r\n{story.original[:10]}", encoding)

    found = items("classify", story.path, "--profile", "generic", "--commits", listing)

    assert [(one["commit"], one["relevant"], one["class"]) for one in found] == [
        (story.quiet, False, "none"),
        (story.original, True, "memory-safety"),
    ]
    assert found[1]["score"] == Commit.objects.get(sha=story.original).score
    assert found[1]["reasons"]


def test_classify_scores_each_entry_of_a_notes_file(tmp_path):
    entries = "- gh-12: Fix a use-after-free that corrupts the heap.\n- gh-13: Add a logo.\n"
    (notes := tmp_path / "CHANGELOG.md").write_text(f"# Changelog\n\n## 2.0.1\n\n{entries}")

    found = items("classify", "--notes", notes, "--profile", "generic")

    assert [(one["release"], one["issue"], one["relevant"]) for one in found] == [
        ("2.0.1", "gh-12", True),
        ("2.0.1", "gh-13", False),
    ]


def test_the_printed_patch_applies_with_git(story, tmp_path):
    text = run("patch", items("fixes", "runtime")[0]["id"], "1.0.0")

    subprocess.run(["git", "clone", "-q", "--branch", "1.0", story.path, tmp_path / "work"], check=True)
    subprocess.run(["git", "apply"], input=text, text=True, cwd=tmp_path / "work", check=True)
    assert (tmp_path / "work/src/header.c").read_text() == story.read("src/header.c")


def test_promoting_by_command_ends_with_the_findings(story, fleet):
    story.deploy("1.1.0")
    run("commits", "promote", "runtime", story.quiet, "--class", "parser", "--reason", "Seen", "--by", fleet.user())

    assert standing() == [(story.quiet, "api", "open")]
    assert items("commits", "list", "runtime")[0]["fix"] == items("fixes", "runtime")[1]["id"]


def test_a_failed_source_does_not_stop_the_others_and_two_syncs_agree(tmp_path):
    cli = Cli(tmp_path / "home")
    for name in ("broken", "sound"):
        Upstream(tmp_path / name).fix()
        cli.run("source", "add", name, "--url", tmp_path / name)
    shutil.rmtree(tmp_path / "broken")

    with subprocess.Popen(cli.command("sync", "sound"), env=cli.environment, stdout=subprocess.DEVNULL) as other:
        done = cli.run("sync", status=1)

    assert other.returncode == 0
    assert "no such folder" in done.stderr
    assert len(cli.json("fixes", "sound")) == 1
