"""gunicorn, Celery workers and beat on PostgreSQL and Redis. Nothing helps them recover but their supervisor."""

import json
import os
import signal
import threading

import pytest

from tests.stack.scenario import CREDENTIALS
from tests.support.http import Reply
from tests.support.running import Running, Up, still_alive
from tests.support.servers import PATIENCE, wait_until
from tracker.operations.processes import celery_beat, celery_worker

pytestmark = pytest.mark.stack
SOON = {"QUIETFIX_SYNC_MINUTES": "0.1"}


@pytest.fixture
def recovers(installation, undisturbed):
    def check(up):
        installation.settle()
        assert installation.outcome() == undisturbed
        installation.cli.run("ledger", "verify")
        assert up.get("/readyz").status_code == 200
        assert CREDENTIALS.partition(":")[2] not in up.output

    return check


def kill_worker(up, queue):
    worker = up.child(f"--queues {queue}")
    family = [worker, *up.descendants(worker.pid)]
    os.killpg(worker.pid, signal.SIGKILL)
    wait_until(lambda: not still_alive(family), "the worker, and any git of its, to be gone")


def error_of(installation, source):
    return installation.query("SELECT last_error FROM tracker_source WHERE name = %s", source)[0][0]


def passed_checks(cli):
    results = json.loads(cli.run("doctor", "--json", status=None).stdout)
    return {one["check"] for one in results if one["state"] == "ok"}


def test_the_stack_comes_to_the_same_result_as_the_command_line(installation, recovers):
    with Up(installation.cli) as up:
        recovers(up)
        assert "Traceback" not in up.output
        # The doctor gives the workers a few seconds to answer, which a busy machine may not manage at first.
        wait_until(lambda: {"broker", "worker"} <= passed_checks(installation.cli), "the doctor to find the workers")
        processes = up.descendants()
        assert up.stop() == 0
        wait_until(lambda: not still_alive(processes), "every process to end")
    assert "no Celery worker serves" in installation.cli.run("doctor", "--only", "broker", status=1).stdout


def test_a_worker_is_killed_in_mid_clone(installation, remote, recovers):
    remote.stall("vllm")
    with Up(installation.cli) as up:
        assert remote.stalled.wait(PATIENCE)
        kill_worker(up, "syncs")
        remote.resume()
        recovers(up)
    assert not list(installation.cli.home.glob("mirrors/*.partial"))


@pytest.mark.parametrize("table", ["tracker_fixcommit", "tracker_verdict", "tracker_finding"])
def test_a_worker_is_killed_in_mid_sync(installation, recovers, table):
    with installation.sync_stopped_before_writing(table) as (wait_for_it, release), Up(installation.cli) as up:
        wait_for_it()
        kill_worker(up, "syncs")
        release()
        recovers(up)
    assert installation.query("SELECT 1 FROM tracker_syncrun WHERE error LIKE %s", "%interrupted%")


def test_a_worker_is_killed_in_mid_alert(installation, slack, recovers):
    receiving, killed = threading.Event(), threading.Event()

    def never_answer(request):
        receiving.set()
        killed.wait(PATIENCE)
        return Reply(drop=True)

    slack.reply("/slack", never_answer, Reply(body=b"ok"))
    with Up(installation.cli) as up:
        assert receiving.wait(PATIENCE)
        kill_worker(up, "alerts")
        killed.set()
        recovers(up)
    assert installation.query("SELECT 1 FROM tracker_delivery WHERE state = 'sent' AND attempts = 2")


def test_redis_is_flushed_and_then_restarted(installation, redis, recovers):
    with (
        installation.sync_stopped_before_writing("tracker_verdict") as (wait_for_it, release),
        Up(installation.cli) as up,
    ):
        wait_for_it()
        processes = up.descendants()
        redis.client().flushall()
        wait_until(lambda: redis.client().dbsize(), "Celery to use the emptied Redis")
        redis.stop()
        up.wait_for("Connection to broker lost")
        assert up.get("/readyz").status_code == 200
        release()
        redis.start()
        recovers(up)
        assert still_alive(one for one in processes if "celery" in one.command)


