"""Computes the hourly rows of many devices, with the same number of statements as for one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from transom.common.protocol.event_types import INTERVAL_EVENT_TYPES
from transom.server.aggregation.analytics_rollups import ANALYTICS_EVENT_TYPES, compute_analytics_rollups
from transom.server.aggregation.count_rollups import compute_count_rollups
from transom.server.aggregation.inner_lines import MAX_TRANSIT_S, CrossingRow
from transom.server.aggregation.rollup_range import MessageRow, RollupRange, RowsByRange, select_intervals
from transom.server.db.base import Database, RowT, format_integers, format_placeholders

MESSAGE_COLUMNS = "time, type, place, boot, body"
CROSSING_COLUMNS = "time, place, dir, epoch_id, track, is_duplicate"


def compute_rollups(database: Database, ranges: Iterable[RollupRange]) -> RowsByRange:
    """Devices with the same time range and interval length, which is the usual case, are read together."""
    groups: dict[tuple[int, int, int], list[RollupRange]] = defaultdict(list)
    for rollup_range in ranges:
        groups[rollup_range.start_s, rollup_range.end_s, rollup_range.max_interval_s].append(rollup_range)
    rows_by_range: RowsByRange = {}
    for (start_s, end_s, max_interval_s), group in groups.items():
        reader = _MessageReader(database, [rollup_range.device_id for rollup_range in group])
        crossings = reader.read_rows(
            CrossingRow, CROSSING_COLUMNS, ["crossing"], start_s - MAX_TRANSIT_S, end_s + MAX_TRANSIT_S
        )
        counts = reader.read_rows(
            MessageRow, MESSAGE_COLUMNS, INTERVAL_EVENT_TYPES, start_s - max_interval_s, end_s
        )
        events = reader.read_rows(MessageRow, MESSAGE_COLUMNS, ANALYTICS_EVENT_TYPES, start_s, end_s)
        for rollup_range in group:
            device_id = rollup_range.device_id
            intervals = select_intervals(counts[device_id])
            rows_by_range[rollup_range] = [
                *compute_count_rollups(rollup_range, intervals, crossings[device_id]),
                *compute_analytics_rollups(rollup_range, intervals, events[device_id]),
            ]
    return rows_by_range


class _MessageReader:
    def __init__(self, database: Database, device_ids: list[int]) -> None:
        self._database = database
        self._device_ids = device_ids

    def read_rows(
        self,
        row_type: Callable[..., RowT],
        columns: str,
        event_types: Sequence[str],
        start_s: int,
        end_s: int,
    ) -> dict[int, list[RowT]]:
        """Return the messages from `start_s` up to `end_s` in time order, for each device ID."""
        sql = f"""SELECT device_id, {columns} FROM messages
            WHERE device_id IN {format_integers(self._device_ids)}
            AND type IN {format_placeholders(event_types)} AND time >= ? AND time < ? ORDER BY time, seq"""
        rows: dict[int, list[RowT]] = {device_id: [] for device_id in self._device_ids}
        for device_id, *values in self._database.fetch_all(sql, *event_types, start_s, end_s):
            rows[device_id].append(row_type(*values))
        return rows
