import subprocess

import pytest

from tests.support.commands import build_settings, require_or_skip, run_transom, write_config
from transom.appliance.control.protocol import RunningSettings, ServiceStatus
from transom.common.mqtt.access_list import DeviceLogin, format_access_list
from transom.tools.cli import main
from transom.tools.diagnostics.login import check_login_name
from transom.tools.local_broker import LocalBroker, find_mosquitto

DEVICE = {"site": "shop-01", "id": "side"}
URL = "mqtt://localhost"


def check_login(health=None, **mqtt):
    """Return the statuses of the results, with a running service if `health` is given."""
    settings = build_settings(device=DEVICE, mqtt={"url": URL} | mqtt)
    status = ServiceStatus(1, 1, 0, RunningSettings("", "", "", 0), {}, health) if health else None
    return [result.status for result in check_login_name(settings, status)]


@pytest.mark.parametrize(
    ("username", "expected_statuses"),
    [
        ("shop-01/side", []),
        (None, []),
        ("shop-01/front", ["FAIL"]),
        ("shop-02/side", ["FAIL"]),
        ("Shop-01/Side", ["FAIL"]),
        ("side", ["warn"]),
        ("collector", ["warn"]),
    ],
)
def test_login_check_compares_username_with_device_name(username, expected_statuses):
    assert check_login(username=username) == expected_statuses


@pytest.mark.parametrize(
    ("health", "protocol", "expected_statuses"),
    [
        ({"connected": True, "problems": {}}, "5", []),
        ({"connected": True, "problems": {"topic_refused": "Not authorized"}}, "5", ["FAIL"]),
        ({"connected": False, "problems": {}}, "5", ["FAIL"]),
        ({"connected": True, "problems": {}}, "3.1.1", ["FAIL"]),
    ],
)
def test_other_username_passes_only_if_service_is_publishing(health, protocol, expected_statuses):
    assert check_login(health, username="chain/shared", protocol=protocol) == expected_statuses


@pytest.mark.parametrize(("username", "has_warning"), [("shop-01/front", True), ("shop-01/side", False)])
def test_check_warns_about_login_of_another_device(tmp_path, capsys, username, has_warning):
    config_path = write_config(tmp_path, device=DEVICE, mqtt={"url": URL, "username": username})
    assert main(["check", "--config", str(config_path)]) == 0
    assert ("but this device is `shop-01/side`" in capsys.readouterr().err) == has_warning


@pytest.mark.slow
@pytest.mark.broker
def test_doctor_fails_for_valid_login_of_another_device(tmp_path):
    require_or_skip(find_mosquitto(), "Mosquitto")
    subprocess.run(
        ["mosquitto_passwd", "-b", "-c", "logins", "shop-01/front", "s3cr3t"], cwd=tmp_path, check=True
    )
    (tmp_path / "secret").write_text("s3cr3t\n")
    (tmp_path / "access").write_text(format_access_list([DeviceLogin("shop-01", "front")]))
    with LocalBroker(tmp_path, f"password_file {tmp_path}/logins\nacl_file {tmp_path}/access") as broker:
        mqtt = {"url": broker.url, "username": "shop-01/front", "password_file": "secret"}
        camera = {"source": "usb", "device": "absent", "size": [64, 48]}
        result = run_transom(
            "doctor", "--config", write_config(tmp_path, device=DEVICE, mqtt=mqtt, camera=camera)
        )
    assert "ok    broker" in result.stdout
    assert "FAIL  login        mqtt.username is `shop-01/front`" in result.stdout
