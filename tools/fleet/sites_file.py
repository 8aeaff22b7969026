"""The server's sites file, beside the fleet file."""

from pathlib import Path
from typing import Any

import yaml

from transom.common.config.tree import convert_to_tree, format_tree
from transom.common.config.yaml_loader import parse_document, read_document
from transom.common.fleet.managed_settings import get_value
from transom.tools.fleet.file_editing import add_missing_values
from transom.tools.fleet.fleet_file import FleetFile

SITES_HEADER = "# For `transom serve --sites`. `transom fleet provision` only adds what is missing.\n"


def get_sites_path(fleet: FleetFile) -> Path:
    return fleet.path.with_name("sites.yaml")


def build_sites_document(fleet: FleetFile) -> yaml.Node:
    """Each device's lines are listed as doors, so that the server reports a device that never connects."""
    sites: dict[str, dict[str, Any]] = {}
    for entry in fleet.devices:
        site = sites.setdefault(entry.site, {})
        timezone = get_value(entry.settings, ("device", "timezone"))
        if timezone:
            site.setdefault("timezone", timezone)
        if entry.settings.get("lines"):
            site.setdefault("doors", {})[entry.device] = list(entry.settings["lines"])
    path = get_sites_path(fleet)
    if path.exists():
        return add_missing_values(read_document(path), {"sites": sites}, path)
    return parse_document(SITES_HEADER + format_tree({"sites": sites}), path)


def list_door_warnings(fleet: FleetFile) -> list[str]:
    """The server counts visits only on the listed lines, so a renamed line would lose them."""
    path = get_sites_path(fleet)
    if not path.exists():
        return []
    sites = convert_to_tree(read_document(path), is_literal=True)
    warnings = []
    for entry in fleet.devices:
        line_names = list(entry.settings.get("lines", {}))
        doors = get_value(sites, ("sites", entry.site, "doors", entry.device)) or []
        if any(door not in line_names for door in doors):
            warnings.append(
                f"warning: {path} lists the doors {doors} for {entry.name}, whose lines are {line_names}; "
                "correct it, or the server counts no visits on a renamed line"
            )
    return warnings
