"""How the two models are made: one for commits, one for release notes."""

from collections.abc import Sequence

from tracker.detection.model import Model, Thresholds
from training import priors
from training.corpus import Example
from training.fitting import Settings, fit

CLASSES = ("memory-safety", "parser", "other-security")

COMMIT_THRESHOLDS = Thresholds(relevant=0.25, relevant_if_serious=0.2, worth_a_look=0.08, serious=0.45)
NOTE_THRESHOLDS = Thresholds(relevant=0.35, relevant_if_serious=0.25, worth_a_look=0.1, serious=0.4)

_SUBJECT_AS_NOTE = 0.3
"""A subject's label was given with the diff in view, so it is a weaker guide to what words alone can show."""


def train_commit_model(examples: Sequence[Example]) -> Model:
    examples = [example for example in examples if example.features]
    return _train(examples, [1.0] * len(examples), COMMIT_THRESHOLDS)


def train_note_model(examples: Sequence[Example]) -> Model:
    emphasis = [1.0 if example.window.startswith("notes") else _SUBJECT_AS_NOTE for example in examples]
    return _train(examples, emphasis, NOTE_THRESHOLDS)


def _train(examples: Sequence[Example], emphasis: Sequence[float], thresholds: Thresholds) -> Model:
    is_relevant = [example.label.relevant for example in examples]
    relevance = fit(examples, is_relevant, emphasis, priors.relevance_priors(), Settings())
    fixes = [example for example in examples if example.label.relevant]
    emphasis = [weight for weight, relevant in zip(emphasis, is_relevant, strict=True) if relevant]
    settings = Settings(stiffness=4.0)
    seriousness = fit(fixes, [fix.label.serious for fix in fixes], emphasis, priors.seriousness_priors(), settings)
    classes = {
        name: fit(fixes, [name in fix.label.classes for fix in fixes], emphasis, priors.class_priors(name), settings)
        for name in CLASSES
    }
    return Model(thresholds, relevance, seriousness, classes)
