"""The decisions of the install script."""

import fcntl
import shutil
import subprocess

import pytest

from tests.support.commands import ROOT, require_or_skip
from tests.systemd.fake_board import PI_MODEL_PATH

pytestmark = pytest.mark.slow


def test_first_install_starts_the_service_with_a_private_config_directory(installed_board):
    installed_board.assert_only_version("first")
    assert installed_board.config_path.parent.stat().st_mode & 0o7777 == 0o2750


def test_upgrade_preserves_settings_and_counts(installed_board):
    assert installed_board.install_version("second").returncode == 0
    installed_board.assert_only_version("second")
    assert installed_board.config_path.read_text() == "--site high street\n"
    assert installed_board.read_file("var/lib/transom/counts") == "12"


def test_upgrade_skips_apt_when_packages_are_installed(installed_board):
    installed_board.install_version("second")
    assert "apt-get" not in installed_board.read_file("calls")


@pytest.mark.parametrize("version", ["dead", "restarting", "no-broker", "hang-up"])
def test_unhealthy_version_is_rolled_back(installed_board, version):
    result = installed_board.install_version(version)
    assert result.returncode == 1
    assert "The previous version is counting again" in result.stderr
    installed_board.assert_only_version("first")
    assert installed_board.counts_path.read_text() == "12"


def test_upgrade_succeeds_when_the_scene_is_dark(installed_board):
    assert installed_board.install_version("dark").returncode == 0
    installed_board.assert_only_version("dark")


def test_upgrade_succeeds_when_broker_was_already_disconnected(board):
    board.install_version("no-broker 1")
    assert board.install_version("no-broker 2").returncode == 0


def test_rollback_skips_a_release_whose_health_check_was_interrupted(installed_board):
    current_link = installed_board.root / "opt/transom/current"
    unchecked_release = installed_board.root / "opt/transom/releases/unchecked"
    shutil.copytree(current_link, unchecked_release)
    (unchecked_release / "systemd/transom.service").write_text("unchecked")
    current_link.unlink()
    current_link.symlink_to(unchecked_release)
    installed_board.install_version("dead")
    installed_board.assert_only_version("first")


def test_unhealthy_first_install_stays_installed(board):
    result = board.install_version("dead 1")
    assert result.returncode == 1
    assert "transom doctor" in result.stderr
    board.assert_only_version("dead 1")


def test_unhealthy_upgrade_is_kept_only_with_force(board):
    board.install_version("dead 1")
    assert "--force" in board.install_version("dead 2").stderr
    board.assert_only_version("dead 1")
    assert board.install_version("dead 2", "--force").returncode == 1
    board.assert_only_version("dead 2")


@pytest.mark.parametrize(
    ("arguments", "environment", "expected_message"),
    [
        ([], {"IS_OFFLINE": "1"}, "Building"),
        ([], {"USER_ID": "1000"}, "sudo"),
        ([], {"BITS": "32"}, "64-bit"),
        ([], {"FREE_MB": "300"}, "300 MB free"),
        ([], {"IS_PYTHON_TOO_OLD": "1"}, "Python 3.10"),
        (["--site", "other"], {}, "transom apply"),
        (["--purge", "--site"], {}, "usage"),
        (["--sight", "other"], {}, "usage"),
    ],
)
def test_early_failure_does_not_stop_the_service(installed_board, arguments, environment, expected_message):
    result = installed_board.install_version("second", *arguments, **environment)
    assert result.returncode == 1
    assert expected_message in result.stderr
    assert "systemctl" not in installed_board.read_file("calls")
    installed_board.assert_only_version("first")


def test_install_rejects_a_clone_without_symbolic_links(board):
    link = board.clone / "transom/appliance"
    link.unlink()
    link.write_text("../appliance")  # What git writes with core.symlinks=false.
    result = board.install_version("first")
    assert result.returncode == 1
    assert "symbolic links" in result.stderr


def test_rejected_settings_do_not_stop_the_service(installed_board):
    installed_board.config_path.write_text("invalid")
    assert "does not accept the settings" in installed_board.install_version("second").stderr
    assert "systemctl" not in installed_board.read_file("calls")
    installed_board.assert_only_version("first")


def test_concurrent_install_is_rejected(installed_board):
    with (installed_board.root / "run/transom-install.lock").open() as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        assert "another install" in installed_board.install_version("second").stderr


@pytest.mark.parametrize(
    ("board_file", "numpy_version", "expected_package", "expected_constraints"),
    [
        (PI_MODEL_PATH, "1.24.2", "python3-picamera2", ["numpy==1.24.2", "opencv-python-headless<4.12"]),
        (PI_MODEL_PATH, "2.2.4", "python3-picamera2", ["numpy==2.2.4"]),
        ("etc/nv_tegra_release", "1.21.5", "python3-gi", ["numpy<2", "opencv-python-headless<4.12"]),
    ],
)
def test_board_type_selects_packages_and_constraints(
    board, board_file, numpy_version, expected_package, expected_constraints
):
    (board.root / board_file).parent.mkdir(parents=True, exist_ok=True)
    (board.root / board_file).write_text("Raspberry Pi 4 Model B Rev 1.4\0")
    board.install_version("first", NUMPY_VERSION=numpy_version)
    assert expected_package in board.read_file("calls")
    assert board.read_file("opt/transom/current/pins.txt").split() == expected_constraints


def test_uninstall_is_repeatable_and_preserves_counts(installed_board):
    for _ in range(2):
        assert installed_board.run_script("install.sh", "--uninstall").returncode == 0
    assert installed_board.read_file("running") is None
    assert installed_board.read_file("etc/systemd/system/transom.service") is None
    assert not any((installed_board.root / "opt").iterdir())
    assert not any((installed_board.root / "usr/local/bin").iterdir())
    assert installed_board.counts_path.read_text() == "12"


def test_purge_removes_settings_counts_and_user(installed_board):
    (installed_board.root / "run/transom").mkdir()
    assert installed_board.run_script("install.sh", "--purge").returncode == 0
    assert not any(installed_board.root.rglob("transom"))
    assert installed_board.read_file("user") is None


def test_install_omits_picamera2_where_apt_lacks_it(board):
    (board.root / PI_MODEL_PATH).parent.mkdir(parents=True)
    (board.root / PI_MODEL_PATH).write_text("Raspberry Pi 4 Model B Rev 1.4\0")
    assert board.install_version("first", "--camera", "usb", IS_PLAIN_DEBIAN="1").returncode == 0


def test_upgrade_adds_existing_user_to_render_group(installed_board):
    assert installed_board.install_version("second", HAS_RENDER_GROUP="1").returncode == 0
    assert "usermod --append --groups render transom" in installed_board.read_file("calls")


def test_scripts_pass_shellcheck():
    require_or_skip(shutil.which("shellcheck"), "ShellCheck")
    subprocess.run(
        ["shellcheck", "--external-sources", *ROOT.glob("systemd/**/*.sh"), *ROOT.glob("tests/systemd/*.sh")],
        check=True,
    )


def test_agent_is_restarted_only_after_release_is_kept(installed_board):
    installed_board.install_version("dead")
    assert "transom-agent" not in installed_board.read_file("calls")
    installed_board.install_version("second")
    assert "systemctl restart --no-block transom-agent\n" in installed_board.read_file("calls")
    assert "agent --camera %i" in installed_board.read_file("etc/systemd/system/transom-agent@.service")
