"""Creates the real service in this process, with a fake camera."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from transom.appliance.control.settings_file import SettingsFile
from transom.appliance.service.main_loop import Service
from transom.appliance.service.platform import Platform
from transom.hal.camera.base import Camera

CONFIG_FILE_NAME = "site.yaml"


def write_settings(directory: Path, sections: dict[str, Any]) -> Path:
    """Write `sections` to a configuration file in `directory`, and return its path."""
    directory.mkdir(exist_ok=True)
    config_path = directory / CONFIG_FILE_NAME
    config_path.write_text(json.dumps(sections, default=str))
    return config_path


def create_service(
    create_camera: Callable[[], Camera], config_path: Path, platform: Platform | None = None, **overrides: Any
) -> Service:
    """`overrides` replace fields of `platform`, which defaults to the board's."""
    platform = replace(
        platform or Platform(), open_camera=lambda settings, clock: create_camera(), **overrides
    )
    return Service(SettingsFile(config_path, ()), platform)
