from django.urls import path

from tracker.web.views import overview

urlpatterns = [
    path("", overview.overview, name="overview"),
]
