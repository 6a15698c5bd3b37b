"""Logistic regression that starts from the signals' priors."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse, special

from tracker.detection.model import Scorer
from training.corpus import Example

SMALLEST_WEIGHT = 0.02


@dataclass(frozen=True)
class Settings:
    stiffness: float = 7.0
    """How firmly a named signal is held to its prior."""
    word_stiffness: float = 12.0
    word_windows: int = 3
    """A single word is a feature only if it occurs in this many windows."""


def fit(
    examples: Sequence[Example],
    targets: Sequence[bool],
    emphasis: Sequence[float],
    priors: dict[str, float],
    settings: Settings,
) -> Scorer:
    names = _vocabulary(examples, priors, settings)
    matrix = _matrix(examples, names)
    y, sample_weight = np.array(targets, float), np.array(emphasis)
    is_word = np.array([name.startswith("word:") for name in names])
    stiffness = np.where(is_word, settings.word_stiffness, settings.stiffness)
    bias, weights = _regress(matrix, y, sample_weight, np.array([priors.get(name, 0.0) for name in names]), stiffness)
    kept = {name: round(float(w), 2) for name, w in zip(names, weights, strict=True) if abs(w) >= SMALLEST_WEIGHT}
    return Scorer(round(bias, 2), kept)


def _vocabulary(examples: Sequence[Example], priors: dict[str, float], settings: Settings) -> list[str]:
    by_window = defaultdict(set)
    for example in examples:
        by_window[example.window] |= example.features
    return sorted(
        priors.keys()
        | {
            name
            for name in set().union(*by_window.values())
            if not name.startswith("word:") or sum(name in seen for seen in by_window.values()) >= settings.word_windows
        }
    )


def _matrix(examples: Sequence[Example], names: list[str]) -> Any:
    column = {name: index for index, name in enumerate(names)}
    rows = [sorted(column[name] for name in example.features if name in column) for example in examples]
    columns, starts = np.concatenate(rows).astype(int), np.cumsum([0, *map(len, rows)])
    return sparse.csr_matrix((np.ones(len(columns)), columns, starts), shape=(len(rows), len(names)))


def _regress(matrix: Any, y: Any, sample_weight: Any, priors: Any, stiffness: Any) -> tuple[float, Any]:
    def loss(parameters: Any) -> tuple[float, Any]:
        odds, drift = parameters[0] + matrix @ parameters[1:], parameters[1:] - priors
        error = sample_weight * (special.expit(odds) - y)
        value = sample_weight @ (np.logaddexp(0, odds) - y * odds) + stiffness @ drift**2 / 2
        return value, np.r_[error.sum(), matrix.T @ error + stiffness * drift]

    best = optimize.minimize(loss, np.r_[-3.0, priors], jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x
    return float(best[0]), best[1:]
