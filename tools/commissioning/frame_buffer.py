"""A short in-memory recording that can be replayed several times and is never written to disk."""

from collections.abc import Iterable, Iterator
from itertools import chain

import cv2
import numpy as np

from transom.algorithms.types import Frame, Image
from transom.common.errors import TransomError
from transom.common.units import MIB
from transom.hal.camera.base import Capture
from transom.tools.commissioning.jpeg import encode_jpeg

MAX_WIDTH_PX = 640
MAX_BUFFER_BYTES = 200 * MIB


class FrameBuffer:
    """Stores `captures` as JPEG until `max_duration_s` or `MAX_BUFFER_BYTES` is reached.

    Attributes:
        size: Width and height of the stored images, downscaled to at most `MAX_WIDTH_PX` wide.
        source_width_px: The width before downscaling.
        timestamps: Seconds since the first frame.

    Raises:
        TransomError: `captures` is empty.
    """

    def __init__(self, captures: Iterable[Capture], max_duration_s: float) -> None:
        remaining_captures = iter(captures)
        first_capture = next(remaining_captures, None)
        if first_capture is None:
            raise TransomError("the camera delivered no frame")
        height, width = first_capture.image.shape[:2]
        self.size = (min(width, MAX_WIDTH_PX), round(height * min(MAX_WIDTH_PX / width, 1)))
        self.source_width_px: int = width
        self.timestamps: list[float] = []
        self._jpegs: list[bytes] = []
        stored_bytes = 0
        for capture in chain([first_capture], remaining_captures):
            jpeg = encode_jpeg(Frame(capture.t, capture.image).get_resized(self.size))
            self._jpegs.append(jpeg)
            self.timestamps.append(capture.t - first_capture.t)
            stored_bytes += len(jpeg)
            if self.timestamps[-1] >= max_duration_s or stored_bytes > MAX_BUFFER_BYTES:
                break
        self.duration_s: float | None = self.timestamps[-1]

    def decode_image(self, index: int) -> Image:
        return np.asarray(cv2.imdecode(np.frombuffer(self._jpegs[index], np.uint8), cv2.IMREAD_COLOR))

    def read_captures(self, fps: float) -> Iterator[Capture]:
        """Yield every frame. `fps` is ignored, because the source has already limited the frame rate."""
        for index, t in enumerate(self.timestamps):
            yield Capture(t, self.decode_image(index), arrival_time_s=t)
