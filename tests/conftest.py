import pytest
from django.db import connection

from tests.support.browser import chromium, visitor  # noqa: F401
from tests.support.database import drop_guards
from tests.support.fleet import Fleet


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
