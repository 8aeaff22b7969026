"""A network camera, read over RTSP."""

import time
from collections.abc import Generator
from functools import partial

from transom.hal.camera.base import CameraError
from transom.hal.camera.rtsp_address import RtspAddress
from transom.hal.camera.source import FIRST_FRAME_TIMEOUT_S, FRAME_TIMEOUT_S, RawFrame

RTSP_OPTIONS = {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}


class RtspSource:
    """A `FrameSource` for the stream at `address`."""

    remedy = "check its power and network cable"
    is_on_board = False
    can_reconnect_driver = True

    def __init__(self, address: RtspAddress) -> None:
        self.name = f"RTSP camera {address}"
        self._address = address

    def stream_frames(self) -> Generator[RawFrame, None, None]:
        # Imported here, so that a service with a local camera does not load FFmpeg.
        import av

        # The text of PyAV's exceptions contains the URL with its password. Only `strerror` is safe to show.
        try:
            yield from self._decode_stream()
        except av.ExitError:  # The timeout has expired.
            return
        except (av.HTTPClientError, av.HTTPServerError) as error:
            raise CameraError(
                f"rejected the request ({error.strerror}); check the user name, the password "
                "and the path in `camera.url`"
            ) from None
        except av.FFmpegError as error:
            raise CameraError(
                f"connection failed ({error.strerror}); {self.remedy}, and `camera.url`"
            ) from None

    def _decode_stream(self) -> Generator[RawFrame, None, None]:
        from transom.hal.camera import ffmpeg

        url = self._address.build_secret_url()
        with ffmpeg.open_input(url, RTSP_OPTIONS, (FIRST_FRAME_TIMEOUT_S, FRAME_TIMEOUT_S)) as container:
            stream = ffmpeg.select_video_stream(container)
            if stream is None:
                raise CameraError("sends no video in a supported codec; check the path in `camera.url`")
            converter = ffmpeg.FrameConverter(stream)
            deadline_s = time.monotonic() + FIRST_FRAME_TIMEOUT_S
            for packet in container.demux(stream):
                # After a timeout FFmpeg flushes its buffers. Those frames must not count as progress.
                if time.monotonic() > deadline_s:
                    return
                for frame in ffmpeg.decode_packet(packet) or ():
                    yield RawFrame(frame.time or 0.0, partial(converter.convert_frame, frame))
                    deadline_s = time.monotonic() + FRAME_TIMEOUT_S
