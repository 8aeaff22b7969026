"""Set-up, login, logout and password change."""

import math
import time
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import APIRouter, HTTPException, Request, Response

from transom.server.access import login_limit, sessions, setup_tokens, users
from transom.server.access.audit import record_change
from transom.server.access.grants import Grant, Principal, Role
from transom.server.access.hashing import verify_password
from transom.server.api.authentication import (
    SESSION_COOKIE,
    SessionToken,
    Viewer,
    create_unauthorized_error,
)
from transom.server.api.connection_pool import ConnectionPool, Pool
from transom.server.api.parameters import RequestBody, Secret, Text
from transom.server.api.responses import JsonResponse
from transom.server.db.base import Database

router = APIRouter(tags=["login"])


class LoginBody(RequestBody):
    username: Text
    password: Secret


class SetupBody(LoginBody):
    token: Secret


class PasswordBody(RequestBody):
    current_password: Secret
    new_password: Secret


@dataclass(frozen=True)
class Session:
    name: str
    role: Role
    sites: tuple[str, ...] | None
    csrf_token: str | None


@router.post("/setup", response_model=Session)
def create_first_admin(request: Request, pool: Pool, body: SetupBody) -> Response:
    """Create the first admin with the token of the set-up link, and log in."""
    now_s = time.time()
    invalid_token_error = create_unauthorized_error(
        "the set-up link is invalid, used or expired; while no user exists, the server prints one at start"
    )
    with pool.open_snapshot() as database:
        if not setup_tokens.is_valid_setup_token(database, body.token, now_s):
            raise invalid_token_error
    with pool.open_transaction() as database:
        if not setup_tokens.consume_setup_token(database, body.token):
            raise invalid_token_error
        user = users.create_user(database, body.username, body.password, Grant(Role.ADMIN, None), now_s)
        record_change(database, user.username, "setup", None, "created the first admin", now_s)
        return _start_session(request, database, user.id)


@router.post("/login", response_model=Session)
def log_in(request: Request, pool: Pool, body: LoginBody) -> Response:
    """Start a session, whose token is in a cookie."""
    attempt = _create_attempt(request, body.username)
    credentials = _check_password(pool, attempt, body.password)
    with pool.open_transaction() as database:
        # The password can have changed during its verification.
        if credentials is None or credentials != users.find_credentials(database, body.username):
            raise create_unauthorized_error("wrong username or password")
        login_limit.clear_attempts(database, attempt)
        username = users.normalize_username(body.username)
        record_change(database, username, "login", None, f"from {attempt.address}", time.time())
        return _start_session(request, database, credentials.user_id)


@router.get("/session", response_model=Session)
async def get_session(viewer: Viewer, session_token: SessionToken) -> Response:
    """Describe the caller."""
    return _describe_session(viewer, session_token if viewer.user_id else None)


@router.post("/logout", status_code=HTTPStatus.NO_CONTENT)
def log_out(pool: Pool, viewer: Viewer, session_token: SessionToken, response: Response) -> None:
    """End the caller's session."""
    if viewer.user_id and session_token:
        with pool.open_transaction() as database:
            sessions.delete_session(database, session_token)
        response.delete_cookie(SESSION_COOKIE)


@router.post("/password", response_model=Session)
def change_password(request: Request, pool: Pool, viewer: Viewer, body: PasswordBody) -> Response:
    """Change the caller's password, and replace all of the caller's sessions with a new one."""
    if viewer.user_id is None:
        raise HTTPException(HTTPStatus.FORBIDDEN, "an API token has no password")
    attempt = _create_attempt(request, viewer.name)
    if _check_password(pool, attempt, body.current_password) is None:
        raise HTTPException(HTTPStatus.FORBIDDEN, "current_password is wrong")
    with pool.open_transaction() as database:
        login_limit.clear_attempts(database, attempt)
        users.set_password(database, viewer.user_id, body.new_password)
        record_change(database, viewer.name, "user.password", None, viewer.name, time.time())
        return _start_session(request, database, viewer.user_id)


def _create_attempt(request: Request, username: str) -> login_limit.LoginAttempt:
    return login_limit.LoginAttempt(username, request.client.host if request.client else "")


def _check_password(
    pool: ConnectionPool, attempt: login_limit.LoginAttempt, password: str
) -> users.Credentials | None:
    """Return the user's credentials if `password` is correct. No connection is held while it is hashed."""
    now_s = time.time()
    with pool.open_transaction() as database:
        delay_s = math.ceil(login_limit.get_retry_delay_s(database, attempt, now_s))
        if delay_s:
            detail = f"too many failed logins; try again in {delay_s} s"
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, detail, {"Retry-After": str(delay_s)})
        login_limit.record_attempt(database, attempt, now_s)
        credentials = users.find_credentials(database, attempt.username)
    is_correct = verify_password(credentials.password_hash if credentials else None, password)
    return credentials if is_correct else None


def _start_session(request: Request, database: Database, user_id: int) -> Response:
    now_s = time.time()
    token = sessions.create_session(database, user_id, now_s)
    principal = sessions.authenticate_session(database, token, now_s)
    if principal is None:
        raise create_unauthorized_error("the user has been deleted")
    response = _describe_session(principal, token)
    response.set_cookie(
        SESSION_COOKIE,
        token,
        max_age=sessions.SESSION_LIFETIME_S,
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )
    return response


def _describe_session(principal: Principal, session_token: str | None) -> Response:
    csrf_token = sessions.derive_csrf_token(session_token) if session_token else None
    return JsonResponse(Session(principal.name, principal.grant.role, principal.grant.sites, csrf_token))
