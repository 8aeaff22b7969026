"""Reads track events from the JSON Lines that `transom replay --events` writes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from transom.common.config.scalars import format_suggestion
from transom.common.errors import SettingsError, TransomError
from transom.common.protocol.events import Event
from transom.common.protocol.messages import TRACK_DETAIL_TYPES
from transom.common.units import MIB
from transom.server.db.queries.events import EVENT_DECODERS, StoredEvent
from transom.server.ingest.decoder import MAX_TIME_S
from transom.server.multicamera.plan import SitePlan

MAX_LINE_LENGTH = MIB


class _EventHeader(msgspec.Struct):
    type: str


def read_recordings(
    plan: SitePlan, paths: Sequence[Path], start_times: Mapping[str, float]
) -> list[StoredEvent]:
    """Return the track events of all `paths`. The stem of each path is a camera name, in any case.

    Args:
        start_times: Start of each camera's recording on the common clock. The default is 0.

    Raises:
        SettingsError: A path names no camera or the same camera as another, or a start time has no path.
        TransomError: A line is not an event.
    """
    paths_by_camera = _map_paths_to_cameras(plan, paths)
    start_times = {camera.casefold(): start_time for camera, start_time in start_times.items()}
    for camera in sorted(start_times):
        if camera not in paths_by_camera:
            raise SettingsError(
                f"--began: `{camera}` has no recording; {format_suggestion(camera, paths_by_camera)}"
            )
    events: list[StoredEvent] = []
    for camera, path in paths_by_camera.items():
        events += _read_recording(path, camera, start_times.get(camera, 0))
    return events


def parse_recording(
    lines: Iterable[str], camera: str, start_time: float, source_name: str
) -> Iterator[StoredEvent]:
    """Yield the track events in `lines`, with `start_time` added to their times.

    Raises:
        TransomError: A line is not an event. The message has `source_name` and the line number.
    """
    for line_number, line in enumerate(lines, 1):
        location = f"{source_name}:{line_number}"
        try:
            event = _decode_track_event(line)
        except (msgspec.DecodeError, RecursionError) as error:
            raise TransomError(
                f"{location}: not an event ({error}); "
                "give the UTF-8 file that `transom replay --events` writes"
            ) from None
        if event is None:
            continue
        if abs(event.t) > MAX_TIME_S:
            raise TransomError(f"{location}: `t` must be within {MAX_TIME_S:g} seconds of 0, got {event.t:g}")
        yield StoredEvent(
            device=camera,
            epoch=source_name,
            seq=line_number,
            boot="",
            time=event.t + start_time,
            synced=True,
            event=event,
        )


def _map_paths_to_cameras(plan: SitePlan, paths: Sequence[Path]) -> dict[str, Path]:
    cameras = {name.casefold() for name in plan.cameras}
    paths_by_camera: dict[str, Path] = {}
    for path in paths:
        camera = path.stem.casefold()
        if camera not in cameras:
            raise SettingsError(
                f"{path}: name the file after its camera; {format_suggestion(path.stem, plan.cameras)}"
            )
        if camera in paths_by_camera:
            raise SettingsError(
                f"{path}: {paths_by_camera[camera]} is of the same camera; give one file for each"
            )
        paths_by_camera[camera] = path
    return paths_by_camera


def _read_recording(path: Path, camera: str, start_time: float) -> Iterator[StoredEvent]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = iter(lambda: file.readline(MAX_LINE_LENGTH), "")
        yield from parse_recording(lines, camera, start_time, str(path))


def _decode_track_event(line: str) -> Event | None:
    """Return None for a blank line, and for an event of another type."""
    if not line.strip():
        return None
    event_type = msgspec.json.decode(line, type=_EventHeader).type
    if event_type not in TRACK_DETAIL_TYPES:
        return None
    event: Event = EVENT_DECODERS[event_type].decode(line)
    return event
