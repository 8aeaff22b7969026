"""CSV imports, and the conversion rate that they make possible."""

import time
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from transom.server.access.audit import record_change
from transom.server.api.authentication import Admin
from transom.server.api.connection_pool import Pool
from transom.server.api.errors import create_not_found_error
from transom.server.api.paging import Page, Paging
from transom.server.api.parameters import Days, OutputFormat, ResourceId, Text
from transom.server.api.responses import CSV_RESPONSES, JsonResponse, create_csv_response
from transom.server.api.site_scope import SelectedSite, SelectedSites, check_site_access
from transom.server.db.base import Database
from transom.server.imports import records
from transom.server.imports.conversion import Conversion, get_conversion
from transom.server.imports.import_file import read_import_file
from transom.server.imports.kinds import DateOrder, ImportKind
from transom.server.imports.preview import ImportPreview, preview_import
from transom.server.reports.counts import Interval

CSV_BODY = {"requestBody": {"required": True, "content": {"text/csv": {"schema": {"type": "string"}}}}}

router = APIRouter(tags=["imports"])


async def read_upload(request: Request, _: Admin) -> bytes:
    """FastAPI would read a declared body, of up to 32 MiB, before it authenticates the caller."""
    return await request.body()


@router.post(
    "/imports",
    response_model=records.Import,
    status_code=HTTPStatus.CREATED,
    responses={200: {"model": ImportPreview, "description": "The preview"}},
    openapi_extra=CSV_BODY,
)
def create_import(
    pool: Pool,
    admin: Admin,
    content: Annotated[bytes, Depends(read_upload)],
    kind: ImportKind,
    file_name: Text = "",
    site: Annotated[Text | None, Query(description="The site of rows that name none")] = None,
    date_order: DateOrder | None = None,
    is_preview: Annotated[bool, Query(alias="preview", description="Check, and store nothing")] = False,
) -> Response:
    """Import the CSV file in the body."""
    if site:
        check_site_access(admin, site)
    now_s = time.time()
    with pool.open_snapshot() as database:
        import_file = read_import_file(
            database,
            content,
            kind,
            admin.grant.site_filter,
            now_s,
            file_name=file_name,
            default_site=site or None,
            date_order=date_order,
        )
        if is_preview:
            return JsonResponse(preview_import(database, import_file))
    with pool.open_transaction() as database:
        record = records.save_import(database, import_file, admin.name, now_s)
        _record_import_change(database, admin.name, "import.create", record)
    return JsonResponse(record, HTTPStatus.CREATED)


@router.get("/imports", response_model=Page[records.Import])
def list_imports(pool: Pool, site_filter: SelectedSites, paging: Paging) -> Response:
    """List imports, newest first. Each shows only the selected sites."""
    with pool.open_snapshot() as database:
        items = records.get_imports(database, site_filter)
    return paging.create_response(items)


@router.delete("/imports/{import_id}", status_code=HTTPStatus.NO_CONTENT)
def undo_import(pool: Pool, admin: Admin, import_id: ResourceId) -> None:
    """Delete an import's rows. The caller must be an admin of each of its sites."""
    with pool.open_transaction() as database:
        record = records.get_import(database, import_id)
        if record is None or not any(admin.grant.includes_site(entry.site) for entry in record.sites):
            raise create_not_found_error("import", import_id)
        if not all(admin.grant.includes_site(entry.site) for entry in record.sites):
            raise HTTPException(HTTPStatus.FORBIDDEN, f"import {import_id} also has rows of other sites")
        records.undo_import(database, import_id)
        _record_import_change(database, admin.name, "import.undo", record)


@router.get("/conversion", response_model=Page[Conversion], responses=CSV_RESPONSES)
def list_conversion(
    pool: Pool,
    site: SelectedSite,
    days: Days,
    paging: Paging,
    interval: Interval = "day",
    output_format: OutputFormat = "json",
) -> Response:
    """List transactions per entry."""
    with pool.open_snapshot() as database:
        items = get_conversion(database, site, *days, interval, time.time())
    if output_format == "csv":
        return create_csv_response(Conversion, items)
    return paging.create_response(items)


def _record_import_change(database: Database, actor: str, action: str, record: records.Import) -> None:
    detail = f"import {record.id} of {record.kind}: {record.file_name}"
    for entry in record.sites:
        record_change(database, actor, action, entry.site, detail, time.time())
