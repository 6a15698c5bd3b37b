"""Compares two versions of a file. Most of both is the same, and that part is passed over as bytes, not as lines."""

from collections.abc import Iterator, Sequence

import pygit2
from pygit2.enums import DiffOption

# Lines kept around a change: its context, and room for the change to slide to a neater place.
MARGIN = 12
# Bytes that two versions must share for the changes on either side to be compared apart.
GAP = 2500
NEAR_ENOUGH = 128


def differing_parts(one: bytes, other: bytes, margin: int = 0) -> tuple[int, bytes, bytes]:
    """Where they start to differ, and the lines of each from the first difference to the last, with a margin."""
    start = _shared_head(one, other)
    end = len(one) - _shared_tail(one, other, start)
    for _ in range(margin + 1):
        start = max(one.rfind(b"\n", 0, start), 0)
        end = one.find(b"\n", end) + 1 or len(one)
    start += bool(start)
    return start, one[start:end], other[start : len(other) - len(one) + end]


def _shared_head(one: bytes, other: bytes) -> int:
    low, high, view = 0, min(len(one), len(other)), memoryview(other)
    while high - low > NEAR_ENOUGH:
        middle = (low + high) // 2
        low, high = (middle, high) if one.startswith(view[low:middle], low) else (low, middle)
    return low


def _shared_tail(one: bytes, other: bytes, head: int) -> int:
    low, high, view, end = 0, min(len(one), len(other)) - head, memoryview(other), len(other)
    while high - low > NEAR_ENOUGH:
        middle = (low + high) // 2
        same = one.endswith(view[end - middle : end - low], 0, len(one) - low)
        low, high = (middle, high) if same else (low, middle)
    return low


def differing_regions(one: bytes, other: bytes) -> Iterator[tuple[slice, slice]]:
    """The stretches of whole lines, top to bottom, outside which the two are the same."""
    pending = [(0, one, 0, other)]
    while pending:
        start, ours, other_start, theirs = pending.pop()
        if ours == theirs:
            continue
        head, ours, theirs = differing_parts(ours, theirs, MARGIN)
        start, other_start = start + head, other_start + head
        if cuts := _cut_in_a_gap(ours, theirs):
            pending.append((start + cuts[0], ours[cuts[0] :], other_start + cuts[1], theirs[cuts[1] :]))
            pending.append((start, ours[: cuts[0]], other_start, theirs[: cuts[1]]))
        else:
            yield slice(start, start + len(ours)), slice(other_start, other_start + len(theirs))


def _cut_in_a_gap(one: bytes, other: bytes) -> tuple[int, int] | None:
    """A line's start in each, amid a long stretch that both hold just once at about the same place."""
    if min(len(one), len(other)) < 3 * GAP:
        return None
    drift = abs(len(one) - len(other)) + GAP
    for share in (0.5, 0.3, 0.7, 0.15, 0.85):
        cut = one.find(b"\n", int(share * len(one))) + 1
        start, stop = cut - GAP // 2, cut + GAP // 2
        if start < 0 or min(one.count(b"\n", start, cut), one.count(b"\n", cut, stop)) < MARGIN:
            continue
        stretch, low, high = one[start:stop], max(start - drift, 0), stop + drift
        found = other.find(stretch, low, high)
        if found >= 0 and other.find(stretch, found + 1, high) < 0 and one.count(stretch, low, high) == 1:
            return cut, found + cut - start
    return None


def changed_runs(before: Sequence[bytes], after: Sequence[bytes]) -> list[tuple[range, range]]:
    """The runs of lines that differ, as positions in each list."""
    old, new = (b"\n".join([*lines, b""]) for lines in (before, after))
    patch = pygit2.Patch.create_from(old, new, context_lines=0, flag=DiffOption.PATIENCE | DiffOption.FORCE_TEXT)
    return [(_run(hunk.old_start, hunk.old_lines), _run(hunk.new_start, hunk.new_lines)) for hunk in patch.hunks]


def _run(start: int, count: int) -> range:
    return range(start - 1, start - 1 + count) if count else range(start, start)
