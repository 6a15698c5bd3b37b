"""Throwaway PostgreSQL and Redis servers on loopback.

`python -m tests.support.servers COMMAND...` runs a command on a fresh pair, and in a fresh QUIETFIX_HOME.
"""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

PATIENCE = 300


def free_port():
    """Below the range that the system hands out, where another socket could take it while its server is down."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def wait_until(condition, what, *, patience=PATIENCE):
    """Returns the condition's first true value. The limit only ends a wait that would never end."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.1)
    return value


class Server:
    """Keeps its port and its folder across a restart."""

    stop_signal = signal.SIGTERM
    account = {}

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"quietfix-{type(self).__name__.lower()}-"))
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_exception):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, stdout=output, stderr=output, start_new_session=True, **self.account
            )
        wait_until(lambda: self.process.poll() is not None or self.answers(), f"{type(self).__name__} to start")
        if self.process.poll() is not None:
            raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()}")

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None


class Postgres(Server):
    stop_signal = signal.SIGINT  # a fast shutdown, which cuts off its clients

    def __init__(self):
        super().__init__()
        self.programs = _postgres_programs()
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        options = ["--username=quietfix", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        initdb = [self.programs / "initdb", *options, "data"]
        subprocess.run(initdb, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self.account)

    def command(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-N", "200"]
        return [self.programs / "postgres", "-D", "data", *options, "-F"]

    def url(self, database="postgres"):
        return f"postgres://quietfix@127.0.0.1:{self.port}/{database}"

    def new_database(self, like="/template1"):
        """Returns its URL. `like` is the URL of a database to copy."""
        name = f"quietfix_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}")
        return self.url(name)

    def answers(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(Server):
    def command(self):
        program = shutil.which("redis-server")
        if not program:
            raise RuntimeError("redis-server is not on the PATH. `make tools` says how to install it.")
        return [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def client(self):
        return redis.Redis.from_url(self.url())

    def answers(self):
        try:
            with self.client() as client:
                return client.ping()
        except redis.ConnectionError:
            return False


def _postgres_programs():
    installed = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *Path("/usr").glob("pgsql-*/bin/initdb")]
    initdb = shutil.which("initdb") or max(installed, default=None)
    if not initdb:
        raise RuntimeError("PostgreSQL's initdb was not found. `make tools` says how to install it.")
    return Path(initdb).resolve().parent


def main(command):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Postgres() as database, Redis() as broker, tempfile.TemporaryDirectory(prefix="quietfix-home-") as home:
        fresh = {"DATABASE_URL": database.url(), "REDIS_URL": broker.url(), "QUIETFIX_HOME": home}
        process = subprocess.Popen(command, env=os.environ | fresh)
        # The servers must outlast the command. Ctrl-C reaches it by itself.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: process.terminate())
        return process.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
