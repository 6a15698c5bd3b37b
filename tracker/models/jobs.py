from django.db import models


class JobRecord(models.Model):
    """How a piece of background work last went. What is due is told by the rows that it works on."""

    name = models.CharField(max_length=100, primary_key=True)
    ran_at = models.DateTimeField()
    error = models.TextField(blank=True)
    rests_until = models.DateTimeField(null=True, blank=True, help_text="A job that failed is not tried before this.")
