"""Protections that apply to every request: security headers, an origin check and a body size limit."""

from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from transom.common.fleet.messages import MAX_RELEASE_BYTES
from transom.common.units import MIB

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
CROSS_ORIGIN_FETCH_SITES = frozenset({"cross-site", "same-site"})
MAX_BODY_BYTES = MIB
MAX_UPLOAD_BYTES = 32 * MIB
UPLOAD_PATH = "/api/v1/imports"
RELEASE_PATH_PREFIX = "/api/v1/fleet/releases/"
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class SecurityHeadersMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SECURITY_HEADERS)
                # Only static files have an ETag. They contain no data, so a browser may revalidate a copy.
                headers["Cache-Control"] = "no-cache" if "ETag" in headers else "no-store"
            await send(message)

        await self._app(scope, receive, send_with_headers)


class RequestGuardMiddleware:
    """Rejects oversized bodies, and changes that another origin's page requests, which includes logins."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._select_handler(scope)(scope, receive, send)

    def _select_handler(self, scope: Scope) -> ASGIApp:
        if scope["type"] != "http":
            return self._app
        fetch_site = Headers(scope=scope).get("Sec-Fetch-Site")
        if scope["method"] not in SAFE_METHODS and fetch_site in CROSS_ORIGIN_FETCH_SITES:
            detail = f"a change must come from the same origin, got Sec-Fetch-Site: {fetch_site}"
            return JSONResponse({"detail": detail}, HTTPStatus.FORBIDDEN)
        return RequestBodyLimitMiddleware(self._app, _get_max_body_bytes(scope["path"]))


def _get_max_body_bytes(path: str) -> int:
    if path.startswith(RELEASE_PATH_PREFIX):
        return MAX_RELEASE_BYTES
    return MAX_UPLOAD_BYTES if path == UPLOAD_PATH else MAX_BODY_BYTES
