"""Where each weight starts, before any label is seen."""

from tracker.detection.combinations import COMBINATIONS
from tracker.detection.diffs import CODE
from tracker.detection.wording import WORDING

# The same words count for less the further they stand from the subject.
_SHARE_BY_SOURCE = {"says": 1.0, "mentions": 0.35, "comment": 0.15, "test": 0.2}

_RELEVANCE = {
    "revert": -4.0,
    "section:security": 4.0,
    "section:chore": -2.5,
    "tag:chore": -1.0,
    "tag:feature": -0.7,
    "opens:document": -1.5,
    "lines:comments-only": -4.0,
    "files:operator-side": -0.7,
    "files:new": -0.7,
    "test:crash-sample": 1.5,
    "surface:tool-call-parser": 1.0,
    "surface:reasoning-parser": 1.0,
}
_SERIOUSNESS = {
    "says:code-execution": 3.0,
    "diff:eval-removed": 3.0,
    "diff:unsafe-load-removed": 1.0,
    "says:use-after-free": 1.5,
    "says:out-of-bounds": 1.5,
    "says:type-confusion": 1.5,
    "says:access-control": 1.5,
    "says:denial-of-service": 1.5,
    "says:endless-loop": 1.0,
    "says:advisory": 2.0,
    "says:security": 1.0,
    "section:security": 2.0,
    "says:library-update": 1.5,
    "says:reentrancy": 1.0,
    "says:crash": 0.5,
    "says:segfault": 0.7,
    "says:stack-exhaustion": 1.0,
    "says:integer-overflow": 0.7,
    "says:core-object": 0.5,
    "says:allocation-failure": -2.0,
    "says:special-build": -1.5,
    "says:lifecycle": -1.0,
    "says:data-race": -0.7,
    "says:operator-side": -0.7,
}


def relevance_priors() -> dict[str, float]:
    priors = {f"diff:{name}": code.signal.prior for name, code in CODE.items()}
    for source, share in _SHARE_BY_SOURCE.items():
        priors |= {f"{source}:{name}": share * signal.prior for name, signal in WORDING.items()}
    return priors | COMBINATIONS | _RELEVANCE


def seriousness_priors() -> dict[str, float]:
    return dict(_SERIOUSNESS)


def class_priors(fix_class: str) -> dict[str, float]:
    signals = {f"says:{name}": signal for name, signal in WORDING.items()}
    signals |= {f"diff:{name}": code.signal for name, code in CODE.items()}
    return {name: max(0.5, 0.7 * signal.prior) for name, signal in signals.items() if signal.points_to == fix_class}
