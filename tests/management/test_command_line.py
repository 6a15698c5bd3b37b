import sqlite3
from contextlib import closing

import pytest

from tests.support.cli import Cli
from tracker.management.commands.decide import Command as Decide
from tracker.models import Decision


def test_a_changed_ledger_entry_is_named_without_a_traceback(tmp_path):
    cli = Cli(tmp_path)
    for address in ("analyst@example.com", "auditor@example.com"):
        cli.run("user", "add", address, "--role", "viewer")
    with closing(sqlite3.connect(tmp_path / "quietfix.sqlite3")) as database, database:
        database.execute("DROP TRIGGER tracker_ledgerentry_no_update")
        database.execute("UPDATE tracker_ledgerentry SET summary = 'Nothing happened' WHERE sequence = 1")
    [message] = cli.run("ledger", "verify", status=1).stderr.splitlines()
    assert "entry 1 was changed" in message


@pytest.fixture
def decide(fleet, monkeypatch):
    monkeypatch.setattr("django.db.connections.close_all", lambda: None)
    fleet.user()
    fleet.deploy()
    fleet.fix()
    start = ["quietfix", "decide", str(fleet.finding().pk), "--owner", "analyst@example.com"]
    return lambda *arguments: Decide().run_from_argv([*start, "--status", "not_affected", *arguments])


@pytest.mark.parametrize("reason", ["-1+1", "-unused", "-harmless", "--> see the ticket"])
def test_a_value_may_start_with_a_hyphen(decide, reason):
    decide("--reason", reason)
    assert Decision.objects.get().reason == reason


@pytest.mark.parametrize("following", ["--by=analyst@example.com", "-h", "--"])
def test_an_option_is_not_taken_for_a_forgotten_value(decide, following):
    with pytest.raises(SystemExit, match="2"):
        decide("--reason", following)
