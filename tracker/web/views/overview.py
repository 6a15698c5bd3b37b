from django.http import HttpResponse
from django.shortcuts import render

from tracker.models import Role
from tracker.web.access import Request, requires


@requires(Role.VIEWER)
def overview(request: Request) -> HttpResponse:
    return render(request, "base.html")
