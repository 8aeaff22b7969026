import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from tests.support.commands import TRANSOM, write_config
from tests.tools.commissioning.doorway import TIMEOUT_S
from transom.appliance.control.protocol import RunningSettings, ServiceStatus
from transom.tools.commissioning.status import format_status, get_exit_status

PRINT_IMPORTS_SCRIPT = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from transom.tools.cli import main
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "forbidden_modules"),
    [
        ("--help", {"numpy", "yaml", "paho"}),
        ("status", {"numpy", "cv2", "paho"}),
        ("check", {"numba", "ai_edge_litert", "scipy"}),
    ],
)
def test_command_does_not_import_unneeded_libraries(live_config, command, forbidden_modules):
    arguments = [sys.executable, "-c", PRINT_IMPORTS_SCRIPT, command, "--config", live_config]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported_modules = set(result.stderr.split())
    assert "argparse" in imported_modules
    assert imported_modules & forbidden_modules == set()


@pytest.mark.slow
def test_status_describes_running_service(live_config, run_command):
    result = run_command("status", "--config", live_config)
    assert result.exit_status == 0
    assert result.stdout.startswith("service   counting")
    assert "broker    none in use" in result.stdout


@pytest.mark.slow
def test_status_json_has_frame_count(live_config, run_command):
    assert json.loads(run_command("status", "--config", live_config, "--json").stdout)["frames"] > 0


@pytest.mark.parametrize("command", ["status", "watch", "preview", "accept-view"])
def test_command_says_how_to_start_stopped_service(tmp_path, run_command, command):
    result = run_command(command, "--config", write_config(tmp_path))
    assert result.exit_status == 1
    assert "systemctl start transom" in result.stderr


@pytest.mark.parametrize("command", ["status", "check", "snapshot"])
def test_command_suggests_config_flag_when_default_file_is_missing(
    tmp_path, monkeypatch, run_command, command
):
    for module in ("transom.common.config.default_paths", "transom.tools.arguments"):
        monkeypatch.setattr(f"{module}.DEFAULT_CONFIG_PATH", tmp_path / "transom.yaml")
    result = run_command(command)
    assert result.exit_status == 2
    assert "--config FILE" in result.stderr


def create_status(*, frame_age_s=0.1, camera="ok", has_usable_image=True, state=None):
    health = {
        "camera": camera,
        "uptime_s": 60,
        "fps": 15,
        "latency_ms_p99": 4,
        "memory_mb": 90,
        "temperature_c": None,
        "throttled": None,
        "synced": True,
        "outbox": "card",
        "backlog": 0,
    }
    settings = RunningSettings("site.yaml", digest="", error="", rejection_count=0)
    return ServiceStatus(1, 900, frame_age_s, settings, state or {}, health, has_usable_image)


@pytest.mark.parametrize(
    ("conditions", "expected_exit_status", "expected_headline"),
    [
        ({}, 0, "counting"),
        ({"frame_age_s": None}, 1, "NOT COUNTING: no frame yet"),
        ({"frame_age_s": 9, "camera": "stalled"}, 1, "NOT COUNTING: no frame for 9 s"),
        ({"camera": "dark"}, 3, "NOT COUNTING: the image is dark"),
        ({"camera": "covered"}, 3, "NOT COUNTING: the lens is covered"),
        ({"camera": "frozen"}, 3, "NOT COUNTING: the image is frozen"),
        ({"camera": "knocked"}, 3, "COUNTS UNRELIABLE: the camera has moved"),
        ({"has_usable_image": False}, 3, "NOT COUNTING: no usable image yet"),
    ],
)
def test_status_succeeds_only_with_usable_camera(
    tmp_path, conditions, expected_exit_status, expected_headline
):
    status = create_status(**conditions)
    assert get_exit_status(status) == expected_exit_status
    assert format_status(status, tmp_path).startswith(f"service   {expected_headline}, up 0:01:00")


def test_status_shows_totals_across_epochs(tmp_path):
    state = {"lines": {"door": {"in": 1, "out": 0}}, "lifetime_lines": {"door": {"in": 41, "out": 39}}}
    assert "counts    door: 41 in, 39 out" in format_status(create_status(state=state), tmp_path)


@pytest.mark.slow
def test_status_wait_fails_for_camera_that_is_dark_from_start(tmp_path, run_command):
    frame_directory = tmp_path / "frames"
    frame_directory.mkdir()
    for grey_level in (2, 3):
        cv2.imwrite(str(frame_directory / f"{grey_level}.bmp"), np.full((48, 64, 3), grey_level, np.uint8))
    config_path = write_config(tmp_path, camera={"source": "file", "path": frame_directory, "loop": True})
    with subprocess.Popen([*TRANSOM, "run", "--config", config_path]) as process:
        try:
            result = run_command("status", "--config", config_path, "--wait", TIMEOUT_S)
        finally:
            process.terminate()
    assert result.exit_status == 3
    assert result.stdout.startswith("service   NOT COUNTING: the image is dark")


@pytest.mark.slow
def test_accept_view_is_supported_by_service(live_config, run_command):
    assert run_command("accept-view", "--config", live_config).exit_status == 0
