import shutil
import subprocess
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tests.hal.fakes.images import draw_colour_bars
from tests.hal.fakes.sources import PiHarness
from tests.support.commands import build_settings, require_or_skip, run_transom, write_config
from transom.appliance.control.protocol import RunningSettings, ServiceStatus
from transom.hal.board import BoardState
from transom.tools.diagnostics import camera, device, frame_cost
from transom.tools.diagnostics.broker import check_broker
from transom.tools.local_broker import LocalBroker, find_free_port, find_mosquitto


def format_results(*results):
    """Return the results on one line, with single spaces."""
    return " ".join(" ".join(map(str, results)).split())


def create_file_camera(directory, image):
    """Return a `camera` section that repeats `image`."""
    for name in ("1.png", "2.png"):
        cv2.imwrite(str(directory / name), image)
    return {"source": "file", "path": directory, "loop": True, "lockstep": True}


def create_status(frame_age_s, **health):
    return ServiceStatus(1, 0, frame_age_s, RunningSettings("", "", "", 0), state={}, health=health)


@pytest.mark.slow
@pytest.mark.broker
def test_healthy_device_passes_without_writing_files(tmp_path, broker):
    camera_section = create_file_camera(tmp_path, draw_colour_bars(160, 120)) | {"fps": 5, "size": [160, 120]}
    config_path = write_config(
        tmp_path, camera=camera_section, mqtt={"url": broker.url}, budget={"latency_ms": 200}
    )
    original_paths = set(tmp_path.rglob("*"))
    result = run_transom("doctor", "--config", config_path)
    assert result.returncode == 0, result.stdout + result.stderr
    subjects = ", ".join(line[6:19].strip() for line in result.stdout.splitlines())
    assert (
        subjects == "clock, board, settings, permissions, disk, service, camera, broker, back end, frame cost"
    )
    assert "file, 160x120, 5.0 frames a second" in result.stdout
    assert set(tmp_path.rglob("*")) == original_paths


@pytest.mark.slow
def test_all_independent_failures_are_reported(tmp_path):
    (tmp_path / "state").touch()
    config_path = write_config(
        tmp_path,
        camera={"source": "usb", "device": "absent", "size": [64, 48]},
        mqtt={"url": f"mqtt://127.0.0.1:{find_free_port()}"},
    )
    result = run_transom("doctor", "--config", config_path)
    failed_subjects = {line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAIL")}
    assert result.returncode == 1
    assert failed_subjects - {"board"} == {"permissions", "camera", "broker"}


@pytest.mark.slow
@pytest.mark.parametrize("content", [None, "lines: [", "scene: {sholder_width: 1}"])
def test_invalid_settings_are_reported_as_failed_check(tmp_path, content):
    if content:
        (tmp_path / "site.yaml").write_text(content)
    result = run_transom("doctor", "--config", tmp_path / "site.yaml")
    assert result.returncode == 1
    assert "FAIL  settings" in result.stdout
    assert result.stderr == ""


@pytest.mark.slow
@pytest.mark.broker
@pytest.mark.parametrize(
    ("validity_days", "mqtt_overrides", "expected_text"),
    [
        (90, {}, "for 89 more days ok broker"),
        (3, {}, "warn TLS the broker's certificate expires within 3 days"),
        (90, {"ca_file": None}, "FAIL TLS the certificate of 127.0.0.1"),
        (90, {"username": "other"}, "FAIL broker the broker at 127.0.0.1"),
        (90, {"password_file": "absent"}, "FAIL broker cannot read the password"),
    ],
)
def test_broker_check_classifies_tls_or_login_problem(
    tmp_path, monkeypatch, validity_days, mqtt_overrides, expected_text
):
    require_or_skip(find_mosquitto() and shutil.which("openssl"), "Mosquitto and OpenSSL")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    for command in (
        f"openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -days {validity_days}"
        " -subj /CN=broker -addext subjectAltName=IP:127.0.0.1",
        "mosquitto_passwd -b -c logins door s3cr3t",
    ):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "secret").write_text("s3cr3t\n")
    listener_config = f"certfile {tmp_path}/cert\nkeyfile {tmp_path}/key\npassword_file {tmp_path}/logins"
    with LocalBroker(tmp_path, listener_config) as broker:
        login = {"username": "door", "password_file": tmp_path / "secret", "ca_file": tmp_path / "cert"}
        settings = build_settings(mqtt={"url": f"mqtts://127.0.0.1:{broker.port}"} | login | mqtt_overrides)
        report = format_results(*check_broker(settings.mqtt))
    assert expected_text in report
    assert "s3cr3t" not in report


