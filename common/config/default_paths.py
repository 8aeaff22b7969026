"""The default configuration path. This module has no third-party imports, so `--help` stays fast."""

import os
from pathlib import Path

DEFAULT_CONFIG_PATH = Path("/etc/transom/transom.yaml")
FURTHER_CAMERAS_DIRECTORY = DEFAULT_CONFIG_PATH.with_name("cameras")


def find_unit_name(config_path: Path) -> str:
    """Return the systemd unit that runs with `config_path` on an installed board."""
    directory = config_path.absolute().parent
    return f"transom@{directory.name}" if directory.parent == FURTHER_CAMERAS_DIRECTORY else "transom"


def format_read_error(path: Path, error: OSError) -> str:
    """Return the message for a configuration file that cannot be opened, with a fix if one is known."""
    hint = ""
    if isinstance(error, FileNotFoundError) and path == DEFAULT_CONFIG_PATH:
        hint = "; name the configuration with --config FILE, or create one with `transom init`"
    elif isinstance(error, PermissionError) and not os.access(path.parent, os.X_OK):
        hint = "; use sudo"
    return f"{path}: {error.strerror}{hint}"
