import pytest

from tests.support.commands import write_config
from transom.appliance.settings.load import load_settings
from transom.hal.board import Board
from transom.tools.commissioning.initial_config import detect_camera_source, read_system_timezone


@pytest.mark.parametrize("site", ["no", "010", "Café d'Or", "1e3"])
def test_init_writes_site_name_that_loads_unchanged(tmp_path, run_command, site):
    config_path = tmp_path / "new/transom.yaml"
    assert (
        run_command("init", "--config", config_path, "--site", site, "--camera", "PiCamera").exit_status == 0
    )
    settings = load_settings(config_path)
    assert settings.device.site == site
    assert settings.camera.source == "picamera"
    assert settings.mqtt is None


@pytest.mark.parametrize(
    ("name", "value"),
    [("site", "a/b"), ("timezone", "Mars"), ("mqtt", "mqtt://me:sesame@host"), ("camera", "gone.mp4")],
)
def test_init_writes_nothing_for_invalid_option(tmp_path, run_command, name, value):
    result = run_command("init", "--config", tmp_path / "transom.yaml", f"--{name}", value)
    assert result.exit_status != 0
    assert name in result.stderr
    assert "sesame" not in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [(), ("--mqtt", "mqtts://broker.example:8883")])
def test_commented_username_is_site_slash_id(tmp_path, run_command, options):
    config_path = tmp_path / "transom.yaml"
    run_command("init", "--config", config_path, "--site", "high street", "--id", "front", *options)
    config_path.write_text(config_path.read_text().replace("#mqtt", "mqtt").replace("#  ", "  "))
    assert load_settings(config_path).mqtt.username == "high street/front"


def test_init_does_not_replace_existing_file(tmp_path, run_command):
    config_path = write_config(tmp_path)
    original_content = config_path.read_text()
    assert run_command("init", "--config", config_path).exit_status == 1
    assert config_path.read_text() == original_content


@pytest.mark.parametrize(
    ("model", "expected_source"),
    [("Raspberry Pi 5 Model B", "picamera"), ("NVIDIA Jetson Orin Nano", "jetson"), (None, "usb")],
)
def test_camera_source_follows_board_model(tmp_path, model, expected_source):
    if model:
        model_path = tmp_path / "firmware/devicetree/base/model"
        model_path.parent.mkdir(parents=True)
        model_path.write_text(f"{model}\0")
    assert detect_camera_source(Board(tmp_path)) == expected_source


def test_timezone_is_target_of_localtime_link(tmp_path):
    (tmp_path / "localtime").symlink_to("../usr/share/zoneinfo/Asia/Tokyo")
    assert read_system_timezone(tmp_path / "localtime") == "Asia/Tokyo"


def test_timezone_is_utc_without_localtime_link(tmp_path):
    assert read_system_timezone(tmp_path / "localtime") == "UTC"


@pytest.mark.parametrize(("options", "is_reported"), [((), True), (("--timezone", "Europe/Berlin"), False)])
def test_init_reports_timezone_taken_from_system(tmp_path, run_command, caplog, options, is_reported):
    run_command("init", "--config", tmp_path / "transom.yaml", *options)
    assert ("device.timezone is" in caplog.text) == is_reported


def test_init_selects_the_camera_number_after_a_colon(tmp_path, run_command):
    config_path = tmp_path / "transom.yaml"
    run_command("init", "--config", config_path, "--camera", "jetson:1")
    camera = load_settings(config_path).camera
    assert (camera.source, camera.number) == ("jetson", 1)
