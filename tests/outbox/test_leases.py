import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from tracker.models import Lease
from tracker.outbox.leases import Busy, LeaseLost, hold, is_held

pytestmark = pytest.mark.django_db


def test_a_live_holder_keeps_others_out_until_it_is_done():
    with hold("work"):
        assert is_held("work")
        with pytest.raises(Busy), hold("work"):
            pass
    assert not is_held("work")


def test_a_holder_that_died_on_this_host_is_taken_over_at_once():
    child = subprocess.Popen([sys.executable, "-c", ""])
    child.wait()
    with hold("work") as first:
        Lease.objects.update(process=f"{child.pid}:1")
        with hold("work") as second:
            second.confirm()
            with pytest.raises(LeaseLost):
                first.confirm()


def test_a_holder_on_another_host_is_taken_over_only_when_its_lease_runs_out():
    later = timezone.now() + timedelta(minutes=1)
    Lease.objects.create(name="work", token="theirs", host="elsewhere", process="999999:1", expires_at=later)
    with pytest.raises(Busy), hold("work"):
        pass
    Lease.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    with hold("work") as held:
        assert Lease.objects.get().token == held.token
