import cv2
import numpy as np
import pytest

from tests.appliance.service.harness import (
    FLOOR_IMAGES,
    FPS,
    NO_ARRIVALS_S,
    ServiceHarness,
    list_alerts,
    sum_observed_s,
)
from tests.support.commands import DOOR, load_footage
from transom.appliance.control.client import ServiceClient
from transom.appliance.service.camera_monitor import CameraMonitor
from transom.hal.camera.recording import open_recording

SAMPLE_FPS = 2
ROTATED_IMAGES = [np.ascontiguousarray(np.rot90(image)) for image in FLOOR_IMAGES]


def inject_fault(fault, image, frozen_image, rng):
    if fault == "frozen":
        return frozen_image
    if fault == "dark":
        return image // 40
    if fault == "covered":
        return rng.integers(90, 95, image.shape, dtype=np.uint8)
    return np.roll(image, image.shape[1] // 10, axis=1)


def collect_states(monitor, images, start_s=0):
    states = []
    for index, image in enumerate(images):
        monitor.process_frame(start_s + index / SAMPLE_FPS, image, has_people=False)
        states.append(monitor.state)
    return states


@pytest.fixture(scope="module")
def hall_images():
    clip_path, _ = load_footage("hall_femb")
    captures = open_recording(clip_path, SAMPLE_FPS).read_captures(SAMPLE_FPS)
    return [cv2.resize(capture.image, (256, 192)) for capture in captures]


@pytest.mark.footage
@pytest.mark.slow
@pytest.mark.parametrize(("fault", "delay_s"), [("frozen", 4), ("dark", 4), ("covered", 4), ("knocked", 22)])
def test_monitor_reports_fault_only_while_it_lasts(hall_images, fault, delay_s):
    rng = np.random.default_rng(0)
    faulty_images = [inject_fault(fault, image, hall_images[-1], rng) for image in hall_images * 2]
    monitor = CameraMonitor(0)
    assert set(collect_states(monitor, hall_images)) == {"ok"}
    assert set(collect_states(monitor, faulty_images, start_s=21)[SAMPLE_FPS * delay_s :]) == {fault}
    assert set(collect_states(monitor, hall_images, start_s=63)) == {"ok"}


@pytest.mark.footage
@pytest.mark.slow
def test_monitor_ignores_lighting_changes(hall_images):
    dimmed_images = [image // 4 for image in hall_images]
    sunlit_images = [image.copy() for image in hall_images]
    for image in sunlit_images:
        image[40:150, 60:190] = cv2.multiply(image[40:150, 60:190], (1.8, 1.8, 1.8, 0))
    states = collect_states(CameraMonitor(0), hall_images + dimmed_images * 2 + sunlit_images * 2)
    assert set(states) == {"ok"}


@pytest.mark.parametrize(("is_shifted", "expected_state"), [(True, "knocked"), (False, "ok")])
def test_monitor_distinguishes_shift_from_occlusion_when_people_are_present(is_shifted, expected_state):
    monitor = CameraMonitor(0)
    collect_states(monitor, FLOOR_IMAGES[:30])
    for index in range(50):
        image = np.roll(FLOOR_IMAGES[index], 6, axis=1) if is_shifted else ROTATED_IMAGES[index]
        monitor.process_frame(15 + index / SAMPLE_FPS, image, has_people=True)
    assert monitor.state == expected_state


@pytest.mark.parametrize(("t", "expected_problems"), [(2, []), (5, ["camera_stalled"])])
def test_monitor_reports_stall_after_timeout(t, expected_problems):
    monitor = CameraMonitor(0)
    monitor.process_frame(1, FLOOR_IMAGES[0], has_people=False)
    monitor.process_missing_frame(t, None)
    assert list(monitor.problems) == expected_problems


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["frozen", "dark", "covered"])
def test_observed_time_excludes_long_fault_but_not_short_one(tmp_path, fault):
    rng = np.random.default_rng(0)
    images = [FLOOR_IMAGES[index % len(FLOOR_IMAGES)] for index in range(50 * FPS + 1)]
    for index in [*range(10 * FPS, 25 * FPS), *range(35 * FPS, 37 * FPS)]:
        images[index] = inject_fault(fault, images[index], FLOOR_IMAGES[0], rng)
    harness = ServiceHarness(tmp_path, counts={"interval_s": 2})
    messages = harness.run(0, 50, arrival_interval_s=NO_ARRIVALS_S, images=images)
    assert list_alerts(messages) == [(f"camera_{fault}", True), (f"camera_{fault}", False)]
    assert sum_observed_s(messages) == pytest.approx(35, abs=1)


@pytest.fixture
def trained_harness(tmp_path):
    """A device that has learnt the view of `FLOOR_IMAGES`."""
    harness = ServiceHarness(tmp_path)
    harness.run(0, 15, arrival_interval_s=NO_ARRIVALS_S)
    return harness


@pytest.mark.slow
@pytest.mark.parametrize(
    "accept_view",
    [
        lambda harness: ServiceClient(harness.config_path).send_request("accept_view"),
        lambda harness: harness.reload(lines={"door": DOOR | {"points": [[0, 0.6], [1, 0.6]]}}),
    ],
    ids=["command", "redrawn lines"],
)
def test_camera_moved_while_stopped_is_reported_until_view_is_accepted(trained_harness, accept_view):
    actions = {130: lambda: accept_view(trained_harness)}
    messages = trained_harness.run(100, 160, actions, NO_ARRIVALS_S, ROTATED_IMAGES)
    assert list_alerts(messages) == [("camera_knocked", True), ("camera_knocked", False)]
    assert sum_observed_s(messages) == pytest.approx(45, abs=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"camera": {"fps": 10}},
        {"lines": {"door": DOOR | {"one_way": "in"}}},
        {"lines": {"renamed": DOOR}},
        {"zones": {"till": {"points": [[0, 0], [1, 0], [1, 0.4]]}}},
    ],
)
def test_moved_camera_alert_survives_reload_that_keeps_a_line(trained_harness, change):
    actions = {125: lambda: trained_harness.reload(**change)}
    messages = trained_harness.run(100, 135, actions, NO_ARRIVALS_S, ROTATED_IMAGES)
    assert list_alerts(messages) == [("camera_knocked", True)]


