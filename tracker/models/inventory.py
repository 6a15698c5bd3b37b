from django.db import models
from django.utils import timezone

from tracker.models.context import TrustContext
from tracker.models.verdicts import JudgedVersion


class Group(models.Model):
    """Deployments that share a trust context."""

    name = models.CharField(max_length=200, unique=True)
    context = models.JSONField(default=dict, blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Deployment(models.Model):
    name = models.CharField(max_length=300)
    environment = models.CharField(max_length=100, blank=True)
    owner = models.CharField(max_length=300, blank=True)
    team = models.CharField(max_length=200, blank=True)
    group = models.ForeignKey(Group, models.PROTECT, null=True, blank=True, related_name="deployments")
    context = models.JSONField(default=dict, blank=True, help_text="Overrides the group's, key by key.")
    created_at = models.DateTimeField(default=timezone.now)
    last_seen_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["name", "environment"]
        constraints = [models.UniqueConstraint(fields=["name", "environment"], name="one_deployment_per_environment")]

    def __str__(self) -> str:
        return self.name

    @property
    def trust(self) -> TrustContext:
        return TrustContext.from_stored(self.group.context if self.group else {}, self.context)


class Import(models.Model):
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=300)
    file_name = models.TextField(blank=True)
    file_format = models.CharField(max_length=40, blank=True)
    sha256 = models.CharField(max_length=64, blank=True)


class Component(models.Model):
    """A version that ran on a deployment for a time. A change ends one row and starts another."""

    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="components")
    runtime = models.CharField(max_length=300)
    version = models.CharField(max_length=200)
    judged = models.ForeignKey(
        JudgedVersion,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="components",
        help_text="Empty where no source watches the runtime.",
    )
    started_at = models.DateTimeField(default=timezone.now)
    started_by = models.ForeignKey(Import, models.PROTECT, null=True, blank=True, related_name="started")
    ended_at = models.DateTimeField(null=True, blank=True)
    ended_by = models.ForeignKey(Import, models.PROTECT, null=True, blank=True, related_name="ended")
