"""Takes a fix apart into edits, each with the text that marks its faulty and its fixed form."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress, islice, permutations, takewhile

from tracker.exposure import paths, statements
from tracker.exposure.source import Source, Sources, names_in, offsets_of
from tracker.upstreams.comparing import changed_runs, differing_parts
from tracker.upstreams.git import RepositoryError, as_text

MOST_FILES = 40
MOST_EDITS = 40
MOST_MARKS = 16
SHORTEST_MARK = 10
ANCHOR_REACH = 8
GUARD_REACH = 3
MARGIN = 120
MOST_CROSSED = 6

_FAILURE_TEST = re.compile(
    rb"if\(?(?:(?:!|not)([\w.>-]+?)|([\w.>-]+?)(?:==NULL|==nullptr|isNone|[!=]=nil|<0|==-1))(?:[):]|$)"
)
_BOILERPLATE = re.compile(
    rb"(?:return|goto\w+|break|continue|else|try|pass|finally|\#endif|\#else|iferr!=nil|\W)++"
    rb"(?:NULL|None|nil|err|error|fail|done|exit|[Tt]rue|[Ff]alse|\d|\W)*+"
)


@dataclass(frozen=True, slots=True)
class Clue:
    """A line of the faulty code, to look for elsewhere."""

    path: str
    function: bytes
    text: bytes
    written: bytes
    unique: bool
    """Otherwise it means something only within its function."""

    @classmethod
    def at(cls, path: str, source: Source, offset: int, written: bytes) -> "Clue":
        text = source.squash(written)
        unique = len(text) >= SHORTEST_MARK and source.text.count(text) == 1
        return cls(path, source.function_at(offset), text, written, unique)

    @property
    def quote(self) -> str:
        return " ".join(as_text(self.written).split())[:120]

    @property
    def place(self) -> str:
        return place(self.path, as_text(self.function))

    def is_in(self, source: Source | None) -> bool:
        if source is None or self.text not in source.text:
            return False
        return self.unique or source.count_in(self.function, self.text) > 0


@dataclass(frozen=True, slots=True)
class Edit:
    commit: str
    path: str
    function: str
    faulty: tuple[bytes, ...]
    """Text that the file holds only before the fix."""
    fixed: tuple[bytes, ...]
    """Text that it holds only after."""
    setting: bytes
    """The old lines with one neighbour on each side."""
    clues: tuple[Clue, ...]
    """The lines that the fix replaces, or else those beside what it adds."""
    replaces: bool
    added: frozenset[bytes]
    written: tuple[bytes, ...]
    """The added lines as upstream wrote them."""
    incidental: bool
    crossed: tuple[Clue, ...] = ()
    """Where the edit moves lines, those that they pass. The wrong order needs some of both."""


@dataclass(frozen=True, slots=True)
class Fix:
    sha: str
    parent: str
    edits: tuple[Edit, ...]
    contents: tuple[tuple[str, str | None, str | None], ...]
    """Each path, with its object id before and after."""

    @property
    def essential(self) -> list[Edit]:
        return [edit for edit in self.edits if not edit.incidental] or list(self.edits)


def place(path: str, function: str) -> str:
    return f"{function}() in {path}" if function else path


def read_fix(sources: Sources, sha: str) -> Fix:
    commit = sources.repository.commit(sha)
    if commit.unreadable or not commit.parents:
        raise RepositoryError(commit.unreadable or "The commit has no parent to compare it with.")
    changed = sources.repository.changed_files(commit.parents[0], sha)
    contents = tuple((path, *changed[path]) for path in paths.substance(changed))
    edits: list[Edit] = []
    for path, old, new in contents[:MOST_FILES]:
        before, after = (sources.of(side, path) if side else Source(b"", "") for side in (old, new))
        start, old_part, new_part = differing_parts(before.content, after.content, MARGIN)
        edits += _edits(sha, path, _Side(before, start, old_part), _Side(after, start, new_part))
    return Fix(sha, commit.parents[0], tuple(edits), contents)


class _Side:
    """The part of a file around its changes, in one version, counted in lines that hold code."""

    def __init__(self, source: Source, start: int, part: bytes) -> None:
        self.source = source
        lines, written = source.squashed_lines(part), part.split(b"\n")
        self.offsets = list(compress(offsets_of(written, start), lines))
        self.lines = list(filter(None, lines))
        self.written = list(compress(written, lines))

    def text(self, run: range) -> bytes:
        return b"".join(self.lines[run.start : run.stop])

    def marks(self, run: range, other: "_Side") -> tuple[bytes, ...]:
        """Lines that the other side lacks. Failing those, the run's seams with the lines around it."""
        theirs = other.source.text
        lines = (line for line in self.lines[run.start : run.stop] if len(line) >= SHORTEST_MARK)
        if marks := list(islice((line for line in islice(lines, 200) if line not in theirs), MOST_MARKS)):
            return tuple(marks)
        for reach in range(1, 5):
            first, last = max(run.start - reach, 0), run.stop + reach
            seams = [(first, run.stop), (run.start, last)] if run else [(first, last)]
            texts = [b"".join(self.lines[start:stop]) for start, stop in seams]
            if marks := [text for text in texts if len(text) >= SHORTEST_MARK and text not in theirs]:
                return tuple(marks)
        return ()

    def function(self, run: range) -> bytes:
        if not self.offsets:
            return b""
        return self.source.function_at(self.offsets[run.start if run else max(run.start - 1, 0)])

    def is_incidental(self, run: range) -> bool:
        depth = 0
        for line in self.written[run.start : run.stop]:
            if depth <= 0 and not statements.is_incidental(line) and not statements.is_prototype(line):
                return False
            depth += line.count(b"(") - line.count(b")")
        return True

    def opens_function(self, run: range) -> bool:
        return any(self.source.starts_function(self.written[number]) for number in run[:3])

    def clues(self, path: str, numbers: Iterable[int]) -> Iterator[Clue]:
        for number in numbers:
            if 0 <= number < len(self.lines) and self._is_telling(number):
                yield Clue.at(path, self.source, self.offsets[number], self.written[number])

    def _is_telling(self, number: int) -> bool:
        line = self.lines[number]
        return (
            len(line) >= 6 and not _BOILERPLATE.fullmatch(line) and not statements.is_incidental(self.written[number])
        )

    def anchors(self, path: str, run: range, depth: int, written: list[bytes]) -> list[Clue]:
        """A line on each side of the run. At the top of a function two below count, and at a block's end two above."""
        function = self.function(run)
        below = range(run.start, min(run.stop + ANCHOR_REACH, len(self.lines)))
        in_block = takewhile(lambda n: not function or self.depth(n) >= depth, below)
        above = range(run.start - 1, run.start - ANCHOR_REACH, -1)
        before = self._nearest(path, above, function)
        if after := self._nearest(path, in_block, function) or (not before and self._nearest(path, below, function)):
            at_top = bool(before) and self.source.starts_function(before[0].written)
            if at_top and len(after) > 1 and names_in(before[0].written).isdisjoint(names_in(b" ".join(written))):
                return after  # The signature counts only where the addition checks an argument.
            return (after if at_top else after[:1]) + before[:1]
        return before

    def _nearest(self, path: str, numbers: Iterable[int], function: bytes) -> list[Clue]:
        """The first two lines, of which one that its function holds only once comes first."""
        near = islice((clue for clue in self.clues(path, numbers) if not function or clue.function == function), 2)
        return sorted(near, key=lambda clue: self.source.count_in(clue.function, clue.text) > 1)

    def depth(self, number: int) -> int:
        line = self.written[number].expandtabs()
        return len(line) - len(line.lstrip())

    def guarded_hazard(self, path: str, run: range) -> list[Clue]:
        """Where a fix changes the check before an unsafe call, a release with the call and no check is no safer."""
        if not any(statements.is_condition(self.written[number]) for number in run[-GUARD_REACH:]):
            return []
        below = self.clues(path, range(run.stop, run.stop + GUARD_REACH))
        return [c for c in below if statements.hazard_in(c.text) and c.function == self.function(run)][:1]

    def unchecked_call(self, path: str, run: range, added: list[bytes]) -> list[Clue]:
        """Where an addition tests whether the call on the line above failed, that call is the fault."""
        if run or not run.start or not (test := _FAILURE_TEST.match(added[0])):
            return []
        call = re.compile(rb"(?<![\w.>])%s :?= .*\w\(" % re.escape(test[1] or test[2]))
        above = range(run.start - 1, run.start)
        return list(self.clues(path, above)) if call.search(self.written[above.start]) else []


