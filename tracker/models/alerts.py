from django.db import models
from django.utils import timezone

from tracker.models.fixes import Fix
from tracker.models.sources import Source


class Event(models.Model):
    """Something that people may want to hear of, written in the transaction that made it true."""

    class Kind(models.TextChoices):
        EXPOSED = "exposed", "A new fix exposes deployments"
        BASELINE = "baseline", "A first sync, new deployments or a rescoring brought a backlog"
        RAISED = "raised", "A finding's priority rose"
        REMEDY_RELEASED = "remedy_released", "A remedy has been released"
        ADVISORY = "advisory", "A fix got an advisory"
        ASSIGNED = "assigned", "A finding was assigned"
        NEARLY_DUE = "nearly_due", "A finding is nearly due"
        OVERDUE = "overdue", "A finding is overdue"
        REOPENED = "reopened", "A finding was reopened"
        EXPIRING = "expiring", "An acceptance nears its expiry"
        APPROVAL_WAITING = "approval_waiting", "An approval waits"
        SOURCE_FAILED = "source_failed", "A source has failed"
        SOURCE_QUIET = "source_quiet", "A source has gone quiet"
        INVENTORY_STALE = "inventory_stale", "Inventory is stale"
        INVENTORY_GAP = "inventory_gap", "A deployed version cannot be judged in full"
        CHANNEL_BROKEN = "channel_broken", "An alert channel is broken"

    kind = models.CharField(max_length=20, choices=Kind)
    key = models.CharField(max_length=200, unique=True, help_text="An event whose key is known is not queued again.")
    batch = models.CharField(max_length=100, db_index=True, help_text="Events of one batch share a message.")
    held = models.BooleanField(default=False, help_text="Its batch is still being written.")
    fix = models.ForeignKey(Fix, models.PROTECT, null=True, blank=True, related_name="events")
    source = models.ForeignKey(Source, models.PROTECT, null=True, blank=True, related_name="events")
    deployments = models.JSONField(default=list, blank=True)
    data = models.JSONField(default=dict, blank=True)
    at = models.DateTimeField(default=timezone.now)
    routed_at = models.DateTimeField(null=True, blank=True, db_index=True)
