"""Imports CSV text into a test database."""

from tests.server.fake_device import parse_utc
from transom.server.aggregation.site_config import save_site_settings
from transom.server.aggregation.sites import SiteSettings
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import ALL_SITES
from transom.server.imports.import_file import read_import_file
from transom.server.imports.records import save_import

NOW_S = parse_utc("2027-01-01 00:00")


def create_site(database, name="shop", **settings):
    with write_transaction(database):
        save_site_settings(database, name, SiteSettings(**settings))


def read_file(database, content, kind, site_filter=ALL_SITES, now_s=NOW_S, **options):
    content = content.encode() if isinstance(content, str) else content
    return read_import_file(database, content, kind, site_filter, now_s, file_name="data.csv", **options)


def import_file(database, content, kind, **options):
    with write_transaction(database):
        return save_import(database, read_file(database, content, kind, **options), "manager", NOW_S)
