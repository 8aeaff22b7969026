"""Maintains the first and the last hour of each line in the table `lines`."""

from collections import defaultdict

from transom.server.aggregation.hourly_tables import LineHour
from transom.server.aggregation.rollup_range import RollupRange, RowsByRange
from transom.server.db.base import Database
from transom.server.db.queries.sites import AUTO_ROLE, LineRow, get_lines


def update_line_spans(database: Database, rows_by_range: RowsByRange) -> set[int]:
    """Update `lines` after `line_hours` has been rewritten for these ranges.

    Returns:
        The IDs of the devices with a line that is new or gone, or whose span did more than grow at its end.
    """
    ranges_by_device: dict[int, list[RollupRange]] = defaultdict(list)
    new_hours: dict[tuple[int, str], set[int]] = defaultdict(set)
    for rollup_range, rows in rows_by_range.items():
        ranges_by_device[rollup_range.device_id].append(rollup_range)
        for row in rows:
            if isinstance(row, LineHour):
                new_hours[rollup_range.device_id, row.line].add(row.hour)
    stored_lines = {(line.device_id, line.line): line for line in get_lines(database, ranges_by_device)}
    changed_lines = []
    redefined_device_ids = set()
    for device_id, name in stored_lines.keys() | new_hours.keys():
        stored = stored_lines.get((device_id, name))
        hours = new_hours[device_id, name]
        if stored:
            hours = _merge_hours(database, stored, hours, ranges_by_device[device_id])
        if not hours:
            database.execute("DELETE FROM lines WHERE device_id = ? AND line = ?", device_id, name)
            redefined_device_ids.add(device_id)
            continue
        line = LineRow(device_id, name, min(hours), max(hours), stored.role if stored else AUTO_ROLE)
        if line != stored:
            changed_lines.append(line)
        if not stored or line.first_hour != stored.first_hour or line.last_hour < stored.last_hour:
            redefined_device_ids.add(device_id)
    database.upsert_rows("lines", LineRow._fields, changed_lines, key_columns=("device_id", "line"))
    return redefined_device_ids


def _merge_hours(
    database: Database, stored: LineRow, new_hours: set[int], ranges: list[RollupRange]
) -> set[int]:
    """Return hours that include the line's first and last. The set is empty if the line has no row left."""
    stored_hours = {stored.first_hour, stored.last_hour}
    absent_hours = stored_hours - new_hours
    if not any(rewritten.start_s <= hour < rewritten.end_s for rewritten in ranges for hour in absent_hours):
        return stored_hours | new_hours
    sql = "SELECT hour FROM line_hours WHERE device_id = ? AND line = ?"
    return set(database.fetch_column(sql, stored.device_id, stored.line))
