"""The service can write its last good copy, and root restores it after a failed change."""

import pytest
import yaml

from transom.appliance.control.settings_file import get_last_good_path
from transom.tools.commissioning.last_good import read_running_content

OWN_KEY = {"fleet": {"public_key": "a" * 64}}
OTHER_KEY = {"fleet": {"public_key": "b" * 64}}
CAMERA = {"camera": {"fps": 10}}


@pytest.fixture
def config_path(tmp_path):
    return tmp_path / "transom.yaml"


@pytest.mark.parametrize(
    ("config_text", "expected_fleet"),
    [(yaml.dump(CAMERA), {}), (yaml.dump(OWN_KEY), OWN_KEY), ("camera: [", OWN_KEY)],
    ids=["not enrolled", "enrolled", "invalid file"],
)
def test_service_cannot_choose_public_key(tmp_path, config_path, config_text, expected_fleet):
    config_path.write_text(config_text)
    get_last_good_path(config_path, tmp_path).write_text(yaml.dump(CAMERA | OTHER_KEY))
    assert yaml.safe_load(read_running_content(config_path, tmp_path, OWN_KEY)) == CAMERA | expected_fleet


def test_symbolic_link_is_not_followed(tmp_path, config_path):
    config_path.write_text(yaml.dump(CAMERA))
    secret_path = tmp_path / "secret.yaml"
    secret_path.write_text("password: secret\n")
    get_last_good_path(config_path, tmp_path).symlink_to(secret_path)
    assert read_running_content(config_path, tmp_path, {}) == config_path.read_bytes()


@pytest.mark.parametrize(
    ("password_file", "expected"),
    [("old.secret", "old.secret"), ("/root/secret", "mqtt.secret"), ("../secret", "mqtt.secret")],
)
def test_service_cannot_choose_password_file_elsewhere(tmp_path, config_path, password_file, expected):
    config_path.write_text(yaml.dump({"mqtt": {"password_file": "mqtt.secret"}}))
    get_last_good_path(config_path, tmp_path).write_text(
        yaml.dump({"mqtt": {"password_file": password_file}})
    )
    restored = yaml.safe_load(read_running_content(config_path, tmp_path, {}))
    assert restored == {"mqtt": {"password_file": expected}}
