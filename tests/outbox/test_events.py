import pytest

from tracker.models import Event
from tracker.outbox.events import Batch, queue_event, release

pytestmark = pytest.mark.django_db


def test_an_event_with_a_known_key_is_not_queued_again():
    for key in ("a", "a", "b", "", ""):
        queue_event(Event.Kind.OVERDUE, Batch(), key=key)
    assert Event.objects.count() == 4


def test_releasing_a_batch_frees_only_its_own_events():
    for name in ("ours", "theirs"):
        queue_event(Event.Kind.EXPOSED, Batch(name, held=True))
    release(Batch("ours"))
    assert dict(Event.objects.values_list("batch", "held")) == {"ours": False, "theirs": True}
