"""Whole rows of the documented views, for export."""

from collections.abc import Iterator

from transom.server.db.base import Database, Row

SORT_COLUMNS = (
    "site", "time", "device", "epoch", "seq", "line", "zone", "queue", "area", "from_zone", "to_zone", "size",
)  # fmt: skip


def stream_view_rows(
    database: Database, view: str, site: str, time_range_s: tuple[int, int] | None
) -> Iterator[Row]:
    """Yield the site's rows of `view`, sorted, with the columns of `database.get_columns(view)`.

    Args:
        view: The name of a view. It becomes part of the statement, so it must not be unchecked user input.
        time_range_s: The start and end of the range of the column `time`, or None for all rows.
    """
    columns = database.get_columns(view)
    order = ", ".join(column for column in SORT_COLUMNS if column in columns)
    time_condition = "AND time >= ? AND time < ?" if time_range_s else ""
    sql = f"SELECT * FROM {view} WHERE site = ? {time_condition} ORDER BY {order}"
    return database.stream_rows(sql, site, *(time_range_s or ()))
