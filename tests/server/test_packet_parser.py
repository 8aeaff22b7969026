"""The parser is checked against packets that paho has encoded."""

import random

import pytest
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from transom.server.ingest.decoder import RawMessage
from transom.server.ingest.packet_parser import MalformedPacketError, PacketParser

PING_RESPONSE = b"\xd0\0"
MAX_BODY_BYTES = 20_000


class RecordingSocket:
    def __init__(self):
        self.data = b""

    def send(self, data):
        self.data += data
        return len(data)

    def close(self):
        pass


def encode_publish(message, qos, property_length=0):
    """Return a packet whose packet ID is 1."""
    client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
    client._sock = connection = RecordingSocket()
    properties = Properties(PacketTypes.PUBLISH)
    if property_length:
        properties.ContentType = "x" * property_length
    client.publish(message.topic, message.payload, qos, message.is_retained, properties)
    return connection.data


@pytest.mark.parametrize("seed", range(10))
def test_packets_are_parsed_wherever_stream_is_split(seed):
    rng = random.Random(seed)
    messages = [
        RawMessage(
            "transom/café/a/events", rng.randbytes(rng.choice([0, 99, 101, 17_000])), rng.random() < 0.5
        )
        for _ in range(8)
    ]
    qos_levels = [rng.randint(0, 1) for _ in messages]
    stream = b"".join(
        encode_publish(message, qos, rng.choice([0, 5, 200])) + PING_RESPONSE
        for message, qos in zip(messages, qos_levels, strict=True)
    )
    parser = PacketParser(MAX_BODY_BYTES)
    index = 0
    while index < len(stream):
        length = rng.choice([1, 1, 2, 3, 50, 5000]) if seed else 1
        parser.add_bytes(stream[index : index + length])
        index += length
    assert parser.batch.messages == messages
    assert parser.batch.packet_ids == [b"\0\1"] * sum(qos_levels)
    assert parser.control_bytes == PING_RESPONSE * len(messages)


@pytest.mark.parametrize("read_length", [7, 1000])
def test_oversized_packet_is_truncated_and_next_one_is_intact(read_length):
    following = RawMessage("b", b"next")
    stream = encode_publish(RawMessage("a", b"x" * 500), qos=1) + encode_publish(following, qos=1)
    parser = PacketParser(max_body_bytes=100)
    for index in range(0, len(stream), read_length):
        parser.add_bytes(stream[index : index + read_length])
    assert parser.batch.messages == [RawMessage("a", b"x" * 94), following]


@pytest.mark.parametrize("stream", [b"\x30\xff\xff\xff\xff\x01", b"\x30\x02\x00\x09" + PING_RESPONSE * 9])
def test_malformed_packet_raises(stream):
    with pytest.raises(MalformedPacketError):
        PacketParser(MAX_BODY_BYTES).add_bytes(stream)
