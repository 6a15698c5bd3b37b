from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from tests.support.http import LoopbackServer, Reply
from tests.support.smtp import MailServer
from tracker.alerts.channels import add_channel
from tracker.alerts.work import send_due
from tracker.models import Deployment, Source

SECRET_PATH = "/services/T0001/B0001/sEcReTtOkEn0123456789"


class Receiver:
    """A channel, and the server behind it."""

    def __init__(self, server, name, kind, **options):
        self.server, self.path = server, f"{SECRET_PATH}/{name}"
        self.url = server.url + self.path
        self.answer(Reply(body="ok"))
        self.channel = add_channel(name, kind, self.url, "system", **options)

    def answer(self, *replies):
        self.server.reply(self.path, *replies)

    @property
    def requests(self):
        return [request for request in self.server.requests if request.path == self.path]

    @property
    def subjects(self):
        return [request.json["text"] for request in self.requests]

    @property
    def last(self):
        return self.requests[-1].body.decode()


@pytest.fixture
def server():
    with LoopbackServer() as running:
        yield running


@pytest.fixture
def connect(db, server):
    return lambda name="security", kind="slack", **options: Receiver(server, name, kind, **options)


@pytest.fixture
def slack(connect):
    return connect(everything=True)


@pytest.fixture
def smtp(settings):
    with MailServer() as running:
        running.configure(settings)
        yield running


@pytest.fixture
def later(time_machine, db):
    """Starts on a Monday at noon. Calling it lets time pass, with syncs and imports going on, and sends what is due."""
    time_machine.move_to(datetime(2026, 3, 2, 12, tzinfo=UTC))

    def wait(*, attended=True, **duration):
        time_machine.shift(timedelta(**duration))
        if attended:
            Source.objects.update(last_synced_at=timezone.now())
            Deployment.objects.update(last_seen_at=timezone.now())
        return send_due()

    return wait
