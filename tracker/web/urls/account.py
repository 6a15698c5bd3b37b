from django.contrib.auth.views import LogoutView
from django.urls import path

from tracker.models import Role
from tracker.web.access import public, requires
from tracker.web.views import account

urlpatterns = [
    path("sign-in/", public(account.SignIn.as_view()), name="sign-in"),
    path("sign-out/", public(LogoutView.as_view()), name="sign-out"),
    path("password/", requires(Role.VIEWER)(account.ChangePassword.as_view()), name="password-change"),
    path("password/reset/", public(account.AskForReset.as_view()), name="password-reset"),
    path("password/reset/<uidb64>/<token>/", public(account.SetPassword.as_view()), name="password-set"),
]
