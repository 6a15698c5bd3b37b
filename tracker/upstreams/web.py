"""One bounded HTTP request, for the clients of GitHub and OSV."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests

MAX_REPLY_BYTES = 64 * 2**20
# A time-out bounds one read only, so a reply that trickles in gets this many of them in all.
_TIMEOUTS_PER_REPLY = 10


class RequestError(Exception):
    """No usable reply came. The message never holds a header or the address's credentials."""


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    links: Mapping[str, Mapping[str, str]]
    body: bytes

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            raise RequestError("the reply is not JSON; a proxy or sign-in page may be in the way") from None


def request(
    session: requests.Session, url: str, *, timeout: float, headers: Mapping[str, str] | None = None, body: Any = None
) -> Answer:
    """GET, or POST when there is a body. Follows no redirect."""
    deadline = time.monotonic() + timeout * _TIMEOUTS_PER_REPLY
    try:
        with session.request(
            "GET" if body is None else "POST",
            url,
            json=body,
            headers={"User-Agent": "quietfix", **(headers or {})},
            # Without an `auth` of its own, requests replaces the Authorization header from ~/.netrc.
            auth=lambda prepared: prepared,
            timeout=timeout,
            allow_redirects=False,
            stream=True,
        ) as response:
            content = bytearray()
            for chunk in response.iter_content(2**16):
                content += chunk
                if len(content) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                    raise RequestError("the reply is too large or too slow")
            return Answer(response.status_code, response.headers, response.links, bytes(content))
    except requests.Timeout:
        raise RequestError(f"{urlsplit(url).hostname} did not answer within {timeout:g} seconds") from None
    except requests.exceptions.SSLError:
        raise RequestError(f"the TLS certificate of {urlsplit(url).hostname} could not be verified") from None
    except requests.RequestException as error:
        raise RequestError(f"the connection failed ({type(error).__name__})") from None
    except ValueError:
        raise RequestError("the address or a header is malformed") from None
