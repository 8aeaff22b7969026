"""The alert rules and their life cycle. The grace period is 120 s, and the recovery delay 30 s."""

from datetime import date

import pytest

from tests.server.fake_device import NOON_S, FakeDevice, replace_fields
from transom.common.protocol.events import Alert, ZoneCounts
from transom.common.units import DAY_S, HOUR_S
from transom.server.alerts.engine import AlertEngine
from transom.server.alerts.health_history import get_health_history
from transom.server.alerts.records import acknowledge_alert, get_alert, get_alerts
from transom.server.db.queries.alerts import get_last_number
from transom.server.db.site_filter import SiteFilter

TODAY = date(2026, 6, 10)


@pytest.mark.parametrize("status", [b"offline", b"stopped"])
def test_disconnected_device_raises_offline_after_grace_period(fleet, status):
    fleet.kill_device(fleet.add_device(), status)
    fleet.run_for(90)
    assert fleet.list_alerts() == []
    fleet.run_for(30)
    assert fleet.list_alerts() == [("offline", "front", "open")]


def test_silent_device_raises_offline(fleet):
    fleet.kill_device(fleet.add_device(), status=None)
    fleet.run_for(450)
    assert fleet.list_alerts() == [("offline", "front", "open")]


def test_reboot_within_grace_period_raises_nothing(fleet):
    device = fleet.add_device()
    fleet.kill_device(device)
    fleet.run_for(90)
    fleet.connect_device(device, camera="starting")
    fleet.run_for(180)
    assert fleet.list_alerts() == []


def test_crash_loop_is_one_alert(fleet):
    device = fleet.add_device()
    for _ in range(5):
        fleet.kill_device(device)
        fleet.run_for(60)
        fleet.connect_device(device)
        fleet.run_for(10, step_s=10)
    assert fleet.list_alerts() == [("offline", "front", "open")]


def test_alert_survives_restart_and_keeps_first_acknowledgement(portable_fleet):
    fleet = portable_fleet
    fleet.configure_site(timezone="Europe/Berlin")
    device = fleet.add_device()
    fleet.kill_device(device)
    fleet.run_for(120, step_s=60)
    [raised] = get_alerts(fleet.database, device="front", is_open_only=True)
    acknowledge_alert(fleet.database, raised.id, "first", fleet.now_s)
    acknowledge_alert(fleet.database, raised.id, "second", fleet.now_s + 1)

    fleet.engine = AlertEngine(120)
    fleet.t += HOUR_S
    fleet.run_for(120, step_s=60)
    assert get_last_number(fleet.database) == 1
    fleet.connect_device(device)
    fleet.run_for(30)

    alert = get_alert(fleet.database, raised.id)
    assert get_alerts(fleet.database) == [alert]
    assert alert.started.isoformat() == "2026-06-10T14:00:00+02:00"
    assert (alert.acknowledged.isoformat(), alert.acknowledged_by) == ("2026-06-10T14:02:00+02:00", "first")
    assert alert.resolved.isoformat() == "2026-06-10T15:04:00+02:00"


def test_server_downtime_does_not_count_as_grace_period(fleet):
    fleet.add_device()
    fleet.is_broker_up = False
    fleet.run_for(30)
    fleet.t += DAY_S
    fleet.run_for(30)
    fleet.is_broker_up = True
    fleet.run_for(180)
    assert fleet.list_alerts() == []


@pytest.mark.parametrize(
    ("health", "kind"),
    [
        *(({"camera": state}, "blind") for state in ("dark", "covered", "frozen", "stalled")),
        ({"camera": "starting", "uptime_s": 100}, "blind"),
        ({"camera": "knocked"}, "moved"),
        ({"problems": {"camera_knocked": "it has moved"}}, "moved"),
    ],
)
def test_camera_fault_raises_and_resolves(fleet, health, kind):
    device = fleet.add_device()
    fleet.connect_device(device, **health)
    fleet.run_for(120)
    assert fleet.list_alerts() == [(kind, "front", "open")]
    fleet.connect_device(device)
    fleet.run_for(30)
    assert fleet.list_alerts() == [(kind, "front", "resolved")]


def test_blind_device_that_goes_offline_does_not_recover(fleet):
    device = fleet.add_device()
    fleet.connect_device(device, camera="covered")
    fleet.run_for(120)
    fleet.kill_device(device)
    fleet.run_for(120)
    assert fleet.list_alerts() == [("blind", "front", "open"), ("offline", "front", "open")]


