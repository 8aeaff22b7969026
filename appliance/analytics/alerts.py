"""The registry of active alerts. Each method returns the `Alert` events for the changes that it makes."""

import logging
from collections.abc import Iterable, Mapping

from transom.common.protocol.events import TIME_DECIMALS, Alert, Event

log = logging.getLogger(__name__)


class AlertRegistry:
    """Tracks the alerts of the device and of its locations (lines, zones and areas).

    Args:
        location_alerts: The (alert name, location name) pairs that were active before a restart.
        device_alerts: The details of the device alerts that were active before a restart, by alert name.

    Attributes:
        device_alerts: The active device alerts. The dictionary is replaced, never modified.
    """

    def __init__(
        self, location_alerts: Iterable[tuple[str, str]] = (), device_alerts: Mapping[str, str] | None = None
    ) -> None:
        self.device_alerts = dict(device_alerts or {})
        self._location_alerts = set(location_alerts)
        self._logged_device_alerts: dict[str, str] = {}

    def is_active(self, name: str, location_name: str) -> bool:
        return (name, location_name) in self._location_alerts

    def list_location_alerts(self) -> list[tuple[str, str]]:
        """Return the active (alert name, location name) pairs, sorted."""
        return sorted(self._location_alerts)

    def report_incident(
        self, t: float, name: str, location_name: str, detail: str, track_id: int | None = None
    ) -> list[Event]:
        """Activate an alert, and report it even if it was already active."""
        self._location_alerts.add((name, location_name))
        return [Alert(round(t, TIME_DECIMALS), name, True, detail, location_name, track_id)]

    def set_condition(self, t: float, name: str, location_name: str, detail: str | None) -> list[Event]:
        """Activate an alert, or clear it if `detail` is None. Only a change is reported."""
        if detail is None:
            return self.clear_alert(t, name, location_name)
        if self.is_active(name, location_name):
            return []
        return self.report_incident(t, name, location_name, detail)

    def clear_alert(self, t: float, name: str, location_name: str) -> list[Event]:
        if not self.is_active(name, location_name):
            return []
        self._location_alerts.remove((name, location_name))
        detail = f"{name.replace('_', ' ')} at {location_name} has ended"
        return [Alert(round(t, TIME_DECIMALS), name, False, detail, location_name)]

    def check_capacity(self, t: float, location_name: str, count: int, capacity: int | None) -> list[Event]:
        """Set `over_capacity` according to whether `count` exceeds `capacity`."""
        detail = None
        if capacity is not None and count > capacity:
            detail = f"{location_name} holds {count} people; its capacity is {capacity}"
        return self.set_condition(t, "over_capacity", location_name, detail)

    def update_device_alerts(self, t: float, problems: Mapping[str, str]) -> list[Event]:
        """Make `problems`, a detail for each alert name, the active device alerts, and log the changes."""
        t = round(t, TIME_DECIMALS)
        events: list[Event] = []
        for name, detail in problems.items():
            if detail != self._logged_device_alerts.get(name):
                log.warning("%s: %s", name, detail)
            if name not in self.device_alerts:
                events.append(Alert(t, name, True, detail))
        for name, detail in self.device_alerts.items():
            if name not in problems:
                log.info("%s: cleared", name)
                events.append(Alert(t, name, False, detail))
        self.device_alerts = dict(problems)
        self._logged_device_alerts = self.device_alerts
        return events
