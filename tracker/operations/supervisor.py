"""Keeps a set of processes running, and leaves none behind."""

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

logger = logging.getLogger(__name__)
_GRACE_SECONDS = 8
_LONGEST_PAUSE_SECONDS = 30
# Its standard input closes when the supervisor dies, even by SIGKILL. It then ends the child's process group.
_WATCHDOG = 'read _; kill -TERM "-$1" || exit; sleep "$2"; kill -KILL "-$1"'


@dataclass(frozen=True)
class Program:
    name: str
    command: Sequence[str]
    descriptors: Sequence[int] = ()


class _Child:
    def __init__(self, program: Program, environment: Mapping[str, str]) -> None:
        self.program, self.environment = program, environment
        self.pause = 1.0
        self.start()

    def start(self) -> None:
        self.started_at, self.restart_at = time.monotonic(), 0.0
        # In a session of its own, so that Ctrl-C reaches only the supervisor.
        self.process = subprocess.Popen(
            self.program.command,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            pass_fds=self.program.descriptors,
            start_new_session=True,
        )
        self.watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "sh", str(self.process.pid), str(_GRACE_SECONDS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def revive(self) -> None:
        now = time.monotonic()
        if self.restart_at and now >= self.restart_at:
            self.start()
        elif not self.restart_at and self.process.poll() is not None:
            self.kill()
            ran_well = now - self.started_at > _LONGEST_PAUSE_SECONDS
            self.pause = 1 if ran_well else min(self.pause * 2, _LONGEST_PAUSE_SECONDS)
            self.restart_at = now + self.pause
            status = self.process.returncode
            logger.warning("The %s ended with status %s. It restarts in %g s.", self.program.name, status, self.pause)

    def kill(self) -> None:
        if self.restart_at:
            return
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.watchdog.kill()
        self.watchdog.communicate()


def supervise(programs: Sequence[Program], environment: Mapping[str, str], stop: threading.Event) -> None:
    children: list[_Child] = []
    try:
        children.extend(_Child(program, environment) for program in programs)
        while not stop.wait(0.2):
            for child in children:
                child.revive()
    finally:
        _end(children)


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """Set by Ctrl-C, by SIGTERM, or by the terminal closing."""
    stop = threading.Event()
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signals.append(signal.SIGHUP)

    def request_stop(*_signal: object) -> None:
        # From another thread, since the interrupted one may hold the event's lock.
        threading.Thread(target=stop.set).start()

    before = {number: signal.signal(number, request_stop) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _end(children: Sequence[_Child]) -> None:
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0, deadline - time.monotonic()))
        child.kill()