def test_dark_camera_raises_only_after_opening_time_and_grace_period(fleet):
    fleet.configure_site(timezone="Asia/Tokyo", opening_hours={"daily": "09:00-21:00"})
    fleet.connect_device(fleet.add_device(), camera="dark")
    fleet.run_for(300)
    fleet.t = 12 * HOUR_S - 300
    fleet.run_for(390)
    assert fleet.list_alerts() == []
    fleet.run_for(30)
    assert fleet.list_alerts() == [("blind", "front", "open")]


def test_holiday_raises_nothing(fleet):
    fleet.configure_site(holidays=["2026-06-10"], doors={"front": ["door"], "absent": ["door"]})
    fleet.kill_device(fleet.add_device())
    fleet.run_for(180)
    fleet.is_broker_up = False
    fleet.run_for(180)
    assert fleet.list_alerts() == []


def test_recovery_while_closed_is_notified_at_opening_time(fleet):
    fleet.configure_site(opening_hours={"daily": "09:00-12:15, 12:30-18:00"})
    device = fleet.add_device()
    fleet.kill_device(device)
    fleet.run_for(900, step_s=60)
    fleet.connect_device(device)
    fleet.run_for(840, step_s=60)
    assert fleet.list_alerts() == [("offline", "front", "resolved")]
    assert get_last_number(fleet.database) == 1
    fleet.run_for(60)
    assert get_last_number(fleet.database) == 2


def test_retiring_device_closes_alert_without_recovery_notification(fleet):
    fleet.kill_device(fleet.add_device())
    fleet.run_for(120)
    fleet.configure_site(retired=["front"])
    fleet.run_for(180)
    assert fleet.list_alerts() == [("offline", "front", "resolved")]
    assert get_last_number(fleet.database) == 1


def test_unseen_door_and_site_raise_never_seen_until_first_message(fleet):
    fleet.configure_site(doors={"front": ["door"]})
    fleet.configure_site("kiosk")
    fleet.run_for(120)
    assert fleet.list_alerts() == [("never_seen", None, "open"), ("never_seen", "front", "open")]
    fleet.add_device()
    fleet.add_device("kiosk")
    fleet.run_for(30)
    assert fleet.list_alerts() == [("never_seen", None, "resolved"), ("never_seen", "front", "resolved")]
    assert get_last_number(fleet.database) == 4


def test_gap_raises_missing_messages_only_when_resends_stop(fleet):
    device = fleet.add_device()
    *lost_messages, last_message = [device.send_crossing(0) for _ in range(5)]
    fleet.store_messages(last_message)
    for message in lost_messages[:3]:
        fleet.run_for(90)
        fleet.store_messages(message)
    assert fleet.list_alerts() == []
    fleet.run_for(120)
    assert "resent 1 of" in get_alerts(fleet.database)[0].message
    fleet.store_messages(lost_messages[3])
    fleet.run_for(30)
    assert fleet.list_alerts() == [("missing_messages", "front", "resolved")]


def test_site_capacity_is_judged_over_all_doors(fleet):
    fleet.configure_site(capacity=5)
    doors = [fleet.add_device(name=name) for name in ("front", "back")]
    fleet.store_messages(*(door.send_crossing(0) for door in doors for _ in range(3)))
    fleet.run_for(120)
    assert [alert.message for alert in get_alerts(fleet.database)] == [
        "6 people are inside; the capacity is 5."
    ]
    fleet.store_messages(doors[0].send_crossing(fleet.t, "out"))
    fleet.run_for(30)
    assert fleet.list_alerts() == [("over_capacity", None, "resolved")]


@pytest.mark.parametrize(("is_queue", "kind"), [(True, "long_queue"), (False, "over_capacity")])
def test_zone_over_capacity_raises_and_resolves(portable_fleet, is_queue, kind):
    fleet = portable_fleet
    device = fleet.add_device()
    counts_fields = dict.fromkeys(ZoneCounts.__struct_fields__, 0)
    counts_fields |= {"zone": "till", "queue": is_queue, "start": int(NOON_S), "interval_s": 60}
    fleet.store_messages(
        device.send_event(ZoneCounts(**counts_fields)),
        device.send_event(Alert(0, "over_capacity", True, "till holds 4 people; its capacity is 3", "till")),
        replace_fields(device.send_state(), zones={"till": {"count": 4}}),
    )
    fleet.run_for(120, step_s=60)
    assert fleet.list_alerts() == [(kind, "front", "open")]
    fleet.store_messages(device.send_event(Alert(fleet.t, "over_capacity", False, "ended", "till")))
    fleet.run_for(30)
    assert fleet.list_alerts() == [(kind, "front", "resolved")]


