"""The scripts that run as root before and after the service."""

import socket
from pathlib import Path

import pytest

from transom.hal.camera.live import EXIT_CAMERA_ABSENT, EXIT_CAMERA_LOST, EXIT_OTHER


@pytest.fixture
def jetson(board):
    (board.root / "etc/nv_tegra_release").touch()
    (board.root / "proc/uptime").write_text("9999.25 100.00\n")
    return board


@pytest.mark.parametrize(
    ("exit_statuses", "uptime_s", "expects_reboot"),
    [
        ([EXIT_CAMERA_LOST, EXIT_CAMERA_ABSENT], 3600, True),
        ([EXIT_CAMERA_LOST, EXIT_CAMERA_ABSENT], 3599, False),
        ([EXIT_CAMERA_LOST, EXIT_CAMERA_LOST], 9999, False),
        ([EXIT_CAMERA_ABSENT, EXIT_CAMERA_ABSENT], 9999, False),
        ([EXIT_CAMERA_LOST, EXIT_OTHER], 9999, False),
    ],
)
def test_recovery_reboots_only_for_a_lost_camera_after_an_hour(
    board, exit_statuses, uptime_s, expects_reboot
):
    (board.root / "proc/uptime").write_text(f"{uptime_s}.25 100.00\n")
    for exit_status in exit_statuses:
        assert board.run_script("recover-camera.sh", EXIT_STATUS=str(exit_status)).returncode == 0
    assert ("reboot" in board.read_file("calls")) == expects_reboot
    assert "restart" not in board.read_file("calls")


def does_recovery_restart_argus(board, exit_status, unit="transom", **environment):
    assert (
        board.run_script("recover-camera.sh", unit, EXIT_STATUS=str(exit_status), **environment).returncode
        == 0
    )
    return "restart nvargus-daemon" in board.read_file("calls")


@pytest.mark.parametrize(("argus_start_us", "expects_restart"), [("100", True), ("300", False)])
def test_recovery_restarts_argus_only_if_it_is_older_than_the_process(
    jetson, argus_start_us, expects_restart
):
    assert (
        does_recovery_restart_argus(jetson, EXIT_CAMERA_LOST, ARGUS_START_US=argus_start_us)
        == expects_restart
    )


def test_absent_camera_restarts_argus_once(jetson):
    assert [does_recovery_restart_argus(jetson, EXIT_CAMERA_ABSENT) for _ in range(2)] == [True, False]


def test_absent_camera_does_not_reboot_after_another_camera_was_lost(jetson):
    does_recovery_restart_argus(jetson, EXIT_CAMERA_LOST)
    does_recovery_restart_argus(jetson, EXIT_CAMERA_ABSENT, "transom@side")
    assert "reboot" not in jetson.read_file("calls")


def test_start_waits_for_udev_and_not_for_argus_on_a_pi(board):
    assert board.run_script("wait-for-camera.sh").returncode == 0
    assert "udevadm settle" in board.read_file("calls")
    assert "sleep" not in board.read_file("calls")


@pytest.mark.parametrize(("is_daemon_running", "expected_sleep_count"), [(True, 0), (False, 30)])
def test_start_waits_for_argus_although_its_socket_file_exists(
    jetson, tmp_path, is_daemon_running, expected_sleep_count
):
    socket_path = tmp_path / "argus_socket"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(socket_path))
        listener.listen()
        if not is_daemon_running:
            listener.close()
        table = Path("/proc/net/unix").read_text(errors="replace").splitlines(keepends=True)
    (jetson.root / "proc/net/unix").write_text("".join(row for row in table if str(tmp_path) in row))
    assert jetson.run_script("wait-for-camera.sh").returncode == 0
    assert jetson.read_file("calls").count("sleep 1") == expected_sleep_count
