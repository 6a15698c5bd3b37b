"""The data folder, and the secret key that an embedded installation keeps in it."""

import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_data_path

SECRET_KEY_FILE = "secret-key"


def find_home() -> Path:
    return Path(os.environ.get("QUIETFIX_HOME") or user_data_path("quietfix")).expanduser().absolute()


def make_home(home: Path) -> None:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)


@cache
def stored_secret_key(home: Path) -> str:
    path = home / SECRET_KEY_FILE
    if not path.exists():
        make_home(home)
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            # Linking fails if another process got there first, so all of them read the same whole key.
            os.link(draft.name, path)
    return path.read_text().strip()
