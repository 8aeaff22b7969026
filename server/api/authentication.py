"""Dependencies that identify the caller and check the caller's role."""

import hmac
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer

from transom.server.access.grants import Principal, Role
from transom.server.access.sessions import authenticate_session, derive_csrf_token
from transom.server.access.tokens import authenticate_token
from transom.server.api.connection_pool import Pool
from transom.server.api.middleware import SAFE_METHODS

SESSION_COOKIE = "transom_session"
CSRF_HEADER = "X-CSRF-Token"

BearerCredentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
SessionToken = Annotated[str | None, Depends(APIKeyCookie(name=SESSION_COOKIE, auto_error=False))]


def find_principal(pool: Pool, bearer: BearerCredentials, session_token: SessionToken) -> Principal | None:
    """Return the owner of the bearer token or, if the request has none, of the session cookie."""
    if bearer:
        with pool.open_snapshot() as database:
            return authenticate_token(database, bearer.credentials)
    if session_token:
        with pool.open_snapshot() as database:
            return authenticate_session(database, session_token, time.time())
    return None


OptionalPrincipal = Annotated[Principal | None, Depends(find_principal)]


def create_unauthorized_error(detail: str = "log in, or send Authorization: Bearer TOKEN") -> HTTPException:
    return HTTPException(HTTPStatus.UNAUTHORIZED, detail, headers={"WWW-Authenticate": "Bearer"})


def _require_role(*roles: Role) -> Callable[..., Awaitable[Principal]]:
    async def check_role(request: Request, principal: OptionalPrincipal) -> Principal:
        if principal is None:
            raise create_unauthorized_error()
        if principal.user_id is not None and request.method not in SAFE_METHODS:
            _check_csrf_token(request)
        if principal.grant.role not in roles:
            expected_roles = " or ".join(role.value for role in roles)
            detail = f"this needs the role {expected_roles}, got {principal.grant.role.value}"
            raise HTTPException(HTTPStatus.FORBIDDEN, detail)
        return principal

    return check_role


def _check_csrf_token(request: Request) -> None:
    expected_token = derive_csrf_token(request.cookies[SESSION_COOKIE])
    if not hmac.compare_digest(request.headers.get(CSRF_HEADER, "").encode(), expected_token.encode()):
        detail = f"the header {CSRF_HEADER} must be the csrf_token of /api/v1/session; reload the page"
        raise HTTPException(HTTPStatus.FORBIDDEN, detail)


require_viewer = _require_role(Role.VIEWER, Role.ADMIN)
require_admin = _require_role(Role.ADMIN)
Viewer = Annotated[Principal, Depends(require_viewer)]
Admin = Annotated[Principal, Depends(require_admin)]
Sign = Annotated[Principal, Depends(_require_role(Role.SIGN))]


async def require_fleet_admin(admin: Admin) -> Principal:
    if admin.grant.sites is not None:
        raise HTTPException(HTTPStatus.FORBIDDEN, "this needs an admin of all sites")
    return admin


FleetAdmin = Annotated[Principal, Depends(require_fleet_admin)]


async def require_page_login(request: Request, principal: OptionalPrincipal) -> None:
    """Like `require_viewer`, but redirects a browser without a session to the login page."""
    if principal is None and "text/html" in request.headers.get("Accept", ""):
        next_url = f"{request.url.path}?{request.url.query}".removesuffix("?")
        location = f"/login?{urlencode({'next': next_url})}"
        raise HTTPException(HTTPStatus.SEE_OTHER, headers={"Location": location})
    await require_viewer(request, principal)
