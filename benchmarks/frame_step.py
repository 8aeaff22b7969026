"""Runs the pipeline over a whole clip, without load shedding."""

from collections.abc import Iterable
from typing import Any

from transom.algorithms.interfaces import Detector
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.settings.load import settings_from_dict
from transom.common.protocol.events import Event
from transom.hal.camera.base import Capture
from transom.tools.evaluation.labelled_clips import INSIDE_POINT, LINE_NAME, MID_LINE

MID_DOOR = {LINE_NAME: {"points": MID_LINE, "inside": INSIDE_POINT}}
"""A `lines` section with one line across the middle of the image."""


def collect_events(
    sections: dict[str, Any],
    size: tuple[int, int],
    captures: Iterable[Capture],
    detector: Detector | None = None,
) -> list[Event]:
    """Return all events for `captures` under the configuration `sections`."""
    pipeline = create_pipeline(settings_from_dict(sections), size, detector=detector)
    events = []
    for capture in captures:
        events += pipeline.process_frame(capture)
    return events + pipeline.finish()
