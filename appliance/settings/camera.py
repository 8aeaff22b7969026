"""The `camera` section: the source of frames."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from transom.common.config.camera_fields import Pixels
from transom.common.config.section import ConfigValidationError, Section
from transom.hal.camera.rtsp_address import EXAMPLE_RTSP_URL, RtspAddress

FrameRate = Annotated[
    float, Meta(ge=4, le=240, extra={"hint": "at a lower frame rate, people pass uncounted"})
]
Index = Annotated[int, Meta(ge=0, le=63)]

CSI_SOURCES = ("picamera", "jetson")
MAX_JETSON_GAIN = 16
"""nvarguscamerasrc ignores a higher gain."""
SOURCES_BY_KEY = {
    "path": ("file",),
    "url": ("rtsp",),
    "username": ("rtsp",),
    "password_file": ("rtsp",),
    "device": ("usb",),
    "number": CSI_SOURCES,
    "sensor_mode": ("jetson",),
    "focus_m": ("picamera",),
    "exposure_ms": (*CSI_SOURCES, "usb"),
    "gain": CSI_SOURCES,
    "white_balance": (*CSI_SOURCES, "usb"),
    "mains_hz": CSI_SOURCES,
}
"""The sources that support each source-specific key."""


class CameraSettings(Section, frozen=True):
    source: Annotated[
        Literal["picamera", "jetson", "usb", "rtsp", "file"], Meta(description="The type of camera.")
    ] = "picamera"
    fps: Annotated[FrameRate, Meta(description="Frames per second to process; the rest are skipped.")] = 15
    size: Annotated[
        tuple[Pixels, Pixels],
        Meta(description="A live image is downscaled to fit this width and height, before rotation."),
    ] = (640, 480)
    rotate: Annotated[
        Literal[0, 90, 180, 270], Meta(description="Clockwise rotation in degrees. Replay applies it too.")
    ] = 0
    mirror: Annotated[bool, Meta(description="Flip the image horizontally, after rotation.")] = False

    number: Annotated[Index, Meta(description="`picamera`, `jetson`: the camera's index on the board.")] = 0
    sensor_mode: Annotated[
        Index, Meta(description="`jetson`: the sensor mode. Choose one with the full field of view.")
    ] = 0
    focus_m: Annotated[
        float,
        Meta(
            ge=0.1,
            le=100,
            description="`picamera` with a focus motor: distance to people's heads, in metres.",
        ),
    ] = 2
    exposure_ms: Annotated[
        Annotated[float, Meta(ge=0.1, le=1000)] | None,
        Meta(description="`picamera`, `jetson`, `usb`: a fixed exposure time. Default: automatic."),
    ] = None
    gain: Annotated[
        Annotated[float, Meta(ge=1, le=64)] | None,
        Meta(description="`picamera`, `jetson`: a fixed analogue gain. Default: automatic."),
    ] = None
    white_balance: Annotated[
        Literal["auto", "incandescent", "fluorescent", "daylight"],
        Meta(description="`picamera`, `jetson`, `usb`: fix the white balance to this illuminant."),
    ] = "auto"
    mains_hz: Annotated[
        Literal[50, 60] | None,
        Meta(description="`picamera`, `jetson`: the mains frequency, to suppress lamp flicker."),
    ] = None

    device: Annotated[
        Path, Meta(description="`usb`: the device node. A path in /dev/v4l/by-id survives replugging.")
    ] = Path("/dev/video0")
    url: Annotated[str | None, Meta(description=f"`rtsp`: the stream, as `{EXAMPLE_RTSP_URL}`.")] = None
    username: Annotated[str | None, Meta(description="`rtsp`: the user name for the camera's login.")] = None
    password_file: Annotated[Path | None, Meta(description="`rtsp`: a file with the password.")] = None

    path: Annotated[Path | None, Meta(description="`file`: a video, or a directory of images.")] = None
    loop: Annotated[bool, Meta(description="`file`: restart at the end.")] = False
    lockstep: Annotated[
        bool, Meta(description="`file`: process every frame without waiting, as replay does.")
    ] = False
    folder_fps: Annotated[
        FrameRate | None, Meta(description="The frame rate of a directory of images. Default: `fps`.")
    ] = None

    def __post_init__(self) -> None:
        for key in ("path", "device"):
            # Error messages quote these paths, and a URL may contain a password.
            if "rtsp:/" in str(getattr(self, key)).lower():
                raise ConfigValidationError("a stream goes in `url`, with `source: rtsp`", key)
        if self.source == "file":
            if self.path is None:
                raise ConfigValidationError(
                    "a file camera needs `path`: a video, or a directory of images", "source"
                )
            # A file can substitute for any camera, so that camera's keys are allowed.
            return
        self._check_source_specific_keys()
        if self.source == "rtsp":
            self._check_rtsp_login(self.parse_rtsp_address())
        if self.source == "jetson" and any(length % 2 for length in self.size):
            raise ConfigValidationError(
                f"a Jetson needs an even width and height, got {list(self.size)}", "size"
            )
        if self.source == "jetson" and self.gain and self.gain > MAX_JETSON_GAIN:
            raise ConfigValidationError(
                f"is {self.gain:g}; a Jetson allows at most {MAX_JETSON_GAIN}", "gain"
            )
        if self.exposure_ms and self.exposure_ms > 1000 / self.fps:
            raise ConfigValidationError(
                f"is longer than a frame; use at most {1000 // self.fps:g} at {self.fps:g} fps", "exposure_ms"
            )

    def parse_rtsp_address(self) -> RtspAddress:
        """Return `url` parsed, or raise `ConfigValidationError` if it is missing or invalid."""
        if self.url is None:
            raise ConfigValidationError(f"an RTSP camera needs `url`, as in {EXAMPLE_RTSP_URL}", "source")
        try:
            return RtspAddress.parse(self.url)
        except ValueError as error:
            raise ConfigValidationError(str(error), "url") from None

    def _check_source_specific_keys(self) -> None:
        for field in msgspec.structs.fields(self):
            sources = SOURCES_BY_KEY.get(field.name)
            is_set = getattr(self, field.name) != field.default
            if sources and is_set and self.source not in sources:
                raise ConfigValidationError(
                    f"has no effect on a {self.source} camera; remove it, "
                    f"or set `source` to {' or '.join(sources)}",
                    field.name,
                )

    def _check_rtsp_login(self, address: RtspAddress) -> None:
        if self.username and address.username:
            raise ConfigValidationError("`url` contains a user name too; keep one of them", "username")
        if self.password_file and address.password:
            raise ConfigValidationError("`url` contains a password too; keep one of them", "password_file")
        if self.password_file and not (self.username or address.username):
            raise ConfigValidationError("a password needs a `username`", "password_file")
