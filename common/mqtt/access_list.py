"""Generates Mosquitto's access list, which confines each device to its own topics.

Each device has a `user` block. A `pattern` with `%u` would be shorter, but from Mosquitto 2.1 on, `%u`
matches one topic level and therefore never the username SITE/DEVICE.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from transom.common.config.section import NAME_PATTERN
from transom.common.mqtt.home_assistant_topics import BIRTH_TOPIC, format_discovery_topic
from transom.common.protocol.messages import TOPIC_ROOT

DEVICE_ACCESS_BY_CHANNEL = {
    "events": "write",
    "counts": "write",
    "state": "write",
    "status": "write",
    "health": "readwrite",
    "command": "read",
    "desired": "read",
    "reported": "write",
    "agent": "write",
}
READ_ALL_RULE = f"read {TOPIC_ROOT}/#"
RULES_BY_SERVER_USERNAME = {
    "collector": (
        READ_ALL_RULE,
        f"write {TOPIC_ROOT}/+/+/command",
        f"write {TOPIC_ROOT}/+/+/desired",
        f"write {TOPIC_ROOT}/+/occupancy",
    ),
    "dashboard": (READ_ALL_RULE,),
}
HOME_ASSISTANT_USERNAME = "home-assistant"
HOME_ASSISTANT_RULES = (READ_ALL_RULE, "readwrite homeassistant/#")


class DeviceLogin(NamedTuple):
    site: str
    device: str
    has_home_assistant: bool = False


def format_device_username(site: str, device: str) -> str:
    return f"{site}/{device}"


def format_access_list(devices: Iterable[DeviceLogin]) -> str:
    """Return the content of an `acl_file` for the server's logins and `devices`.

    Raises:
        ValueError: A site or device name is invalid, and could change the meaning of a rule.
    """
    logins = list(devices)
    blocks = [_format_block(username, rules) for username, rules in RULES_BY_SERVER_USERNAME.items()]
    if any(login.has_home_assistant for login in logins):
        blocks.append(_format_block(HOME_ASSISTANT_USERNAME, HOME_ASSISTANT_RULES))
    return "\n".join([*blocks, *map(_format_device_block, logins)])


def _format_device_block(login: DeviceLogin) -> str:
    for name in (login.site, login.device):
        # Mosquitto trims a username, so "door " would give its topics to "door".
        if not re.match(NAME_PATTERN, name) or name != name.strip():
            raise ValueError(f"{name!r} is not a valid site or device name")
    rules = [
        f"{access} {TOPIC_ROOT}/{login.site}/{login.device}/{channel}"
        for channel, access in DEVICE_ACCESS_BY_CHANNEL.items()
    ]
    if login.has_home_assistant:
        rules.append(f"read {BIRTH_TOPIC}")
        rules.append(f"write {format_discovery_topic(login.site, login.device)}")
    return _format_block(format_device_username(login.site, login.device), rules)


def _format_block(username: str, rules: Iterable[str]) -> str:
    return f"user {username}\n" + "".join(f"topic {rule}\n" for rule in rules)
