"""Loads validated, immutable settings from a file, a parsed document or a dictionary."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from yaml import Node

from transom.appliance.settings.schema import Settings
from transom.common.config.decoder import ConfigDecoder
from transom.common.config.section import ConfigValidationError
from transom.common.config.yaml_loader import parse_document, read_document
from transom.common.errors import SettingsError

Requirement = Callable[[Settings], None]
"""A command's additional validation. It raises `ConfigValidationError` with the key's full path."""


def load_settings(path: Path, requirements: Iterable[Requirement] = ()) -> Settings:
    """Return the settings in the file at `path`.

    Raises:
        SettingsError: The file is unreadable or invalid, or fails one of `requirements`.
    """
    return decode_settings(read_document(path), path, requirements)


def decode_settings(root: Node, path: Path, requirements: Iterable[Requirement] = ()) -> Settings:
    """Decode `root` as the content of the file `path`, which need not exist. See `load_settings`."""
    decoder = ConfigDecoder(path)
    settings = decoder.decode(root, Settings)
    try:
        for requirement in requirements:
            requirement(settings)
    except ConfigValidationError as error:
        raise SettingsError(decoder.format_error(error)) from None
    return settings


def settings_from_dict(content: dict[str, Any], path: Path = Path("settings.yaml")) -> Settings:
    """Decode a dictionary shaped like the YAML file, with the same validation. See `decode_settings`."""
    text = json.dumps(content, default=str, ensure_ascii=False)
    return decode_settings(parse_document(text, path), path)
