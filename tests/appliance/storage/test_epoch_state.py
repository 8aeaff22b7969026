import msgspec

from transom.appliance.storage.epoch_state import ClockState, CountingProgress, DeviceIdentity, EpochState
from transom.common.protocol.events import LineCounts

STORED_JSON = {
    "owner": {"site": "shop", "device": "front", "machine": "board-1"},
    "epoch": "abcdefgh",
    "first_seq": 2,
    "last_seq": 9,
    "sent_seq": 7,
    "thinned_seq": 4,
    "lines": {"door": {"in": 3, "out": 1}},
    "dropped_lines": {"door": {"in": 1, "out": 0}},
    "progress": {
        "next_track": 5,
        "intervals": [{"t": 1.5}],
        "unsent_counts": [
            [
                {"type": "counts", "t": 1.5, "line": "door", "start": 60, "interval_s": 60}
                | {"in": 2, "out": 1, "observed_s": 9.5, "revision": 0},
                {"boot": "boot-1", "offset_s": 58.5, "synced": True},
            ]
        ],
    },
}
STATE = EpochState(
    identity=DeviceIdentity(site="shop", device="front", machine="board-1"),
    epoch="abcdefgh",
    first_seq=2,
    last_seq=9,
    acknowledged_seq=7,
    detail_evicted_seq=4,
    line_totals={"door": {"in": 3, "out": 1}},
    evicted_totals={"door": {"in": 1, "out": 0}},
    progress=CountingProgress(
        next_track=5,
        intervals=[{"t": 1.5}],
        unsent_counts=[
            (LineCounts(1.5, "door", 60, 60, 2, 1, 9.5, 0), ClockState("boot-1", 58.5, synced=True))
        ],
    ),
)


def test_epoch_state_encodes_with_format_1_names():
    assert msgspec.json.decode(msgspec.json.encode(STATE)) == STORED_JSON


def test_epoch_state_decodes_every_format_1_field():
    assert msgspec.convert(STORED_JSON | {"is_copy": False}, EpochState) == STATE
