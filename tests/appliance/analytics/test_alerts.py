"""The device alerts of the alert registry. The tests of zones, areas and lines cover location alerts."""

from transom.appliance.analytics.alerts import AlertRegistry
from transom.common.protocol.events import Alert


def test_device_alert_is_reported_once_while_its_detail_changes():
    registry = AlertRegistry()
    events = registry.update_device_alerts(1, {"camera_covered": "first detail"})
    events += registry.update_device_alerts(2, {"camera_covered": "second detail"})
    assert events == [Alert(1, "camera_covered", True, "first detail")]


def test_device_alert_ends_with_its_last_detail():
    registry = AlertRegistry()
    registry.update_device_alerts(1, {"camera_covered": "first detail"})
    registry.update_device_alerts(2, {"camera_covered": "second detail"})
    assert registry.update_device_alerts(3, {}) == [Alert(3, "camera_covered", False, "second detail")]


def test_restored_device_alert_ends_only_if_its_problem_is_gone():
    registry = AlertRegistry(device_alerts={"camera_covered": "covered", "clock_unset": "unset"})
    events = registry.update_device_alerts(1, {"clock_unset": "unset"})
    assert events == [Alert(1, "camera_covered", False, "covered")]


def test_restored_device_alert_is_logged_once_in_the_new_run(caplog):
    registry = AlertRegistry(device_alerts={"clock_unset": "unset"})
    for t in range(3):
        registry.update_device_alerts(t, {"clock_unset": "unset"})
    assert caplog.messages == ["clock_unset: unset"]


def test_device_alerts_do_not_clear_location_alerts():
    registry = AlertRegistry(location_alerts=[("over_capacity", "shop")])
    assert registry.update_device_alerts(1, {}) == []
    assert registry.is_active("over_capacity", "shop")
