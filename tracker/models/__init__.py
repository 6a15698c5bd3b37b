"""What is stored, one module per group of the design's words."""

from tracker.models.alerts import Event
from tracker.models.decisions import Approval, Comment, Decision, Plan, Policy
from tracker.models.findings import Finding, FindingChange, Priority, Status, Tally, Verification
from tracker.models.fixes import Commit, Diff, Fix, FixClass, FixCommit
from tracker.models.installation import Installation, Lease
from tracker.models.inventory import Component, Deployment, Group, Import
from tracker.models.ledger import LedgerEntry, LedgerHead
from tracker.models.people import ApiToken, Role, SavedView, User
from tracker.models.publications import Advisory, Note
from tracker.models.sources import Release, Source, SyncRun
from tracker.models.verdicts import JudgedVersion, LineStatus, Patch, Presence, Remedy, Verdict

__all__ = [
    "Advisory",
    "ApiToken",
    "Approval",
    "Comment",
    "Commit",
    "Component",
    "Decision",
    "Deployment",
    "Diff",
    "Event",
    "Finding",
    "FindingChange",
    "Fix",
    "FixClass",
    "FixCommit",
    "Group",
    "Import",
    "Installation",
    "JudgedVersion",
    "Lease",
    "LedgerEntry",
    "LedgerHead",
    "LineStatus",
    "Note",
    "Patch",
    "Plan",
    "Policy",
    "Presence",
    "Priority",
    "Release",
    "Remedy",
    "Role",
    "SavedView",
    "Source",
    "Status",
    "SyncRun",
    "Tally",
    "User",
    "Verdict",
    "Verification",
]
