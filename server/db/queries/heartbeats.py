"""The collectors' heartbeats, which show that the devices' messages can reach the database."""

from collections.abc import Iterable

from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter

HEARTBEAT_INTERVAL_S = 1
HEARTBEAT_TIMEOUT_S = 5
ALL_SITES_KEY = ""


def save_heartbeat(database: Database, site_filter: SiteFilter, now_s: float) -> None:
    """Record that a collector is subscribed to the sites of `site_filter`."""
    # Sorted, so that two collectors lock the rows in the same order.
    rows = [(site, now_s) for site in sorted(set(site_filter.names)) or [ALL_SITES_KEY]]
    database.upsert_rows("collector_heartbeats", ("site", "time"), rows, key_columns=("site",))


def get_recent_heartbeats(database: Database, sites: Iterable[str], now_s: float) -> dict[str, float]:
    """Return the time of the last heartbeat for those of `sites` that have one within the timeout."""
    sql = "SELECT site, time FROM collector_heartbeats WHERE time >= ?"
    times_by_key: dict[str, float] = dict(database.fetch_all(sql, now_s - HEARTBEAT_TIMEOUT_S))
    fleet_time_s = times_by_key.get(ALL_SITES_KEY, 0)
    times_by_site = {site: max(fleet_time_s, times_by_key.get(site, 0)) for site in sites}
    return {site: time_s for site, time_s in times_by_site.items() if time_s}
