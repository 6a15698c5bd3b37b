"""What the flags of a deployment's vLLM servers declare."""

import re

from tracker.inventory.readers.documents import Fields, text_of
from tracker.inventory.readers.draft import Draft
from tracker.inventory.readers.records import Artifact, Component, Gap


def describe_servers(draft: Draft, servers: list[Fields]) -> None:
    """`servers` holds the collector's `vllm_flags` for each."""
    if not servers:
        return
    if not any(component.name == "vllm" for component in draft.components):
        draft.components.append(Component("vllm", "", row=draft.row))
        draft.gaps.append(Gap("unknown-version", "A vLLM server runs here, and its version is not given.", "vllm"))
    for server in servers:
        if model := text_of(server, "model"):
            revision = text_of(server, "revision")
            draft.artifacts.append(Artifact(model, digest=revision if re.fullmatch("[0-9a-f]{40}", revision) else ""))
    # A list of parsers declares every other one unused, so it is given only when no server may hide one.
    for key, flag in (("tool_call_parser", "tool-call-parser"), ("reasoning_parser", "reasoning-parser")):
        names = {text_of(server, flag) for server in servers}
        if all(text_of(server, flag) or _has_no_parser(server, flag) for server in servers):
            draft.context[key] = sorted(names - {""})


def _has_no_parser(server: Fields, flag: str) -> bool:
    """Some models choose a reasoning parser by themselves, and gpt-oss parses tool calls without the flag."""
    chooses_its_own = "gpt-oss" in text_of(server, "model").lower()
    return flag == "tool-call-parser" and server.get("complete") is True and not chooses_its_own
