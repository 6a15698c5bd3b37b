"""What the overview asks of people: the next steps, and all that keeps a quiet page from being good news."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlencode

from django.urls import reverse

from tracker.alerts.health import broken_channels, has_channels, mail_problem
from tracker.inventory.gaps import stale_deployments
from tracker.inventory.watching import watch_offers
from tracker.models import Component, Deployment, JudgedVersion, Priority, Remedy, Role, Source, Status, User
from tracker.triage.actions import Action, ActionKind
from tracker.triage.wording import counted


@dataclass(frozen=True)
class Step:
    text: str
    url: str
    detail: str = ""
    done: bool = False


@dataclass(frozen=True)
class Offered:
    action: Action
    icon: str
    effect: str
    button: Step
    otherwise: Step | None = None


def address(name: str, /, **query: object) -> str:
    return f"{reverse(name)}?{urlencode({key: value for key, value in query.items() if value}, doseq=True)}"


def offered(action: Action) -> Offered:
    key = action.key
    plan = address("plan-new", source=action.source, version=action.target, running=action.versions, then="overview")
    review = Step("Review them", address("queue", tab="open", action=key))
    if action.kind == ActionKind.ISOLATE:
        why = "Untrusted templates run in process, within reach of"
        return Offered(
            action, "posture", why, Step("Record the isolation", address("context-edit", posture="no-os-boundary"))
        )
    if action.kind == ActionKind.UPGRADE:
        return Offered(action, "upgrade", "Closes", Step("Plan the upgrade", plan))
    if action.kind == ActionKind.NO_FIX_ON_LINE:
        accept = _acceptance(action, f"No {action.source} fix on the deployed line", [Remedy.CHANGE_LINE])
        if action.target is None:
            return Offered(action, "sources", "Upstream never backported", accept or review)
        return Offered(action, "sources", "Upstream never backported", Step(f"Plan for {action.target}", plan), accept)
    if action.kind == ActionKind.UNRELEASED:
        accept = _acceptance(action, "Fixes that no release has yet", [Remedy.AWAIT_RELEASE, Remedy.NONE_RELEASED])
        if action.critical_fixes or accept is None:
            return Offered(action, "clock", "Waiting on upstream for", review, accept)
        return Offered(action, "clock", "Waiting on upstream for", accept)
    return Offered(action, "queue", "Look at", review)


def _acceptance(action: Action, name: str, remedies: list[Remedy]) -> Step | None:
    """A suggested policy stops short of critical findings, which deserve a decision of their own."""
    if action.lowest_priority == Priority.CRITICAL:
        return None
    conditions = {
        "source": action.source,
        "remedies": remedies,
        "max_priority": min(action.top_priority, Priority.HIGH),
    }
    words = "Accept all but the critical" if action.critical_fixes else "Accept until a date"
    return Step(words, address("policy-new", name=name, status=Status.ACCEPTED, **conditions))


def gaps(deployed: dict[JudgedVersion, int], provisional: int) -> Iterator[Step]:
    """Besides those of the sources, which the overview shows by source."""
    for channel in broken_channels():
        yield Step(f"The channel {channel.name} is broken", reverse("channel", args=[channel.pk]), channel.last_error)
    if problem := mail_problem():
        yield Step("E-mail alerts cannot be sent", reverse("channels"), problem)
    kinds = (
        ("pending", "not judged yet", [one for one in deployed if not one.judged_at]),
        ("unknown-version", "that cannot be judged", [one for one in deployed if one.problem]),
        (
            "coverage",
            "older than the watched history",
            [one for one in deployed if one.coverage_gap and not one.problem],
        ),
    )
    for kind, words, versions in kinds:
        if versions:
            names = ", ".join(f"{one.source} {one}" for one in versions[:4]) + (", …" if versions[4:] else "")
            yield Step(f"{counted(len(versions), 'deployed version')} {words}", address("deployments", gap=kind), names)
    for offer in watch_offers():
        detail = f"It runs on {counted(offer.deployments, 'deployment')}."
        yield Step(f"No source watches {offer.title}", address("source-add", profile=offer.profile), detail)
    watched = Component.objects.filter(judged__isnull=False, ended_at=None).values("deployment")
    if unchecked := Deployment.objects.filter(retired_at=None).exclude(pk__in=watched).count():
        text = f"{counted(unchecked, 'deployment')} with nothing watched"
        yield Step(text, reverse("deployments"), "Nothing on them is checked.")
    if stale := stale_deployments().count():
        text = f"{counted(stale, 'deployment')} with a stale inventory"
        yield Step(text, address("deployments", gap="stale"), "They may run other versions by now.")
    if provisional:
        text = f"{counted(provisional, 'fix')} with a provisional priority"
        yield Step(text, address("deployments", gap="missing-context"), "Declare the trust context to settle it.")


def first_steps(sources: list[Source]) -> list[Step]:
    """Empty once all of them are done."""
    deployments = Deployment.objects.filter(retired_at=None)
    steps = [
        Step("Watch a source", reverse("source-add"), "CPython, vLLM or any git repository.", bool(sources)),
        Step(
            "Finish the first sync",
            reverse("sources"),
            "It reads the history and flags the fixes.",
            any(source.last_synced_at for source in sources),
        ),
        Step("Import your inventory", reverse("import"), "A spreadsheet, an SBOM or a pod list.", deployments.exists()),
        Step("Add an alert channel", reverse("channels"), "E-mail, Slack or a webhook.", has_channels()),
        Step(
            "Add a second approver",
            reverse("people"),
            "So that nobody approves their own acceptance.",
            User.objects.with_role(Role.APPROVER).count() > 1,
        ),
    ]
    return [] if all(step.done for step in steps) else steps
