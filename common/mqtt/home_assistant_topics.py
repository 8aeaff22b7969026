"""The topics of Home Assistant's MQTT discovery, for the device and for the broker's access list."""

BIRTH_TOPIC = "homeassistant/status"


def hash_names(*names: str) -> str:
    """Return an identifier for `names`, which may contain characters that Home Assistant does not allow."""
    import hashlib  # Imported here because it loads OpenSSL, which a replay does not need.

    return hashlib.sha256("/".join(names).encode()).hexdigest()[:12]


def format_device_key(site: str, device: str) -> str:
    return f"transom_{hash_names(site, device)}"


def format_discovery_topic(site: str, device: str) -> str:
    return f"homeassistant/device/{format_device_key(site, device)}/config"
