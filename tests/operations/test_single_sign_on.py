import pytest

from tests.support.cli import Cli
from tests.support.http import LoopbackServer
from tests.support.identity_provider import IdentityProvider
from tests.support.running import Person, Up

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def provider():
    with LoopbackServer() as server:
        yield IdentityProvider(server)


@pytest.fixture(scope="module")
def cli(provider, tmp_path_factory):
    groups = {"QUIETFIX_OIDC_ANALYST_GROUPS": "security, platform", "QUIETFIX_OIDC_APPROVER_GROUPS": "risk"}
    return Cli(tmp_path_factory.mktemp("home"), QUIETFIX_DEFAULT_SOURCES="", **provider.environment, **groups)


@pytest.fixture(scope="module")
def up(cli):
    with Up(cli) as running:
        yield running


@pytest.fixture
def sign_in(up, provider):
    def attempt(name, groups, *, path="/sso/", token=None, **claims):
        provider.claims = {"sub": name, "email": f"{name}@example.com", "email_verified": True, "groups": groups}
        provider.claims |= claims
        provider.token_overrides = token or {}
        person = Person(up.url)
        answer = person.get(path)
        assert (person.get("/").url == f"{up.url}/") == (answer.status_code == 200), answer.text
        return answer

    return attempt


def roles(cli):
    return {one["email"]: one["role"] for one in cli.json("user", "list")}


def test_groups_decide_the_role_at_each_sign_in(sign_in, cli, up):
    assert "/sso/" in up.get("/sign-in/").text
    assert sign_in("mover", ["platform", "lunch"], path="/sso/?next=/queue/").url == f"{up.url}/queue/"
    assert roles(cli)["mover@example.com"] == "analyst"
    sign_in("mover", ["security", "risk"])
    assert roles(cli)["mover@example.com"] == "approver"
    assert sign_in("mover", []).status_code == 403
    assert roles(cli)["mover@example.com"] == "viewer"


def test_a_person_in_no_group_gets_no_account(sign_in, cli):
    assert "is in no group" in sign_in("outsider", ["lunch"]).text
    assert "outsider@example.com" not in roles(cli)


def test_an_account_is_linked_only_by_a_verified_address_and_only_once(sign_in, cli):
    cli.run("user", "add", "known@example.com", "--role", "viewer")
    assert "has not verified" in sign_in("other", ["risk"], email="known@example.com", email_verified=False).text
    assert sign_in("known", "security", email="Known@Example.com").status_code == 200
    assert "belongs to another account" in sign_in("other", ["risk"], email="known@example.com").text
    cli.run("user", "deactivate", "known@example.com")
    assert "is deactivated" in sign_in("known", ["security"]).text


@pytest.mark.parametrize("token", [{"aud": "another client"}, {"iss": "https://example.com"}, {"exp": 1}, {"sub": "x"}])
def test_a_token_that_is_not_for_this_sign_in_is_refused(sign_in, token):
    assert sign_in("careful", ["security"], token=token).status_code in (401, 403)


def test_an_answer_that_nobody_asked_for_is_refused(sign_in):
    assert sign_in("careful", ["security"], path="/sso/callback/?code=1&state=2").status_code == 401


def test_it_leads_to_no_other_site(sign_in, up, provider):
    assert sign_in("careful", ["security"], path=f"/sso/?next={provider.issuer}/").url == f"{up.url}/"


def test_it_is_not_even_loaded_unless_configured(tmp_path):
    script = "import sys, tracker.urls; print([name for name in sys.modules if name.startswith('allauth')])"
    assert Cli(tmp_path).run("shell", "-v", "0", "-c", script).stdout == "[]\n"
