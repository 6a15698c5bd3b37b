from django.db import models
from django.utils import timezone


class Source(models.Model):
    name = models.CharField(max_length=100, unique=True)
    profile = models.CharField(max_length=500)
    url = models.TextField(help_text="A URL without its credentials, or the path of a local repository.")
    sealed_credentials = models.TextField(blank=True)
    since = models.DateField(null=True, blank=True)
    branches = models.JSONField(default=list, blank=True)
    rolling = models.BooleanField(default=False, help_text="From its profile: any later release is an upgrade.")
    paused = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    next_sync_at = models.DateTimeField(default=timezone.now)
    last_fetched_at = models.DateTimeField(null=True, blank=True)
    last_synced_at = models.DateTimeField(null=True, blank=True)
    newest_commit_at = models.DateTimeField(null=True, blank=True)
    advisories_checked_at = models.DateTimeField(null=True, blank=True)
    last_error = models.TextField(blank=True)
    progress = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class SyncRun(models.Model):
    """One attempt to sync. Together they prove when a source was watched, and when it was not."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="runs")
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)
    warnings = models.JSONField(default=list, blank=True)
    commits_read = models.PositiveIntegerField(default=0)
    commits_unreadable = models.PositiveIntegerField(default=0)
    fixes_flagged = models.PositiveIntegerField(default=0)
    newest_commit_at = models.DateTimeField(null=True, blank=True)


class Release(models.Model):
    source = models.ForeignKey(Source, models.PROTECT, related_name="releases")
    version = models.CharField(max_length=200)
    line = models.CharField(max_length=50)
    commit = models.CharField(max_length=64)
    released_on = models.DateField()
    prerelease = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "version"], name="one_release_per_version")]
