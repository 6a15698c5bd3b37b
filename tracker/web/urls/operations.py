from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

from tracker.web.views import operations

urlpatterns: list[URLPattern | URLResolver] = [
    path("metrics", operations.metrics, name="metrics"),
    path("webhooks/github", operations.github_push, name="github-webhook"),
]
if settings.OIDC_ISSUER:
    urlpatterns.append(path("sso/", include("tracker.web.urls.single_sign_on")))
