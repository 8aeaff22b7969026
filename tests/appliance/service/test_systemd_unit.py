import shutil
import subprocess

import pytest

from tests.support.commands import ROOT, TRANSOM, require_or_skip

pytestmark = pytest.mark.slow

UNIT_TEXT = (ROOT / "systemd" / "transom.service").read_text()
INSTANCE_TEXT = (ROOT / "systemd" / "camera-instance.conf").read_text()
CAMERA_BLOCKING_KEYS = {
    "PrivateDevices",
    "DevicePolicy",
    "DeviceAllow",
    "ProtectClock",
    "PrivateTmp",
    "DynamicUser",
}


@pytest.fixture(params=["transom.service", "transom@side.service"])
def unit_path(tmp_path, request):
    """A copy of the unit whose programs exist on this machine, as `systemd-analyze` requires."""
    require_or_skip(shutil.which("systemd-analyze"), "systemd-analyze")
    text = UNIT_TEXT + (INSTANCE_TEXT if "@" in request.param else "")
    text = text.replace("/opt/transom/current/bin/transom", TRANSOM[0])
    path = tmp_path / request.param
    path.write_text(text.replace("/opt/transom/current", str(ROOT)))
    return path


def test_unit_passes_verification(unit_path):
    result = subprocess.run(
        ["systemd-analyze", "verify", "--recursive-errors=no", unit_path], capture_output=True
    )
    assert (result.returncode, result.stderr) == (0, b"")


def test_unit_exposure_score_is_below_3(unit_path):
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=29", unit_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_unit_allows_camera_access():
    keys = {line.partition("=")[0] for line in UNIT_TEXT.splitlines()}
    assert not keys & CAMERA_BLOCKING_KEYS
    assert "SupplementaryGroups=video" in UNIT_TEXT


@pytest.mark.parametrize("name", ["transom-agent.service", "transom-agent@side.service"])
def test_agent_unit_passes_verification(tmp_path, name):
    require_or_skip(shutil.which("systemd-analyze"), "systemd-analyze")
    file_names = ["transom-agent.service", *(["agent-instance.conf"] if "@" in name else [])]
    text = "".join((ROOT / "systemd" / file_name).read_text() for file_name in file_names)
    (tmp_path / name).write_text(text.replace("/opt/transom/kept/bin/transom", TRANSOM[0]))
    command = ["systemd-analyze", "verify", "--recursive-errors=no", tmp_path / name]
    result = subprocess.run(command, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
