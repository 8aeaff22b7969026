"""The totals of a replay, and their text form."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from transom.appliance.analytics.zone_statistics import ZoneAccumulator
from transom.common.protocol.events import Alert, Event, ZoneEnter, ZoneExit
from transom.tools.metrics_format import format_metrics

DWELL_KEYS = ("dwell_mean_s", "dwell_p50_s", "dwell_p90_s", "dwell_max_s")


class AnalyticsSummary:
    """Accumulates zone visits and alerts over a whole recording."""

    def __init__(self, zone_names: Iterable[str]) -> None:
        self._zones = {name: ZoneAccumulator() for name in zone_names}
        self._alert_counts: dict[str, Counter[str]] = {}

    def add_event(self, event: Event) -> None:
        if isinstance(event, ZoneEnter | ZoneExit):
            self._zones[event.zone].add_event(event)
        elif isinstance(event, Alert) and event.active and event.place:
            self._alert_counts.setdefault(event.place, Counter())[event.name] += 1

    def get_stats(self) -> dict[str, Any]:
        """Return the `zones` and `alerts` entries of `--stats`, which replace the live values."""
        zones = {}
        for name, zone in self._zones.items():
            dwell = dict(zip(DWELL_KEYS, zone.compute_dwell_statistics(), strict=True))
            zones[name] = {"stays": zone.left, "peak": zone.peak} | dwell
        return {"zones": zones, "alerts": self._alert_counts}


def format_results(stats: Mapping[str, Any]) -> list[str]:
    """Return the line totals and the analytics in `stats`, one per line."""
    lines = [f"{name}: {total['in']} in, {total['out']} out" for name, total in stats["lines"].items()]
    lines += [_format_zone(name, zone) for name, zone in stats["zones"].items()]
    lines += format_metrics({**stats, "zones": {}, "alerts": {}})
    for location_name, alert_counts in stats["alerts"].items():
        counts = ", ".join(f"{count} {name}" for name, count in alert_counts.items())
        lines.append(f"{location_name}: alerts: {counts}")
    return lines


def _format_zone(name: str, zone: Mapping[str, Any]) -> str:
    text = f"{name}: {zone['stays']} {'stay' if zone['stays'] == 1 else 'stays'}"
    if not zone["stays"]:
        return text
    mean_s, median_s, p90_s, max_s = (zone[key] for key in DWELL_KEYS)
    return (
        f"{text}, at most {zone['peak']} at once; "
        f"mean {mean_s} s, median {median_s} s, 90th percentile {p90_s} s, longest {max_s} s"
    )


def format_performance(stats: Mapping[str, Any]) -> list[str]:
    """Return the time, memory and overload counters in `stats`, one topic per line."""
    frame_ms = stats["frame_ms"]
    counters = stats["scheduler"]
    lines = [
        f"{stats['frames']} frames in {stats['video_s']:.1f} s of video, {frame_ms['mean']:.2f} ms per frame "
        f"(p99 {frame_ms['p99']:.2f}), {stats['peak_rss_mb']:.0f} MiB"
    ]
    if counters["shed_frames"] or counters["late_frames"] or stats["dropped_frames"]:
        lines.append(
            f"work shed on {counters['shed_frames']} frames; "
            f"{counters['late_frames']} late, {stats['dropped_frames']} dropped"
        )
    if stats["track_overflows"]:
        lines.append(
            f"{stats['track_overflows']} detections overflowed the track table; raise budget.max_tracks"
        )
    return lines
