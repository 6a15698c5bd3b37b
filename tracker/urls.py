from django.urls import include, path

from tracker.api.reference import reference
from tracker.api.root import api, no_such_route
from tracker.web.access import public, self_authenticating

_api_routes, _api_app, _api_namespace = api.urls
public.over([route for route in _api_routes if getattr(route, "name", "") == "openapi-json"])

urlpatterns = [
    path("", include("tracker.web.urls")),
    path("api/v1/docs", public(reference), name="api-reference"),
    path("api/v1/", (self_authenticating.over(_api_routes), _api_app, _api_namespace)),
    path("api/v1/<path:rest>", self_authenticating(no_such_route)),
]

handler400 = "tracker.web.views.errors.bad_request"
handler403 = "tracker.web.views.errors.forbidden"
handler404 = "tracker.web.views.errors.not_found"
handler500 = "tracker.web.views.errors.server_error"
