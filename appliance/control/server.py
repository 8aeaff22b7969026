"""The server of the control socket, with one thread per client."""

import logging
import os
import signal
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import BoundedSemaphore, Event, Thread
from typing import Any

import msgspec

from transom.appliance.control.frame_broadcaster import FrameBroadcaster
from transom.appliance.control.image_access import AccessRecord, ImageGuard, decode_access_record
from transom.appliance.control.protocol import (
    INCLUDE_IMAGES_ARGUMENT,
    MAX_REQUEST_BYTES,
    PROTOCOL_VERSION,
    REPORT_ACCESS_ACTION,
    SOCKET_NAME,
    STREAM_ACTION,
    Reply,
    Request,
    ServiceStatus,
    encode_line,
    open_socket_address,
)
from transom.appliance.control.settings_file import SettingsFile
from transom.common.errors import TransomError

MAX_CLIENTS = 8
CLIENT_TIMEOUT_S = 10.0
"""A client that neither sends nor reads for this long is disconnected."""
HEARTBEAT_INTERVAL_S = 0.5
"""A stream without frames gets an empty line at this interval, so that each end detects a disconnect."""
ACCEPT_RETRY_DELAY_S = 0.5
SOCKET_MODE = 0o600

Action = Callable[[dict[str, Any]], Any]
"""Maps a request's arguments to its result. It runs on the client's thread, and may raise `TransomError`."""

log = logging.getLogger(__name__)


class ControlServer:
    """Listens for the duration of a `with` block. The caller must hold the lock on `state_dir`.

    Args:
        get_reports: Returns the latest state and health, each None until it exists. It is called on a
            client's thread.
        actions: Handlers by action name, in addition to `status`, `reload` and the frame stream.
        image_guard: Every image that a client receives passes it.
    """

    def __init__(
        self,
        state_dir: Path,
        settings_file: SettingsFile,
        get_reports: Callable[[], tuple[Any, Any]],
        actions: Mapping[str, Action],
        image_guard: ImageGuard,
    ) -> None:
        self.broadcaster = FrameBroadcaster()
        self._state_dir = state_dir
        self._settings_file = settings_file
        self._get_reports = get_reports
        self._image_guard = image_guard
        self._actions: dict[str, Action] = {
            "status": self._get_status,
            "reload": _request_reload,
            REPORT_ACCESS_ACTION: lambda arguments: image_guard.report_access(
                decode_access_record(arguments)
            ),
            **actions,
        }
        self._listener = socket.socket(socket.AF_UNIX)
        self._client_slots = BoundedSemaphore(MAX_CLIENTS)
        self._closed = Event()

    def __enter__(self) -> "ControlServer":
        path = self._state_dir / SOCKET_NAME
        try:
            path.unlink(missing_ok=True)
            with open_socket_address(self._state_dir) as address:
                self._listener.bind(address)
            # Nobody can connect before `listen`, so the mode is restricted in time.
            path.chmod(SOCKET_MODE)
            self._listener.listen(MAX_CLIENTS)
        except OSError as error:
            log.warning(
                "%s: %s; counting continues, but `transom status` cannot connect", path, error.strerror
            )
        else:
            Thread(target=self._accept_clients, name="control", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        with self._listener, suppress(OSError):
            # This interrupts the blocking `accept`.
            self._listener.shutdown(socket.SHUT_RDWR)
            (self._state_dir / SOCKET_NAME).unlink()

    def _accept_clients(self) -> None:
        while not self._closed.is_set():
            try:
                client, _ = self._listener.accept()
            except OSError:
                self._closed.wait(ACCEPT_RETRY_DELAY_S)
                continue
            client.settimeout(CLIENT_TIMEOUT_S)
            if self._client_slots.acquire(blocking=False):
                Thread(target=self._serve_client, args=(client,), name="control client", daemon=True).start()
            else:
                with client, suppress(OSError):
                    reply = Reply(error=f"{MAX_CLIENTS} commands are connected already; stop one")
                    client.sendall(encode_line(reply))

    def _serve_client(self, client: socket.socket) -> None:
        try:
            with client, suppress(OSError):
                try:
                    self._handle_request(client, _read_request(client))
                except TransomError as error:
                    client.sendall(encode_line(Reply(error=str(error))))
        finally:
            self._client_slots.release()

    def _handle_request(self, client: socket.socket, request: Request) -> None:
        if request.action == STREAM_ACTION and request.arguments.get(INCLUDE_IMAGES_ARGUMENT) is True:
            requested = decode_access_record(request.arguments)
            access = AccessRecord(requested.purpose, requested.user)
            with self._image_guard.open_access(access):
                self._stream_frames(client, access)
        elif request.action == STREAM_ACTION:
            self._stream_frames(client, access=None)
        elif request.action in self._actions:
            result = self._actions[request.action](request.arguments)
            client.sendall(encode_line(Reply(result)))
        else:
            raise TransomError(f"the service does not support the action {request.action!r}")

    def _stream_frames(self, client: socket.socket, access: AccessRecord | None) -> None:
        with self.broadcaster.subscribe(include_images=access is not None) as subscriber:
            client.sendall(encode_line(Reply()))
            while not self._closed.is_set():
                frame = subscriber.dequeue_frame(HEARTBEAT_INTERVAL_S)
                if access is not None:
                    # A reload can forbid images during the stream.
                    self._image_guard.privacy.require_images_allowed()
                if frame is None:
                    client.sendall(b"\n")
                    continue
                client.sendall(encode_line(frame.message))
                if access is not None and frame.image is not None:
                    access.image_count += 1
                    client.sendall(frame.image.data)

    def _get_status(self, _: dict[str, Any]) -> ServiceStatus:
        state, health = self._get_reports()
        last_frame_s = self.broadcaster.last_frame_monotonic_s
        return ServiceStatus(
            pid=os.getpid(),
            frame_count=self.broadcaster.frame_count,
            frame_age_s=None if last_frame_s is None else round(time.monotonic() - last_frame_s, 3),
            settings=self._settings_file.running,
            state=msgspec.to_builtins(state or {}),
            health=msgspec.to_builtins(health or {}),
            has_usable_image=self.broadcaster.has_usable_image,
        )


def _request_reload(_: dict[str, Any]) -> None:
    os.kill(os.getpid(), signal.SIGHUP)


def _read_request(client: socket.socket) -> Request:
    with client.makefile("rb") as reader:
        line = reader.readline(MAX_REQUEST_BYTES)
    try:
        request = msgspec.json.decode(line, type=Request)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise TransomError(f"not a valid request of at most {MAX_REQUEST_BYTES} bytes: {error}") from None
    if request.version != PROTOCOL_VERSION:
        raise TransomError(
            f"the command uses protocol version {request.version} and the service {PROTOCOL_VERSION}; "
            "restart the service"
        )
    return request
