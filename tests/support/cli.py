"""Runs the real `quietfix` command in a home of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

MANAGE = Path(__file__).parents[2] / "manage.py"


class Cli:
    def __init__(self, home, **environment):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("QUIETFIX_")
            and name not in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL", "DJANGO_SETTINGS_MODULE")
        }
        self.home = Path(home)
        self.environment = inherited | {"QUIETFIX_HOME": str(home)} | environment

    def command(self, *arguments):
        return [sys.executable, str(MANAGE), *map(str, arguments)]

    def run(self, *arguments, status=0):
        """A status of None allows any."""
        done = subprocess.run(self.command(*arguments), env=self.environment, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)
