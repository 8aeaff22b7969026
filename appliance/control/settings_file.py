"""The service's configuration file, and the last good copy that it falls back to if the file is invalid."""

import hashlib
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import yaml
from msgspec.structs import replace

from transom.appliance.control.protocol import RunningSettings
from transom.common.config.decoder import resolve_path
from transom.common.config.scalars import normalize_key
from transom.common.config.tree import convert_to_tree
from transom.common.config.yaml_loader import (
    MAX_FILE_BYTES,
    get_document_text,
    is_blank,
    parse_document,
    read_document,
)
from transom.common.errors import SettingsError
from transom.common.files import replace_file
from transom.common.fleet.managed_settings import DIGEST_LENGTH, compute_settings_digest

if TYPE_CHECKING:
    from transom.appliance.settings.load import Requirement
    from transom.appliance.settings.schema import Settings

STATE_DIR_LINE_PATTERN = re.compile(r"^state[-_ ]dir\s*:.*", re.IGNORECASE | re.MULTILINE)
DEFAULT_STATE_DIR = "state"

log = logging.getLogger(__name__)


class _LoadedFile(NamedTuple):
    document: yaml.Node
    settings: "Settings"


def compute_digest(document: yaml.Node) -> str:
    """Return a hash of the text, which shows whether the service has loaded this very file."""
    return hashlib.sha256(get_document_text(document).encode()).hexdigest()[:DIGEST_LENGTH]


def find_state_dir(config_path: Path) -> Path:
    """Return the file's `state_dir` without loading the schema, even if the rest of the file is invalid.

    Raises:
        SettingsError: The file cannot be read.
    """
    root = _parse_for_state_dir(config_path)
    entries = root.value if isinstance(root, yaml.MappingNode) else []
    scalars = {
        normalize_key(key.value): value.value.strip()
        for key, value in entries
        if isinstance(key, yaml.ScalarNode) and isinstance(value, yaml.ScalarNode) and not is_blank(value)
    }
    return resolve_path(scalars.get("state_dir", DEFAULT_STATE_DIR), config_path)


def _parse_for_state_dir(config_path: Path) -> yaml.Node:
    """Parse the whole file or, after a syntax error, only its `state_dir` line."""
    try:
        return read_document(config_path)
    except SettingsError as error:
        try:
            with config_path.open(encoding="utf-8-sig", errors="replace") as file:
                match = STATE_DIR_LINE_PATTERN.search(file.read(MAX_FILE_BYTES))
        except OSError:
            raise error from None
        return parse_document(match[0] if match else "state_dir:", config_path)


def get_last_good_path(config_path: Path, state_dir: Path) -> Path:
    return state_dir / f"last-good-{config_path.name}"


class SettingsFile:
    """Loads the service's settings. After each `load`, call `mark_applied` or `mark_rejected`.

    Attributes:
        running: The settings in use. It is replaced on every change, so any thread may read it.
        settings_digest: Their `compute_settings_digest`, or None before any are in use.
    """

    def __init__(self, path: Path, requirements: "Sequence[Requirement]") -> None:
        self.running = RunningSettings(str(path.absolute()), digest="", error="", rejection_count=0)
        self.settings_digest: str | None = None
        self._path = path
        self._requirements = requirements
        self._pending: _LoadedFile | None = None

    def load(self) -> "Settings":
        """Return the file's settings, or raise `SettingsError`."""
        self._pending = self._read_file(self._path)
        return self._pending.settings

    def load_with_fallback(self) -> "Settings":
        """Return the file's settings or, if it is invalid, those of the last good copy.

        Raises:
            SettingsError: The file's error, if there is no valid copy either.
        """
        try:
            return self.load()
        except SettingsError as error:
            try:
                # systemd sets STATE_DIRECTORY even if the file is missing or the key is misspelt.
                state_dir = os.environ.get("STATE_DIRECTORY") or find_state_dir(self._path)
                last_good = self._read_file(get_last_good_path(self._path, Path(state_dir)))
            except SettingsError:
                raise error from None
            log.error("%s\ncounting continues with the last good settings", error)
            self._set_running(last_good)
            self.mark_rejected(str(error))
            return last_good.settings

    def mark_applied(self) -> None:
        """Save the pending settings as the last good copy. Does nothing if none are pending."""
        loaded = self._pending
        if loaded is None:
            return
        self._pending = None
        copy_path = get_last_good_path(self._path, loaded.settings.state_dir)
        content = get_document_text(loaded.document).encode()
        try:
            if not copy_path.exists() or copy_path.read_bytes() != content:
                replace_file(copy_path, content, permissions_from=self._path)
        except OSError as error:
            log.warning("%s: %s; the last good settings were not saved", copy_path, error.strerror)
        self._set_running(loaded)

    def mark_rejected(self, reason: str) -> None:
        self._pending = None
        self.running = replace(self.running, error=reason, rejection_count=self.running.rejection_count + 1)

    def _set_running(self, loaded: _LoadedFile) -> None:
        self.settings_digest = compute_settings_digest(convert_to_tree(loaded.document))
        mqtt = loaded.settings.mqtt
        self.running = replace(
            self.running,
            digest=compute_digest(loaded.document),
            error="",
            broker_url=mqtt.url if mqtt else None,
        )

    def _read_file(self, path: Path) -> _LoadedFile:
        """Relative paths in `path` resolve against the configuration file, also for the last good copy."""
        # The schema imports numpy, which `transom status` does not need.
        from transom.appliance.settings.load import decode_settings

        document = read_document(path)
        return _LoadedFile(document, decode_settings(document, self._path, self._requirements))
