"""An invented fleet. Most of it is on a CPython line that gets only security fixes, and months behind on vLLM."""

import csv
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

RUNTIMES = ("cpython", "vllm")
Host = dict[str, str]

_TEMPLATES = (
    (50, {"untrusted_templates": "no", "isolation": "in-process sandbox"}),
    (20, {"untrusted_templates": "yes", "isolation": "in-process sandbox"}),
    (10, {"untrusted_templates": "yes", "isolation": "gVisor"}),
    (5, {"untrusted_templates": "yes", "isolation": "separate process", "renderer_has_egress": "yes"}),
)
_SERVING = {
    "tool_call_parser": {"hermes": 35, "llama3_json": 20, "mistral": 15, "pythonic": 5, "none": 25},
    "reasoning_parser": {"deepseek_r1": 25, "none": 75},
    "structured_output": {"yes": 50, "no": 50},
    "multimodal": {"yes": 25, "no": 75},
}
_SHARE_WITH_VLLM, _SHARE_UNDECLARED, _ONE_IN_PCI_SCOPE = 0.6, 0.15, 20


def invent(size: int, versions: Mapping[str, Mapping[str, int]]) -> list[Host]:
    """`versions` weighs the versions of each runtime. A smaller fleet is the start of a larger one."""
    dice = random.Random(0)
    return [_host(number, versions, dice) for number in range(size)]


def write_inventory(hosts: Sequence[Host], path: Path) -> None:
    columns = sorted({key for host in hosts for key in host} - set(RUNTIMES))
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, [*columns, "runtime", "version"], extrasaction="ignore")
        table.writeheader()
        for host in hosts:
            table.writerows(host | {"runtime": name, "version": host[name]} for name in RUNTIMES if name in host)


def _host(number: int, versions: Mapping[str, Mapping[str, int]], dice: random.Random) -> Host:
    def one_of(weights: Mapping[str, int]) -> str:
        return dice.choices(list(weights), list(weights.values()))[0]

    host = {
        "deployment": f"host-{number:04}",
        "environment": one_of({"production": 75, "staging": 25}),
        "owner": f"team-{number % 7}@example.com",
        "cpython": one_of(versions["cpython"]),
    }
    if dice.random() < _SHARE_WITH_VLLM:
        host["vllm"] = one_of(versions["vllm"])
    in_pci_scope = number % _ONE_IN_PCI_SCOPE == 0
    if dice.random() < _SHARE_UNDECLARED and not in_pci_scope:
        return host
    host |= dice.choices([context for _, context in _TEMPLATES], [weight for weight, _ in _TEMPLATES])[0]
    if "vllm" in host:
        host |= {key: one_of(weights) for key, weights in _SERVING.items()}
    return host | {"platform": "linux cuda", "pci_scope": "yes" if in_pci_scope else "no"}
