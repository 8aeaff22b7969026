"""A paho client that receives and acknowledges messages in bulk."""

import socket
from collections.abc import Sequence

from paho.mqtt.client import PUBACK, Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from transom.server.ingest.packet_parser import MalformedPacketError, PacketParser

READ_BYTES = 256 * 1024
PUBACK_HEADER = bytes([PUBACK, 2])


class BulkClient(Client):
    """paho handles the connection and all packets but PUBLISH, which `parser` takes out of the stream.

    paho itself needs several system calls and objects for each message, which would halve the ingest rate.
    """

    def __init__(self, client_id: str, max_packet_bytes: int) -> None:
        super().__init__(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTProtocolVersion.MQTTv5)
        self.parser = PacketParser(max_packet_bytes)
        self._is_connection_lost = False

    def read_available(self) -> bool:
        """Read from the socket without blocking. Return whether there was data."""
        try:
            data = super()._sock_recv(READ_BYTES)
            self.parser.add_bytes(data)
            self._is_connection_lost = not data
        except BlockingIOError:
            return False
        except (OSError, MalformedPacketError):
            self._is_connection_lost = True
        while self.socket() and (self.parser.control_bytes or self._is_connection_lost):
            self.loop_read()
        return True

    def acknowledge_packets(self, packet_ids: Sequence[bytes]) -> None:
        """Send the PUBACK packets in one write."""
        if packet_ids:
            self._packet_queue(PUBACK, PUBACK_HEADER + PUBACK_HEADER.join(packet_ids), mid=0, qos=1)

    def request_quick_acks(self) -> None:
        """Stop delaying TCP acknowledgements, for which a broker that uses Nagle's algorithm waits 40 ms."""
        connection = self.socket()
        if isinstance(connection, socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _sock_recv(self, bufsize: int) -> bytes:
        """Give paho the control packets, and then the end of the stream."""
        control_bytes = self.parser.control_bytes
        if not control_bytes and not self._is_connection_lost:
            raise BlockingIOError
        data = bytes(control_bytes[:bufsize])
        del control_bytes[:bufsize]
        return data
