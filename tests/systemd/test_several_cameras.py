"""`install.sh --add-camera` and `--remove-camera`."""

import socket

import pytest

pytestmark = pytest.mark.slow

CONFIG_PATH = "etc/transom/cameras/side/transom.yaml"


@pytest.fixture
def two_camera_board(installed_board):
    result = installed_board.run_script("install.sh", "--add-camera", "side", "--camera", "usb")
    assert result.returncode == 0, result.stderr
    return installed_board


def test_added_camera_has_its_own_name_and_state_and_does_not_restart_the_first(two_camera_board):
    root = two_camera_board.root
    assert two_camera_board.read_file(CONFIG_PATH) == f"--id {socket.gethostname()}-side --camera usb\n"
    assert (root / CONFIG_PATH).with_name("state").resolve() == root / "var/lib/transom-cameras/side"
    assert "systemctl start --no-block transom@side\n" in two_camera_board.read_file("calls")
    assert "systemctl stop" not in two_camera_board.read_file("calls")


def test_upgrade_is_rolled_back_if_one_camera_is_unhealthy(two_camera_board):
    assert "The previous version is counting again" in two_camera_board.install_version("one-camera").stderr
    assert two_camera_board.read_file("calls").count("start --no-block transom transom@side\n") == 2
    assert two_camera_board.read_file("etc/systemd/system/transom@.service").startswith("first")


def test_removed_camera_is_not_upgraded_and_can_be_restored(two_camera_board):
    settings = two_camera_board.read_file(CONFIG_PATH)
    assert two_camera_board.run_script("install.sh", "--remove-camera", "side").returncode == 0
    assert two_camera_board.install_version("second").returncode == 0
    assert "transom@side" not in two_camera_board.read_file("calls")
    assert two_camera_board.run_script("install.sh", "--add-camera", "side").returncode == 0
    assert two_camera_board.read_file(CONFIG_PATH) == settings


def test_purge_removes_every_camera(two_camera_board):
    assert two_camera_board.run_script("install.sh", "--purge").returncode == 0
    assert "disable --quiet --now transom transom@side" in two_camera_board.read_file("calls")
    assert not any(two_camera_board.root.rglob("transom[@-][c.]*"))


def test_invalid_camera_arguments_change_nothing(installed_board):
    for arguments, expected_message in [
        (["--add-camera", "../side", "--camera", "usb"], "is invalid"),
        (["--add-camera", "", "--camera", "usb"], "is invalid"),
        (["--add-camera", "side"], "needs --camera"),
        (["--remove-camera", "side"], "there is no camera"),
    ]:
        assert expected_message in installed_board.run_script("install.sh", *arguments).stderr
    assert not (installed_board.root / "etc/transom/cameras").exists()