@pytest.mark.parametrize(
    ("state", "expected_prefix"),
    [
        (BoardState(None, None, None), "ok board Pi, temperature unknown, power unknown"),
        (BoardState(55, False, False), "ok board Pi, 55 °C, power good"),
        (BoardState(77, False, False), "warn board Pi, 77 °C, close to throttling; fit"),
        (BoardState(82, True, False), "warn board Pi, 82 °C, throttled; fit"),
        (BoardState(55, True, True), "FAIL board Pi, 55 °C, under-voltage; use"),
    ],
)
def test_board_check_follows_sensor_state(state, expected_prefix):
    board = SimpleNamespace(model="Pi", read_state=lambda: state)
    assert format_results(device.check_board(board)).startswith(expected_prefix)


@pytest.mark.parametrize(("is_synchronized", "expected_status"), [(True, "ok"), (False, "warn")])
def test_clock_check_warns_unless_synchronized(is_synchronized, expected_status):
    assert (
        device.check_clock(SimpleNamespace(is_synchronized=lambda: is_synchronized)).status == expected_status
    )


@pytest.mark.parametrize(("free_mb", "expected_status"), [(5, "FAIL"), (100, "warn"), (5000, "ok")])
def test_disk_check_follows_free_space(tmp_path, monkeypatch, free_mb, expected_status):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free_mb * 2**20))
    assert device.check_disk(tmp_path / "not" / "created").status == expected_status


@pytest.mark.parametrize("grey_level", [3, 128])
def test_camera_check_fails_for_uniform_image(tmp_path, grey_level):
    settings = build_settings(camera=create_file_camera(tmp_path, np.full((48, 64, 3), grey_level, np.uint8)))
    assert "FAIL camera its image is dark or blank" in format_results(
        camera.check_camera_directly(settings.camera)
    )


@pytest.mark.camera
def test_camera_check_warns_for_frozen_live_image(tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "SAMPLE_DURATION_S", 0.1)
    with PiHarness(tmp_path, monkeypatch):
        assert "does not change" in camera.check_camera_directly(build_settings().camera).message


@pytest.mark.parametrize(
    ("frame_age_s", "camera_state", "fps", "expected_status"),
    [(0, "ok", 15, "ok"), (0, "ok", 3, "warn"), (0, "frozen", 15, "FAIL"), (None, "starting", 0, "FAIL")],
)
def test_camera_check_uses_status_of_running_service(frame_age_s, camera_state, fps, expected_status):
    status = create_status(frame_age_s, camera=camera_state, fps=fps, uptime_s=60)
    assert camera.check_camera_via_service(status).status == expected_status


def test_camera_check_ignores_frame_rate_just_after_start():
    assert camera.check_camera_via_service(create_status(0, camera="ok", fps=0, uptime_s=0.1)).status == "ok"


@pytest.mark.parametrize(
    ("static_ms", "moving_ms", "expected_status"), [(2, 39, "ok"), (2, 41, "warn"), (41, 60, "FAIL")]
)
def test_frame_cost_check_compares_with_latency_budget(monkeypatch, static_ms, moving_ms, expected_status):
    monkeypatch.setattr(
        frame_cost, "measure_frame_costs", lambda settings: frame_cost.FrameCosts(static_ms, moving_ms)
    )
    assert frame_cost.check_frame_cost(build_settings()).status == expected_status
