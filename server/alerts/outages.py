"""Tracks the sites whose messages cannot reach the database. Their devices' condition is unknown."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from transom.server.alerts.devices import DeviceCondition
from transom.server.db.base import Database

MIN_OUTAGE_DEVICE_COUNT = 3
MIN_RECONNECT_TIMEOUT_S = 10
MAX_RECONNECT_TIMEOUT_S = 60
"""A device's delay between two connection attempts doubles up to 30 s."""


class Outage(NamedTuple):
    """A row of `site_outages`. The field names are the column names."""

    site: str
    started: float
    ended: float | None = None

    def has_expired(self, now_s: float) -> bool:
        """Return whether every working device has had the time to reconnect."""
        if self.ended is None:
            return False
        reconnect_timeout_s = MIN_RECONNECT_TIMEOUT_S + 2 * (self.ended - self.started)
        return now_s - self.ended > min(reconnect_timeout_s, MAX_RECONNECT_TIMEOUT_S)


def find_disconnected_sites(
    devices: Sequence[DeviceCondition], reported_devices: Collection[tuple[str | None, str | None]]
) -> set[str]:
    """Return the sites of a fleet that has gone offline as a whole, as when the broker's port is blocked.

    Args:
        reported_devices: (site, device) of the devices that already have an `offline` alert.
    """
    if any(device.is_online for device in devices):
        return set()
    unreported = [device for device in devices if (device.site, device.name) not in reported_devices]
    return {device.site for device in unreported} if len(unreported) >= MIN_OUTAGE_DEVICE_COUNT else set()


def start_outages(database: Database, sites: Collection[str], start_s: float) -> None:
    rows = [Outage(site, start_s) for site in sites]
    database.insert_rows("site_outages", Outage._fields, rows, "(site) DO UPDATE SET ended = NULL")


def update_outages(database: Database, affected_sites: Collection[str], now_s: float) -> dict[str, Outage]:
    """Make `affected_sites` the sites in an outage. Return the current and the recent outages by site."""
    start_outages(database, affected_sites, now_s)
    outages = {}
    for outage in database.fetch_rows(Outage, "SELECT site, started, ended FROM site_outages"):
        if outage.has_expired(now_s):
            database.execute("DELETE FROM site_outages WHERE site = ?", outage.site)
        elif outage.ended is None and outage.site not in affected_sites:
            database.execute("UPDATE site_outages SET ended = ? WHERE site = ?", now_s, outage.site)
            outages[outage.site] = outage._replace(ended=now_s)
        else:
            outages[outage.site] = outage
    return outages
