"""Routes that return the HTML shell of each page."""

from pathlib import Path
from typing import NamedTuple

import jinja2
from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from transom.server.reports.coverage import MIN_COMPLETE_COVERAGE

STATIC_DIRECTORY = Path(__file__).with_name("static")


class Page(NamedTuple):
    path: str
    title: str
    script_name: str
    """The module in static/pages that renders the page."""


PUBLIC_PAGES = (
    Page("/login", "Log in", "login"),
    Page("/setup", "Set up", "setup"),
    Page("/sign", "Occupancy", "sign"),
)
PRIVATE_PAGES = (
    Page("/", "Overview", "overview"),
    Page("/site", "Site", "site"),
    Page("/site-settings", "Site settings", "site_settings"),
    Page("/devices", "Devices", "devices"),
    Page("/device", "Device", "device"),
    Page("/alerts", "Alerts", "alerts"),
    Page("/imports", "Imports", "imports"),
    Page("/access", "Access", "access"),
    Page("/account", "Account", "account"),
)

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)


def _add_page(page_router: APIRouter, page: Page) -> None:
    content = _TEMPLATES.get_template("page.html").render(page=page, min_coverage=MIN_COMPLETE_COVERAGE)
    page_router.add_api_route(page.path, lambda: HTMLResponse(content), name=page.script_name)


def _create_router(pages: tuple[Page, ...]) -> APIRouter:
    page_router = APIRouter(include_in_schema=False)
    for page in pages:
        _add_page(page_router, page)
    return page_router


public_router = _create_router(PUBLIC_PAGES)
router = _create_router(PRIVATE_PAGES)
