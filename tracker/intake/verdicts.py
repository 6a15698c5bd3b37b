"""Judges each fix once for each distinct version, and again only when what that rests on has changed."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from django.utils import timezone

from tracker.exposure.grouping import Grouping
from tracker.intake.digests import digest, judging_digest
from tracker.intake.judging import Bench, Case, Ruling
from tracker.intake.leads import Lead
from tracker.intake.note_judging import Listing
from tracker.intake.rows import write_rows
from tracker.intake.versions import Placed
from tracker.intake.work import Work
from tracker.intake.workers import Workers
from tracker.models import Fix, JudgedVersion, LineStatus, Note, Patch, Verdict
from tracker.triage.store import chunks
from tracker.upstreams.history import History

FEWEST_FIXES_A_BATCH, MOST_FIXES_A_BATCH = 4, 40
PAIRS_WORTH_A_HELPER = 400
SMALL_BACKLOG = 100


def judge_fixes(
    work: Work, history: History, grouping: Grouping, leads: list[Lead], placed: list[Placed], lines: Sequence[str]
) -> None:
    today = timezone.localdate()
    everything = tuple(version.row.text for version in placed)
    stale = tuple(version.row.text for version in placed if version.stale)
    stored = {row.pk: row for row in work.source.fixes.values_list("pk", "judged_with", "backlog", named=True)}
    setting = _setting(work, history, lines)
    unreadable = set(work.source.commits.exclude(unreadable="").values_list("sha", flat=True))
    cases, bases = [], {}
    for lead in leads:
        pk, change = lead.fix_ids[0], lead.change
        listings = () if change else listings_of(pk)
        commits = change and (change.commits, change.reverts, change.carriers)
        unread = change and [sha for sha in (*change.commits, *change.reverts) if sha in unreadable]
        bases[pk] = digest(setting, commits, unread, listings, lead.gone)
        if (renewed := stored[pk].judged_with != bases[pk]) or stale:
            outside = change is not None and is_outside_window(change.original, history, work.source.covered_since)
            every_line = len(leads) <= SMALL_BACKLOG or not stored[pk].backlog
            cases.append(Case(pk, change, listings, everything if renewed else stale, outside, every_line))

    bench = Bench(history, grouping, {one.row.text: one.resolved for one in placed}, today, tuple(lines))
    version_ids, done = {version.row.text: version.row.pk for version in placed}, 0
    work.count("Judging fixes", 0, len(cases))
    for rulings in rulings_on(cases, bench, work.workers):
        with work.storing():
            _store(rulings, version_ids, bases)
        done += len(rulings)
        work.count("Judging fixes", done, len(cases))
    with work.storing():
        for version in placed:
            if version.stale:
                rows = JudgedVersion.objects.filter(pk=version.row.pk)
                rows.update(judged_at=timezone.now(), judged_with=version.basis)


def rulings_on(cases: Iterable[Case], bench: Bench, workers: Workers) -> Iterator[list[Ruling]]:
    ordered = bench.in_order(cases)
    if sum(len(case.versions) for case in ordered) < PAIRS_WORTH_A_HELPER:
        return map(bench.rule, chunks(ordered, MOST_FIXES_A_BATCH))
    return workers.map(bench.rule, workers.shares(ordered, FEWEST_FIXES_A_BATCH, MOST_FIXES_A_BATCH))


def listings_of(fix_id: int) -> tuple[Listing, ...]:
    return tuple(Note.objects.filter(fix=fix_id).order_by("release").values_list("release", "released_on").distinct())


def is_outside_window(sha: str, history: History, since: date | None) -> bool:
    return sha not in history or bool(since and history.committed_at(sha).date() < since)


def support_today(work: Work) -> list[str]:
    return [work.profile.support(line, timezone.localdate()) for line in work.profile.lines]


def _setting(work: Work, history: History, lines: Sequence[str]) -> str:
    """A branch that merely moves on changes no verdict: a backport or revert on it changes the fix itself."""
    releases = [(release.name, release.sha, release.released_on) for release in history.refs.releases]
    branches = [branch.name for branch in (history.refs.main, *history.refs.branches)]
    return digest(judging_digest(), work.read_with, releases, branches, support_today(work), lines)


def _store(rulings: list[Ruling], version_ids: dict[str, int], bases: dict[int, str]) -> None:
    fix_ids = [ruling.key for ruling in rulings]
    patches = [Patch(fix_id=one.key, commit=sha, text=text) for one in rulings for sha, text in one.patches.items()]
    Patch.objects.bulk_create(patches, ignore_conflicts=True)
    patch_ids = {row[1:]: row[0] for row in Patch.objects.filter(fix__in=fix_ids).values_list("pk", "fix", "commit")}
    rows = Verdict.objects.filter(fix__in=fix_ids).values()
    stored = {(row["fix_id"], row["version_id"]): dict(row) for row in rows}
    changed = []
    for ruling in rulings:
        for text, fields in ruling.verdicts.items():
            fields["patch_id"] = patch_ids.get((ruling.key, fields.pop("patch")))
            if not fields.items() <= stored.get((ruling.key, version_ids[text]), {}).items():
                changed.append(fields | {"fix_id": ruling.key, "version_id": version_ids[text]})
    write_rows(Verdict, changed, key=("fix_id", "version_id"))
    Fix.objects.filter(pk__in={fields["fix_id"] for fields in changed}).update(match_pending=True)
    Patch.objects.filter(fix__in=fix_ids, verdicts=None).delete()
    LineStatus.objects.filter(fix__in=fix_ids).delete()
    write_rows(LineStatus, [fields | {"fix_id": one.key} for one in rulings for fields in one.lines])
    for pk in fix_ids:
        Fix.objects.filter(pk=pk).update(judged_with=bases[pk])