def test_postgresql_is_restarted_in_mid_sync(installation, postgres, recovers):
    # A lease that cannot be given back has to run out.
    installation.cli.environment["QUIETFIX_LEASE_SECONDS"] = "12"
    with installation.sync_stopped_before_writing("tracker_finding") as (wait_for_it, _), Up(installation.cli) as up:
        wait_for_it()
        assert up.get("/readyz").status_code == 200
        postgres.stop()
        try:
            assert (up.get("/readyz").status_code, up.get("/healthz").status_code) == (503, 200)
            up.wait_for("cut short")
        finally:
            postgres.start()
        recovers(up)
        assert "Traceback" not in up.output


def test_two_beats_two_hosts_and_a_sync_by_hand_share_the_work(installation, remote, slack, recovers, tmp_path):
    cli = installation.cli
    other_host = cli.environment | {"QUIETFIX_MIRRORS": str(tmp_path / "other-mirrors")}
    second_worker = [*celery_worker("syncs").command, "--hostname", "syncs@other"]
    remote.stall("cpython")
    with (
        Up(cli) as up,
        Running(celery_beat().command, other_host),
        Running(second_worker, other_host),
    ):
        assert remote.stalled.wait(PATIENCE)
        with Running(cli.command("sync", "cpython"), other_host) as by_hand:
            by_hand.wait_for("Waiting for another sync")
            remote.resume()
            assert by_hand.process.wait(PATIENCE) == 0
        recovers(up)
    messages = [request.body for request in slack.requests]
    assert len(set(messages)) == len(messages) > 0


def test_a_remote_hangs(installation, remote, recovers):
    installation.cli.environment |= SOON | {"QUIETFIX_GIT_SILENCE_SECONDS": "3"}
    remote.stall("vllm")
    with Up(installation.cli) as up:
        assert "Timed out" in wait_until(lambda: error_of(installation, "vllm"), "the transfer to be given up")
        up.wait_for("cpython: Synced")
        remote.resume()
        recovers(up)
    assert installation.query("SELECT 1 FROM tracker_event WHERE kind = 'source_failed' AND routed_at IS NOT NULL")


def test_the_mirrors_cannot_be_written(installation, recovers, tmp_path):
    # Permissions would not stop root, but a file in the place of a folder stops anybody.
    obstacle = tmp_path / "disk"
    obstacle.touch()
    installation.cli.environment |= SOON | {"QUIETFIX_MIRRORS": str(obstacle / "mirrors")}
    with Up(installation.cli) as up:
        assert "Cannot write the mirror" in wait_until(lambda: error_of(installation, "cpython"), "the sync to fail")
        obstacle.unlink()
        recovers(up)


@pytest.mark.parametrize("worker", ["celery", "embedded"])
def test_a_long_clone_delays_no_verdict_and_no_alert(installation, remote, slack, tmp_path, worker):
    if worker == "embedded":
        del installation.cli.environment["REDIS_URL"]
    remote.stall("vllm")
    with Up(installation.cli) as up:
        assert remote.stalled.wait(PATIENCE)
        up.wait_for("cpython: Synced")
        wait_until(lambda: any(b"str.translate" in request.body for request in slack.requests), "the alert")
        ask = "UPDATE tracker_judgedversion SET judged_at = NULL WHERE text = '3.12.8' RETURNING id"
        [(version,)] = installation.query(ask)
        judged = "SELECT 1 FROM tracker_judgedversion WHERE id = %s AND judged_at IS NOT NULL"
        wait_until(lambda: installation.query(judged, version), "the verdict")
        assert installation.query("SELECT 1 FROM tracker_source WHERE last_synced_at IS NULL AND last_error = ''")
