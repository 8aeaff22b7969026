"""Site occupancy, its correction, and the sign."""

import time
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import StrictInt

from transom.server.access.audit import record_change
from transom.server.api.authentication import Admin, Sign
from transom.server.api.connection_pool import ConnectionPool, Pool
from transom.server.api.errors import create_not_found_error
from transom.server.api.paging import Page, Paging
from transom.server.api.parameters import RequestBody
from transom.server.api.responses import JsonResponse
from transom.server.api.site_scope import SelectedSite, SelectedSites
from transom.server.db.site_filter import SiteFilter
from transom.server.occupancy import corrections
from transom.server.occupancy.reader import Occupancy, OccupancyReader

router = APIRouter(tags=["occupancy"])


class CorrectionBody(RequestBody):
    inside: StrictInt


async def get_occupancy_reader(request: Request) -> OccupancyReader:
    reader: OccupancyReader = request.app.state.occupancy_reader
    return reader


Reader = Annotated[OccupancyReader, Depends(get_occupancy_reader)]


@router.get("/occupancy", response_model=Page[Occupancy])
def list_occupancy(pool: Pool, reader: Reader, site_filter: SelectedSites, paging: Paging) -> Response:
    with pool.open_snapshot() as database:
        items = reader.get_occupancy(database, site_filter, time.time())
    return paging.create_response(items)


@router.put("/occupancy", response_model=Occupancy)
def correct_occupancy(
    pool: Pool, reader: Reader, admin: Admin, site: SelectedSite, body: CorrectionBody
) -> Response:
    """Set the number of people who are inside now."""
    now_s = time.time()
    with pool.open_transaction() as database:
        corrections.correct_occupancy(database, site, body.inside, now_s)
        record_change(database, admin.name, "occupancy.correct", site, f"inside: {body.inside}", now_s)
    return _create_site_response(pool, reader, SiteFilter((site,)))


@router.get("/sign", response_model=Occupancy)
def get_sign(pool: Pool, reader: Reader, sign: Sign) -> Response:
    """Return the occupancy of the site of a token with the role `sign`, which can read nothing else."""
    return _create_site_response(pool, reader, sign.grant.site_filter)


def _create_site_response(pool: ConnectionPool, reader: OccupancyReader, site_filter: SiteFilter) -> Response:
    with pool.open_snapshot() as database:
        items = reader.get_occupancy(database, site_filter, time.time())
    if not items:
        raise create_not_found_error("site", site_filter.names[0])
    return JsonResponse(items[0])
