"""A TCP proxy between an MQTT 5 client and its broker, which injects faults and records publications."""

import io
import select
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from transom.tools.local_broker import LOOPBACK

PUBLISH_PACKET_TYPE = 3
PACKET_ID_BYTES = 2
POLL_INTERVAL_S = 0.05
RECEIVE_BUFFER_BYTES = 65_536

ProxyMode = Literal["forward", "disconnect", "discard"]


class TcpProxy:
    """A context manager that listens at `url`.

    Attributes:
        mode: `disconnect` closes every connection. `discard` reads data and forwards none, like a failed
            access point; a connection that has lost data is closed when the mode returns to `forward`.
    """

    def __init__(self, broker_port: int) -> None:
        self.mode: ProxyMode = "forward"
        self._broker_port = broker_port
        self._listener = socket.create_server((LOOPBACK, 0))
        self.url = f"mqtt://{LOOPBACK}:{self._listener.getsockname()[1]}"
        self._client_streams: list[bytearray] = []

    def __enter__(self) -> "TcpProxy":
        threading.Thread(target=self._accept_connections, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.mode = "disconnect"
        with self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)

    def get_published_messages(self) -> Iterator[tuple[str, bytes]]:
        """Yield the topic and payload of each PUBLISH that a client has sent, even if it was discarded.

        Each must have a QoS above 0 and no properties, as the device's have.
        """
        for stream in self._client_streams:
            for packet_type, body in _parse_packets(bytes(stream)):
                if packet_type == PUBLISH_PACKET_TYPE:
                    topic_end = 2 + int.from_bytes(body[:2], "big")
                    property_length_index = topic_end + PACKET_ID_BYTES
                    yield body[2:topic_end].decode(), body[property_length_index + 1 :]

    def _accept_connections(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                stream = bytearray()
                self._client_streams.append(stream)
                threading.Thread(target=self._relay_connection, args=(client, stream), daemon=True).start()

    def _relay_connection(self, client: socket.socket, client_stream: bytearray) -> None:
        with suppress(OSError), client, socket.create_connection((LOOPBACK, self._broker_port)) as broker:
            has_discarded_data = False
            while self.mode == "discard" or (self.mode == "forward" and not has_discarded_data):
                readable_sockets, _, _ = select.select([client, broker], [], [], POLL_INTERVAL_S)
                for source in readable_sockets:
                    data = source.recv(RECEIVE_BUFFER_BYTES)
                    if not data:
                        return
                    if source is client:
                        client_stream += data
                    has_discarded_data |= self.mode == "discard"
                    if not has_discarded_data:
                        destination = broker if source is client else client
                        destination.sendall(data)


def _parse_packets(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the type and the body of each MQTT packet. An incomplete packet at the end is ignored."""
    stream = io.BytesIO(data)
    while header := stream.read(1):
        length = _read_variable_byte_integer(stream)
        if length is None:
            return
        body = stream.read(length)
        if len(body) == length:
            yield header[0] >> 4, body


def _read_variable_byte_integer(stream: io.BytesIO) -> int | None:
    """Decode MQTT's length: 7 bits per byte, least significant first. Return None at the end of `stream`."""
    value = 0
    shift = 0
    while byte := stream.read(1):
        value |= (byte[0] & 0x7F) << shift
        if not byte[0] & 0x80:
            return value
        shift += 7
    return None
