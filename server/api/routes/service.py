"""The health check and the API description."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Depends, Request

from transom.server.api.authentication import require_viewer
from transom.server.api.connection_pool import Pool
from transom.server.db.schema import get_schema_version

router = APIRouter(tags=["service"])


@dataclass(frozen=True)
class Health:
    status: str


@router.get("/healthz")
def check_health(pool: Pool) -> Health:
    """Return 200 if the database answers, otherwise 503."""
    with pool.open_snapshot() as database:
        get_schema_version(database)
    return Health("ok")


@router.get("/openapi.json", dependencies=[Depends(require_viewer)])
def get_openapi_document(request: Request) -> dict[str, Any]:
    document: dict[str, Any] = request.app.openapi()
    return document
