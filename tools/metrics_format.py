"""Formats the analytics metrics of a `state` payload as text."""

from collections.abc import Mapping
from typing import Any


def format_metrics(state: Mapping[str, Any]) -> list[str]:
    """Return one line for each zone, area, flow, summary statistic and alerting location in `state`."""
    lines = []
    for name, zone in state.get("zones", {}).items():
        dwell = "" if zone["dwell_s"] is None else f", last stay {zone['dwell_s']:.1f} s"
        lines.append(f"{name}: {zone['count']} present{dwell}")
    for name, area in state.get("occupancy", {}).items():
        capacity = f" (capacity {area['capacity']})" if area["capacity"] else ""
        lines.append(f"{name}: {area['count']} inside{capacity}, raw {area['raw']}")
    for origin, counts_by_destination in state.get("flows", {}).items():
        for destination, person_count in counts_by_destination.items():
            lines.append(f"{origin} to {destination}: {person_count}")
    groups = state.get("groups")
    if groups:
        lines.append(f"groups: {groups['count']}, of {groups['people']} people in all")
    speed = state.get("speed")
    if speed and speed["people"]:
        lines.append(f"walking speed: {speed['mean_m_s']:.2f} m/s, the mean of {speed['people']}")
    for location_name, alert_names in state.get("alerts", {}).items():
        lines.append(f"{location_name}: ALERT {', '.join(alert_names)}")
    return lines
