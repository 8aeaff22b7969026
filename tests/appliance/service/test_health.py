from importlib.metadata import version

import msgspec
import pytest

from tests.appliance.service.harness import FPS, ServiceHarness
from transom.appliance.service.health import DeliveryStatus, FrameStatus, FrameTiming, HealthMonitor
from transom.common.fleet.managed_settings import compute_settings_digest, read_settings_tree
from transom.common.protocol.messages import Report

SHED_COUNTER_KEYS = {"frames", "late_frames", "shed_frames", "cells_wanted", "cells_shed", "people_shed"}
SHED_STAGE_KEYS = {"notice_ms", "predict_ms", "count_ms", "upkeep_ms", "detect_ms"}
SHED_KEYS = SHED_COUNTER_KEYS | SHED_STAGE_KEYS | {"upkeep_deferred", "track_overflows"}
DELIVERY_STATUS = DeliveryStatus("board-1", False, 0, 0, 0, True, "", [], [])
FRAME_STATUS = FrameStatus(
    t=10, recent_frames=[FrameTiming(index / 10, index / 1000) for index in range(1, 101)]
)


def build_health_at(t):
    report = Report("epoch", 1, 0, 1, "boot-1", t, t, synced=True)
    return HealthMonitor().build_health(report, FRAME_STATUS, DELIVERY_STATUS)


@pytest.mark.parametrize(("t", "expected_fps"), [(10, 10), (10.5, 10), (16, 4.9), (30, 0)])
def test_fps_falls_when_frame_thread_stops_publishing(t, expected_fps):
    assert build_health_at(t).fps == expected_fps


def test_latency_is_99th_percentile():
    assert build_health_at(10).latency_ms_p99 == 99


def test_health_of_running_service_has_released_shed_keys(tmp_path):
    harness = ServiceHarness(tmp_path)
    harness.run(0, 6)
    health = msgspec.to_builtins(harness.service.dispatcher.get_health())
    assert (health["camera"], health["fps"]) == ("ok", FPS)
    assert set(health["shed"]) == SHED_KEYS


def test_health_has_version_and_digest_of_running_settings(tmp_path):
    harness = ServiceHarness(tmp_path)
    harness.run(0, 2)
    health = harness.service.dispatcher.get_health()
    assert health.version == version("transom")
    assert health.settings_digest == compute_settings_digest(read_settings_tree(tmp_path / "site.yaml"))
