"""The trained weights, as `python -m training.retrain` writes them."""

import json
import math
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Scorer:
    """Log odds as a sum of one weight for each feature."""

    bias: float
    weights: dict[str, float]

    def log_odds(self, features: Set[str]) -> float:
        # fsum gives the same total in any order, and a set's order differs between processes.
        return self.bias + math.fsum(self.weights.get(feature, 0.0) for feature in features)

    def probability(self, features: Set[str]) -> float:
        return 1 / (1 + math.exp(-max(-30.0, self.log_odds(features))))


@dataclass(frozen=True, slots=True)
class Thresholds:
    relevant: float
    relevant_if_serious: float
    """Missing a serious fix costs most, so one is flagged on less evidence."""
    worth_a_look: float
    serious: float


@dataclass(frozen=True, slots=True)
class Model:
    thresholds: Thresholds
    relevance: Scorer
    seriousness: Scorer
    classes: dict[str, Scorer]


def load_model(path: Path) -> Model:
    data = json.loads(path.read_text(encoding="utf-8"))
    return Model(
        Thresholds(**data["thresholds"]),
        Scorer(**data["relevance"]),
        Scorer(**data["seriousness"]),
        {name: Scorer(**scorer) for name, scorer in data["classes"].items()},
    )
