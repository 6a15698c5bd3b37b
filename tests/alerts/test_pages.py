import pytest

from tests.support.http import Reply
from tracker.alerts.channels import add_channel
from tracker.alerts.work import send_due
from tracker.models import Channel, Delivery


@pytest.fixture
def admin(client, fleet):
    client.force_login(fleet.user("admin"))
    return client


def test_a_channel_made_on_the_page_gets_the_default_rules_and_hides_its_url(admin, server):
    form = {"name": "security", "target": f"{server.url}/sEcReT", "time_zone": "Europe/Berlin"}
    page = admin.post("/channels/add/?kind=slack", form, follow=True).text
    assert "daily at 08:00 Europe/Berlin" in page
    assert "(critical)" in page
    again = admin.post("/channels/add/?kind=slack", form).text
    assert "already called" in again
    assert "sEcReT" not in page + again + admin.get("/channels/").text


@pytest.mark.parametrize(
    "target", ["ftp://example.com/x", "example.com", "http://", "http://[", "http://a:x/", "http://a b"]
)
def test_what_is_no_url_is_refused(admin, target):
    page = admin.post("/channels/add/", {"name": "x", "target": target, "time_zone": "UTC"}).text
    assert "not an http or https URL" in page
    assert not Channel.objects.exists()


def test_a_signing_secret_is_shown_once(admin, server):
    form = {"name": "tickets", "target": server.url, "time_zone": "UTC"}
    assert "whsec_" in admin.post("/channels/add/?kind=webhook", form).text
    assert "whsec_" not in admin.get(f"/channels/{Channel.objects.get().pk}/").text


def test_send_a_test_says_what_happened(admin, slack):
    slack.answer(Reply(403, "action_prohibited"), Reply(body="ok"))
    address = f"/channels/{slack.channel.pk}/test/"
    assert "security: failed: HTTP 403: action_prohibited" in admin.post(address, follow=True).text
    page = admin.post(address, follow=True).text
    assert "security: sent" in page
    assert "Broken since" not in page


def test_a_400_shows_on_the_channels_page_and_the_log_retries_it(admin, fleet, slack):
    slack.answer(Reply(400, "invalid_payload"), Reply(body="ok"))
    fleet.deploy()
    fleet.fix(title="<b>bold</b>")
    send_due()
    delivery = Delivery.objects.get()
    retry = f"/channels/deliveries/{delivery.pk}/retry/"
    assert "HTTP 400: invalid_payload" in admin.get(f"/channels/{slack.channel.pk}/").text
    assert "<b>" not in admin.get(f"/channels/deliveries/{delivery.pk}/").text
    assert retry in admin.get("/channels/deliveries/?state=failed").text
    assert retry not in admin.post(retry, follow=True).text
    assert Delivery.objects.get().state == "sent"


def test_the_page_says_when_there_is_no_mail_server(admin, settings):
    settings.EMAIL_CONFIGURED = False
    assert "No mail server is configured" in admin.get("/channels/").text
    settings.EMAIL_CONFIGURED = True
    assert "No mail server is configured" not in admin.get("/channels/").text


def test_rules_are_added_and_removed(admin, slack):
    base, first = f"/channels/{slack.channel.pk}/rules", slack.channel.rules.get()
    form = {"cadence": "weekly", "weekday": "friday", "hour": 16, "time_zone": "UTC", "team": "search"}
    assert "Fridays at 16:00 UTC" in admin.post(f"{base}/add/", form, follow=True).text
    admin.post(f"{base}/remove/", {"rule": first.pk})
    assert slack.channel.rules.get().team == "search"


def test_only_admins_change_channels(client, fleet, slack):
    client.force_login(fleet.user("approver"))
    own = f"/channels/{slack.channel.pk}/"
    for address in ("/channels/add/", own, f"{own}test/", f"{own}remove/", f"{own}rules/add/"):
        assert client.post(address, {"target": "http://127.0.0.1/"}).status_code == 403
    assert "<form" not in client.get(own).text.partition("<main")[2]


def test_anybody_subscribes_to_their_own_findings(client, fleet, smtp):
    client.force_login(fleet.user("viewer"))
    form = {"cadence": "daily", "weekday": "monday", "hour": 7, "time_zone": "Asia/Tokyo", "urgent_at_once": "on"}
    client.post("/channels/mine/", form)
    page = client.post("/channels/mine/", form | {"cadence": "weekly"}, follow=True).text
    assert '<option value="weekly" selected>' in page
    assert [rule.cadence for rule in Channel.objects.get().rules.all()] == ["immediate", "weekly"]
    client.post("/channels/mine/", {"act": "test"})
    assert smtp.messages[0]["To"] == "viewer@example.com"
    client.post("/channels/mine/", {"act": "unsubscribe"})
    assert not Channel.objects.active().exists()


def test_a_secret_in_the_hosts_name_is_masked_too(fleet, client):
    add_channel("pager", "webhook", "https://eo4s3cr3t.m.example.com", fleet.user("admin"))
    client.force_login(fleet.user("viewer"))
    page = client.get("/channels/").text
    assert "https://….example.com/…" in page
    assert "eo4s3cr3t" not in page
