import pytest

from tests.stack import scenario
from tests.support.cli import Cli
from tests.support.git_server import GitServer
from tests.support.http import LoopbackServer, Reply
from tests.support.servers import Postgres, Redis


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def remote(tmp_path_factory):
    with GitServer(tmp_path_factory.mktemp("upstreams"), scenario.CREDENTIALS) as server:
        yield server


@pytest.fixture(scope="session")
def slack():
    with LoopbackServer() as server:
        server.reply("/slack", Reply(body=b"ok"))
        yield server


@pytest.fixture(scope="session")
def prepared(postgres, remote, slack, tmp_path_factory):
    url = postgres.new_database()
    scenario.prepare(Cli(tmp_path_factory.mktemp("home"), DATABASE_URL=url, **scenario.SETTINGS), remote, slack)
    return url


@pytest.fixture(scope="session")
def undisturbed(postgres, prepared, tmp_path_factory):
    """What the work comes to when it is done by hand, with nothing going wrong."""
    installation = scenario.Installation(postgres, prepared, tmp_path_factory.mktemp("home"))
    before = installation.outcome()
    installation.cli.run("sync")
    installation.cli.run("alerts", "send")
    outcome = installation.outcome()
    assert outcome["decisions"] == before["decisions"] != []
    assert all(len(outcome[name]) > len(before[name]) for name in outcome if name != "decisions")
    return outcome


@pytest.fixture
def installation(postgres, redis, prepared, undisturbed, remote, slack, tmp_path):
    slack.requests.clear()
    yield scenario.Installation(postgres, prepared, tmp_path / "home", REDIS_URL=redis.url())
    remote.resume()
    slack.reply("/slack", Reply(body=b"ok"))
