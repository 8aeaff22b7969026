"""Adds up the rankings of all sites, and of each region."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from transom.server.rankings.sites import Ranking, compute_change
from transom.server.reports.known_values import average_known, sum_known

Scope = Literal["all", "region"]


@dataclass(frozen=True)
class Totals:
    """The sums of the fields of `Ranking`. A coverage is the mean over the sites that were open."""

    scope: Scope
    region: str | None
    """With the scope `region`, None stands for the sites that have no region."""
    entered: int | None
    exited: int | None
    coverage: float | None
    imported_entered: int | None
    estimated_entered: int | None
    total_entered: int | None
    previous_entered: int | None
    previous_coverage: float | None
    previous_total_entered: int | None
    change: float | None
    """Over the comparable sites."""
    site_count: int
    compared_site_count: int


def compute_totals(sites: Sequence[Ranking]) -> list[Totals]:
    """Return the totals of all `sites`, then those of each region, the highest first."""
    sites_by_region: dict[str | None, list[Ranking]] = defaultdict(list)
    for site in sites:
        sites_by_region[site.region or None].append(site)
    regions = [_sum_sites("region", region, members) for region, members in sites_by_region.items()]
    regions.sort(key=lambda item: (item.total_entered is None, -(item.total_entered or 0), item.region or ""))
    return [_sum_sites("all", None, sites), *regions]


def _sum_sites(scope: Scope, region: str | None, sites: Sequence[Ranking]) -> Totals:
    compared_sites = [site for site in sites if site.is_comparable]
    return Totals(
        scope=scope,
        region=region,
        entered=sum_known(*(site.entered for site in sites)),
        exited=sum_known(*(site.exited for site in sites)),
        coverage=average_known(*(site.coverage for site in sites)),
        imported_entered=sum_known(*(site.imported_entered for site in sites)),
        estimated_entered=sum_known(*(site.estimated_entered for site in sites)),
        total_entered=sum_known(*(site.total_entered for site in sites)),
        previous_entered=sum_known(*(site.previous_entered for site in sites)),
        previous_coverage=average_known(*(site.previous_coverage for site in sites)),
        previous_total_entered=sum_known(*(site.previous_total_entered for site in sites)),
        change=compute_change(
            sum_known(*(site.total_entered for site in compared_sites)),
            sum_known(*(site.previous_total_entered for site in compared_sites)),
        ),
        site_count=len(sites),
        compared_site_count=len(compared_sites),
    )
