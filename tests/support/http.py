"""A scriptable HTTP server on the loopback interface that stands in for GitHub, OSV, Slack and webhooks."""

import json as jsonlib
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes

    @property
    def json(self):
        return jsonlib.loads(self.body)


@dataclass
class Reply:
    status: int = 200
    body: bytes | str = b""
    json: object = None
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0
    drop: bool = False
    """Close the connection without an answer."""


class LoopbackServer:
    """Use as a context manager. Paths that have no script answer 404."""

    def __init__(self):
        self.requests = []
        self._scripts = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def reply(self, path, *replies):
        """Answer `path` (or any path, for `*`) with each reply in turn, and then with the last one for ever.

        A reply is a `Reply`, or a function from the `Request` to one.
        """
        with self._lock:
            self._scripts[path] = list(replies)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            script = self._scripts.get(request.path) or self._scripts.get("*") or [Reply(404, "not found")]
            step = script.pop(0) if len(script) > 1 else script[0]
        reply = step(request) if callable(step) else step
        self._closing.wait(reply.delay)
        return reply


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        target = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, target.path, dict(parse_qsl(target.query)), self.headers, body)
        reply = self.server.owner._answer(request)
        if reply.drop:
            return
        try:
            self._send(reply)
        except ConnectionError:
            return  # The client gave up, as it should in a test of time-outs.

    def _send(self, reply):
        body = reply.body if reply.json is None else jsonlib.dumps(reply.json)
        content = body.encode() if isinstance(body, str) else body
        kind = "text/plain" if reply.json is None else "application/json"
        self.send_response(reply.status)
        for name, value in {"Content-Type": kind, "Content-Length": str(len(content)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass
