import json
from functools import cached_property
from typing import Any

from django.db import models


class LedgerEntry(models.Model):
    """`body` is the record. The columns before it repeat parts of it for searching, and are verified against it."""

    sequence = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField(db_index=True)
    kind = models.CharField(max_length=40, db_index=True)
    actor = models.CharField(max_length=300)
    summary = models.TextField()
    body = models.TextField()
    salt = models.CharField(max_length=32)
    digest = models.CharField(max_length=64)
    chain = models.CharField(max_length=64)

    class Meta:
        ordering = ["sequence"]

    @cached_property
    def data(self) -> dict[str, Any]:
        return json.loads(self.body)["data"]


class LedgerHead(models.Model):
    """Where the chain ends, so that entries cut from its end are missed."""

    sequence = models.BigIntegerField()
    chain = models.CharField(max_length=64)
