from collections.abc import Sequence
from datetime import date, datetime

from django.utils import timezone

from tracker.alerts.message import one_line
from tracker.triage.wording import counted


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def moment(when: datetime | None) -> str:
    return f"{day(when)}, {when:%H:%M} UTC" if when else "never"


def deadline(when: date) -> str:
    days = (when - timezone.localdate()).days
    if days < 0:
        return f"{day(when)} ({counted(-days, 'day')} ago)"
    return f"{day(when)} ({'in ' + counted(days, 'day') if days else 'today'})"


def some_of(names: Sequence[str], shown: int, total: int | None = None) -> str:
    rest = (len(names) if total is None else total) - len(names[:shown])
    listed = ", ".join(one_line(name, 80) for name in names[:shown])
    return f"{listed} and {rest:,} more" if rest > 0 else listed


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
