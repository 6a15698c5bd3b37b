"""From features to a conclusion."""

from collections.abc import Set
from typing import NamedTuple, cast

from tracker.detection.assessment import FixClass, Impact
from tracker.detection.diffs import CODE
from tracker.detection.model import Model
from tracker.detection.wording import WORDING

# The first of each class is assumed when nothing says more.
_IMPACTS_OF_CLASS: dict[FixClass, tuple[Impact, ...]] = {
    "memory-safety": ("crash", "memory-corruption", "disclosure"),
    "parser": ("misparse", "code-execution", "denial-of-service", "crash", "bypass"),
    "other-security": ("bypass", "code-execution", "disclosure", "denial-of-service", "crash"),
}
_STATED_IMPACTS: dict[str, Impact] = {
    **{f"diff:{name}": code.signal.impact for name, code in CODE.items() if code.signal.impact},
    **{f"says:{name}": signal.impact for name, signal in WORDING.items() if signal.impact},
    **{f"mentions:{name}": signal.impact for name, signal in WORDING.items() if signal.impact and signal.prior >= 2},
}


class Decision(NamedTuple):
    score: float
    relevant: bool = False
    worth_a_look: bool = False
    fix_class: FixClass = "none"
    impact: Impact = ""
    serious: bool = False


def decide(features: Set[str], model: Model) -> Decision:
    thresholds = model.thresholds
    score = model.relevance.probability(features)
    if score < thresholds.worth_a_look:
        return Decision(score)
    serious = model.seriousness.probability(features) >= thresholds.serious
    relevant = score >= (thresholds.relevant_if_serious if serious else thresholds.relevant)
    fix_class = cast(FixClass, max(model.classes, key=lambda name: model.classes[name].log_odds(features)))
    return Decision(
        score, relevant, not relevant, fix_class, _impact(features, fix_class, serious), serious and relevant
    )


def _impact(features: Set[str], fix_class: FixClass, serious: bool) -> Impact:
    possible = _IMPACTS_OF_CLASS[fix_class]
    stated = [impact for feature, impact in _STATED_IMPACTS.items() if feature in features and impact in possible]
    if fix_class == "memory-safety" and stated[:1] == ["crash"] and "says:reentrancy" in features:
        # Code that changes an object under the interpreter's feet decides what the stale pointer finds.
        return "memory-corruption"
    if fix_class == "parser" and not serious and stated[:1] == ["crash"] and "any:compiled" not in features:
        # A parser's mild "crash" is an exception that fails one request.
        return "misparse"
    return stated[0] if stated else possible[0]
