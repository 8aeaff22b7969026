"""Reads the CSV of sites and doors."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from transom.common.config.section import NAME_HINT, ConfigValidationError
from transom.common.config.timezone import normalize_timezone
from transom.common.spreadsheet import (
    MAX_TITLE_ROWS,
    SEPARATORS,
    Row,
    TableError,
    decode_table,
    parse_rows,
    replace_ditto_marks,
)
from transom.common.units import MIB
from transom.tools.fleet.fleet_file import is_valid_name

MAX_FILE_BYTES = MIB
MAX_DEVICES = 1000
HEADERS_BY_ROLE = {
    "site": ("site", "shop", "store", "branch", "location"),
    "device": ("device", "door", "entrance", "counter"),
    "timezone": ("timezone", "time zone", "tz"),
    "group": ("group", "groups"),
}
REQUIRED_ROLES = {"site", "device"}


class DeviceRow(NamedTuple):
    """Names are in lower case. An optional value that the row lacks is ""."""

    site: str
    device: str
    timezone: str
    group: str


class _Header(NamedTuple):
    row: Row
    separator: str
    indices_by_role: dict[str, int]


def read_device_table(path: Path) -> list[DeviceRow]:
    """Raises `TransomError` with the line number, if the table is invalid."""
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    try:
        text = decode_table(content, MAX_FILE_BYTES)
        return _parse_devices(text, _find_header(text))
    except TableError as error:
        raise error.add_file_name(str(path)) from None


def _find_header(text: str) -> _Header:
    candidates = [
        _Header(row, separator, _find_columns(row))
        for separator in SEPARATORS
        for row in islice(parse_rows(text, separator), MAX_TITLE_ROWS)
    ]
    headers = [header for header in candidates if header.indices_by_role.keys() >= REQUIRED_ROLES]
    if not headers:
        raise TableError(
            "no header found; it needs the columns `site` and `door`, and may have `timezone` and `group`"
        )
    return max(headers, key=lambda header: len(header.indices_by_role))


def _find_columns(row: Row) -> dict[str, int]:
    names = [_normalize_header(cell) for cell in row.cells]
    indices_by_role = {}
    for role, known_names in HEADERS_BY_ROLE.items():
        matches = [name for name in known_names if name in names]
        if matches:
            indices_by_role[role] = names.index(matches[0])
    return indices_by_role


def _normalize_header(cell: str) -> str:
    words = re.findall(r"[^\W_]+", cell.partition("(")[0])
    return " ".join(word for word in words if word not in ("id", "name"))


def _parse_devices(text: str, header: _Header) -> list[DeviceRow]:
    devices: dict[tuple[str, str], DeviceRow] = {}
    timezones_by_site: dict[str, str] = {}
    cells: dict[str, str] = {}
    for row in parse_rows(text, header.separator):
        if row.number <= header.row.number or row.is_comment or row.is_total or row.cells == header.row.cells:
            continue
        row_cells = {role: row.get_cell(index) for role, index in header.indices_by_role.items()}
        if not any(row_cells.values()):
            continue
        cells = replace_ditto_marks(row_cells, cells)
        device = _parse_device(cells, row.number)
        if (device.site, device.device) in devices:
            raise TableError(f"{device.site}/{device.device} is listed twice", row.number)
        if device.timezone and timezones_by_site.setdefault(device.site, device.timezone) != device.timezone:
            raise TableError(
                f"{device.site} already has the time zone {timezones_by_site[device.site]}", row.number
            )
        if len(devices) == MAX_DEVICES:
            raise TableError(f"more than {MAX_DEVICES} devices; split the fleet", row.number)
        devices[device.site, device.device] = device
    if not devices:
        raise TableError("there is no row below the header")
    return [device._replace(timezone=timezones_by_site.get(device.site, "")) for device in devices.values()]


def _parse_device(cells: dict[str, str], row_number: int) -> DeviceRow:
    for role in ("site", "device", "group"):
        name = cells.get(role, "")
        if not name and role in REQUIRED_ROLES:
            raise TableError(f"the {role} is empty; fill it in, or start a note with #", row_number)
        if name and not is_valid_name(name):
            raise TableError(f"{name[:100]!r} is not a valid {role}; {NAME_HINT['hint']}", row_number)
    try:
        timezone = normalize_timezone(cells["timezone"]) if cells.get("timezone") else ""
    except ConfigValidationError as error:
        raise TableError(str(error), row_number) from None
    return DeviceRow(cells["site"], cells["device"], timezone, cells.get("group", ""))
