"""Deletes everything that the database holds about one site."""

import json

from transom.common.config.scalars import format_suggestion
from transom.common.errors import TransomError
from transom.server.db.base import Database, format_integers
from transom.server.db.queries.sites import get_sites
from transom.server.db.schema import get_table_names, write_transaction


def erase_site(database: Database, site_name: str) -> int:
    """Delete the site's rows from every table with a column `site`, `site_id`, `device_id` or `epoch_id`.

    The site is also removed from users and tokens, which could otherwise read a later site of that name.

    Returns:
        The number of stored messages that were deleted.

    Raises:
        TransomError: The site is unknown.
    """
    with database.overwrite_deleted_rows(), write_transaction(database):
        site_id = get_site_id(database, site_name)
        database.lock_sites([site_id])
        device_ids = format_integers(
            database.fetch_column("SELECT id FROM devices WHERE site_id = ?", site_id)
        )
        epoch_ids = format_integers(
            database.fetch_column(f"SELECT id FROM epochs WHERE device_id IN {device_ids}")
        )
        message_count = int(
            database.fetch_value(f"SELECT COUNT(*) FROM messages WHERE device_id IN {device_ids}")
        )
        ids_by_column = {
            "site_id": format_integers([site_id]),
            "device_id": device_ids,
            "epoch_id": epoch_ids,
        }
        for table in get_table_names():
            for column in database.get_columns(table):
                if column == "site":
                    database.execute(f"DELETE FROM {table} WHERE site = ?", site_name)
                elif column in ids_by_column:
                    database.execute(f"DELETE FROM {table} WHERE {column} IN {ids_by_column[column]}")
        database.execute("DELETE FROM imports WHERE id NOT IN (SELECT import_id FROM import_sites)")
        _remove_site_from_grants(database, site_name)
        database.execute("DELETE FROM sites WHERE id = ?", site_id)
    return message_count


def get_site_id(database: Database, site_name: str) -> int:
    """Return the ID of the site, or raise `TransomError` with the closest name."""
    ids_by_name = {site.name: site.id for site in get_sites(database)}
    if site_name not in ids_by_name:
        suggestion = format_suggestion(site_name, ids_by_name) if ids_by_name else "it has no sites"
        raise TransomError(f"{database.name} has no site {site_name!r}; {suggestion}")
    return ids_by_name[site_name]


def _remove_site_from_grants(database: Database, site_name: str) -> None:
    """A user or token that has no other site is deleted, because a grant cannot be empty."""
    for table in ("users", "api_tokens"):
        for row_id, sites_json in database.fetch_all(
            f"SELECT id, sites FROM {table} WHERE sites IS NOT NULL"
        ):
            sites = json.loads(sites_json)
            if site_name not in sites:
                continue
            other_sites = [site for site in sites if site != site_name]
            if other_sites:
                database.execute(
                    f"UPDATE {table} SET sites = ? WHERE id = ?", json.dumps(other_sites), row_id
                )
            else:
                database.execute(f"DELETE FROM {table} WHERE id = ?", row_id)
    database.execute("DELETE FROM login_sessions WHERE user_id NOT IN (SELECT id FROM users)")
