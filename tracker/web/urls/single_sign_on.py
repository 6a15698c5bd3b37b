from django.urls import path

from tracker.web.views import single_sign_on

urlpatterns = [
    path("", single_sign_on.start, name="single-sign-on"),
    # allauth builds the redirect address from this name.
    path("callback/", single_sign_on.finish, {"provider_id": "oidc"}, name="openid_connect_callback"),
]
