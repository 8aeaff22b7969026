"""The audit log."""

from fastapi import APIRouter, Depends, Response

from transom.server.access.audit import AuditEntry, get_audit_entries
from transom.server.api.authentication import require_admin
from transom.server.api.connection_pool import Pool
from transom.server.api.paging import Page, Paging
from transom.server.api.parameters import MAX_ID
from transom.server.api.responses import JsonResponse
from transom.server.api.site_scope import SelectedSites

router = APIRouter(tags=["audit"], dependencies=[Depends(require_admin)])


@router.get("/audit", response_model=Page[AuditEntry])
def list_audit_entries(pool: Pool, site_filter: SelectedSites, paging: Paging) -> Response:
    """List changes and logins, newest first."""
    with pool.open_snapshot() as database:
        entries = get_audit_entries(database, site_filter, paging.cursor or MAX_ID, paging.limit + 1)
    items = entries[: paging.limit]
    next_cursor = str(items[-1].id) if len(entries) > paging.limit else None
    return JsonResponse(Page(items, next_cursor))
