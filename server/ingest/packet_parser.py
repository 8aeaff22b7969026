"""Splits the byte stream from an MQTT 5 broker into published messages and other packets."""

from dataclasses import dataclass, field

from transom.server.ingest.decoder import RawMessage

PUBLISH_TYPE = 3
RETAIN_FLAG = 0x01
QOS_FLAGS = 0x06
MAX_LENGTH_BYTES = 4
"""Of a variable byte integer."""


class MalformedPacketError(Exception):
    """The broker has violated the protocol."""


@dataclass
class Batch:
    """The messages that have been received and not yet acknowledged."""

    messages: list[RawMessage] = field(default_factory=list)
    packet_ids: list[bytes] = field(default_factory=list)
    """Two bytes for each message with QoS 1."""
    byte_count: int = 0

    def clear(self) -> None:
        self.messages = []
        self.packet_ids = []
        self.byte_count = 0


class PacketParser:
    """Adds PUBLISH packets to `batch` and all others to `control_bytes`.

    A packet whose body is longer than `max_body_bytes` is truncated to that length, so that a broker which
    ignores the client's `MaximumPacketSize` cannot exhaust the memory.
    """

    def __init__(self, max_body_bytes: int) -> None:
        self.batch = Batch()
        self.control_bytes = bytearray()
        self._max_body_bytes = max_body_bytes
        self._remainder = b""
        self._skip_count = 0

    def add_bytes(self, data: bytes) -> None:
        """Parse the packets that `data` completes. Raises `MalformedPacketError`."""
        buffer = self._remainder + data
        buffer_length = len(buffer)
        self.batch.byte_count += len(data)
        index = self._skip_count
        while index < buffer_length:
            body_length, body_index = _decode_length(buffer, index + 1)
            end_index = body_index + min(body_length, self._max_body_bytes)
            if end_index > buffer_length:
                break
            header = buffer[index]
            if header >> 4 == PUBLISH_TYPE:
                self._add_publish(header, buffer, body_index, end_index)
            elif body_length > self._max_body_bytes:
                raise MalformedPacketError(f"a control packet has {body_length} bytes")
            else:
                self.control_bytes += buffer[index:end_index]
            index = body_index + body_length
        self._remainder = buffer[index:]
        self._skip_count = max(0, index - buffer_length)

    def _add_publish(self, header: int, buffer: bytes, index: int, end_index: int) -> None:
        topic_end_index = index + 2 + int.from_bytes(buffer[index : index + 2], "big")
        properties_index = topic_end_index + 2 if header & QOS_FLAGS else topic_end_index
        properties_length, payload_index = _decode_length(buffer, properties_index)
        if payload_index > end_index:
            raise MalformedPacketError("a PUBLISH packet ends before its properties")
        topic = buffer[index + 2 : topic_end_index].decode(errors="replace")
        payload = buffer[payload_index + properties_length : end_index]
        self.batch.messages.append(RawMessage(topic, payload, bool(header & RETAIN_FLAG)))
        if header & QOS_FLAGS:
            self.batch.packet_ids.append(buffer[topic_end_index:properties_index])


def _decode_length(buffer: bytes, index: int) -> tuple[int, int]:
    """Return the variable byte integer at `index` and the index after it.

    If the integer is incomplete, that index is beyond the end of `buffer`.
    """
    value = 0
    shift = 0
    while index < len(buffer):
        byte = buffer[index]
        index += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, index
        shift += 7
        if shift == 7 * MAX_LENGTH_BYTES:
            raise MalformedPacketError(f"a length has more than {MAX_LENGTH_BYTES} bytes")
    return 0, index + 1
