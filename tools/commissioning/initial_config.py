"""`transom init`: writes the initial configuration file."""

import logging
import re
import socket
from pathlib import Path
from typing import Any

from transom.appliance.settings.load import decode_settings
from transom.appliance.settings.requirements import SERVICE_REQUIREMENTS
from transom.common.config.yaml_loader import parse_document
from transom.common.errors import SettingsError, TransomError
from transom.common.files import replace_file
from transom.hal.board import Board
from transom.tools.commissioning.drafts import format_draft, strip_source_locations

NAMED_SOURCES = ("picamera", "jetson", "usb")
NUMBERED_SOURCE_PATTERN = re.compile(r"(picamera|jetson):([0-9]{1,2})")
CONFIG_TEMPLATE = """\
# Transom's settings. After an edit, `transom apply` validates and applies them.
# Points are [x, y], as fractions of the image from its top left. Paths are relative to this file.

# Counts are published under transom/SITE/ID.
{device}
# The source is picamera, jetson, usb, rtsp or file.
{camera}
# How large people appear. `transom preview` or `transom calibrate` measures it.
scene:
  shoulder_width: 0.12

# Crossing to the side of `inside` is "in". `transom preview` lets you drag lines and add zones.
lines:
  door:
    points: [[0, 0.5], [1, 0.5]]
    inside: [0.5, 0.2]

# The MQTT broker. Without one, messages are queued on this device.
{mqtt}\
#  username: {username}
#  password_file: mqtt.secret
#  ca_file: ca.crt
"""
MQTT_EXAMPLE = "#mqtt:\n#  url: mqtts://broker.example:8883\n"

log = logging.getLogger(__name__)


def write_initial_config(
    config_path: Path,
    *,
    site: str,
    device_id: str | None,
    timezone: str | None,
    camera_source: str | None,
    mqtt_url: str | None,
) -> None:
    """Write a commented configuration. A missing `device_id`, `timezone` or `camera_source` is detected.

    Raises:
        TransomError: The file exists, or an argument is invalid. Nothing is written.
    """
    if config_path.exists():
        raise TransomError(
            f"{config_path} exists already; edit it and run `transom apply`, or name another --config"
        )
    device = {
        "site": site,
        "id": device_id or socket.gethostname(),
        "timezone": timezone or read_system_timezone(),
    }
    camera = _build_camera_section(camera_source or detect_camera_source(Board()))
    # A line break in a name would end the comment that contains the username.
    username = "/".join(" ".join(device[key].split()) for key in ("site", "id"))
    text = CONFIG_TEMPLATE.format(
        device=format_draft({"device": device}),
        camera=format_draft({"camera": camera}),
        mqtt=format_draft({"mqtt": {"url": mqtt_url}}) if mqtt_url else MQTT_EXAMPLE,
        username=username,
    )
    try:
        decode_settings(parse_document(text, config_path), config_path, SERVICE_REQUIREMENTS)
    except SettingsError as error:
        raise SettingsError(f"{strip_source_locations(error, config_path)}\nnothing was written") from None
    config_path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(config_path, text.encode())
    if not timezone:
        log.warning(
            "device.timezone is %s, from this system; correct it if the site is in another zone.",
            device["timezone"],
        )


def detect_camera_source(board: Board) -> str:
    model = (board.model or "").lower()
    if "raspberry" in model:
        return "picamera"
    if "jetson" in model:
        return "jetson"
    return "usb"


def read_system_timezone(localtime_path: Path = Path("/etc/localtime")) -> str:
    """Return the zone that `localtime_path` links to, or "UTC" if it is not a link into zoneinfo."""
    if not localtime_path.is_symlink():
        return "UTC"
    _, _, zone_name = str(localtime_path.readlink()).partition("zoneinfo/")
    return zone_name or "UTC"


def _build_camera_section(source: str) -> dict[str, Any]:
    if source.lower() in NAMED_SOURCES:
        return {"source": source.lower()}
    if match := NUMBERED_SOURCE_PATTERN.fullmatch(source.lower()):
        return {"source": match[1], "number": int(match[2])}
    if "://" in source:
        return {"source": "rtsp", "url": source}
    if source.startswith("/dev/"):
        return {"source": "usb", "device": source}
    if not Path(source).exists():
        # The value is not quoted, because a mistyped URL may contain a password.
        raise TransomError(
            f"--camera takes {', '.join(NAMED_SOURCES)}, /dev/videoN, an rtsp:// address "
            "or a recording that exists"
        )
    return {"source": "file", "path": str(Path(source).absolute()), "loop": True}
