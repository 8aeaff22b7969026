"""Identifiers of the board and of the current boot."""

import hashlib
import secrets
from pathlib import Path

ID_DIGIT_COUNT = 8


def read_machine_id(root: Path = Path("/")) -> str:
    """Return a stable hexadecimal ID of this board. It is a hash, so that no serial number is published."""
    network_devices = sorted(root.glob("sys/class/net/*/device"))
    # In order of preference. /etc/machine-id is last because cloning a disk copies it.
    candidate_paths = [
        root / "sys/firmware/devicetree/base/serial-number",
        *(device.with_name("address") for device in network_devices),
        root / "etc/machine-id",
    ]
    hardware_id = next((path.read_bytes() for path in candidate_paths if path.exists()), b"")
    return hashlib.sha256(b"transom" + hardware_id).hexdigest()[:ID_DIGIT_COUNT]


def read_boot_id() -> str:
    """Return a hexadecimal ID that changes at every boot."""
    return Path("/proc/sys/kernel/random/boot_id").read_text()[:ID_DIGIT_COUNT]


def generate_random_id() -> str:
    return secrets.token_hex(ID_DIGIT_COUNT // 2)
