"""Validate a device's configuration file, or the server's sites file."""

import argparse
import sys
from pathlib import Path

from transom.tools.arguments import add_config_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    parser.add_argument("--sites", type=Path, metavar="FILE", help="validate this sites file instead")


def run(arguments: argparse.Namespace) -> int:
    sites_path = arguments.sites or (arguments.config if _is_sites_file(arguments.config) else None)
    if sites_path:
        from transom.server.aggregation.sites import load_sites

        print(f"{sites_path} is valid (sites: {', '.join(load_sites(sites_path))})")
    else:
        _check_device_config(arguments.config)
    return 0


def _is_sites_file(path: Path) -> bool:
    from yaml import MappingNode

    from transom.common.config.yaml_loader import read_document

    root = read_document(path)
    return isinstance(root, MappingNode) and [key.value for key, _ in root.value] == ["sites"]


def _check_device_config(path: Path) -> None:
    from transom.appliance.settings.load import load_settings
    from transom.appliance.settings.requirements import SERVICE_REQUIREMENTS
    from transom.tools.diagnostics.login import find_login_mismatch

    settings = load_settings(path, SERVICE_REQUIREMENTS)
    names_by_section = {
        "lines": list(settings.lines),
        "zones": list(settings.zones),
        "detector": [settings.detector.method.name],
    }
    summary = "; ".join(
        f"{section}: {', '.join(names)}" for section, names in names_by_section.items() if names
    )
    print(f"{path} is valid ({summary})")
    if mismatch := find_login_mismatch(settings):
        print(f"warning: {mismatch}", file=sys.stderr)