def _edits(sha: str, path: str, before: _Side, after: _Side) -> list[Edit]:
    runs = [
        (old, new)
        for old, new in changed_runs(before.lines, after.lines)[:MOST_EDITS]
        if before.text(old) != after.text(new)
    ]
    edits = [_edit(sha, path, before, after, old, new) for old, new in runs]
    for source, target in permutations(range(len(runs)), 2):
        (taken, left), (gap, put) = runs[source], runs[target]
        if left or gap or before.text(taken) != after.text(put) or edits[source].function != edits[target].function:
            continue
        upwards = gap.start < taken.start
        between = range(taken.start - 1, gap.start - 1, -1) if upwards else range(taken.stop, gap.start)
        moved, crossed = (tuple(islice(before.clues(path, run), MOST_CROSSED)) for run in (taken, between))
        if moved and crossed and edits[source].function and not edits[source].crossed and edits[target].clues:
            seam = before.text(range(taken.start - upwards, taken.stop + (not upwards)))
            faulty = () if seam in after.source.text else (seam,)
            edits[source] = replace(edits[source], faulty=faulty, clues=moved, crossed=crossed)
            edits[target] = replace(edits[target], faulty=(), clues=())
    return [replace(edit, incidental=True) if _prepares(edit, edits, before.source) else edit for edit in edits]


