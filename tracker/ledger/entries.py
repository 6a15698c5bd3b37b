"""Appending to the ledger, and checking it."""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import OperationalError, connection, transaction
from django.utils import timezone

from tracker.ledger.chain import GENESIS, BrokenChain, Link, canonical, digest_of, extend, verify_links
from tracker.models import LedgerEntry, LedgerHead, Role, User

Actor = User | str
SYSTEM = "system"
COMMAND_LINE = "command line"

_WRITE_LOCK = 0x7166_6C65_6467
_ENTRIES_A_READ = 500
_UNREADABLE = "was changed: it can no longer be read"


def actor_name(actor: Actor) -> str:
    return actor if isinstance(actor, str) else actor.email


def require(actor: Actor, role: Role, act: str) -> None:
    """Only people have roles: the system and the command line hold the database."""
    if isinstance(actor, User):
        actor.require(role, act)


@contextmanager
def writing() -> Iterator[None]:
    """The transaction for a state change. Read what the change depends on inside it.

    Writers must queue for the end of the chain in any case. Queueing first, before any row is
    touched, also rules out deadlocks and lost updates. SQLite's immediate transactions do the same.
    """
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_WRITE_LOCK])
        yield


def head() -> LedgerHead:
    return LedgerHead.objects.filter(pk=1).first() or LedgerHead(pk=1, sequence=0, chain=GENESIS)


def append(
    kind: str,
    actor: Actor,
    summary: str,
    data: Mapping[str, Any] | None = None,
    *,
    deployments: Iterable[int] = (),
) -> LedgerEntry:
    """`deployments` are those that the entry speaks of: an export for other deployments withholds it."""
    with writing():
        end = head()
        at = timezone.now()
        summary = summary.replace("\0", "").encode(errors="replace").decode()
        columns = {"sequence": end.sequence + 1, "at": at, "kind": kind, "actor": actor_name(actor), "summary": summary}
        body = canonical({**columns, "deployments": sorted(set(deployments)), "data": data or {}})
        salt = secrets.token_hex(16)
        digest = digest_of(salt, body)
        end.sequence += 1
        end.chain = extend(end.chain, end.sequence, digest)
        end.save()
        return LedgerEntry.objects.create(**columns, body=body, salt=salt, digest=digest, chain=end.chain)


def verify() -> LedgerHead:
    """Returns the verified end of the chain, or raises BrokenChain."""
    with writing():
        end = head()
        last = LedgerEntry.objects.values_list("sequence", flat=True).last() or 0
    verify_links(_links(_readable_entries(last)), end.sequence, end.chain)
    return end


def _readable_entries(last: int) -> Iterator[LedgerEntry]:
    """SQLite keeps whatever is written to a column: a date that is none, or bytes in place of text."""
    rest, done, step = LedgerEntry.objects.filter(sequence__lte=last), 0, _ENTRIES_A_READ
    while True:
        try:
            batch = list(rest[:step])
        except (ValueError, OperationalError) as error:
            if isinstance(error, OperationalError) and "decode" not in str(error):
                raise
            if step == 1:
                raise BrokenChain(done + 1, _UNREADABLE) from error
            step = 1
            continue
        if not batch:
            return
        for entry in batch:
            if entry.at is None or not isinstance(entry.body, str) or not isinstance(entry.salt, str):
                raise BrokenChain(entry.sequence, _UNREADABLE)
            yield entry
        done = batch[-1].sequence
        rest = LedgerEntry.objects.filter(sequence__gt=done, sequence__lte=last)


def _links(entries: Iterable[LedgerEntry]) -> Iterator[Link]:
    for entry in entries:
        yield Link(entry.sequence, entry.digest, entry.chain, entry.salt, entry.body)
        # Reached only once the body has passed, so the body is known to be sound.
        body = json.loads(entry.body)
        shown = {"at": entry.at.isoformat(), "kind": entry.kind, "actor": entry.actor, "summary": entry.summary}
        for column, value in shown.items():
            if body[column] != value:
                raise BrokenChain(entry.sequence, f"was changed: its {column} differs from the hashed record")
