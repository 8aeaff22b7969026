"""The appliance's frame pipeline, on frames that the caller supplies."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.pipeline.frame_pipeline import FramePipeline
from transom.appliance.settings.load import load_settings, settings_from_dict
from transom.appliance.settings.schema import Settings
from transom.common.errors import SettingsError
from transom.common.protocol.events import Event
from transom.hal.camera.base import Capture, FrameRateLimiter
from transom.hal.camera.recording import MAX_DURATION_S
from transom.hal.camera.time_ranges import MAX_FRAME_INTERVAL_S, LowFrameRateTracker
from transom.library.arrays import convert_image, get_image_size
from transom.library.options import convert_argument

MAX_TIME_S = 1e10
Time = Annotated[float, msgspec.Meta(ge=0, le=MAX_TIME_S)]


class PeopleCounter:
    """Counts the people in one video, and gives the events that `transom replay` gives for it.

    It opens no camera, connects to no broker and stores no state.

    Args:
        config: The path of a configuration file, or a dictionary with the same structure.

    Raises:
        TypeError: `config` is neither a path nor a dictionary.
        ValueError: The configuration is unreadable or invalid. The message names each key and its fix.
    """

    def __init__(self, config: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        self._settings = _load_config(config)
        self._rate_limiter = FrameRateLimiter(self._settings.camera.fps)
        self._low_frame_rate = LowFrameRateTracker()
        self._pipeline: FramePipeline | None = None
        self._previous_t: float | None = None
        self._is_finished = False

    def process_frame(self, image: NDArray[np.uint8], t: float) -> list[dict[str, Any]]:
        """Return the events that this frame confirms, each in the format of docs/messages.md.

        Frames in excess of `camera.fps` are skipped.

        Args:
            image: A BGR or grey frame, of the same size as the first.
            t: Its capture time in seconds, greater than that of the previous frame.

        Raises:
            TypeError: `image` is not a uint8 array.
            ValueError: The shape of `image` or the value of `t` is invalid, or `finish` has been called.
        """
        if self._is_finished:
            raise ValueError("process_frame was called after finish; create a new PeopleCounter")
        pixels = convert_image(image, self._pipeline.view.size if self._pipeline else None)
        t = self._convert_time(t)
        if self._pipeline is None:
            self._pipeline = create_pipeline(self._settings, get_image_size(pixels))
        self._previous_t = t
        if not self._rate_limiter.accept_frame(t):
            return []
        self._low_frame_rate.add_frame(t)
        return _convert_events(self._pipeline.process_frame(Capture(t, pixels, arrival_time_s=t)))

    def finish(self) -> list[dict[str, Any]]:
        """End all tracks and intervals, and return the remaining events. A second call returns none.

        Issues a `RuntimeWarning` if the frame rate was too low for counting.
        """
        pipeline = self._pipeline
        self._pipeline = None
        self._is_finished = True
        if pipeline is None:
            return []
        self._low_frame_rate.end_run()
        if self._low_frame_rate.ranges.range_count:
            message = (
                f"t advanced by more than {MAX_FRAME_INTERVAL_S:g} s per frame for "
                f"{self._low_frame_rate.ranges}, so counts can be too low; t must be in seconds"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return _convert_events(pipeline.finish())

    def _convert_time(self, t: float) -> float:
        time_s: float = convert_argument("t", t, Time)
        if self._previous_t is not None and not 0 < time_s - self._previous_t <= MAX_DURATION_S:
            raise ValueError(
                f"t must be greater than the previous frame's, {self._previous_t}, "
                f"by at most {MAX_DURATION_S} s, got {time_s}"
            )
        return time_s


def _load_config(config: str | os.PathLike[str] | Mapping[str, Any]) -> Settings:
    try:
        if isinstance(config, Mapping):
            return settings_from_dict(dict(config), Path("config"))
        if isinstance(config, str | os.PathLike):
            return load_settings(Path(config))
    except SettingsError as error:
        raise ValueError(str(error)) from None
    raise TypeError(f"config must be a path or a dictionary, got {type(config).__name__}")


def _convert_events(events: list[Event]) -> list[dict[str, Any]]:
    # Through JSON, so that tuples become lists as they do for a reader of the messages.
    dictionaries: list[dict[str, Any]] = msgspec.json.decode(msgspec.json.encode(events))
    return dictionaries
