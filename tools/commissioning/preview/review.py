"""Compares a layout with the configuration file: its errors, its changes and what follows from them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from transom.appliance.control.settings_file import compute_digest
from transom.appliance.settings.load import decode_settings
from transom.appliance.settings.schema import Settings
from transom.common.config.yaml_loader import read_document
from transom.common.errors import SettingsError
from transom.tools.commissioning.drafts import merge_sections
from transom.tools.commissioning.preview.draft_sections import build_draft_sections
from transom.tools.commissioning.preview.layout import Layout, create_layout
from transom.tools.commissioning.preview.layout_check import FieldError, check_layout
from transom.tools.commissioning.settings_diff import diff_settings


class Review(NamedTuple):
    """All but `errors` describe the valid part of the layout."""

    base_digest: str
    """Of the configuration file that the layout was compared with."""
    errors: list[FieldError]
    valid_layout: Layout
    sections: dict[str, Any]
    settings: Settings
    changes: list[str]
    notes: list[str]


def review_layout(layout: Layout, config_path: Path) -> Review:
    """Raises `SettingsError` only if the configuration file itself is invalid."""
    document = read_document(config_path)
    configured = decode_settings(document, config_path)
    valid_layout, errors = check_layout(layout, configured)
    try:
        if all(shape.kind == "mask" for shape in valid_layout.shapes):
            raise SettingsError("nothing is counted; add a line or a zone")
        settings = merge_sections(build_draft_sections(valid_layout, configured), config_path).settings
    except SettingsError as error:
        # The error of a field is often the cause of this one.
        errors = errors or [FieldError("layout", str(error))]
        valid_layout = create_layout(configured)
        settings = configured
    return Review(
        base_digest=compute_digest(document),
        errors=errors,
        valid_layout=valid_layout,
        sections=build_draft_sections(valid_layout, configured),
        settings=settings,
        changes=[str(change) for change in diff_settings(configured, settings)],
        notes=list(_describe_consequences(valid_layout, configured, settings)),
    )


def _describe_consequences(layout: Layout, configured: Settings, settings: Settings) -> Iterator[str]:
    for shape in layout.shapes:
        old_name = shape.original_name
        if old_name is None or old_name == shape.name:
            continue
        if shape.kind == "zone":
            history = "Its stored visits stay under the old name."
        elif old_name in settings.lines:
            history = f"Its totals so far stay with the line that is now called `{old_name}`."
        else:
            history = "Its totals and its occupancy areas continue."
        yield (
            f"`{old_name}` becomes `{shape.name}`. {history} "
            "MQTT messages and Home Assistant sensors will have the new name."
        )
    for name in sorted(configured.occupancy.keys() - settings.occupancy.keys()):
        yield f"The occupancy area `{name}` is removed, because none of its lines remains."
