"""Writes a bare git repository through `git fast-import`."""

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO

from tracker.upstreams import git


class Writer:
    def __init__(self, commands: IO[bytes], answers: IO[bytes]) -> None:
        self._commands, self._answers = commands, answers
        self._mark = 0

    def commit(self, branch: str, at: datetime, message: str, files: Mapping[str, str]) -> str:
        self._mark += 1
        self._send(f"commit refs/heads/{branch}\nmark :{self._mark}\n")
        self._send(f"committer Example upstream <upstream@example.com> {int(at.timestamp())} +0000\n{_data(message)}")
        for path, text in files.items():
            self._send(f"M 644 inline {path}\n{_data(text)}")
        self._send(f"\nget-mark :{self._mark}\n")
        self._commands.flush()
        return self._answers.readline().decode().strip()

    def branch(self, name: str, start: str) -> None:
        self._send(f"reset refs/heads/{name}\nfrom refs/heads/{start}\n\n")

    def tag(self, name: str, branch: str) -> None:
        self._send(f"reset refs/tags/{name}\nfrom refs/heads/{branch}\n\n")

    def _send(self, text: str) -> None:
        self._commands.write(text.encode())


@contextmanager
def writing_repository(path: Path) -> Iterator[Writer]:
    """Writing the same commits again gives the same hashes, so a longer history extends a shorter one."""
    env = git.environment({})
    init = [git.program(), "init", "--quiet", "--bare", "--template=", "--initial-branch=main", str(path)]
    if not path.exists():
        subprocess.run(init, env=env, check=True)
    command = [git.program(), f"--git-dir={path}", "fast-import", "--quiet", "--force"]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin
        assert process.stdout
        yield Writer(process.stdin, process.stdout)
    if process.returncode:
        raise git.RepositoryError(f"Git could not write the example repository {path}.")


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
