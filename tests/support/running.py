"""A running `quietfix up`, and a person who uses it over HTTP."""

import re
import signal
import subprocess
import tempfile
from collections import namedtuple
from html.parser import HTMLParser
from pathlib import Path

import requests

from tests.support.servers import PATIENCE, wait_until

Process = namedtuple("Process", "pid parent command")


def live_processes():
    listing = subprocess.run(["ps", "-axww", "-o", "pid=,ppid=,stat=,args="], capture_output=True, check=True).stdout
    rows = (line.split(maxsplit=3) for line in listing.decode(errors="replace").splitlines())
    return [Process(int(row[0]), int(row[1]), row[-1]) for row in rows if not row[2].startswith("Z")]


def still_alive(processes):
    return {(one.pid, one.command) for one in processes} & {(one.pid, one.command) for one in live_processes()}


class Running:
    """A command in the background. Its output is printed at the end, where pytest shows it if the test failed."""

    def __init__(self, command, environment, cwd=None):
        self._log = tempfile.NamedTemporaryFile("ab")  # noqa: SIM115 (closed on exit)
        self.process = subprocess.Popen(
            command, env=environment, cwd=cwd, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log
        )

    def __enter__(self):
        return self

    def __exit__(self, *_exception):
        self.stop()
        print(self.output)
        self._log.close()

    @property
    def output(self):
        return Path(self._log.name).read_text(errors="replace")

    def wait_for(self, pattern):
        wait_until(lambda: re.search(pattern, self.output) or self.process.poll() is not None, repr(pattern))
        found = re.search(pattern, self.output)
        assert found, self.output
        return found

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)

    def descendants(self, of=None):
        everything, found, parents = live_processes(), [], {of or self.process.pid}
        while children := [one for one in everything if one.parent in parents]:
            found += children
            parents = {one.pid for one in children}
        return found

    def child(self, words):
        """The directly started process with these words in its command."""
        children = (one for one in live_processes() if one.parent == self.process.pid)
        return next((one for one in children if words in one.command), None)


class Up(Running):
    def __init__(self, cli, *arguments, cwd=None):
        super().__init__(cli.command("up", "--port", "0", *arguments), cli.environment, cwd)

    @property
    def url(self):
        return self.wait_for(r"Open +(http://\S+)/")[1]

    @property
    def password(self):
        return self.wait_for(r"Password +(\S+)\n")[1]

    def get(self, path, **options):
        return requests.get(self.url + path, timeout=PATIENCE, **options)


class Person:
    def __init__(self, url, certificate=True):
        self.url, self.session = url, requests.Session()
        # Unlike a browser, requests does not try again when the server has just closed an idle connection.
        self.session.headers["Connection"] = "close"
        self._options = {"timeout": PATIENCE, "verify": certificate}

    def get(self, path):
        return self.session.get(self.url + path, **self._options)

    def submit(self, path, **typed):
        """Opens the page, and sends its hidden fields along with what was typed."""
        page = self.get(path)
        assert page.status_code == 200, page.text
        form = _HiddenFields()
        form.feed(page.text)
        return self.session.post(page.url, form.values | typed, headers={"Origin": self.url}, **self._options)

    def sign_in(self, email, password):
        answer = self.submit("/sign-in/", username=email, password=password)
        assert (answer.status_code, answer.url) == (200, f"{self.url}/"), answer.text
        return answer


class _HiddenFields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values = {}

    def handle_starttag(self, tag, attributes):
        field = dict(attributes)
        if tag == "input" and field.get("type") == "hidden":
            self.values[field["name"]] = field.get("value", "")
