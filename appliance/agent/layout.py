"""The paths and units that systemd/install.sh creates. A camera name of "" is the board's first camera."""

import os
from pathlib import Path
from typing import NamedTuple

from transom.common.config.default_paths import DEFAULT_CONFIG_PATH


class BoardLayout(NamedTuple):
    root: Path = Path("/")

    @classmethod
    def from_environment(cls) -> "BoardLayout":
        return cls(Path(os.environ.get("TRANSOM_ROOT") or "/").resolve())

    @property
    def python_path(self) -> Path:
        return self.root / "usr/bin/python3"

    @property
    def install_lock_path(self) -> Path:
        return self.root / "run/transom-install.lock"

    @property
    def releases_directory(self) -> Path:
        return self.root / "opt/transom/releases"

    @property
    def current_link(self) -> Path:
        """The release that the services run."""
        return self.root / "opt/transom/current"

    @property
    def kept_link(self) -> Path:
        """The last release that passed its trial. The agents run it."""
        return self.root / "opt/transom/kept"

    @property
    def previous_link(self) -> Path:
        """The release before `kept_link`, for a rollback."""
        return self.root / "opt/transom/previous"

    def get_config_path(self, camera: str) -> Path:
        path = self.root / DEFAULT_CONFIG_PATH.relative_to("/")
        return path.parent / "cameras" / camera / path.name if camera else path

    def get_journal_path(self, camera: str) -> Path:
        """It is outside the service's state directory, so the service cannot change it."""
        return self.root / "var/lib/transom-agent" / f"{get_unit_name(camera)}.json"

    def list_cameras(self) -> list[str]:
        first_path = self.get_config_path("")
        return [
            "",
            *sorted(path.parent.name for path in first_path.parent.glob(f"cameras/*/{first_path.name}")),
        ]


def get_unit_name(camera: str) -> str:
    return f"transom@{camera}" if camera else "transom"
