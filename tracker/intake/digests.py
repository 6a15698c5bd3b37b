"""Short digests, by which a sync knows what it need not do again."""

import hashlib
from functools import cache
from pathlib import Path

from tracker import exposure
from tracker.detection.classifier import CLASSIFIER_VERSION
from tracker.exposure.records import RECORD_VERSION
from tracker.upstreams.profile import Profile


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def reading_digest(profile: Profile) -> str:
    return digest(CLASSIFIER_VERSION, RECORD_VERSION, profile)


@cache
def judging_digest() -> str:
    """Changes with the code that gives verdicts, so that an upgrade of quietfix corrects the stored ones."""
    files = [*Path(exposure.__file__).parent.glob("*.py"), *Path(__file__).parent.glob("*judging.py")]
    return digest(*(hashlib.sha256(path.read_bytes()).digest() for path in sorted(files)))
