"""Runs the git program: never with a prompt, a hook or a watched repository's configuration, and never for ever."""

import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

READ_SILENCE_LIMIT = 300.0


class RepositoryError(Exception):
    """A repository cannot be fetched or read. The message is fit to show and holds no credentials."""


class GitFailed(RepositoryError):
    """Git ran and reported an error."""


def as_text(raw: bytes, encoding: str | None = None) -> str:
    """Text that any database accepts: no NUL and no lone surrogate."""
    try:
        text = raw.decode()
    except UnicodeError:
        text = raw.decode("utf-8", "replace")
        with suppress(UnicodeError, LookupError):
            text = raw.decode(encoding or "cp1252").encode("utf-8", "replace").decode()
    return text.replace("\0", "\ufffd")


def environment(settings: Mapping[str, str], keep: Sequence[str] = ()) -> dict[str, str]:
    """Settings travel in the environment, where other users of the host cannot list them."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {name: value for name, value in os.environ.items() if name.startswith(tuple(keep))}
    env |= {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
    settings = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", **settings}
    for number, (key, value) in enumerate(settings.items()):
        env[f"GIT_CONFIG_KEY_{number}"], env[f"GIT_CONFIG_VALUE_{number}"] = key, value
    return env | {"GIT_CONFIG_COUNT": str(len(settings))}


def program() -> str:
    found = shutil.which("git")
    if not found:
        raise RepositoryError("The git program is not installed, or is not on the PATH.")
    return found


@contextmanager
def supervised(process: subprocess.Popen[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    """Ends the whole process group on the way out, since git leaves transport helpers behind."""
    with process:
        try:
            yield process
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def chunks(pipe: IO[bytes] | None, silence_limit: float, time_limit: float = float("inf")) -> Iterator[bytes]:
    assert pipe is not None
    deadline = time.monotonic() + time_limit
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    while True:
        remaining = deadline - time.monotonic()
        if remaining <= 0:
            raise RepositoryError(f"Timed out: git did not finish within {time_limit:g} seconds.")
        if poller.poll(min(silence_limit, remaining) * 1000):
            if not (chunk := os.read(pipe.fileno(), 1 << 20)):
                return
            yield chunk
        elif silence_limit < remaining:
            raise RepositoryError(f"Timed out: no answer for {silence_limit:g} seconds.")


def complaint(output: bytes) -> str:
    lines = [line.strip() for line in re.split(r"[\r\n]", as_text(output)) if line.strip()]
    causes = [line for line in lines if re.match(r"fatal|error|ssh:|remote: error|.*(denied|failed)", line)]
    return " ".join(re.sub(r"^(fatal|error): ", "", line) for line in (causes or lines)[-3:]) or "git gave no reason"


def read_objects(git_dir: Path, arguments: Sequence[str], lines: Sequence[str] = ()) -> Iterator[bytes]:
    """Streams a command's output. It runs in an empty repository that borrows only the objects of `git_dir`.

    So the watched repository's configuration, attributes, hooks and replacement refs play no part, and nothing in it
    is written or fetched on demand.
    """
    with tempfile.TemporaryDirectory(prefix="quietfix-git-") as name:
        shell = Path(name)
        _make_shell(shell, git_dir)
        (shell / "input").write_text("".join(f"{line}\n" for line in lines))
        env = environment(
            {"core.bigFileThreshold": "3m", "core.attributesFile": os.devnull, "core.packedGitLimit": "256m"}
            | {"core.packedGitWindowSize": "32m", "core.commitGraph": "false"}
        )
        env |= {"GIT_DIR": name, "GIT_OBJECT_DIRECTORY": str(git_dir / "objects"), "GIT_ALLOW_PROTOCOL": ""}
        env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ATTR_NOSYSTEM": "1"}
        with (shell / "input").open("rb") as stdin, (shell / "errors").open("wb") as stderr:
            started = subprocess.Popen(
                [program(), *arguments],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=env,
                cwd=shell,
                start_new_session=True,
            )
        with supervised(started) as process:
            yield from chunks(process.stdout, READ_SILENCE_LIMIT)
            if process.wait() < 0:
                raise RepositoryError(f"Git was stopped by signal {-process.returncode}.")
            if process.returncode:
                raise GitFailed(complaint((shell / "errors").read_bytes()[-4000:]))


def _make_shell(shell: Path, git_dir: Path) -> None:
    (shell / "refs").mkdir()
    (shell / "HEAD").write_text("ref: refs/heads/none\n")
    (shell / "config").write_text("[core]\nbare = true\n")
    if (git_dir / "shallow").is_file():
        shutil.copyfile(git_dir / "shallow", shell / "shallow")