def test_malformed_state_of_one_device_does_not_stop_alerts(fleet):
    device = fleet.add_device()
    fleet.store_messages(replace_fields(device.send_state(), zones=[1]))
    fleet.kill_device(device)
    fleet.run_for(120)
    assert fleet.list_alerts() == [("offline", "front", "open")]


@pytest.mark.slow
@pytest.mark.parametrize("is_collector_connected", [False, True])
def test_broker_outage_of_80_devices_is_one_alert(fleet, is_collector_connected):
    devices = [FakeDevice(f"shop-{index // 2}", f"door-{index % 2}", f"e{index}") for index in range(80)]
    fleet.health_by_device = dict.fromkeys(devices, {})  # noqa: RUF024
    fleet.run_for(0)
    fleet.health_by_device = {}
    fleet.store_messages(*(device.send_payload("status", b"offline") for device in devices))
    fleet.is_broker_up = is_collector_connected
    fleet.run_for(600, step_s=60)
    assert fleet.list_alerts() == [("broker_outage", None, "open")]

    fleet.is_broker_up = True
    for group in (devices[:1], devices[1:79]):
        fleet.store_messages(*(device.send_payload("status", b"online") for device in group))
        fleet.health_by_device |= {device: {} for device in group}
        fleet.run_for(30)
    assert fleet.list_alerts() == [("broker_outage", None, "resolved")]
    fleet.run_for(180, step_s=60)
    assert fleet.list_alerts() == [("broker_outage", None, "resolved"), ("offline", "door-1", "open")]


def test_last_will_at_broker_shutdown_does_not_raise_offline_with_short_grace_period(fleet):
    fleet.engine = AlertEngine(2)
    fleet.kill_device(fleet.add_device())
    fleet.run_for(0)
    fleet.is_broker_up = False
    fleet.run_for(10, step_s=1)
    assert fleet.list_alerts() == [("broker_outage", None, "open")]


def test_devices_have_time_to_reconnect_after_outage_with_short_grace_period(fleet):
    fleet.engine = AlertEngine(2)
    slow_device = fleet.add_device()
    dead_device = fleet.add_device(name="back")
    fleet.is_broker_up = False
    fleet.run_for(60)
    for device in (slow_device, dead_device):
        fleet.kill_device(device)
    fleet.is_broker_up = True
    fleet.run_for(30, step_s=10)
    fleet.connect_device(slow_device)
    fleet.run_for(60, step_s=10)
    assert fleet.list_alerts() == [("broker_outage", None, "resolved"), ("offline", "back", "open")]


def test_outage_of_one_collector_does_not_mask_other_sites(fleet):
    fleet.collected_sites = SiteFilter(("shop",))
    fleet.kill_device(fleet.add_device("kiosk", "side"), status=None)
    fleet.kill_device(fleet.add_device())
    fleet.run_for(480, step_s=60)
    assert fleet.list_alerts() == [("broker_outage", None, "open"), ("offline", "front", "open")]
    assert [alert.site for alert in get_alerts(fleet.database, SiteFilter(("kiosk",)))] == [None]


def test_health_history_has_periodic_samples_and_changes(portable_fleet):
    fleet = portable_fleet
    device = fleet.add_device()
    fleet.run_for(360, step_s=60)
    fleet.kill_device(device)
    fleet.run_for(0)
    fleet.is_broker_up = False
    fleet.run_for(60, step_s=60)
    samples = get_health_history(fleet.database, "shop", TODAY, TODAY)
    assert [(f"{sample.time:%H:%M}", sample.status, sample.fps) for sample in samples] == [
        ("12:00", "online", 15),
        ("12:05", "online", 15),
        ("12:06", "offline", None),
        ("12:07", "unknown", None),
    ]
    assert get_health_history(fleet.database, "shop", TODAY, TODAY, "back") == []


@pytest.mark.parametrize(("age_days", "sample_count"), [(34, 1), (36, 0)])
def test_health_history_expires_after_35_days(fleet, age_days, sample_count):
    fleet.add_device()
    fleet.run_for(0)
    fleet.t = age_days * DAY_S
    fleet.run_for(0)
    assert len(get_health_history(fleet.database, "shop", TODAY, TODAY, "front")) == sample_count
