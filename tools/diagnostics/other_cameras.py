"""Checks that the cameras of one board have different names.

`name_clash` cannot report this, because it compares the boards' hardware IDs.
"""

from collections.abc import Iterator
from pathlib import Path

from transom.appliance.settings.load import load_settings
from transom.appliance.settings.schema import Settings
from transom.common.config.default_paths import DEFAULT_CONFIG_PATH, FURTHER_CAMERAS_DIRECTORY
from transom.common.errors import SettingsError
from transom.tools.diagnostics.result import CheckResult


def check_other_cameras(settings: Settings, config_path: Path) -> Iterator[CheckResult]:
    """Yield a failure for each other installed camera that has the name in `settings`."""
    installed_paths = [DEFAULT_CONFIG_PATH, *FURTHER_CAMERAS_DIRECTORY.glob(f"*/{DEFAULT_CONFIG_PATH.name}")]
    if config_path.absolute() not in installed_paths:
        return
    installed_paths.remove(config_path.absolute())
    for path in installed_paths:
        try:
            device = load_settings(path).device
        except SettingsError:
            continue  # That camera's own doctor reports it.
        if (device.site, device.id) == (settings.device.site, settings.device.id):
            yield CheckResult(
                "FAIL",
                "name",
                f"{path} is also {device.site}/{device.id}; give each camera its own `device.id`",
            )
