"""The route of the live stream, and its topics."""

import logging
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from transom.server.alerts.records import Alert, get_alerts
from transom.server.api.authentication import BearerCredentials, SessionToken, Viewer, find_principal
from transom.server.api.connection_pool import Pool
from transom.server.api.errors import UNAVAILABLE_ERRORS
from transom.server.api.live_feed import LiveFeed, Topic
from transom.server.api.site_scope import SelectedSites
from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter
from transom.server.fleet.device_list import list_devices
from transom.server.occupancy.reader import OccupancyReader
from transom.server.rankings.sites import get_overview
from transom.server.rankings.totals import compute_totals

log = logging.getLogger(__name__)

COUNT_MAX_AGE_S = 0.4
STATUS_MAX_AGE_S = 2
MEDIA_TYPE = "text/event-stream"

TopicName = Literal["overview", "occupancy", "devices", "alerts"]

router = APIRouter(tags=["live"])


def create_topics(occupancy_reader: OccupancyReader) -> list[Topic]:
    return [
        Topic("overview", get_overview, COUNT_MAX_AGE_S, compute_totals),
        Topic("occupancy", occupancy_reader.get_occupancy, COUNT_MAX_AGE_S),
        Topic("devices", list_devices, STATUS_MAX_AGE_S),
        Topic("alerts", _get_open_alerts, STATUS_MAX_AGE_S),
    ]


@router.get("/live", response_class=StreamingResponse, responses={200: {"content": {MEDIA_TYPE: {}}}})
async def stream_changes(
    request: Request,
    pool: Pool,
    viewer: Viewer,
    bearer: BearerCredentials,
    session_token: SessionToken,
    site_filter: SelectedSites,
    topics: Annotated[list[TopicName], Query(alias="topic")],
) -> Response:
    """Stream server-sent events, each named after its topic, with the data `{"sites": [], "items": []}`.

    The items replace all earlier items of those sites. The first event of each topic is complete. An event
    `overview` also has `totals`, with the items of /totals.
    """
    feed: LiveFeed = request.app.state.live_feed

    async def is_authorized() -> bool:
        return await run_in_threadpool(find_principal, pool, bearer, session_token) == viewer

    async def generate_events() -> AsyncIterator[str]:
        try:
            async for event in feed.generate_events(topics, site_filter, is_authorized):
                yield event
        except UNAVAILABLE_ERRORS as error:
            log.warning("live stream ended: %s", error)

    # The header stops nginx from buffering the events.
    return StreamingResponse(generate_events(), media_type=MEDIA_TYPE, headers={"X-Accel-Buffering": "no"})


def _get_open_alerts(database: Database, site_filter: SiteFilter, _now_s: float) -> list[Alert]:
    return get_alerts(database, site_filter, is_open_only=True)
