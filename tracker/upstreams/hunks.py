"""The hunks between two versions of a file, as `git diff` shows them.

Git compares every line of both versions. Here only the lines near a change are compared, which is several times faster.
"""

import re
from collections.abc import Iterator
from itertools import accumulate

import pygit2
from pygit2.enums import DiffOption

from tracker.upstreams.changes import Hunk
from tracker.upstreams.comparing import differing_regions
from tracker.upstreams.git import as_text

HEADING_WIDTH = 80

_OPTIONS = DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC
_HEADER = re.compile(r"-(\d+)(?:,\d+)? \+(\d+)")
_RUST_PREFIX = rb"(?:pub(?:\([^)\n]+\))?[ \t]+)?(?:(?:async|const|unsafe|extern(?:[ \t]+\"\w+\")?)[ \t]+)?"
_DEFINITIONS = {
    "py": rb"[ \t]*+((?:class|(?:async[ \t]+)?def)[ \t][^\n]*)",
    "go": rb"[ \t]*+(func[^\n]*|type[ \t][^\n]*(?:struct|interface)[ \t]*\{?)",
    "rs": rb"[ \t]*+(%s(?:struct|enum|union|mod|trait|fn|impl|macro_rules!)[< \t][^;\n]*+(?!;))" % _RUST_PREFIX,
    "rb": rb"[ \t]*+((?:class|module|def)[ \t][^\n]*)",
    "java": rb"[ \t]*+((?:public|protected|private|static|class|interface|enum)[ \t][^;=\n]*+(?![;=]))",
    "": rb"([A-Za-z_$][^\n]*)",
}
# The greedy start makes each find the last definition, working back from the end.
_LAST_DEFINITION = {suffix: re.compile(rb"(?s:.*\n|)" + line) for suffix, line in _DEFINITIONS.items()}


def hunks_between(old: bytes, new: bytes, suffix: str, limit: int) -> tuple[tuple[Hunk, ...], int]:
    """The hunks that fit in `limit` bytes, and the size of them all as far as it is known."""
    hunks: list[Hunk] = []
    size = old_line = new_line = passed = 0
    headings = _Headings(old, suffix)
    for old_span, new_span in differing_regions(old, new):
        same_lines = old.count(b"\n", passed, old_span.start)
        old_line, new_line = old_line + same_lines, new_line + same_lines
        before, after = old[old_span], new[new_span]
        patch = pygit2.Patch.create_from(before, after, flag=_OPTIONS).data.partition(b"\n@@ ")[2]
        room, size = limit - size, size + len(patch)
        lengths = [0, *accumulate(map(len, before.split(b"\n")))]
        for old_start, new_start, lines in _parsed(patch if size <= limit else patch[:room].rpartition(b"\n")[0]):
            above = max(old_start - 1, 0)
            heading = headings.above(old_span.start + lengths[above] + above)
            hunks.append(Hunk(old_line + old_start, new_line + new_start, heading, lines))
        if size > limit:
            break
        old_line, new_line, passed = old_line + len(lengths) - 2, new_line + after.count(b"\n"), old_span.stop
    return tuple(hunks), size


def _parsed(patch: bytes) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    text = as_text(patch).replace("\n\\ No newline at end of file", "").replace("\r\n", "\n").rstrip("\r\n")
    for piece in text.split("\n@@ "):
        header, *lines = piece.split("\n")
        if match := _HEADER.match(header):
            yield int(match[1]), int(match[2]), tuple(lines)


class _Headings:
    """Asked from top to bottom, it searches each part of the file once."""

    def __init__(self, content: bytes, suffix: str) -> None:
        self._content, self._pattern = content, _LAST_DEFINITION.get(suffix, _LAST_DEFINITION[""])
        self._searched, self._heading = 0, ""

    def above(self, offset: int) -> str:
        if match := self._pattern.match(self._content, self._searched, offset):
            self._heading = match[1][:HEADING_WIDTH].rstrip().decode(errors="ignore").replace("\0", "")
        self._searched = offset
        return self._heading
