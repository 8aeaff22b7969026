"""Dependencies that turn the parameter `site` into sites that exist and that the caller may access."""

from typing import Annotated

from fastapi import Depends, Query

from transom.server.access.grants import Principal
from transom.server.api.authentication import Viewer
from transom.server.api.connection_pool import Pool
from transom.server.api.errors import create_not_found_error
from transom.server.api.parameters import MAX_SITE_COUNT, Text
from transom.server.db.base import Database
from transom.server.db.queries.sites import get_sites
from transom.server.db.site_filter import SiteFilter


def check_site_access(principal: Principal, site: str) -> None:
    if not principal.grant.includes_site(site):
        raise create_not_found_error("site", site)


def select_sites(
    pool: Pool,
    viewer: Viewer,
    sites: Annotated[
        list[Text] | None,
        Query(alias="site", max_length=MAX_SITE_COUNT, description="Default: all of the caller's sites"),
    ] = None,
) -> SiteFilter:
    if not sites:
        return viewer.grant.site_filter
    site_filter = SiteFilter(tuple(sorted(set(sites))))
    with pool.open_snapshot() as database:
        known_sites = set(get_site_names(database, site_filter))
    for site in sites:
        check_site_access(viewer, site)
        if site not in known_sites:
            raise create_not_found_error("site", site)
    return site_filter


def get_site_names(database: Database, site_filter: SiteFilter) -> list[str]:
    return [site.name for site in get_sites(database, site_filter)]


def select_site(pool: Pool, viewer: Viewer, site: Annotated[Text, Query()]) -> str:
    select_sites(pool, viewer, [site])
    return site


SelectedSites = Annotated[SiteFilter, Depends(select_sites)]
SelectedSite = Annotated[str, Depends(select_site)]
