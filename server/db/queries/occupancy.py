"""The crossings, corrections and door states from which a site's occupancy is computed."""

from collections.abc import Collection
from typing import NamedTuple

from transom.server.db.base import Database, format_integers
from transom.server.db.site_filter import SiteFilter


class Correction(NamedTuple):
    time: float
    inside: int


class HourTotals(NamedTuple):
    site_id: int
    hour: int
    entered: int
    exited: int


class HourSpan(NamedTuple):
    """The part of a site's hour from `since_s` on."""

    site_id: int
    hour: int
    since_s: float


class HourBalance(NamedTuple):
    site_id: int
    hour: int
    net_change: int
    lowest_change: int
    """The minimum of the running sum of entries minus exits, from the start of the hour."""


class DoorStatusRow(NamedTuple):
    """A device that should be observing a door. A value that it has not sent is None."""

    site: str
    status: str | None
    last_seen_s: float | None
    camera: str | None
    backlog: int | None
    """The messages that were waiting on the device at its last health message."""
    missing: int | None
    """The messages that it has announced and that have not arrived. None without a backlog."""


def get_corrections(database: Database) -> dict[str, Correction]:
    rows = database.fetch_all("SELECT site, time, inside FROM occupancy_corrections")
    return {site: Correction(time_s, inside) for site, time_s, inside in rows}


def save_correction(database: Database, site: str, correction: Correction) -> None:
    columns = ("site", *Correction._fields)
    database.upsert_rows("occupancy_corrections", columns, [(site, *correction)], key_columns=("site",))


def get_hour_totals(
    database: Database, site_ids: Collection[int], first_hour_s: float, last_hour_s: float
) -> list[HourTotals]:
    """Return the hours that have door crossings, in order."""
    sql = f"""SELECT site_id, hour, SUM(entered), SUM(exited) FROM fleet_line_hours
        WHERE is_door = 1 AND hour BETWEEN ? AND ? AND entered + exited > 0
            AND site_id IN {format_integers(site_ids)}
        GROUP BY site_id, hour ORDER BY hour"""
    return database.fetch_rows(HourTotals, sql, int(first_hour_s), int(last_hour_s))


def get_hour_balances(database: Database, spans: Collection[HourSpan]) -> list[HourBalance]:
    """Return the balance of those of `spans` that have crossings."""
    if not spans:
        return []
    # The values are literals, because the number of parameters is limited.
    values = ", ".join(f"({span.site_id:d}, {span.hour:d}, {span.since_s:f})" for span in spans)
    sql = f"""WITH spans (site_id, hour, since_s) AS (VALUES {values})
        SELECT site_id, hour, SUM(step), MIN(running_sum) FROM (
            SELECT s.site_id, s.hour, c.step,
                SUM(c.step) OVER (PARTITION BY s.site_id, s.hour ORDER BY c.time) AS running_sum
            FROM spans s {database.dialect.ordered_join} door_crossings c
                ON c.site_id = s.site_id AND c.hour = s.hour AND c.time >= s.since_s
        ) AS crossings
        GROUP BY site_id, hour"""
    return database.fetch_rows(HourBalance, sql)


def get_door_statuses(database: Database, site_filter: SiteFilter) -> list[DoorStatusRow]:
    """Return the devices of the listed doors, including those that have never connected.

    A site without listed doors has all of its live devices, except those that have only zones.
    """
    condition = site_filter.format_condition()
    sql = f"""SELECT site, status, heard, camera, backlog, CASE WHEN backlog > 0 THEN (
            SELECT SUM(missing + announced_seq - last_seq) FROM epochs e WHERE e.device_id = f.device_id
        ) END
        FROM fleet f JOIN latest USING (device_id)
        WHERE retired = 0 AND {condition} AND (
            EXISTS (SELECT 1 FROM doors o WHERE o.site_id = f.site_id AND o.device = f.device)
            OR NOT EXISTS (SELECT 1 FROM doors o WHERE o.site_id = f.site_id)
            AND (status IS NOT NULL OR heard IS NOT NULL)
            AND (
                EXISTS (SELECT 1 FROM lines r WHERE r.device_id = f.device_id)
                OR NOT EXISTS (SELECT 1 FROM zone_hours z WHERE z.device_id = f.device_id)
            )
        )
        UNION ALL
        SELECT site, NULL, NULL, NULL, NULL, NULL FROM unseen_devices WHERE {condition}"""
    return database.fetch_rows(DoorStatusRow, sql, *site_filter.names, *site_filter.names)
