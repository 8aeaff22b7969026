"""`transom fleet adopt` and `replace`: both take over the settings that a device reported."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transom.appliance.settings.load import decode_settings
from transom.appliance.settings.requirements import SERVICE_REQUIREMENTS
from transom.common.config.tree import Tree, format_tree
from transom.common.config.yaml_loader import parse_document, read_document
from transom.common.errors import TransomError
from transom.common.fleet.managed_settings import (
    compute_settings_digest,
    replace_managed_settings,
    select_managed_settings,
)
from transom.tools.fleet.credentials import CredentialStore
from transom.tools.fleet.device_bundle import write_device_bundle
from transom.tools.fleet.device_view import DeviceView
from transom.tools.fleet.file_editing import replace_entries, save_document
from transom.tools.fleet.fleet_file import FleetFile, decode_fleet_file
from transom.tools.fleet.formatting import format_differences
from transom.tools.fleet.provision import write_broker_files


def adopt_settings(fleet: FleetFile, views: Sequence[DeviceView]) -> str:
    """Write the settings of each drifted device into its entry in the fleet file, and return a summary."""
    drifted_views = [view for view in views if view.has_drift]
    if not drifted_views:
        return "No device has drift."
    overrides = {}
    lines = []
    for view in drifted_views:
        name = view.entry.name
        groups = {"groups": list(view.entry.groups)} if view.entry.groups else {}
        settings = replace_managed_settings(view.entry.settings, _get_reported_settings(view))
        overrides[name] = groups | compute_patch(view.entry.inherited_settings, settings)
        differences = _list_differences(view.entry.settings, settings)
        lines += [name, *(f"  {line}" for line in differences)]
    document = replace_entries(read_document(fleet.path), "devices", overrides, fleet.path)
    decode_fleet_file(document, fleet.path)
    save_document(fleet.path, document)
    return "\n".join([*lines, f"Saved in {fleet.path}. `transom fleet apply` ends the drift."])


def write_replacement_bundle(fleet: FleetFile, view: DeviceView) -> str:
    """Write a bundle with the device's last settings and a new password, and return a summary."""
    entry = view.entry
    reported = _get_reported_settings(view)
    # Reports are not signed, so the server must not choose where the new password is sent.
    settings = replace_managed_settings(entry.settings, reported | {"mqtt": entry.settings["mqtt"]})
    report_name = Path(f"report of {entry.name}")
    decode_settings(parse_document(format_tree(settings), report_name), report_name, SERVICE_REQUIREMENTS)
    baseline: Tree = {}
    if not view.has_drift:
        baseline["provisioned_digest"] = compute_settings_digest(settings)
    if view.desired:
        serial = view.pending_serials[0] - 1 if view.pending_serials else view.desired.serial
        baseline["provisioned_serial"] = str(serial)
    CredentialStore(fleet.path).renew_password(entry.name)
    write_broker_files(fleet)
    path = write_device_bundle(fleet.path, entry, settings, baseline)
    differences = _list_differences(entry.settings, settings)
    return "\n".join(
        [
            f"{path} has the last settings of {entry.name}, and a new password.",
            *(f"  {line}" for line in differences),
            f"Copy {fleet.path.with_name('broker') / 'passwords'} to the broker, and restart the broker.",
            f"On the new board, run `sudo systemd/install.sh --bundle {path.name}`.",
        ]
    )


def compute_patch(base: Tree, target: Tree) -> Tree:
    """Return the keys that `merge_nodes` needs to make `base` into `target`. None removes a key."""
    patch: Tree = {name: None for name in base if name not in target}
    for name, value in target.items():
        old_value: Any = base.get(name)
        if isinstance(value, dict) and isinstance(old_value, str):
            old_value = {"method": old_value}
        if isinstance(value, dict) and isinstance(old_value, dict):
            has_same_method = old_value.get("method") == value.get("method")
            removed_values = dict.fromkeys(old_value)
            child = compute_patch(old_value, value) if has_same_method else removed_values | value
            if child or isinstance(base[name], str):
                patch[name] = child
        elif value != old_value:
            patch[name] = value
    return patch


def _list_differences(old: Tree, new: Tree) -> list[str]:
    return format_differences(select_managed_settings(old), select_managed_settings(new))


def _get_reported_settings(view: DeviceView) -> Tree:
    if view.report is None or view.report.settings is None:
        raise TransomError(
            f"{view.entry.name} has reported no readable settings; use its bundle or the fleet file"
        )
    return select_managed_settings(view.report.settings)
