import pytest

from transom.hal.board import Board, BoardState

FLAGS_PATH = "devices/platform/soc/soc:firmware/get_throttled"


def make_thermal_zone(index, zone_type, millidegrees):
    directory = f"class/thermal/thermal_zone{index}"
    return {f"{directory}/type": zone_type, f"{directory}/temp": millidegrees}


def make_cooling_device(index, device_type, state):
    directory = f"class/thermal/cooling_device{index}"
    return {f"{directory}/type": device_type, f"{directory}/cur_state": state}


def make_voltage_alarm(value):
    return {"class/hwmon/hwmon1/name": "rpi_volt", "class/hwmon/hwmon1/in0_lcrit_alarm": value}


def write_sysfs(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")


@pytest.mark.parametrize(
    ("files", "temperature_c", "is_throttled", "has_under_voltage"),
    [
        ({}, None, None, None),
        (make_thermal_zone(0, "cpu-thermal", 51540) | {FLAGS_PATH: "0"}, 51.54, False, False),
        ({FLAGS_PATH: "50005"}, None, True, True),
        ({FLAGS_PATH: "50000"}, None, False, False),
        ({FLAGS_PATH: "80008"}, None, True, False),
        (make_thermal_zone(0, "cpu-thermal", 60000) | make_voltage_alarm(0), 60, False, False),
        (make_voltage_alarm(0) | {FLAGS_PATH: "50005"}, None, None, False),
        (make_thermal_zone(0, "cpu-thermal", 60000) | make_voltage_alarm(1), 60, True, True),
        (make_thermal_zone(0, "cpu-thermal", 82000) | make_voltage_alarm(0), 82, True, False),
        (
            make_thermal_zone(0, "CPU-therm", 45000)
            | make_thermal_zone(1, "PMIC-Die", 100000)
            | make_thermal_zone(2, "soc0", 47000),
            47,
            None,
            None,
        ),
        (
            make_cooling_device(0, "cpufreq-cpu0", 2) | make_cooling_device(1, "cpufreq-cpu4", 0),
            None,
            True,
            None,
        ),
        (make_cooling_device(0, "cpufreq-cpu0", 0) | make_cooling_device(1, "pwm-fan", 3), None, False, None),
        (
            make_thermal_zone(0, "cpu-thermal", -256000)
            | make_thermal_zone(1, "soc", "")
            | {FLAGS_PATH: "?"},
            None,
            None,
            None,
        ),
    ],
)
def test_read_state_reports_valid_sensors_and_none_otherwise(
    tmp_path, files, temperature_c, is_throttled, has_under_voltage
):
    write_sysfs(tmp_path, files)
    assert Board(tmp_path).read_state() == BoardState(temperature_c, is_throttled, has_under_voltage)


def test_model_is_none_without_device_tree(tmp_path):
    assert Board(tmp_path).model is None


def test_model_is_read_from_device_tree(tmp_path):
    write_sysfs(tmp_path, {"firmware/devicetree/base/model": "Raspberry Pi 5 Model B Rev 1.0\0"})
    assert Board(tmp_path).model == "Raspberry Pi 5 Model B Rev 1.0"


def test_read_state_finds_sensor_whose_driver_loads_late(tmp_path):
    board = Board(tmp_path)
    write_sysfs(tmp_path, make_voltage_alarm(1))
    assert board.read_state().has_under_voltage
