"""What the command line and the API say of the ledger."""

from collections.abc import Iterable, Iterator
from typing import Any

from tracker.models import LedgerEntry
from tracker.models.fields import fields_of


def describe_entries(entries: Iterable[LedgerEntry]) -> Iterator[dict[str, Any]]:
    return (fields_of(entry, "sequence", "at", "kind", "actor", "summary", "data", "chain") for entry in entries)