def _prepares(edit: Edit, edits: list[Edit], before: Source) -> bool:
    """Whether an addition only sets up a new name for the lines that replace the faulty ones."""
    if edit.replaces or edit.incidental or any(map(statements.leaves, edit.written)):
        return False
    beside = [line for other in edits if other.replaces and other.function == edit.function for line in other.written]
    shared = statements.names_set_by(edit.written) & names_in(b" ".join(beside))
    return any(not before.count_in(edit.function.encode(), name) for name in shared)


def _is_extended(clue: Clue, added: list[bytes], source: Source) -> bool:
    """Whether the fix keeps a statement and puts something before it, which differs from wrapping it anew."""
    whole = clue.text.count(b"(") >= clue.text.count(b")") and not source.starts_function(clue.written)
    return whole and clue.text not in added and any(line.endswith(clue.text) for line in added)


def _edit(sha: str, path: str, before: _Side, after: _Side, old: range, new: range) -> Edit:
    added = after.lines[new.start : new.stop]
    depth = after.depth(new.start) if new and not old else 0
    function = before.function(old)
    written = after.written[new.start : new.stop]
    clues = list(before.clues(path, old[:MOST_MARKS]))
    if any(map(statements.is_condition, written)):  # The new check is the fix, and not what it declares.
        clues = [clue for clue in clues if not statements.is_bare_declaration(clue.written)]
    replaced = [clue for clue in clues if not after.source.count_in(clue.function, clue.text)]
    extended = [clue for clue in clues if clue not in replaced and _is_extended(clue, added, before.source)]
    changed = [*replaced, *extended, *before.guarded_hazard(path, old)]
    only_declares = not old and (not function or after.opens_function(new))
    return Edit(
        commit=sha,
        path=path,
        function=as_text(function),
        faulty=before.marks(old, after),
        fixed=after.marks(new, before),
        setting=b"".join(before.lines[max(old.start - 1, 0) : old.stop + 1]),
        clues=tuple(changed or before.unchecked_call(path, old, added) or before.anchors(path, old, depth, written)),
        replaces=bool(replaced),
        added=frozenset(added),
        written=tuple(written),
        incidental=only_declares or (before.is_incidental(old) and after.is_incidental(new)),
    )
