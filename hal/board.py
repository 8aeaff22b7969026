"""Board temperature and power state, read from world-readable sysfs files."""

import time
from pathlib import Path
from typing import NamedTuple

# Jetsons also list thermal zones with a constant reading, such as the PMIC's 100 °C.
CPU_THERMAL_ZONE_PREFIXES = ("cpu", "soc", "x86_pkg_temp")
CPU_COOLING_DEVICE_PREFIXES = ("cpufreq", "thermal-cpufreq")
VALID_MILLIDEGREES = range(-60_000, 150_000)
# Discovery stops after this time, because each scan interns new path strings.
SENSOR_DISCOVERY_DURATION_S = 120.0
PI_THROTTLE_TEMPERATURE_C = 80.0
PI_UNDER_VOLTAGE_MASK = 0b0001
# Frequency capped, throttled, or at the soft temperature limit.
PI_THROTTLED_MASK = 0b1110


class BoardState(NamedTuple):
    """One reading of the sensors. A field is None if the board does not report it."""

    temperature_c: float | None
    is_throttled: bool | None
    has_under_voltage: bool | None


class Board:
    """The sensors of the board.

    Attributes:
        model: The device tree's model name, or None.
    """

    def __init__(self, sysfs: Path = Path("/sys")) -> None:
        self.model = _read_text(sysfs / "firmware/devicetree/base/model") or None
        self._sysfs = sysfs
        self._start_time_s = time.monotonic()
        self._throttle_flags_path = sysfs / "devices/platform/soc/soc:firmware/get_throttled"
        self._sensors = _discover_sensors(sysfs)

    def read_state(self) -> BoardState:
        """Read the sensors. This can block on the firmware, so do not call it in the frame step."""
        if time.monotonic() - self._start_time_s < SENSOR_DISCOVERY_DURATION_S:
            self._sensors = _discover_sensors(self._sysfs)
        temperature_c = self._read_temperature_c()
        voltage_alarms = _read_integers(self._sensors.voltage_alarms)
        # Reading the deprecated flags makes the kernel log a backtrace, so they only replace a missing hwmon.
        flags = None if voltage_alarms else _read_integer(self._throttle_flags_path, base=16)
        if flags is not None:
            return BoardState(
                temperature_c,
                is_throttled=bool(flags & PI_THROTTLED_MASK),
                has_under_voltage=bool(flags & PI_UNDER_VOLTAGE_MASK),
            )
        has_under_voltage = any(voltage_alarms) if voltage_alarms else None
        is_throttled = self._detect_throttling(temperature_c, has_under_voltage)
        return BoardState(temperature_c, is_throttled, has_under_voltage)

    def _read_temperature_c(self) -> float | None:
        readings = _read_integers(self._sensors.temperatures)
        return max((reading / 1000 for reading in readings if reading in VALID_MILLIDEGREES), default=None)

    def _detect_throttling(self, temperature_c: float | None, has_under_voltage: bool | None) -> bool | None:
        if has_under_voltage is not None and temperature_c is not None:
            # The Raspberry Pi firmware throttles in these two cases without notifying the kernel.
            return has_under_voltage or temperature_c >= PI_THROTTLE_TEMPERATURE_C
        cooling_states = _read_integers(self._sensors.cooling_states)
        return any(cooling_states) if cooling_states else None


class _SensorPaths(NamedTuple):
    voltage_alarms: list[Path]
    temperatures: list[Path]
    cooling_states: list[Path]


def _discover_sensors(sysfs: Path) -> _SensorPaths:
    def find_attributes(label_glob: str, label_prefixes: tuple[str, ...], attribute: str) -> list[Path]:
        return [
            label_path.with_name(attribute)
            for label_path in (sysfs / "class").glob(label_glob)
            if _read_text(label_path).lower().startswith(label_prefixes)
        ]

    return _SensorPaths(
        find_attributes("hwmon/*/name", ("rpi_volt",), "in0_lcrit_alarm"),
        find_attributes("thermal/thermal_zone*/type", CPU_THERMAL_ZONE_PREFIXES, "temp"),
        find_attributes("thermal/cooling_device*/type", CPU_COOLING_DEVICE_PREFIXES, "cur_state"),
    )


def _read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace").strip("\0\n ")
    except OSError:
        return ""


def _read_integer(path: Path, base: int = 10) -> int | None:
    try:
        return int(_read_text(path), base)
    except ValueError:
        return None


def _read_integers(paths: list[Path]) -> list[int]:
    """Return the values of the files in `paths` that are readable and hold an integer."""
    return [value for value in map(_read_integer, paths) if value is not None]
