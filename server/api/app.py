"""Assembles the ASGI application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from transom.server.api.authentication import require_page_login
from transom.server.api.connection_pool import ConnectionPool
from transom.server.api.errors import Error, add_error_handlers
from transom.server.api.live_feed import LiveFeed
from transom.server.api.middleware import RequestGuardMiddleware, SecurityHeadersMiddleware
from transom.server.api.routes import (
    alerts,
    analytics,
    audit,
    counts,
    devices,
    fleet,
    imports,
    live,
    login,
    metrics,
    occupancy,
    service,
    sites,
    tokens,
    users,
)
from transom.server.dashboard import routes as dashboard
from transom.server.fleet.release_store import ReleaseStore
from transom.server.occupancy.reader import OccupancyReader

API_PREFIX = "/api/v1"
API_ROUTERS = (
    login.router,
    users.router,
    tokens.router,
    audit.router,
    sites.router,
    counts.router,
    analytics.router,
    devices.router,
    fleet.router,
    alerts.router,
    occupancy.router,
    imports.router,
    live.router,
)


def create_app(pool: ConnectionPool, release_store: ReleaseStore | None = None) -> FastAPI:
    # FastAPI's own /openapi.json needs no login, and its /docs loads scripts from another host.
    app = FastAPI(
        title="Transom",
        version=version("transom"),
        openapi_url=None,
        responses={"4XX": {"model": Error}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.pool = pool
    app.state.release_store = release_store
    app.state.occupancy_reader = OccupancyReader()
    app.state.live_feed = LiveFeed(pool, live.create_topics(app.state.occupancy_reader))
    app.add_middleware(RequestGuardMiddleware)
    app.add_middleware(SecurityHeadersMiddleware)
    add_error_handlers(app)
    _add_routes(app)
    return app


def _add_routes(app: FastAPI) -> None:
    for router in API_ROUTERS:
        app.include_router(router, prefix=API_PREFIX)
    app.include_router(service.router)
    app.include_router(metrics.router)
    app.include_router(dashboard.public_router)
    app.include_router(dashboard.router, dependencies=[Depends(require_page_login)])
    app.mount("/static", StaticFiles(directory=dashboard.STATIC_DIRECTORY))
