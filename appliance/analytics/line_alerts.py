"""The `wrong_way` and `tailgating` alerts of lines."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping

from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.settings.lines import LineSettings
from transom.common.protocol.events import Crossing, Event

ALERT_DURATION_S = 10.0
"""An alert is cleared this long after its last incident."""
MAX_RECENT_ENTRIES = 8


class LineAlertMonitor:
    """Checks each crossing against its line's `one_way` and `tailgating_s`. `lines` may be replaced."""

    def __init__(self, lines: Mapping[str, LineSettings], alerts: AlertRegistry) -> None:
        self.lines = lines
        self._alerts = alerts
        self._recent_entries = defaultdict[str, deque[Crossing]](lambda: deque(maxlen=MAX_RECENT_ENTRIES))
        self._last_incident_times: dict[tuple[str, str], float] = {}
        """By (alert name, line name)."""
        self._last_frame_t = 0.0

    def check_crossing(self, crossing: Crossing) -> list[Event]:
        line = self.lines[crossing.line]
        events = []
        if line.one_way is not None and line.one_way != crossing.dir:
            detail = f"someone went {crossing.dir} at {crossing.line}, against its direction"
            events += self._report_incident("wrong_way", crossing, detail)
        if line.tailgating_s and crossing.dir == "in":
            events += self._check_tailgating(crossing, line.tailgating_s)
        return events

    def clear_expired_alerts(self, t: float) -> list[Event]:
        """Clear the alerts without a recent incident. An infinite `t` clears all at the last frame."""
        if math.isfinite(t):
            self._last_frame_t = t
        events = []
        for (name, line_name), incident_t in list(self._last_incident_times.items()):
            if t - incident_t > ALERT_DURATION_S:
                del self._last_incident_times[name, line_name]
                events += self._alerts.clear_alert(self._last_frame_t, name, line_name)
        return events

    def _check_tailgating(self, entry: Crossing, max_gap_s: float) -> list[Event]:
        recent_entries = self._recent_entries[entry.line]
        other_entries = [other for other in recent_entries if other.track != entry.track]
        recent_entries.append(entry)
        if not other_entries:
            return []
        nearest = min(other_entries, key=lambda other: abs(other.t - entry.t))
        gap_s = abs(nearest.t - entry.t)
        if gap_s > max_gap_s:
            return []
        # The earlier of two crossings may be confirmed second.
        later_entry = entry if entry.t >= nearest.t else nearest
        detail = f"someone went in at {entry.line} {gap_s:.1f} s behind another"
        return self._report_incident("tailgating", later_entry, detail)

    def _report_incident(self, name: str, crossing: Crossing, detail: str) -> list[Event]:
        self._last_incident_times[name, crossing.line] = crossing.t
        return self._alerts.report_incident(crossing.t, name, crossing.line, detail, crossing.track)
