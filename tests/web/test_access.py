"""Walks every route of the product, so a route that is added anywhere is covered by itself."""

import re

import pytest
from django.db import transaction
from django.http import HttpResponse
from django.test import Client
from django.urls import URLResolver, get_resolver, path

from tests.support.pages import signed_in
from tests.web.estate import add_every_kind_of_record
from tracker.models import LedgerEntry, Role
from tracker.web.access import access_of

urlpatterns = [path("", lambda request: HttpResponse("undeclared"), name="overview")]

SAMPLES = {"public_id": "QF-2026-0001", "fix_id": "QF-2026-0001", "name": "cpython"}
OPEN_TO_STRANGERS = {
    "/api/v1/docs",
    "/api/v1/openapi.json",
    "/sign-in/",
    "/sign-out/",
    "/password/reset/",
    "/password/reset/1/1/",
}


def routes(patterns=None, prefix="/"):
    for route in get_resolver().url_patterns if patterns is None else patterns:
        address = prefix + re.sub(r"<(?:\w+:)?(\w+)>", lambda match: SAMPLES.get(match[1], "1"), str(route.pattern))
        if isinstance(route, URLResolver):
            yield from routes(route.url_patterns, address)
        else:
            yield address, access_of(route.callback)


def status(client, method, address):
    """Undoes the request, so that no route changes what the next one finds."""
    with transaction.atomic():
        before = LedgerEntry.objects.count()
        response = client.generic(method, address)
        if response.streaming:
            b"".join(response.streaming_content)
        recorded = LedgerEntry.objects.count() - before
        transaction.set_rollback(True)
    return response, recorded


def test_every_route_declares_who_may_use_it():
    assert [address for address, access in routes() if access is None] == []


def test_only_the_way_in_is_open_to_strangers():
    public = {address for address, access in routes() if not (access.read or access.checks_credentials)}
    assert public == OPEN_TO_STRANGERS


@pytest.mark.urls(__name__)
def test_a_route_that_declares_nothing_is_refused_even_to_an_admin(fleet):
    response = signed_in(fleet.user("admin")).get("/")
    assert response.status_code == 403
    assert "does not say who may use it" in response.text


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_stranger_gets_nothing(fleet, method):
    add_every_kind_of_record(fleet)
    for address, access in routes():
        response, recorded = status(Client(), method, address)
        assert not recorded, address
        if access.read:
            assert response.get("Location", "").startswith("/sign-in/?next="), address
        elif access.checks_credentials:
            assert response.status_code in (401, 403, 404, 405), address


@pytest.mark.parametrize("role", Role.values)
def test_each_role_gets_what_it_may_and_no_more(fleet, role):
    add_every_kind_of_record(fleet)
    user = fleet.user(role)
    client = signed_in(user)
    for address, access in routes():
        for method in ("GET", "POST") if access.read else ():
            response, recorded = status(client, method, address)
            where = f"{method} {address}"
            assert response.status_code < 500, where
            if user.has_role(access.role_for(method)):
                assert response.streaming or b"This takes the role" not in response.content, where
            else:
                assert (response.status_code, recorded) == (403, 0), where


def test_a_form_from_another_site_is_refused(fleet):
    client = Client(enforce_csrf_checks=True)
    client.force_login(fleet.user("admin"))
    response = client.post("/people/", {"email": "new@example.com", "role": "admin"})
    assert response.status_code == 403
    assert "came from another site" in response.text


def test_deactivating_a_person_ends_their_session(fleet):
    user = fleet.user()
    client = signed_in(user)
    user.is_active = False
    user.save()
    assert client.get("/queue/").url.startswith("/sign-in/")


def test_a_fragment_asked_for_without_a_session_sends_the_whole_page_to_sign_in(db, client):
    assert client.get("/first-sync/", headers={"HX-Request": "true"})["HX-Redirect"] == "/sign-in/"
