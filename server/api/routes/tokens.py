"""API tokens. An admin manages those whose sites are all among the admin's own."""

import time
from http import HTTPStatus

from fastapi import APIRouter, HTTPException, Response

from transom.server.access import tokens
from transom.server.api.authentication import Admin
from transom.server.api.connection_pool import Pool
from transom.server.api.errors import create_not_found_error
from transom.server.api.paging import Page, Paging
from transom.server.api.parameters import GrantBody, ResourceId, Text
from transom.server.api.responses import JsonResponse

router = APIRouter(prefix="/tokens", tags=["tokens"])


class NewTokenBody(GrantBody):
    name: Text = ""


@router.get("", response_model=Page[tokens.Token])
def list_tokens(pool: Pool, admin: Admin, paging: Paging) -> Response:
    with pool.open_snapshot() as database:
        all_tokens = tokens.get_tokens(database)
    return paging.create_response([token for token in all_tokens if admin.grant.includes_sites(token.sites)])


@router.post("", response_model=tokens.NewToken, status_code=HTTPStatus.CREATED)
def create_token(pool: Pool, admin: Admin, body: NewTokenBody) -> Response:
    """Create a token. Only this response contains its secret."""
    grant = body.to_grant()
    if not admin.grant.includes_sites(grant.sites):
        raise HTTPException(HTTPStatus.FORBIDDEN, f"sites must be among {admin.grant.describe_sites()}")
    with pool.open_transaction() as database:
        token = tokens.create_token(database, body.name, grant, admin.name, time.time())
    return JsonResponse(token, HTTPStatus.CREATED)


@router.delete("/{token_id}", status_code=HTTPStatus.NO_CONTENT)
def revoke_token(pool: Pool, admin: Admin, token_id: ResourceId) -> None:
    with pool.open_transaction() as database:
        token = tokens.find_token(database, token_id)
        if token is None or not admin.grant.includes_sites(token.sites):
            raise create_not_found_error("token", token_id)
        tokens.revoke_token(database, token, admin.name, time.time())
