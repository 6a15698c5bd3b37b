import pytest

from tests.support.upstream import Upstream


@pytest.fixture
def upstream(db, tmp_path, settings):
    settings.MIRRORS = tmp_path / "mirrors"
    settings.SYNC_PROCESSES = 1
    # Not an address, so a request that a test did not ask for shows as a warning.
    settings.GITHUB_API = settings.OSV_API = "unreachable:"
    return Upstream(tmp_path / "upstream")
