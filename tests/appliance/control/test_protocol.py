"""The encoded field names of release 8e8cdbf, which a running service, scripts and recordings rely on."""

import json

import msgspec
import pytest

from transom.appliance.control import protocol
from transom.appliance.control.protocol import (
    DetectionRecord,
    FrameMessage,
    Reply,
    Request,
    RunningSettings,
    ServiceStatus,
    TrackRecord,
    encode_line,
)

RELEASED_MESSAGES = [
    (Request(1, "follow", {"pictures": True}), '{"v":1,"ask":"follow","arguments":{"pictures":true}}'),
    (Reply(result=3, error="full"), '{"result":3,"error":"full"}'),
    (
        ServiceStatus(
            pid=7,
            frame_count=9,
            frame_age_s=0.5,
            settings=RunningSettings("a.yaml", "0f", error="bad", rejection_count=2, broker_url="mqtt://b"),
            state={"t": 1},
            health={"fps": 15},
        ),
        '{"pid":7,"frames":9,"frame_age_s":0.5,"settings":{"path":"a.yaml","digest":"0f","fault":"bad",'
        '"refusals":2,"broker":"mqtt://b"},"state":{"t":1},"health":{"fps":15}}',
    ),
    (
        FrameMessage(
            size=(4, 3),
            detections=DetectionRecord(1.5, [(0.1, 0.2)], [(0.0, 0.1, 0.2, 0.3)], [0.9], [(0.3, 0.4)]),
            tracks=[TrackRecord(5, 1.5, 0.1, 0.2, shoulder_width=0.12, origin=(1.0, 0.1, 0.0))],
            events=[{"type": "crossing"}],
            dropped_frame_count=6,
            image_shape=(3, 4, 3),
            is_detection_skipped=True,
        ),
        '{"size":[4,3],"sightings":{"t":1.5,"points":[[0.1,0.2]],"boxes":[[0.0,0.1,0.2,0.3]],"scores":[0.9],'
        '"steps":[[0.3,0.4]]},"people":[{"id":5,"t":1.5,"x":0.1,"y":0.2,"shoulder":0.12,"origin":[1.0,0.1,0.0]}],'
        '"events":[{"type":"crossing"}],"skipped":6,"picture_shape":[3,4,3],"passed_over":true}',
    ),
]
parametrize_messages = pytest.mark.parametrize(
    ("message", "released_json"), RELEASED_MESSAGES, ids=["request", "reply", "status", "frame"]
)


@parametrize_messages
def test_message_encodes_with_released_field_names(message, released_json):
    assert json.loads(encode_line(message)).items() >= json.loads(released_json).items()


@parametrize_messages
def test_released_json_decodes_to_equal_message(message, released_json):
    assert msgspec.json.decode(released_json, type=type(message)) == message


def test_protocol_constants_have_released_values():
    assert protocol.PROTOCOL_VERSION == 1
    assert protocol.SOCKET_NAME == "control.sock"
    assert protocol.STREAM_ACTION == "follow"
    assert protocol.INCLUDE_IMAGES_ARGUMENT == "pictures"
