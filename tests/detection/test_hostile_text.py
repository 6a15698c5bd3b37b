import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.changes import change, commit
from tracker.detection.classifier import classify_commit, classify_note
from tracker.upstreams.changes import NoteEntry
from tracker.upstreams.profile import load_profile

PROFILE = load_profile("cpython")
PIECES = ["a", " ", "\n", "[", "(", "a/", "_", "aB", "fix the ", "avoid ", "if (len < ", ":a:`", "\0", "\udc80", "İ"]


def check(found):
    assert 0 <= found.score <= 1
    assert not (found.relevant and found.worth_a_look)
    assert bool(found.reasons) == (found.fix_class != "none") == (found.relevant or found.worth_a_look)
    assert all(len(reason.quote) <= 240 for reason in found.reasons)


@pytest.mark.parametrize("piece", PIECES, ids=ascii)
def test_enormous_repetitive_text_does_not_hide_a_fix(piece):
    flood = piece * 200_000
    lines = [f"+{number}{flood[:5000]}" for number in range(100)]
    files = [change(path, *lines, heading=flood) for path in ("a.c", "a.py", "tests/a.py", f"{flood}.c", "NEWS")]
    found = classify_commit(commit(f"Fix use-after-free {flood}\n\n{flood}", *files), PROFILE)
    noted = classify_note(NoteEntry(f"Fix use-after-free {flood}", section=flood), PROFILE)
    check(found)
    check(noted)
    assert found.relevant
    assert noted.relevant


texts = st.lists(st.sampled_from([*PIECES, "Fix ", "crash ", "overflow "]) | st.text(max_size=5)).map("".join)


@settings(deadline=None, max_examples=60)
@given(message=texts, path=texts, line=texts)
def test_any_text_gets_a_coherent_assessment(message, path, line):
    check(classify_commit(commit(message, change(f"{path}.c", f"+{line}", line, heading=line)), PROFILE))
    check(classify_note(NoteEntry(message, section=path), PROFILE))
