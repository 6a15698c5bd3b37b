"""Sources that have gone quiet. Silence is never good news."""

from datetime import datetime, timedelta

from django.utils import timezone

from tracker.alerts import spells
from tracker.ledger import entries
from tracker.models import Event, Source
from tracker.outbox.events import Batch, queue_event

UNSYNCED_FOR = timedelta(days=1)
NO_COMMIT_FOR = timedelta(days=14)


def why_quiet(source: Source, now: datetime) -> str:
    if source.paused:
        return ""
    if now - (source.last_synced_at or source.created_at) >= UNSYNCED_FOR:
        return "No sync has finished for more than a day, so new fixes are not being seen. Is a worker running?"
    if source.newest_commit_at and now - source.newest_commit_at >= NO_COMMIT_FOR:
        days = (now - source.newest_commit_at).days
        return f"Fetches succeed, but the newest commit is {days} days old. Has the project moved, or a mirror stopped?"
    return ""


def notice_quiet_sources() -> None:
    if _quiet() == spells.ongoing("quiet"):
        return
    with entries.writing():
        batch = Batch()
        for pk in sorted(spells.begin("quiet", _quiet())):
            queue_event(Event.Kind.SOURCE_QUIET, batch, source_id=pk)


def _quiet() -> set[int]:
    """A failing source has an alert of its own, so a failure neither begins a spell nor ends one."""
    now, known = timezone.now(), spells.ongoing("quiet")
    return {one.pk for one in Source.objects.all() if (one.pk in known if one.last_error else why_quiet(one, now))}
