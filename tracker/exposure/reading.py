"""Reads the code at a release: is the fixed form there, the faulty form, or neither?"""

from dataclasses import dataclass
from functools import lru_cache

from tracker.exposure import paths
from tracker.exposure.sites import Edit, Fix, read_fix
from tracker.exposure.source import Source, Sources
from tracker.exposure.tracing import Fate, Tracer
from tracker.exposure.verdict import Status, Verdict, describe
from tracker.upstreams.history import History

MOST_CLUES = 8


@dataclass(frozen=True, slots=True)
class Sighting:
    """How much of one edit's two forms a release shows."""

    edit: Edit
    path: str
    faulty: float
    fixed: float

    @property
    def is_fixed(self) -> bool:
        return self.fixed >= 0.6 and self.fixed > self.faulty

    @property
    def is_faulty(self) -> bool:
        return self.faulty > 0 and not self.is_fixed

    @property
    def place(self) -> str:
        return _place(self.path, self.edit.function)


class CodeReader:
    """Raises `RepositoryError` where content that it needs is missing."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._sources = Sources(history.repository)
        self._tracer = Tracer(history, self._sources)
        self._fix = lru_cache(maxsize=256)(lambda sha: read_fix(self._sources, sha))
        self._by_name = lru_cache(maxsize=24)(self._index_names)

    def read(self, sha: str, release: str) -> Verdict:
        fix = self._fix(sha)
        sightings = self._sightings(fix, release)
        faulty = [sighting for sighting in sightings if sighting.is_faulty]
        if self._shows_fix(fix, sightings):
            return self._explain_fixed_form(fix, release, next(s for s in sightings if s.is_fixed))
        if faulty:
            if _share_fixed(sightings) >= 0.5:
                return _verdict("unknown", f"Part of the fix is there, but {faulty[0].place} still has the old code.")
            return _verdict("affected", f"The code that the fix changes is in {faulty[0].place}, unfixed.")
        if same := [path for path, old, _ in fix.contents if old and self._object_id(release, path) == old]:
            if len(same) == len(fix.contents) or not fix.edits:
                return _verdict("affected", f"{same[0]} is exactly as it was before the fix.")
        return self._trace(fix, release, sightings)

    def shows_fix(self, sha: str, release: str) -> bool:
        fix = self._fix(sha)
        return self._shows_fix(fix, self._sightings(fix, release))

    def is_incidental(self, sha: str) -> bool:
        """Whether the commit changes nothing but assertions, imports, declarations and comments."""
        return all(edit.incidental for edit in self._fix(sha).edits)

    def undone_at(self, sha: str, release: str) -> str:
        """Where the faulty form is back whole, with nothing of the fix left; empty if it is not."""
        fix = self._fix(sha)
        sightings = self._sightings(fix, release, follow_moves=False)
        if not sightings or any(s.faulty < 1 or (s.fixed and s.edit.added) for s in sightings):
            return ""
        additions = [edit for edit in fix.edits if edit.incidental]
        if any(self._sight(edit, release, False).is_fixed for edit in additions):
            return ""
        return sightings[0].place

    def _object_id(self, release: str, path: str) -> str | None:
        return self._history.repository.object_id(release, path)

    def _sightings(self, fix: Fix, release: str, follow_moves: bool = True) -> list[Sighting]:
        return [self._sight(edit, release, follow_moves) for edit in fix.essential if edit.faulty or edit.fixed]

    def _sight(self, edit: Edit, release: str, follow_moves: bool) -> Sighting:
        if source := self._sources.at(release, edit.path):
            return _sight_in(edit, edit.path, source)
        namesakes = self._by_name(release).get(paths.file_name(edit.path), []) if follow_moves else []
        fix_has = self._history.repository.object_id
        found = [
            _sight_in(edit, path, source)
            for path in namesakes[:20]
            if not fix_has(edit.commit, path) and (source := self._sources.at(release, path))
        ]
        return max(found, key=lambda s: s.faulty + s.fixed, default=Sighting(edit, edit.path, 0, 0))

    def _index_names(self, release: str) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self._sources.files(release):
            index.setdefault(paths.file_name(path), []).append(path)
        return index

    @staticmethod
    def _shows_fix(fix: Fix, sightings: list[Sighting]) -> bool:
        return _share_fixed(sightings) >= 0.7 and not any(sighting.is_faulty for sighting in sightings)

    def _explain_fixed_form(self, fix: Fix, release: str, sighting: Sighting) -> Verdict:
        """A fix that ends a regression brings back old code, which a release from before the regression also has."""
        route = self._tracer.route(fix.parent, release)
        if route.turn and self.shows_fix(fix.sha, route.commits[route.turn]):
            reason = f"The fault came later: {sighting.place} still has the form that the fix brings back."
            return _verdict("not_affected", reason)
        return _verdict("fixed", f"The fixed form of the code is in {sighting.place}.")

    def _trace(self, fix: Fix, release: str, sightings: list[Sighting]) -> Verdict:
        edits = sorted(fix.essential, key=lambda edit: not edit.replaces)
        ranked = sorted(((n, e, clue) for e in edits for n, clue in enumerate(e.clues)), key=lambda item: item[0])
        if not ranked:
            return _verdict("unknown", "The fix changes no existing code that could be looked for.")
        route = self._tracer.route(fix.parent, release)
        fates = []
        for _, edit, clue in ranked[:MOST_CLUES]:
            fate = self._tracer.follow(clue, route, edit.added)
            if fate.kind == "present":
                return self._explain_presence(fate, edit, release, sightings)
            fates.append(fate)
        return self._explain_absence(fates)

    def _explain_presence(self, fate: Fate, edit: Edit, release: str, sightings: list[Sighting]) -> Verdict:
        clue = fate.clue
        place = _place(clue.path, clue.function.decode(errors="replace"))
        source = self._sources.at(release, clue.path)
        if _share_fixed(sightings) >= 0.5 or (source and _sight_in(edit, clue.path, source).is_fixed):
            return _verdict("unknown", f"The code in {place} matches only part of the fix.")
        return _verdict("affected", f"The code that the fix changes is in {place} in another form: `{clue.quote}`.")

    def _explain_absence(self, fates: list[Fate]) -> Verdict:
        for fate in fates:
            if fate.kind == "lost" or (fate.kind == "removed" and fate.rewritten):
                place = _place(fate.clue.path, fate.clue.function.decode(errors="replace"))
                return _verdict("unknown", f"The code in {place} was rewritten, and shows neither form.", fate.commit)
        fate = fates[0]
        commit = describe(self._history, fate.commit)
        if fate.kind == "removed":
            reason = f"The faulty code in {fate.clue.path} was removed before this version, by {commit}."
        else:
            reason = f"The faulty code in {fate.clue.path} is not in this version. It came with {commit}."
        return _verdict("not_affected", reason, fate.commit)


def _sight_in(edit: Edit, path: str, source: Source) -> Sighting:
    faulty, fixed = (sum(m in source.text for m in marks) / (len(marks) or 1) for marks in (edit.faulty, edit.fixed))
    return Sighting(edit, path, faulty, fixed)


def _share_fixed(sightings: list[Sighting]) -> float:
    weights = [(len(s.edit.fixed), s.fixed) for s in sightings]
    return sum(weight * share for weight, share in weights) / (sum(weight for weight, _ in weights) or 1)


def _place(path: str, function: str) -> str:
    return f"{function}() in {path}" if function else path


def _verdict(status: Status, reason: str, commit: str = "") -> Verdict:
    return Verdict(status, reason, commit, "code")
