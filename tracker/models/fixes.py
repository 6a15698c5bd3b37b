from django.db import models
from django.utils import timezone

from tracker.models.people import User
from tracker.models.sources import Source


class FixClass(models.TextChoices):
    MEMORY_SAFETY = "memory-safety", "memory safety"
    PARSER = "parser", "parser"
    OTHER_SECURITY = "other-security", "other security"


class Fix(models.Model):
    class State(models.TextChoices):
        ACTIVE = "active"
        DISMISSED = "dismissed"
        UNFLAGGED = "unflagged", "No longer flagged"
        MERGED = "merged"

    public_id = models.CharField(max_length=20, unique=True)
    source = models.ForeignKey(Source, models.PROTECT, related_name="fixes")
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="absorbed")
    title = models.TextField()
    original = models.CharField(max_length=64, blank=True, help_text="Empty for a fix known only from its note.")
    merged_at = models.DateTimeField(help_text="When upstream committed it, or else released its note.")
    detected_at = models.DateTimeField(default=timezone.now)

    fix_class = models.CharField(max_length=20, choices=FixClass)
    impact = models.CharField(max_length=20, blank=True)
    serious = models.BooleanField(default=False)
    score = models.FloatField(default=0)
    surfaces = models.JSONField(default=list)
    limits = models.JSONField(default=list, help_text="Each has a `kind` and a `value`.")
    reasons = models.JSONField(default=list, help_text="Each has the fields of `detection.assessment.Reason`.")
    advisories = models.JSONField(default=list, help_text="The ids of advisories, CVEs first.")

    # Once a person has reviewed a fix, no sync changes its class, `serious` or state, other than by a merge.
    reviewed_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    review_reason = models.TextField(blank=True)

    backlog = models.BooleanField(default=False, help_text="Found by reading the past, so part of the baseline.")
    match_pending = models.BooleanField(default=True, help_text="It or its verdicts changed since it was matched.")

    def __str__(self) -> str:
        return self.public_id


class Commit(models.Model):
    """Every commit of the watched window, flagged or not."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="commits")
    sha = models.CharField(max_length=64)
    subject = models.TextField()
    committed_at = models.DateTimeField()
    read_at = models.DateTimeField(default=timezone.now)
    score = models.FloatField(default=0)
    relevant = models.BooleanField(default=False)
    worth_a_look = models.BooleanField(default=False)
    unreadable = models.TextField(blank=True)
    fix = models.ForeignKey(Fix, models.PROTECT, null=True, blank=True, related_name="commits")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "sha"], name="one_commit_per_source")]
