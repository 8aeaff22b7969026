"""Stitches tracks into people, and turns them into events: crossings, paths and per-person analytics."""

from collections.abc import Callable, Mapping, Sequence

from transom.algorithms.counting.line_crossing import Line, LineCrossingCounter, PersonCrossing, create_line
from transom.algorithms.counting.path_simplification import PathSegment, PathSimplifier, PathStart, PathUpdate
from transom.algorithms.geometry.polyline import Polyline
from transom.algorithms.geometry.view import View
from transom.algorithms.tracking.stitching import PersonUpdates, TrackStitcher
from transom.algorithms.types import TimedPoint, Track
from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.analytics.line_rules import AttributedCrossing
from transom.appliance.analytics.positions import convert_to_event_position
from transom.appliance.analytics.stage import AnalyticsStage
from transom.appliance.settings.lines import LineSettings
from transom.appliance.settings.schema import Settings
from transom.common.protocol.events import TIME_DECIMALS, Crossing, Event, TrackEnd, TrackPath, TrackStart

PATH_POSITION_DECIMALS = 4


def create_lines(line_settings: Mapping[str, LineSettings], view: View) -> list[Line]:
    """Return the configured lines in image widths."""
    lines = []
    for name, line in line_settings.items():
        # The inside is determined in image fractions, in which the settings were validated.
        inside_sign = create_line(name, line.points, line.inside).inside_sign
        lines.append(Line(name, Polyline(view.from_fractions(line.points)), inside_sign))
    return lines


class PathEventStage:
    """Reports each track as `TrackStart`, `TrackPath` and `TrackEnd` events."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._simplifier = PathSimplifier()

    def update(self, t: float, tracks: Sequence[Track]) -> list[Event]:
        return [self._create_event(update) for update in self._simplifier.update(t, tracks)]

    def finish(self) -> list[Event]:
        return [self._create_event(update) for update in self._simplifier.finish()]

    def _create_event(self, update: PathUpdate) -> Event:
        if isinstance(update, PathSegment):
            vertices = [self._convert_position(vertex) for vertex in update.vertices]
            end_t, _, _ = vertices[-1]
            return TrackPath(end_t, update.track_id, vertices)
        t, x, y = self._convert_position(update.position)
        event_type = TrackStart if isinstance(update, PathStart) else TrackEnd
        return event_type(t, update.track_id, x, y)

    def _convert_position(self, position: TimedPoint) -> tuple[float, float, float]:
        x, y = convert_to_event_position(self._view, position.point, PATH_POSITION_DECIMALS)
        return round(position.t, TIME_DECIMALS), x, y


class CountingStage:
    """The stage after the tracker. It needs tracks only, no images.

    Args:
        settings: The lines, zones and analytics.
        view: The image size and the scene's scale.
        alerts: The registry for the alerts of lines and zones. By default, a new one.
        get_utc_offset_s: Returns the offset from `t` to the clock whose hours the heat maps follow.
    """

    def __init__(
        self,
        settings: Settings,
        view: View,
        alerts: AlertRegistry | None = None,
        get_utc_offset_s: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self.lines = create_lines(settings.lines, view)
        self.analytics = AnalyticsStage(settings, view, alerts or AlertRegistry(), get_utc_offset_s)
        self._view = view
        self._stitcher = TrackStitcher(view.aspect, [line.polyline for line in self.lines])
        self._line_counter = LineCrossingCounter(self.lines)
        self._paths = PathEventStage(view)

    def update(self, t: float, tracks: Sequence[Track]) -> list[Event]:
        """Return the events confirmed at time `t`. A track that is missing from `tracks` has ended."""
        return self._count_people(self._stitcher.update(t, tracks)) + self._paths.update(t, tracks)

    def finish(self) -> list[Event]:
        """End all tracks, and return their remaining events."""
        return self._count_people(self._stitcher.finish()) + self._paths.finish()

    def reconfigure(self, t: float, settings: Settings, view: View) -> list[Event]:
        """Continue with the same people under `settings`, whose `view` must have the same image size.

        Returns the final events of the lines, zones and features that were removed.
        """
        self.lines = create_lines(settings.lines, view)
        self._stitcher.lines = [line.polyline for line in self.lines]
        crossings = self._convert_crossings(self._line_counter.replace_lines(self.lines))
        events = self.analytics.update(PersonUpdates(t), crossings) if crossings else []
        return events + self.analytics.reconfigure(t, settings, view, self._stitcher.list_people())

    def _count_people(self, updates: PersonUpdates) -> list[Event]:
        return self.analytics.update(updates, self._convert_crossings(self._line_counter.update(updates)))

    def _convert_crossings(self, crossings: list[PersonCrossing]) -> list[AttributedCrossing]:
        converted = []
        for person, crossing in crossings:
            t = round(crossing.t, TIME_DECIMALS)
            x, y = convert_to_event_position(self._view, crossing.point)
            event = Crossing(t, crossing.line_name, crossing.direction, crossing.track_id, x, y)
            converted.append(AttributedCrossing(person, event))
        return converted
