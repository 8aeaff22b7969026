"""Finds where fused tracks cross the site's entrance lines, with the algorithm that the device uses."""

from collections.abc import Mapping, Sequence

import numpy as np

from transom.algorithms.counting.line_crossing import LineCrossing, create_line, find_crossings
from transom.algorithms.geometry.floor import SHOULDER_WIDTH_M
from transom.algorithms.multicamera.overlap_fusion import FloorTrack
from transom.algorithms.types import TimedPoint
from transom.server.multicamera.plan import SiteLine


def find_entrance_crossings(
    lines: Mapping[str, SiteLine], tracks: Sequence[FloorTrack]
) -> list[LineCrossing]:
    """Return the crossings sorted by time. `track_id` is an index into `tracks`, and `point` is in metres."""
    lower_corners = np.reshape([track.positions.min(axis=0) for track in tracks], (-1, 2))
    upper_corners = np.reshape([track.positions.max(axis=0) for track in tracks], (-1, 2))
    crossings: list[LineCrossing] = []
    for name, settings in lines.items():
        line = create_line(name, settings.points, settings.inside)
        points = np.array(settings.points, dtype=np.float64)
        has_overlapping_bounds = (upper_corners >= points.min(axis=0)) & (lower_corners <= points.max(axis=0))
        for track_index in np.flatnonzero(has_overlapping_bounds.all(axis=1)).tolist():
            track = tracks[track_index]
            rows = np.column_stack([track.times, track.positions]).tolist()
            samples = [TimedPoint(*row) for row in rows]
            crossings += find_crossings([line], samples, SHOULDER_WIDTH_M, track_index)
    return sorted(crossings, key=lambda crossing: crossing.t)
