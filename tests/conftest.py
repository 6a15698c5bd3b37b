import time

import hypothesis
import pytest
from django.db import connection

from tests.support.browser import chromium, visitor  # noqa: F401
from tests.support.database import drop_guards
from tests.support.fleet import Fleet

A_DAY, A_LONG_TEST = 86_400, 90

# The same examples in every run, and no failure for being slow.
hypothesis.settings.register_profile(
    "steady", derandomize=True, database=None, deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("steady")


@pytest.fixture(autouse=True)
def _within_one_day():
    """Deadlines are counted from today, so a test waits for midnight in UTC rather than run across it."""
    if (left := A_DAY - time.time() % A_DAY) < A_LONG_TEST:
        time.sleep(left + 1)


@pytest.fixture(autouse=True)
def _flushable_ledger(request):
    """A transactional test ends with a flush, which the append-only triggers would refuse. The flush restores them."""
    marker = request.node.get_closest_marker("django_db")
    transactional = {"transactional_db", "live_server"} & set(request.fixturenames)
    if not (transactional or (marker and marker.kwargs.get("transaction"))):
        yield
        return
    request.getfixturevalue("transactional_db")
    yield
    drop_guards(connection)


@pytest.fixture
def fleet(db):
    return Fleet()
