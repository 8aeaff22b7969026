"""Resolves the names of sites, devices and epochs to row IDs, and creates the rows that do not exist.

IDs are looked up in each transaction and never cached, because a database restore can change them.
"""

from collections.abc import Collection
from typing import Any

from transom.server.db.base import Database, format_integers, format_placeholders

NAMES_PER_STATEMENT = 1000

ScopedName = tuple[int, str]
"""The ID of the parent row, and a name that is unique under that parent."""


def resolve_site_ids(
    database: Database, names: Collection[str], optional_names: Collection[str] = ()
) -> dict[str, int]:
    """Return the IDs of the sites, and lock them until the transaction ends.

    Args:
        names: Sites that are created if they do not exist.
        optional_names: Sites that are included only if they exist.
    """
    all_names = sorted({*names, *optional_names})
    sql = f"SELECT name, id FROM sites WHERE name IN {format_placeholders(all_names)}"
    site_ids: dict[str, int]
    locked_ids: dict[str, int] | None = None
    # Another collector can delete an empty site until it is locked, so the lookup repeats under the lock.
    while (site_ids := dict(database.fetch_all(sql, *all_names))) != locked_ids:
        new_rows = [(name,) for name in sorted(names) if name not in site_ids]
        if new_rows:
            database.insert_rows("sites", ("name",), new_rows)
        else:
            database.lock_sites(site_ids.values())
            locked_ids = site_ids
    return site_ids


def resolve_device_ids(database: Database, names: Collection[ScopedName]) -> dict[ScopedName, int]:
    """Return the ID of each (site ID, device name). The sites must be locked."""
    return _resolve_ids(database, "devices", "site_id", names)


def resolve_epoch_ids(database: Database, names: Collection[ScopedName]) -> dict[ScopedName, int]:
    """Return the ID of each (device ID, epoch name). The sites of the devices must be locked."""
    return _resolve_ids(database, "epochs", "device_id", names)


def fetch_by_scoped_name(
    database: Database,
    table: str,
    key_columns: tuple[str, str],
    value_columns: str,
    names: Collection[ScopedName],
) -> dict[ScopedName, list[Any]]:
    """Return the `value_columns` of the rows of `table` whose two `key_columns` are among `names`."""
    parent_column, name_column = key_columns
    keys = set(names)
    sorted_keys = sorted(keys)
    values_by_key = {}
    for start_index in range(0, len(sorted_keys), NAMES_PER_STATEMENT):
        chunk = sorted_keys[start_index : start_index + NAMES_PER_STATEMENT]
        parent_ids = {parent_id for parent_id, _ in chunk}
        chunk_names = list({name for _, name in chunk})
        # The concatenation keeps the name out of the index search, which would try each pair of values.
        sql = f"""SELECT {parent_column}, {name_column}, {value_columns} FROM {table}
            WHERE {parent_column} IN {format_integers(parent_ids)}
            AND {name_column} || '' IN {format_placeholders(chunk_names)}"""
        for parent_id, name, *values in database.fetch_all(sql, *chunk_names):
            if (parent_id, name) in keys:
                values_by_key[parent_id, name] = values
    return values_by_key


def _resolve_ids(
    database: Database, table: str, parent_column: str, names: Collection[ScopedName]
) -> dict[ScopedName, int]:
    key_columns = (parent_column, "name")
    rows = fetch_by_scoped_name(database, table, key_columns, "id", names)
    new_names = sorted(name for name in names if name not in rows)
    database.insert_rows(table, key_columns, new_names)
    rows |= fetch_by_scoped_name(database, table, key_columns, "id", new_names)
    return {name: row_id for name, (row_id,) in rows.items()}
