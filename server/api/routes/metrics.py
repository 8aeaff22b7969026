"""Prometheus metrics of the caller's sites."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector

from transom.common.units import MIB
from transom.server.alerts.records import Alert, get_alerts
from transom.server.api.connection_pool import Pool
from transom.server.api.routes.occupancy import Reader
from transom.server.api.site_scope import SelectedSites
from transom.server.fleet.device_list import DeviceStatus, list_devices
from transom.server.rankings.sites import get_overview

router = APIRouter(tags=["service"])


class Gauge(NamedTuple):
    name: str
    field: str
    description: str
    scale: float = 1


OVERVIEW_GAUGES = (
    Gauge("site_entered_today", "entered", "Entries within today's opening hours."),
    Gauge("site_exited_today", "exited", "Exits within today's opening hours."),
    Gauge("site_coverage_ratio", "coverage", "Observed fraction of today's opening hours so far."),
)
OCCUPANCY_GAUGES = (
    Gauge("site_occupancy", "inside", "People inside."),
    Gauge("site_capacity", "capacity", "Permitted number of people inside."),
    Gauge("site_occupancy_stale", "is_stale", "1 if the occupancy may be out of date."),
)
DEVICE_GAUGES = (
    Gauge("device_frames_per_second", "fps", "Frame rate."),
    Gauge("device_latency_p99_seconds", "latency_ms_p99", "99th percentile of the frame latency.", 0.001),
    Gauge("device_memory_bytes", "memory_mb", "Memory of the service.", MIB),
    Gauge("device_temperature_celsius", "temperature_c", "Board temperature."),
    Gauge("device_backlog_messages", "backlog", "Messages that the device has not sent yet."),
    Gauge("device_missing_messages", "missing", "Messages that have not arrived."),
)


class _FixedCollector(Collector):
    def __init__(self, families: Sequence[GaugeMetricFamily]) -> None:
        self._families = families

    def collect(self) -> Iterable[GaugeMetricFamily]:
        return self._families


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(pool: Pool, reader: Reader, site_filter: SelectedSites) -> Response:
    """Return gauges in the Prometheus text format. An unknown value has no sample."""
    now_s = time.time()
    with pool.open_snapshot() as database:
        overview = get_overview(database, site_filter, now_s)
        occupancy = reader.get_occupancy(database, site_filter, now_s)
        devices = list_devices(database, site_filter, now_s)
        alerts = get_alerts(database, site_filter, is_open_only=True)
    families = [
        *_build_gauges(OVERVIEW_GAUGES, overview, ["site"]),
        *_build_gauges(OCCUPANCY_GAUGES, occupancy, ["site"]),
        *_build_gauges(DEVICE_GAUGES, devices, ["site", "device"]),
        *_build_status_gauges(devices),
        _build_alert_gauge(alerts),
    ]
    return Response(generate_latest(_FixedCollector(families)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _build_gauges(
    gauges: Sequence[Gauge], items: Sequence[Any], labels: Sequence[str]
) -> Iterator[GaugeMetricFamily]:
    for gauge in gauges:
        family = GaugeMetricFamily(f"transom_{gauge.name}", gauge.description, labels=labels)
        for item in items:
            value = getattr(item, gauge.field)
            if value is not None:
                family.add_metric([getattr(item, label) for label in labels], value * gauge.scale)
        yield family


def _build_status_gauges(devices: Sequence[DeviceStatus]) -> list[GaugeMetricFamily]:
    info = GaugeMetricFamily(
        "transom_device_info", "Always 1.", labels=["site", "device", "status", "version"]
    )
    last_seen = GaugeMetricFamily(
        "transom_device_last_seen_timestamp_seconds", "Last health message.", labels=["site", "device"]
    )
    for device in devices:
        labels = [device.site, device.device or ""]
        info.add_metric([*labels, device.status, device.version or ""], 1)
        if device.last_seen:
            last_seen.add_metric(labels, device.last_seen.timestamp())
    return [info, last_seen]


def _build_alert_gauge(alerts: Sequence[Alert]) -> GaugeMetricFamily:
    family = GaugeMetricFamily("transom_open_alerts", "Unresolved alerts.", labels=["site", "kind"])
    for labels, alert_count in Counter((alert.site or "", alert.kind) for alert in alerts).items():
        family.add_metric(labels, alert_count)
    return family
