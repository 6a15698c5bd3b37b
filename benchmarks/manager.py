"""A manager who knows only what the pages show, and sends each form with the values that it proposes.

They plan every upgrade within a line. They never get a change of line or an isolated renderer, which would empty the
queue for good, and never let a policy cover a critical finding.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from urllib.parse import parse_qs, urljoin, urlsplit

from django.contrib.auth import get_user_model
from django.test import Client

from benchmarks.world import command, timed
from tests.support.pages import Page

ACCEPTANCE = {"status": "accepted", "reason": "No release of the deployed line has the fix."}
_MOST_ROUNDS = 50


@dataclass(frozen=True)
class Upgrade:
    day: date
    runtime: str
    version: str
    deployments: frozenset[str]


class Person:
    def __init__(self, role: str) -> None:
        command("user", "add", f"{role}@example.com", f"--role={role}")
        self._user = get_user_model().objects.get(email=f"{role}@example.com")
        self._client = Client(headers={"host": "localhost"})

    def sign_in(self) -> None:
        self._client.force_login(self._user)

    def fetch(self, address: str) -> None:
        if (status := self._client.get(address).status_code) != 200:
            raise RuntimeError(f"{address} answered {status}.")

    def open(self, address: str) -> Page:
        return _without_errors(Page(self._client, address))

    def send(self, page: Page, act: str | None = None, /, **typed: str) -> Page:
        return _without_errors(page.send(act, **typed))


class Manager(Person):
    def __init__(self) -> None:
        super().__init__("admin")
        self._approver = Person("approver")
        self.upgrades: list[Upgrade] = []
        self.slowest: dict[str, float] = {}
        """By kind, the seconds from opening the overview until a form is sent and approved."""

    def actions_shown(self) -> int:
        """The overview's list, and its request for a baseline date."""
        overview = self.open("/")
        listed = sum("action-icon" in attributes.get("class", "").split() for _, attributes in overview.tags)
        return listed + len(_addresses(overview, "Set a target date"))

    def work(self) -> Counter[str]:
        """Goes on until neither the overview nor the queue asks for anything. Counts the forms sent, by kind."""
        self.sign_in()
        done: Counter[str] = Counter()
        for _ in range(_MOST_ROUNDS):
            with timed() as spent:
                if not (kind := self._take_next_step()):
                    return done
                done.update([kind, *self._get_approvals()])
            self.slowest[kind] = max(spent.cost, self.slowest.get(kind, 0))
        raise RuntimeError(f"The work does not end: {dict(done)}. {self.open('/').text}")

    def _take_next_step(self) -> str:
        overview = self.open("/")
        for address in _addresses(overview, "Plan the upgrade"):
            self._plan(self.open(address))
            return "plan"
        for address in _addresses(overview, "Accept all but the critical", "Accept until a date"):
            self.send(self.open(address), **ACCEPTANCE)
            return "policy"
        for address in _addresses(overview, "Set a target date"):
            self.send(self.open(address))
            return "baseline"
        return self._decide_from_queue() if _addresses(overview, "Open the queue") else ""

    def _plan(self, form: Page) -> None:
        self.send(form)
        numbers = (re.fullmatch(r"/plans/(\d+)/", address) for address, _ in self.open("/plans/").links)
        names = frozenset(self._names_on(f"/plans/{max(int(found[1]) for found in numbers if found)}/"))
        values, runtime = form.values(), parse_qs(urlsplit(form.path).query)["source"][0]
        self.upgrades.append(Upgrade(date.fromisoformat(values["date"][0]), runtime, values["version"][0], names))

    def _names_on(self, address: str) -> Iterator[str]:
        page = self.open(address)
        yield from re.findall(r"host-\d+", page.text)
        for following in _addresses(page, "Next"):
            yield from self._names_on(urljoin(address, following))

    def _decide_from_queue(self) -> str:
        """A new fix gets a decision of its own. What is left of the baseline gets one, as the queue offers."""
        for address, _ in self.open("/queue/?tab=new").links:
            if address.startswith("/fixes/"):
                self.send(self.open(address), "decide", **ACCEPTANCE)
                return "fix"
        self.send(self.open("/queue/act/?tab=baseline"), "decide", **ACCEPTANCE)
        return "bulk"

    def _get_approvals(self) -> Iterator[str]:
        self._approver.sign_in()
        page = self._approver.open("/approvals/")
        while any("approval" in values for _, values in page.forms):
            page = self._approver.send(page, answer="approve")
            yield "approval"


def _addresses(page: Page, *labels: str) -> list[str]:
    return [address for address, words in page.links if " ".join(words.split()) in labels]


def _without_errors(page: Page) -> Page:
    errors = [tag for tag, attributes in page.tags if attributes.get("role") == "alert" and "hidden" not in attributes]
    if errors or page.response.status_code != 200:
        raise RuntimeError(f"{page.path} answered {page.response.status_code}: {page.text}")
    return page
