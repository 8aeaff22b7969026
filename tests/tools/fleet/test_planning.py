import msgspec

from transom.common.fleet.managed_settings import compute_settings_digest
from transom.common.fleet.messages import DeviceReport, FleetDevice, Release, Target
from transom.tools.fleet.device_view import DeviceView
from transom.tools.fleet.fleet_file import DeviceEntry, RolloutSettings
from transom.tools.fleet.formatting import describe_status, format_plan, format_status_table
from transom.tools.fleet.planning import build_desired_state, plan_rollback, plan_settings, plan_update

OLD = {"camera": {"fps": "15"}}
NEW = {"camera": {"fps": "10"}}
BAN = {"privacy": {"forbid_images": "true"}}


def build_view(file_settings, reported_settings, desired=None, **report_fields):
    digest = compute_settings_digest(reported_settings)
    report = DeviceReport(1, "0.1.0", 0, "applied", "", reported_settings, digest, has_drift=False)
    report = msgspec.structs.replace(report, **report_fields)
    record = FleetDevice("shop", "front", True, desired.serial if desired else 0, None, report)
    return DeviceView(DeviceEntry("shop", "front", (), file_settings, {}), record, desired, None)


def build_state(plan):
    (change,) = plan.changes
    return build_desired_state(change, plan.name, RolloutSettings(), time_ms=100)


def build_settings_state(view):
    return build_state(plan_settings([view], [view.entry.settings]))


def test_plan_lists_difference():
    assert format_plan(plan_settings([build_view(NEW, OLD)], [])) == "shop/front\n  camera.fps: 15 -> 10"


def test_update_of_offline_device_includes_its_pending_settings():
    first = build_settings_state(build_view(NEW, OLD))
    second = build_state(plan_update([build_view(NEW, OLD, first)], Release("0.2.0")))
    assert second.target == Target(NEW, Release("0.2.0"))
    assert second.serial > first.serial
    rollback = build_state(plan_rollback([build_view(NEW, OLD, second)]))
    assert rollback.target == Target(NEW, Release("0.1.0"))


def test_failed_release_is_not_repeated_with_next_change_or_rolled_back():
    update = build_state(plan_update([build_view(OLD, OLD)], Release("0.2.0")))
    view = build_view(NEW, OLD, update, serial=update.serial, outcome="failed")
    assert build_settings_state(view).target == Target(NEW)
    assert not plan_rollback([view]).changes


def test_rollback_and_fleet_file_keep_image_ban():
    state = build_settings_state(build_view(NEW | BAN, OLD))
    view = build_view(OLD, NEW | BAN, state, serial=state.serial)
    assert build_state(plan_rollback([view])).target.settings == OLD | BAN
    assert build_settings_state(view).target.settings == OLD | BAN
    assert "forbid_images stays true" in format_plan(plan_settings([view], []))


def test_only_change_that_undoes_drift_names_digest_to_overwrite():
    assert build_settings_state(
        build_view(OLD, NEW, has_drift=True)
    ).overwritten_digest == compute_settings_digest(NEW)
    assert build_settings_state(build_view(NEW, NEW, has_drift=True)).overwritten_digest is None


def test_status_does_not_print_control_characters_from_device():
    view = build_view(OLD, OLD, outcome="failed", detail="a\x1b[2J\nb")
    assert format_status_table([describe_status(view)]).endswith("failed  a [2J b")


def test_rollback_marks_settings_that_come_from_report():
    first = build_settings_state(build_view(NEW, OLD))
    assert not first.target.is_from_report
    rollback = build_state(plan_rollback([build_view(NEW, NEW, first, serial=first.serial)]))
    assert rollback.target == Target(OLD, is_from_report=True)
    update = build_state(plan_update([build_view(NEW, NEW, rollback)], Release("0.2.0")))
    assert update.target.is_from_report


def test_rollback_does_not_mark_pending_settings_that_were_signed():
    first = build_settings_state(build_view(NEW, OLD))
    second = build_settings_state(build_view(NEW | {"counts": {"interval_s": "300"}}, OLD, first))
    assert build_state(plan_rollback([build_view(NEW, OLD, second)])).target == Target(NEW)


def test_pending_state_is_included_by_serial_until_device_has_replaced_it():
    first = build_state(plan_update([build_view(OLD, OLD)], Release("0.2.0")))
    second = build_settings_state(build_view(NEW, OLD, first))
    assert second.included_serials == (first.serial,)
    second = msgspec.structs.replace(second, serial=first.serial + 2)
    third = build_settings_state(build_view(NEW, OLD, second, serial=first.serial + 1))
    assert (third.target, third.included_serials) == (Target(NEW), ())
