"""The one access rule: a route declares who may use it, and a route that does not is refused."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

from django.http import HttpRequest
from django.urls import URLPattern, URLResolver
from django_htmx.middleware import HtmxDetails

from tracker.models import Role, User

View = Callable[..., Any]
Routes = TypeVar("Routes", bound=Sequence[URLPattern | URLResolver])
READING = ("GET", "HEAD", "OPTIONS")


class Request(HttpRequest):
    """What a view that requires a role is given."""

    user: User
    htmx: HtmxDetails


@dataclass(frozen=True)
class Access:
    """Decorates a view. With no role, no session is asked for."""

    read: Role | None = None
    write: Role | None = None
    checks_credentials: bool = False

    def role_for(self, method: str | None) -> Role | None:
        return self.read if method in READING else self.write

    def __call__(self, view: View) -> View:
        @wraps(view)
        def declared(*args: Any, **kwargs: Any) -> Any:
            return view(*args, **kwargs)

        declared.access = self  # type: ignore[attr-defined]
        return declared

    def over(self, routes: Routes) -> Routes:
        """Declares every route that has not declared itself, such as those of a library."""
        for pattern in walk(routes):
            if access_of(pattern.callback) is None:
                pattern.callback = self(pattern.callback)
        return routes


public = Access()
self_authenticating = Access(checks_credentials=True)


def requires(role: Role, *, post: Role | None = None) -> Access:
    return Access(role, post or role)


def access_of(view: View) -> Access | None:
    return getattr(view, "access", None)


def walk(routes: Sequence[URLPattern | URLResolver]) -> Iterator[URLPattern]:
    for route in routes:
        if isinstance(route, URLResolver):
            yield from walk(route.url_patterns)
        else:
            yield route
