"""The JSON keys that consumers depend on. A key may be added, but not renamed or removed."""

import msgspec
import pytest

from transom.common.protocol import messages
from transom.common.protocol.event_types import EVENT_TYPES
from transom.common.protocol.events import Event

EVENT_KEYS = {
    "crossing": "t line dir track x y",
    "track_start": "t track x y",
    "track_path": "t track path",
    "track_end": "t track x y",
    "counts": "t line start interval_s in out observed_s revision",
    "alert": "t name active detail place track",
    "zone_enter": "t zone track x y count",
    "zone_exit": "t zone track x y count dwell_s",
    "zone_counts": "t zone queue start interval_s in out peak person_s "
    "dwell_mean_s dwell_p50_s dwell_p90_s dwell_max_s observed_s revision",
    "flow": "t from_zone to_zone track transit_s",
    "occupancy": "t area cause count raw in out capacity next_reset",
    "occupancy_reset": "t area leftover count in out",
    "group": "t size tracks",
    "speed": "t track distance_m speed_m_s",
    "heat_map": "t duration_s columns rows presence_s right down left up",
    "image_access": "t access purpose user active images taken_ts",
    "clock": "t offset_s",
    "dropped": "t of_epoch ranges first_seq lines",
    "dropped_other": "t site device of_epoch first_seq lines",
}
REPORT_KEYS = "epoch first_seq last_seq v boot t ts synced"
PAYLOAD_KEYS = {
    messages.Envelope: "v epoch seq boot ts synced",
    messages.State: f"{REPORT_KEYS} lines timezone lifetime_lines",
    messages.Health: f"{REPORT_KEYS} machine uptime_s problems camera fps latency_ms_p99 dropped_frames shed "
    "memory_mb temperature_c throttled outbox outbox_mb backlog dropped_events connected last_link_fault "
    "earlier_epochs other_epochs version settings_digest",
    messages.EarlierEpoch: "epoch first_seq last_seq lines",
    messages.OtherEpoch: "epoch first_seq last_seq site device lines",
    messages.Resend: "epoch ranges",
}


def format_keys(struct_type):
    return " ".join(field.encode_name for field in msgspec.structs.fields(struct_type))


def test_event_types_have_documented_keys():
    assert {name: format_keys(event_class) for name, event_class in EVENT_TYPES.items()} == EVENT_KEYS


def test_event_type_table_lists_every_event_class_under_its_tag():
    classes = {each.__struct_config__.tag: each for each in Event.__subclasses__()}
    assert classes == EVENT_TYPES


@pytest.mark.parametrize("payload_type", PAYLOAD_KEYS)
def test_payload_has_documented_keys(payload_type):
    assert format_keys(payload_type) == PAYLOAD_KEYS[payload_type]
