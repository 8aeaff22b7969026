import tarfile

import pytest

from transom.appliance.settings.load import load_settings
from transom.common.errors import TransomError
from transom.common.fleet.managed_settings import compute_settings_digest
from transom.server.aggregation.sites import load_sites
from transom.tools.fleet.device_table import DeviceRow, read_device_table
from transom.tools.fleet.fleet_file import load_fleet_file
from transom.tools.fleet.provision import NewFleetOptions, provision_fleet

TABLE = (
    "site,door,timezone,group\nhigh street,front,Europe/Berlin,north\nhigh street,back,,\nmall,front,UTC,\n"
)
EXPECTED_ROWS = [
    DeviceRow("high street", "front", "Europe/Berlin", "north"),
    DeviceRow("high street", "back", "Europe/Berlin", ""),
    DeviceRow("mall", "front", "UTC", ""),
]


def provision(directory, table=TABLE):
    (directory / "doors.csv").write_text(table)
    (directory / "authority.pem").write_text("certificate")
    options = NewFleetOptions("mqtts://broker.test", "https://server.test", directory / "authority.pem")
    return provision_fleet(directory / "fleet/fleet.yaml", directory / "doors.csv", options)


def read_files(directory):
    return {path: path.read_bytes() for path in (directory / "fleet").rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "content",
    [
        TABLE.encode(),
        TABLE.upper().replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        f"Doors of the chain\n\n{TABLE}\n,,,\n# checked".replace(",", "\t").encode("utf-16"),
        TABLE.replace("site,door,timezone", "Shop name,Entrance,Time zone (IANA)").encode(),
        TABLE.replace("high street,back", '",back').encode(),
    ],
)
def test_table_gives_same_devices_however_it_is_saved(tmp_path, content):
    (tmp_path / "doors.csv").write_bytes(content)
    assert read_device_table(tmp_path / "doors.csv") == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("row", "expected_error"),
    [
        ("Mall,Front,,", "mall/front is listed twice"),
        ("mall,side,Europe/Paris,", "already has the time zone UTC"),
        ("dock,side,Paris,", "use a name like Europe/Paris"),
        (",side,,", "the site is empty"),
        ("mall,+,,", "not a valid device"),
        ("../mall,side,,", "not a valid site"),
        ('mall,"side\ntopic readwrite #",,', "not a valid device"),
    ],
)
def test_invalid_row_is_named_and_nothing_is_written(tmp_path, row, expected_error):
    with pytest.raises(TransomError, match=f"doors.csv:5: .*{expected_error}"):
        provision(tmp_path, TABLE + row)
    assert not (tmp_path / "fleet").exists()


def test_bundle_is_complete_and_sites_file_is_valid(tmp_path):
    provision(tmp_path)
    bundle_path = tmp_path / "fleet/bundles/high street/back.tar"
    with tarfile.open(bundle_path) as archive:
        for member in archive:
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    settings = load_settings(tmp_path / "transom.yaml")
    assert (settings.mqtt.username, settings.device.timezone) == ("high street/back", "Europe/Berlin")
    assert settings.mqtt.ca_file.read_text() == "certificate"
    assert len(settings.mqtt.password_file.read_text()) == 48
    assert settings.fleet.public_key == (tmp_path / "fleet/fleet.pub").read_text().strip()
    assert load_sites(tmp_path / "fleet/sites.yaml")["high street"].doors == {
        "front": ("door",),
        "back": ("door",),
    }
    for path in (bundle_path, tmp_path / "fleet/secrets/fleet.key", tmp_path / "fleet/broker/passwords"):
        assert path.stat().st_mode & 0o777 == 0o600


def test_second_run_changes_no_file(tmp_path):
    provision(tmp_path)
    files = read_files(tmp_path)
    provision(tmp_path)
    assert read_files(tmp_path) == files


def test_new_table_adds_devices_and_keeps_secrets_and_edits(tmp_path):
    provision(tmp_path)
    fleet_path = tmp_path / "fleet/fleet.yaml"
    edited_text = fleet_path.read_text() + "  Dock/Gate:  # by hand\n    lines: {door: {count: visits}}\n"
    fleet_path.write_text(edited_text)
    sites_path = tmp_path / "fleet/sites.yaml"
    sites_path.write_text(sites_path.read_text() + "    capacity: 9  # fire rule\n")
    secrets = {path: content for path, content in read_files(tmp_path).items() if "secrets" in path.parts}
    provision(tmp_path, "site,door\ndock,gate\ndock,side")
    assert fleet_path.read_text() == f"{edited_text}  Dock/side: {{}}\n"
    assert secrets.items() < read_files(tmp_path).items()
    assert "capacity: 9  # fire rule" in sites_path.read_text()
    assert "user mall/front\n" in (tmp_path / "fleet/broker/access").read_text()
    assert len(load_fleet_file(fleet_path).devices) == 5


def test_lost_signing_key_is_not_replaced(tmp_path):
    provision(tmp_path)
    (tmp_path / "fleet/secrets/fleet.key").unlink()
    with pytest.raises(TransomError, match="restore it"):
        provision(tmp_path)


def test_renamed_line_that_sites_file_lists_as_door_is_reported(tmp_path):
    assert "warning" not in provision(tmp_path)
    fleet_path = tmp_path / "fleet/fleet.yaml"
    fleet_path.write_text(fleet_path.read_text().replace("door:", "entrance:"))
    assert "['door'] for mall/front, whose lines are ['entrance']" in provision(tmp_path)


def test_equally_configured_devices_have_same_digest(tmp_path):
    provision(tmp_path)
    devices = load_fleet_file(tmp_path / "fleet/fleet.yaml").devices
    front_digest, back_digest, mall_digest = (compute_settings_digest(entry.settings) for entry in devices)
    assert front_digest == back_digest != mall_digest
