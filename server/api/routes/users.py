"""User management, for admins of all sites."""

import time
from http import HTTPStatus

from fastapi import APIRouter, Depends, Response

from transom.server.access import users
from transom.server.access.audit import record_change
from transom.server.api.authentication import FleetAdmin, require_fleet_admin
from transom.server.api.connection_pool import Pool
from transom.server.api.errors import create_not_found_error
from transom.server.api.paging import Page, Paging
from transom.server.api.parameters import GrantBody, ResourceId, Secret, Text
from transom.server.api.responses import JsonResponse
from transom.server.db.base import Database

router = APIRouter(prefix="/users", tags=["users"], dependencies=[Depends(require_fleet_admin)])


class NewUserBody(GrantBody):
    username: Text
    password: Secret


class UserChangeBody(GrantBody):
    password: Secret | None = None


@router.get("", response_model=Page[users.User])
def list_users(pool: Pool, paging: Paging) -> Response:
    with pool.open_snapshot() as database:
        return paging.create_response(users.get_users(database))


@router.post("", response_model=users.User, status_code=HTTPStatus.CREATED)
def create_user(pool: Pool, admin: FleetAdmin, body: NewUserBody) -> Response:
    grant = body.to_grant()
    now_s = time.time()
    with pool.open_transaction() as database:
        user = users.create_user(database, body.username, body.password, grant, now_s)
        detail = f"{user.username}: {grant.describe_access()}"
        record_change(database, admin.name, "user.create", None, detail, now_s)
    return JsonResponse(user, HTTPStatus.CREATED)


@router.put("/{user_id}", response_model=users.User)
def update_user(pool: Pool, admin: FleetAdmin, user_id: ResourceId, body: UserChangeBody) -> Response:
    """Set the role and sites. A `password` replaces the user's password and ends the user's sessions."""
    grant = body.to_grant()
    now_s = time.time()
    with pool.open_transaction() as database:
        username = _get_user(database, user_id).username
        users.set_grant(database, user_id, grant)
        detail = f"{username}: {grant.describe_access()}"
        record_change(database, admin.name, "user.update", None, detail, now_s)
        if body.password is not None:
            users.set_password(database, user_id, body.password)
            record_change(database, admin.name, "user.password", None, username, now_s)
        return JsonResponse(_get_user(database, user_id))


@router.delete("/{user_id}", status_code=HTTPStatus.NO_CONTENT)
def delete_user(pool: Pool, admin: FleetAdmin, user_id: ResourceId) -> None:
    with pool.open_transaction() as database:
        username = _get_user(database, user_id).username
        users.delete_user(database, user_id)
        record_change(database, admin.name, "user.delete", None, username, time.time())


def _get_user(database: Database, user_id: int) -> users.User:
    user = users.find_user(database, user_id)
    if user is None:
        raise create_not_found_error("user", user_id)
    return user
