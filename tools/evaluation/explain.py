"""Explains, from the events alone, why each track was or was not counted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from transom.algorithms.counting.line_crossing import DEAD_BAND_SHOULDERS, Line
from transom.algorithms.geometry.polyline import interpolate_point
from transom.algorithms.geometry.view import View
from transom.algorithms.types import Point
from transom.common.protocol.events import Crossing, Event, TrackPath
from transom.tools.evaluation.video_time import format_video_time

# A track that starts or ends this near to a line can be part of a missed crossing.
NEAR_LINE_SHOULDERS = 1.5
SAMPLES_PER_SEGMENT = 8

PathVertex = tuple[float, float, float]


class TrackExplainer:
    """Collects the events of a replay.

    Attributes:
        paths: By track ID.
        crossings: By track ID and line name.
    """

    def __init__(self) -> None:
        self.paths: defaultdict[int, list[PathVertex]] = defaultdict(list)
        self.crossings: defaultdict[tuple[int, str], list[Crossing]] = defaultdict(list)

    def add_event(self, event: Event) -> None:
        if isinstance(event, TrackPath):
            self.paths[event.track] += event.path
        elif isinstance(event, Crossing):
            self.crossings[event.track, event.line].append(event)

    def explain_tracks(self, lines: Sequence[Line], view: View) -> Iterator[str]:
        """Yield one explanation per track and line, in order of track ID."""
        for track_id, path in sorted(self.paths.items()):
            prefix = f"track {track_id}, {format_video_time(path[0][0])} to {format_video_time(path[-1][0])}"
            for line in lines:
                yield f"{prefix}, {line.name}: {self.explain_track(track_id, line, view)}"

    def explain_track(self, track_id: int, line: Line, view: View) -> str:
        """Return when the track was counted on `line`, or why it was not."""
        crossings = self.crossings[track_id, line.name]
        if crossings:
            counts = (f"{crossing.dir} at {format_video_time(crossing.t)}" for crossing in crossings)
            return f"counted {', '.join(counts)}"
        points = [(x, y * view.aspect) for _, x, y in self.paths[track_id]]
        shoulder_width = float(view.compute_shoulder_widths(np.array(points)).mean())
        return f"not counted: {_explain_uncounted_track(points, line, shoulder_width)}"


def _explain_uncounted_track(points: list[Point], line: Line, shoulder_width: float) -> str:
    polyline = line.polyline
    start_distance = polyline.compute_distance(points[0]) / shoulder_width
    end_distance = polyline.compute_distance(points[-1]) / shoulder_width
    crossing_signs = [side for segment in pairwise(points) for _, side in polyline.find_crossings(*segment)]
    if crossing_signs:
        return _explain_uncounted_crossing(sum(crossing_signs), start_distance, end_distance)
    start_offset = polyline.compute_signed_distance(points[0])
    if start_offset * polyline.compute_signed_distance(points[-1]) < 0:
        return "it passed beyond the line's end"
    side = "inside" if start_offset * line.inside_sign > 0 else "outside"
    if end_distance < NEAR_LINE_SHOULDERS:
        return f"it was lost {side}, {end_distance:.1f} shoulder widths from the line"
    if start_distance < NEAR_LINE_SHOULDERS:
        return f"it was first seen already {side}, {start_distance:.1f} shoulder widths from the line"
    min_distance = min(map(polyline.compute_distance, _sample_path(points))) / shoulder_width
    return f"it stayed {side}, at least {min_distance:.1f} shoulder widths from the line"


def _explain_uncounted_crossing(net_crossings: float, start_distance: float, end_distance: float) -> str:
    """The distances are from the line, in shoulder widths."""
    if not net_crossings:
        return "it crossed the line, but turned back"
    if end_distance < DEAD_BAND_SHOULDERS:
        return (
            f"it crossed the line, but was lost {end_distance:.1f} shoulder widths beyond it; "
            "a later track may continue it"
        )
    if start_distance < DEAD_BAND_SHOULDERS:
        return "it started on the line, and continued an earlier track that came from the same side"
    return "it crossed the line, but the line's settings exclude it, or a later track has the count"


def _sample_path(points: list[Point]) -> Iterator[Point]:
    yield points[0]
    for start, end in pairwise(points):
        for fraction in np.linspace(0, 1, SAMPLES_PER_SEGMENT).tolist():
            yield interpolate_point(start, end, fraction)
