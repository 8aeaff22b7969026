"""The client of the control socket."""

import getpass
import math
import os
import socket
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from transom.appliance.control.protocol import (
    INCLUDE_IMAGES_ARGUMENT,
    PROTOCOL_VERSION,
    SOCKET_NAME,
    STREAM_ACTION,
    FrameMessage,
    Reply,
    Request,
    ServiceStatus,
    encode_line,
    open_socket_address,
)
from transom.appliance.control.settings_file import find_state_dir
from transom.common.config.default_paths import find_unit_name
from transom.common.errors import TransomError
from transom.common.protocol.events import ImagePurpose
from transom.common.units import MIB

TIMEOUT_S = 5.0
MAX_REPLY_BYTES = 16 * MIB


class ServiceUnavailableError(TransomError):
    """The service is not running, does not respond, or closed the connection."""


class StreamedFrame(NamedTuple):
    message: FrameMessage
    pixels: bytes
    """Raw pixels in the shape `message.image_shape`. Empty unless images were requested."""


class _Response(NamedTuple):
    result: Any
    reader: BinaryIO


class ServiceClient:
    """Sends requests to the service that runs with the configuration file `config_path`.

    Every method raises `ServiceUnavailableError` if the service cannot be reached, and `TransomError` if
    it rejects the request.
    """

    def __init__(self, config_path: Path) -> None:
        self.state_dir = find_state_dir(config_path)
        self._config_path = config_path

    def send_request(self, action: str, **arguments: Any) -> Any:
        """Run `action` in the service and return its result."""
        with self._open_request(action, arguments) as response:
            return response.result

    def get_status(self) -> ServiceStatus:
        return msgspec.convert(self.send_request("status"), ServiceStatus)

    def stream_frames(
        self, *, image_purpose: ImagePurpose | None, user: str | None = None
    ) -> Generator[StreamedFrame | None, None, None]:
        """Yield each frame that the service processes, and None for each heartbeat without a frame.

        Args:
            image_purpose: For the audit event. With None, the frames have no pixels.
            user: For the audit event. Default: the user who runs this command.
        """
        arguments: dict[str, Any] = {INCLUDE_IMAGES_ARGUMENT: image_purpose is not None}
        if image_purpose:
            arguments |= {"purpose": image_purpose, "user": user or get_user_name()}
        with self._open_request(STREAM_ACTION, arguments) as response:
            while True:
                yield _read_frame(response.reader)

    @contextmanager
    def _open_request(self, action: str, arguments: dict[str, Any]) -> Iterator[_Response]:
        socket_path = self.state_dir / SOCKET_NAME
        unit_name = find_unit_name(self._config_path)
        try:
            with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as reader:
                connection.settimeout(TIMEOUT_S)
                with open_socket_address(self.state_dir) as address:
                    connection.connect(address)
                # At its client limit, the server replies and closes without reading the request.
                with suppress(BrokenPipeError):
                    connection.sendall(encode_line(Request(PROTOCOL_VERSION, action, arguments)))
                reply = msgspec.json.decode(_read_line(reader), type=Reply)
                if reply.error is not None:
                    raise TransomError(reply.error)
                yield _Response(reply.result, reader)
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
            raise ServiceUnavailableError(
                f"the service is not running (nothing listens at {socket_path}); "
                f"start it with `sudo systemctl start {unit_name}` "
                f"or `transom run --config {self._config_path}`"
            ) from None
        except PermissionError:
            raise TransomError(
                f"{socket_path}: only the service's user and root may connect; use sudo"
            ) from None
        except (TimeoutError, BlockingIOError):
            raise ServiceUnavailableError(
                f"the service did not respond within {TIMEOUT_S:g} s; see `journalctl -u {unit_name}`"
            ) from None
        except ConnectionError:
            raise ServiceUnavailableError(
                "the service closed the connection; `transom status` shows whether it is still running"
            ) from None


def get_user_name() -> str:
    """Return the name of the account that runs this command, or that ran sudo."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container can run under a user ID that has no account.
        return str(os.getuid())


def _read_frame(reader: BinaryIO) -> StreamedFrame | None:
    line = _read_line(reader)
    if line.isspace():
        return None
    try:
        message = msgspec.json.decode(line, type=FrameMessage)
    except msgspec.ValidationError:
        # The server ends a stream with an error reply.
        raise TransomError(msgspec.json.decode(line, type=Reply).error) from None
    byte_count = math.prod(message.image_shape) if message.image_shape else 0
    pixels = reader.read(byte_count)
    if len(pixels) < byte_count:
        raise ConnectionResetError
    return StreamedFrame(message, pixels)


def _read_line(reader: BinaryIO) -> bytes:
    line = reader.readline(MAX_REPLY_BYTES)
    if not line.endswith(b"\n"):
        raise ConnectionResetError
    return line
