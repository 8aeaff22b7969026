"""Desired states, the agents' reports and release bundles, for `transom fleet`."""

import re
import time
from collections.abc import Iterator
from http import HTTPStatus
from typing import Annotated, Any

import msgspec
from anyio import from_thread
from fastapi import APIRouter, Depends, HTTPException, Path, Request, Response
from fastapi.responses import FileResponse

from transom.common.config.section import NAME_PATTERN
from transom.common.errors import TransomError
from transom.common.fleet.messages import SHA256_PATTERN, StoredRelease
from transom.common.fleet.signing import decode_signed_state, decode_state
from transom.server.access.audit import record_change
from transom.server.api.authentication import (
    Admin,
    BearerCredentials,
    FleetAdmin,
    OptionalPrincipal,
    require_admin,
    require_fleet_admin,
)
from transom.server.api.connection_pool import Pool
from transom.server.api.errors import create_not_found_error
from transom.server.api.paging import Page, Paging
from transom.server.api.responses import JsonResponse
from transom.server.api.routes.imports import read_upload
from transom.server.api.site_scope import SelectedSites, check_site_access
from transom.server.db.queries import fleet_states
from transom.server.fleet.release_store import ReleaseStore

JSON_BODY = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}
}
ZIP_CONTENT: dict[str, Any] = {"content": {"application/zip": {}}}

Sha256 = Annotated[str, Path(pattern=SHA256_PATTERN)]

router = APIRouter(prefix="/fleet", tags=["fleet"])


@router.get("/devices", response_model=Page[dict[str, Any]], dependencies=[Depends(require_admin)])
def list_fleet_devices(pool: Pool, site_filter: SelectedSites, paging: Paging) -> Response:
    """List each managed device's signed desired state and last report."""
    with pool.open_snapshot() as database:
        items = fleet_states.get_fleet_devices(database, site_filter)
    return paging.create_response(msgspec.to_builtins(items))


@router.put("/desired", status_code=HTTPStatus.NO_CONTENT, openapi_extra=JSON_BODY)
def replace_desired_state(pool: Pool, admin: Admin, payload: Annotated[bytes, Depends(read_upload)]) -> None:
    """Store a signed state for the device that it names. Only that device verifies the signature."""
    signed = decode_signed_state(payload)
    state = decode_state(signed)
    check_site_access(admin, state.site)
    for name in (state.site, state.device):
        if not re.match(NAME_PATTERN, name):
            raise TransomError(f"{name[:100]!r} is not a valid site or device name")
    with pool.open_transaction() as database:
        fleet_states.save_desired_state(database, state.site, state.device, state.serial, signed)
        detail = f"{state.device}: {state.change!r}"
        record_change(database, admin.name, "fleet.desired", state.site, detail, time.time())


@router.put("/releases/{sha256}", openapi_extra={"requestBody": ZIP_CONTENT})
def upload_release(request: Request, pool: Pool, admin: FleetAdmin, sha256: Sha256) -> Response:
    """Store the release bundle in the body, and return the `token` with which devices download it."""
    store: ReleaseStore | None = request.app.state.release_store
    if store is None:
        raise HTTPException(HTTPStatus.CONFLICT, "start `transom serve` with --releases DIRECTORY")
    token = store.save_bundle(sha256, _read_chunks(request))
    with pool.open_transaction() as database:
        record_change(database, admin.name, "fleet.release", None, sha256, time.time())
    return JsonResponse(msgspec.to_builtins(StoredRelease(token)))


@router.get("/releases/{sha256}", response_class=FileResponse, responses={200: ZIP_CONTENT})
async def download_release(
    request: Request, bearer: BearerCredentials, principal: OptionalPrincipal, sha256: Sha256
) -> Response:
    """Return a release bundle, to its own token or to an admin of all sites."""
    store: ReleaseStore | None = request.app.state.release_store
    if not (store and bearer and store.is_valid_token(sha256, bearer.credentials)):
        await require_fleet_admin(await require_admin(request, principal))
    if store is None or not store.get_bundle_path(sha256).exists():
        raise create_not_found_error("release", sha256)
    return FileResponse(store.get_bundle_path(sha256), media_type="application/zip")


def _read_chunks(request: Request) -> Iterator[bytes]:
    """Yield the body in a worker thread, without holding all of it in memory."""
    stream = request.stream()

    async def read_chunk() -> bytes | None:
        return await anext(stream, None)

    while (chunk := from_thread.run(read_chunk)) is not None:
        yield chunk