@pytest.mark.slow
def test_moved_camera_alert_survives_reboot_with_people_in_view(trained_harness):
    trained_harness.run(100, 125, arrival_interval_s=NO_ARRIVALS_S, images=ROTATED_IMAGES)
    trained_harness.reboot("boot-2")
    messages = trained_harness.run(0, 15, arrival_interval_s=1, images=ROTATED_IMAGES)
    assert list_alerts(messages) == [("camera_knocked", True)]
    assert sum_observed_s(messages) == pytest.approx(15, abs=1)


def test_moved_camera_problem_outlasts_darkness_and_stall():
    monitor = CameraMonitor(0)
    dark_images = [image // 40 for image in ROTATED_IMAGES[:10]]
    collect_states(monitor, FLOOR_IMAGES[:30] + ROTATED_IMAGES[:45] + dark_images)
    assert monitor.problems.keys() == {"camera_knocked", "camera_dark"}
    monitor.process_missing_frame(60, None)
    assert collect_states(monitor, ROTATED_IMAGES[:1], start_s=61) == ["knocked"]


@pytest.mark.parametrize(("is_rtsp", "expected_delay_s"), [(False, 4), (True, 30)])
def test_repeated_image_is_frozen_later_for_an_rtsp_camera(is_rtsp, expected_delay_s):
    monitor = CameraMonitor(0)
    visibilities = [
        monitor.process_frame(t, FLOOR_IMAGES[0], has_people=False, is_rtsp=is_rtsp) for t in range(40)
    ]
    assert visibilities.index("blind") == expected_delay_s
