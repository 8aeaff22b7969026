"""Writes to and reads from a collector database in tests."""

from tests.server.fake_device import parse_utc
from transom.server.aggregation.rollups import update_rollups
from transom.server.aggregation.sites import CollectorConfig
from transom.server.db.base import open_database
from transom.server.db.site_filter import ALL_SITES
from transom.server.fleet.site_validation import find_site_warnings

BACKLOG_ARRIVAL_S = parse_utc("2028-01-01 00:00")
"""An arrival time after the time of every test message."""


def store_and_roll_up(store, *batch, now_s=BACKLOG_ARRIVAL_S, **config):
    """Store `batch`, and update the rollups with a `CollectorConfig` of the other keyword arguments."""
    store.store_batch(batch, now_s)
    list(update_rollups(store.database, CollectorConfig(**config)))


def fetch_all(target, sql):
    with open_database(target) as database:
        return database.fetch_all(sql)


def fetch_visits_by_site(target):
    return dict(fetch_all(target, "SELECT site, SUM(entered) FROM visits_by_day GROUP BY site"))


def fetch_warnings(store):
    return list(find_site_warnings(store.database, ALL_SITES))
