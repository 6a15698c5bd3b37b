"""Serves a folder of repositories over git's HTTP protocol, and can stall in the middle of a transfer."""

import base64
import os
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class GitServer(ThreadingHTTPServer):
    def __init__(self, root, credentials=""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root, self.credentials = root, credentials
        self.address = f"127.0.0.1:{self.server_port}"
        self.stall("")
        self.resume()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_exception):
        self.resume()
        self.shutdown()
        self.server_close()

    def url(self, repository):
        return f"http://{self.credentials}{'@' if self.credentials else ''}{self.address}/{repository}"

    def stall(self, repository):
        """Transfers of this repository stop half-way until `resume`. `stalled` is set once one has."""
        self.stalling, self.stalled, self.resumed = repository, threading.Event(), threading.Event()

    def resume(self):
        self.resumed.set()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        expected = f"Basic {base64.b64encode(self.server.credentials.encode()).decode()}"
        if self.server.credentials and self.headers.get("Authorization") != expected:
            self.wfile.write(b'HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        answer = self._ask_git(body)
        half = len(answer) // 2
        with suppress(ConnectionError):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer[:half])
            if b"PACK" in answer and self.server.stalling in self.path:
                self.server.stalled.set()
                self.server.resumed.wait()
            self.wfile.write(answer[half:])

    do_POST = do_GET

    def _ask_git(self, body):
        path, _, query = self.path.partition("?")
        request = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        return subprocess.run(["git", "http-backend"], input=body, env=request, capture_output=True).stdout

    def log_message(self, *_arguments):
        pass
