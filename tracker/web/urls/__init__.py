from django.urls import include, path

urlpatterns = [
    path("", include("tracker.web.urls.account")),
    path("", include("tracker.web.urls.alerts")),
    path("", include("tracker.web.urls.evidence")),
    path("", include("tracker.web.urls.triage")),
    path("", include("tracker.web.urls.tokens")),
    path("", include("tracker.web.urls.inventory")),
    path("", include("tracker.web.urls.operations")),
    path("", include("tracker.web.urls.sources")),
]
