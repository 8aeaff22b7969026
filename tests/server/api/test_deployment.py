"""The systemd unit and the Compose file. No test starts a container."""

import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from tests.support.commands import ROOT, require_or_skip
from transom.tools.cli import build_parser
from transom.tools.local_broker import LocalBroker, find_mosquitto

COMPOSE_DIRECTORY = ROOT / "server" / "compose"


@pytest.fixture
def compose_services():
    return yaml.safe_load((COMPOSE_DIRECTORY / "compose.yaml").read_text())["services"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "check", [["verify", "--recursive-errors=no"], ["security", "--offline=true", "--threshold=20"]]
)
def test_unit_passes_systemd_analyze(tmp_path, check):
    require_or_skip(shutil.which("systemd-analyze"), "systemd-analyze")
    path = tmp_path / "transom-server.service"
    text = (ROOT / "systemd" / path.name).read_text()
    path.write_text(text.replace("/opt/transom-server/bin/transom", shutil.which("env")))
    result = subprocess.run(["systemd-analyze", *check, path], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_unit_command_accepts_documented_options():
    unit = (ROOT / "systemd" / "transom-server.service").read_text()
    [command] = re.findall(r"^ExecStart=(.*)", unit, re.MULTILINE)
    [database] = re.findall(r"^Environment=DB=(.*)", unit, re.MULTILINE)
    manual = (ROOT / "docs" / "server.md").read_text()
    [options] = re.findall(r"^OPTIONS=(.*)", manual.replace("\\\n", ""), re.MULTILINE)
    command = command.replace("${DB}", database.replace("%S", "/var/lib")).replace("$OPTIONS", options)
    arguments = build_parser().parse_args(shlex.split(command)[1:])
    assert f"The database is `{arguments.db}`" in manual
    assert f" {arguments.password_file.parent} collector.secret ca.crt" in manual


def test_compose_command_matches_mounts_and_ports(compose_services):
    server = compose_services["server"]
    arguments = build_parser().parse_args(server["command"])
    assert server["ports"] == [f"127.0.0.1:8080:{arguments.listen.port}"]
    assert str(arguments.password_file) == f"/run/secrets/{server['secrets'][0]}"
    assert str(arguments.ca_file) in [volume.split(":")[1] for volume in server["volumes"]]


def test_compose_does_not_publish_database(compose_services):
    assert "ports" not in compose_services["postgres"]


@pytest.mark.broker
def test_compose_broker_configuration_persists_state(tmp_path):
    require_or_skip(find_mosquitto(), "Mosquitto")
    (tmp_path / "conf.d").mkdir()
    config = (COMPOSE_DIRECTORY / "mosquitto.conf").read_text()
    config = config.replace("/etc/mosquitto", str(tmp_path)).replace("/mosquitto/data", str(tmp_path))
    with LocalBroker(tmp_path, config):
        pass
    assert (tmp_path / "mosquitto.db").exists()
