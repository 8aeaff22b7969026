"""The preview's HTTP server: static files for GET, and the pages' routes for authorized POST requests."""

import time
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from threading import Event
from typing import Any

import msgspec

from transom.common.errors import TransomError
from transom.common.units import MIB
from transom.tools.commissioning.preview.access import SessionGuard
from transom.tools.commissioning.preview.pages import Content, Page, Route

LISTEN_HOST = "127.0.0.1"
CONTENT_TYPES_BY_SUFFIX = {".html": "text/html; charset=utf-8", ".css": "text/css", ".js": "text/javascript"}
SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data: blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
MAX_BODY_BYTES = MIB
FORBIDDEN_MESSAGE = "This address works once. Run `transom preview` again for a new one."


class PreviewServer(ThreadingHTTPServer):
    """Serves `pages` on `LISTEN_HOST`.

    Attributes:
        finished: Set when the user ends the preview.
        deadline_s: The monotonic time at which the preview ends.
        last_request_s: The monotonic time of the last authorized request, or None before the first.
    """

    request_queue_size = 32

    def __init__(self, port: int, pages: Sequence[Page], duration_s: float) -> None:
        super().__init__((LISTEN_HOST, port), _RequestHandler)
        self.guard = SessionGuard()
        self.finished = Event()
        self.deadline_s = time.monotonic() + duration_s
        self.last_request_s: float | None = None
        self.static_files = {path: file for page in pages for path, file in _list_static_files(page).items()}
        self.routes: dict[str, Route] = {"/heartbeat": self._get_session_state, "/finish": lambda _: {}}
        for page in pages:
            self.routes |= {page.prefix + path: route for path, route in page.routes.items()}
        self._links = [{"title": page.title, "path": page.prefix} for page in pages]

    def server_bind(self) -> None:
        """Skip the reverse DNS lookup of `HTTPServer.server_bind`, which can block on the network."""
        TCPServer.server_bind(self)

    def _get_session_state(self, _: bytes) -> dict[str, Any]:
        return {"remainingS": max(self.deadline_s - time.monotonic(), 0), "links": self._links}


def _list_static_files(page: Page) -> dict[str, Path]:
    """Return the page's files by URL path. A request selects one of these, and is never used as a path."""
    files = {page.prefix: page.static_directory / "index.html"}
    for file in page.static_directory.rglob("*"):
        if file.suffix in CONTENT_TYPES_BY_SUFFIX:
            files[page.prefix + file.relative_to(page.static_directory).as_posix()] = file
    return files


class _RequestHandler(BaseHTTPRequestHandler):
    server: PreviewServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Disable the access log, which would fill the installer's terminal."""

    def do_GET(self) -> None:
        file = self.server.static_files.get(self.path)
        if file is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        self._send_response(HTTPStatus.OK, Content(CONTENT_TYPES_BY_SUFFIX[file.suffix], file.read_bytes()))

    def do_POST(self) -> None:
        secret = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.path == "/session":
            self._open_session(secret)
            return
        if not self.server.guard.is_authorized(secret):
            self._send_error_message(HTTPStatus.FORBIDDEN, FORBIDDEN_MESSAGE)
            return
        self.server.last_request_s = time.monotonic()
        try:
            result = self._call_route()
        except (TransomError, ValueError, OSError, msgspec.DecodeError) as error:
            self._send_error_message(HTTPStatus.BAD_REQUEST, str(error))
            return
        self._send_response(HTTPStatus.OK, result)
        if self.path == "/finish":
            self.server.finished.set()

    def _open_session(self, token: str) -> None:
        session_key = self.server.guard.exchange_token(token, self.headers.get("Session-Nonce", "").encode())
        if session_key is None:
            self._send_error_message(HTTPStatus.FORBIDDEN, FORBIDDEN_MESSAGE)
            return
        self._send_response(HTTPStatus.OK, {"key": session_key})

    def _call_route(self) -> object:
        content_length = int(self.headers.get("Content-Length", 0))
        if not 0 <= content_length <= MAX_BODY_BYTES:
            raise TransomError(f"Content-Length must be from 0 to {MAX_BODY_BYTES}, got {content_length}")
        body = self.rfile.read(content_length)
        route = self.server.routes.get(self.path)
        if route is None:
            raise TransomError(f"unknown path {self.path!r}")
        return route(body)

    def _send_error_message(self, status: HTTPStatus, message: str) -> None:
        # The request's body may be unread, so the connection cannot be reused.
        self.close_connection = True
        self._send_response(status, {"error": message})

    def _send_response(self, status: HTTPStatus, result: object) -> None:
        content = (
            result
            if isinstance(result, Content)
            else Content("application/json", msgspec.json.encode(result))
        )
        headers = {"Content-Type": content.content_type, "Content-Length": str(len(content.data))}
        if self.close_connection:
            headers["Connection"] = "close"
        self.send_response(status)
        for name, value in (SECURITY_HEADERS | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content.data)
