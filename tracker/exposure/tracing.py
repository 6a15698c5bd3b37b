"""Follows a faulty line through history, from just before its fix to a release, across rewordings and moves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from tracker.exposure import paths
from tracker.exposure.sites import Clue
from tracker.exposure.source import Source, Sources, resemblance, words
from tracker.upstreams.history import History

MOST_STEPS = 20
MOST_FILES = 150
# How alike two lines must be to count as one line reworded: in place, moving with its function, or leaving it.
SAME_FUNCTION = 0.55
WITH_FUNCTION = 0.7
OUT_OF_FUNCTION = 0.85


@dataclass(frozen=True, slots=True)
class Fate:
    kind: Literal["present", "added-later", "removed", "lost"]
    clue: Clue
    """As it was last seen."""
    commit: str = ""
    """The commit that added or removed it."""
    rewritten: bool = False
    """That commit had other code in its place."""


@dataclass(frozen=True, slots=True)
class Route:
    commits: list[str]
    """Back from the fix to where the release's history parts from it, then forward to the release."""
    turn: int


class Tracer:
    def __init__(self, history: History, sources: Sources) -> None:
        self._history, self._sources = history, sources
        self._changed = lru_cache(maxsize=64)(history.repository.changed_files)
        self._successor = lru_cache(maxsize=4096)(self._find_successor)
        self._holds = lru_cache(maxsize=65_536)(self._look)
        self._ancestry = lru_cache(maxsize=2)(lambda start: [start])

    def route(self, start: str, release: str) -> Route:
        history, back = self._history, self._ancestry(start)
        while not history.reaches(release, back[-1]) and (parents := history.parents(back[-1])):
            back.append(parents[0])
        low, high = 0, len(back) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if history.reaches(release, back[middle]) else (middle + 1, high)
        forward, sha, floor = [], release, history.position(back[low])
        while sha != back[low] and (not forward or history.position(sha) > floor):
            forward.append(sha)
            sha = next(iter(history.parents(sha)), back[low])
        return Route(back[: low + 1] + forward[::-1], low)

    def follow(self, clue: Clue, route: Route, fixed_forms: frozenset[bytes] = frozenset()) -> Fate:
        """A line whose earlier wording is among `fixed_forms` was right before it went wrong."""
        here, release = 0, route.commits[-1]
        for _ in range(MOST_STEPS):
            if self._holds(clue, release):
                return Fate("present", clue)
            here = self._last_holding(clue, route.commits, here)
            holding, lacking = route.commits[here : here + 2]
            going_back = here < route.turn
            if going_back and (side := self._merged_from(clue, holding, release)):
                route, here = self.route(side, release), 0
                continue
            successor, rewritten = self._successor(clue, holding, lacking)
            if going_back and (successor is None or successor.text in fixed_forms):
                return Fate("added-later", clue, holding, rewritten and successor is None)
            if successor is None:
                searched_all = len(self._changed(holding, lacking)) <= MOST_FILES
                return Fate("removed" if searched_all else "lost", clue, lacking, rewritten)
            clue, here = successor, here + 1
        return Fate("lost", clue)

    def _merged_from(self, clue: Clue, sha: str, release: str) -> str:
        sides = [side for side in self._history.parents(sha)[1:] if not self._history.reaches(release, side)]
        return next((side for side in sides if self._holds(clue, side)), "")

    def _look(self, clue: Clue, sha: str) -> bool:
        return clue.is_in(self._sources.at(sha, clue.path))

    def _last_holding(self, clue: Clue, commits: list[str], here: int) -> int:
        """A bisection by powers of two, so that routes to different releases probe the same commits."""
        step = 1 << len(commits).bit_length()
        while step := step // 2:
            if here + step < len(commits) and self._holds(clue, commits[here + step]):
                here += step
        while self._holds(clue, commits[here + 1]):
            here += 1
        return here

    def _find_successor(self, clue: Clue, holding: str, lacking: str) -> tuple[Clue | None, bool]:
        """What stands for the line on the other side of one commit, and whether unlike code took its place."""
        ours, theirs = (self._sources.at(sha, clue.path) for sha in (holding, lacking))
        assert ours is not None
        wanted = words(clue.written)
        best: tuple[float, Clue | None] = (0, None)
        rewritten = False
        stays = theirs is not None and clue.function in theirs.functions
        elsewhere = OUT_OF_FUNCTION if stays else WITH_FUNCTION
        for path, known, other in self._places(clue, ours, theirs, holding, lacking):
            if moved := self._moved(clue, path, known, other):
                return moved, False
            for index in _lines_only_in(other, known):
                score = resemblance(wanted, words(other.written[index]))
                if path == clue.path or score >= SAME_FUNCTION:
                    function = other.function_at(index)
                    renamed = path == clue.path and (not stays or function not in ours.functions)
                    nearby = function == clue.function or renamed
                    rewritten |= path == clue.path and function == clue.function
                    if score >= (SAME_FUNCTION if nearby else elsewhere) and score + nearby > best[0]:
                        best = score + nearby, Clue.at(path, other, index)
            if best[0] > 1:
                break
        return best[1], rewritten

    def _places(
        self, clue: Clue, ours: Source, theirs: Source | None, holding: str, lacking: str
    ) -> Iterator[tuple[str, Source | None, Source]]:
        """The line's own file, then the others that the commit changed, likeliest first."""
        if theirs:
            yield clue.path, ours, theirs
        changed, name, role = self._changed(holding, lacking), paths.file_name(clue.path), paths.role(clue.path)
        gone = changed[clue.path][0]
        others = [path for path, (_, new) in changed.items() if new and path != clue.path and paths.role(path) <= role]
        others.sort(key=lambda path: (changed[path][1] != gone, paths.file_name(path) != name, bool(changed[path][0])))
        for path in others[:MOST_FILES]:
            old, new = changed[path]
            assert new is not None
            yield path, self._sources.of(old, path) if old else None, self._sources.of(new, path)

    @staticmethod
    def _moved(clue: Clue, path: str, known: Source | None, other: Source) -> Clue | None:
        if clue.text not in other.text:
            return None
        had = known.functions if known else {}
        homes = [
            name
            for name, body in other.functions.items()
            if clue.text in body and body.count(clue.text) > had.get(name, b"").count(clue.text)
        ]
        if not homes:
            return None
        function = clue.function if clue.function in homes else homes[0]
        return replace(clue, path=path, function=function, unique=clue.unique and other.text.count(clue.text) == 1)


def _lines_only_in(source: Source, other: Source | None) -> list[int]:
    known = set(other.lines) if other else set()
    return [index for index, line in enumerate(source.lines) if len(line) >= 6 and line not in known]
