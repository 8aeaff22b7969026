"""Formats plans and the fleet's status. Text from devices cannot control the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from transom.common.config.decoder import KeyPath
from transom.common.config.tree import Tree, format_tree
from transom.common.fleet.managed_settings import has_image_ban
from transom.tools.fleet.device_view import DeviceView
from transom.tools.fleet.planning import DeviceChange, Plan

STATUS_HEADERS = ("DEVICE", "AGENT", "VERSION", "DIGEST", "STATE", "NOTE")


def escape_text(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def format_differences(old: Tree | None, new: Tree) -> list[str]:
    """Return one line for each key that differs."""
    if old is None:
        return ["all settings; the device's present ones are unknown"]
    return [escape_text(line) for line in _list_differences((), old, new)]


def format_plan(plan: Plan) -> str:
    """Devices with the same difference are listed together."""
    names_by_lines = defaultdict(list)
    for change in plan.changes:
        names_by_lines[tuple(_describe_change(change))].append(change.view.entry.name)
    blocks = [
        "\n".join([", ".join(names), *(f"  {line}" for line in lines)])
        for lines, names in names_by_lines.items()
    ]
    return "\n".join(blocks) or "No device needs a change."


def describe_status(view: DeviceView) -> dict[str, Any]:
    report = view.report
    state: str = view.record.sync_state if report else "never_seen"
    notes = []
    if state == "in_sync" and view.file_settings != view.settings:
        state = "outdated"
        notes.append("differs from the fleet file")
    if view.record.is_pending and view.desired:
        notes.append(f"waits for {view.desired.change}")
    if report and report.outcome == "failed" and not view.record.is_pending:
        notes.append(report.detail)
    if report and report.has_drift:
        notes.append("changed on the device")
    if report and report.rejection_count:
        notes.append(f"rejected {report.rejection_count} messages; the last: {report.last_rejection}")
    return {
        "device": view.entry.name,
        "agent": "online" if view.record.is_online else "offline",
        "version": report.version if report else None,
        "settings_digest": report.settings_digest if report else None,
        "state": state,
        "note": "; ".join(notes),
    }


def format_status_table(statuses: Sequence[dict[str, Any]]) -> str:
    rows = [list(STATUS_HEADERS)]
    for status in statuses:
        rows.append(["-" if value is None else escape_text(value) for value in status.values()])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _describe_change(change: DeviceChange) -> Iterator[str]:
    view = change.view
    if change.overwrites_drift:
        yield "DRIFT: this undoes a change that was made on the device"
    if change.target.release:
        yield escape_text(f"version: {view.version or 'unknown'} -> {change.target.release.version}")
    if change.target.settings is not None:
        yield from format_differences(view.settings, change.target.settings) or [
            "no difference; this ends the drift"
        ]
        if has_image_ban(change.target.settings) and not has_image_ban(view.entry.settings):
            yield "privacy.forbid_images stays true: only an edit on the device lifts it"


def _list_differences(key: KeyPath, old: Any, new: Any) -> Iterator[str]:
    if old == new:
        return
    if all(value is None or isinstance(value, dict) for value in (old, new)) and (old or new):
        for name in (old or {}) | (new or {}):
            yield from _list_differences((*key, name), (old or {}).get(name), (new or {}).get(name))
    else:
        yield f"{'.'.join(key)}: {_format_value(old)} -> {_format_value(new)}"


def _format_value(value: Any) -> str:
    return "unset" if value is None else format_tree(value, is_flow_style=True)
