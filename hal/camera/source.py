"""The interface between `LiveCamera` and the driver of one camera type."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

Size = tuple[int, int]
"""Width and height in pixels."""
WhiteBalance = Literal["auto", "incandescent", "fluorescent", "daylight"]

FIRST_FRAME_TIMEOUT_S = 10.0
FRAME_TIMEOUT_S = 2.0


class RawFrame(NamedTuple):
    """A frame that is still in the driver's buffer.

    Attributes:
        timestamp_s: Capture time, on the boot clock or the camera's own clock.
        decode: Returns a BGR image that the caller owns. Callable until the next frame is requested.
    """

    timestamp_s: float
    decode: Callable[[], NDArray[Any]]


class FrameSource(Protocol):
    name: str
    """Identifies the camera in messages. Contains no credentials."""
    remedy: str
    """What the installer can try if the camera delivers no frames."""
    is_on_board: bool
    """Whether the driver runs on this board, so that a process restart or a reboot can recover it."""
    can_reconnect_driver: bool
    """Whether reopening reaches a driver that has restarted. If not, a failed reopening ends the process."""

    def stream_frames(self) -> Generator[RawFrame, None, None]:
        """Open the camera and yield frames until it fails or times out. Always closes the camera."""


@dataclass(frozen=True)
class CaptureOptions:
    """The requested sensor settings. None selects automatic control."""

    size: Size
    fps: float
    exposure_ms: float | None = None
    gain: float | None = None
    white_balance: WhiteBalance = "auto"
    mains_hz: int | None = None


def fit_size(size: Size, max_size: Size) -> Size:
    """Return `size`, scaled down if necessary to fit within `max_size` with the same aspect ratio.

    A scaled size has even sides, which image signal processors require.
    """
    scale = min(max_size[0] / size[0], max_size[1] / size[1])
    if scale >= 1:
        return size
    width, height = (max(round(side * scale) // 2 * 2, 2) for side in size)
    return width, height
