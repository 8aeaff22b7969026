"""A device that builds its messages from the protocol's types."""

import json
from datetime import datetime

import msgspec

from transom.common.protocol import messages
from transom.common.protocol.events import Crossing, LineCounts, TrackStart
from transom.common.units import HOUR_S
from transom.server.ingest.decoder import RawMessage

HEALTHY_FIELDS = {
    "machine": "m1", "uptime_s": 0, "problems": {}, "camera": "ok", "fps": 15, "latency_ms_p99": 9,
    "dropped_frames": 0, "shed": {}, "memory_mb": 90, "temperature_c": 55, "throttled": False,
    "outbox": "card", "outbox_mb": 1, "backlog": 0, "dropped_events": 0, "connected": True,
    "last_link_fault": "", "earlier_epochs": [],
}  # fmt: skip


def parse_utc(text):
    return datetime.fromisoformat(text + "+00:00").timestamp()


NOON_S = parse_utc("2026-06-10 12:00")


def replace_fields(raw_message, **fields):
    """Return `raw_message` with JSON fields added or replaced."""
    payload = json.dumps(json.loads(raw_message.payload) | fields)
    return raw_message._replace(payload=payload.encode())


class FakeDevice:
    """Each `send_` method returns a `RawMessage`; the test decides whether and when it arrives.

    `t` is seconds since `boot_time_s`, which is the true time of the boot. The device's clock is off by
    `clock_error_s`, and is not synchronised while that is not 0.
    """

    def __init__(self, site="shop", name="front", epoch="e1", boot="b1", boot_time_s=NOON_S, timezone="UTC"):
        self.site = site
        self.name = name
        self.epoch = epoch
        self.boot = boot
        self.boot_time_s = boot_time_s
        self.timezone = timezone
        self.clock_error_s = 0
        self.messages_by_seq = {}
        self.line_totals = {}

    def send_payload(self, channel, payload):
        return RawMessage(messages.format_topic(self.site, self.name, channel), payload)

    def send_event(self, event):
        seq = len(self.messages_by_seq) + 1
        ts = self._read_clock(event.t)
        envelope = messages.Envelope(1, self.epoch, seq, self.boot, ts, synced=not self.clock_error_s)
        channel = messages.get_channel(messages.get_event_type(event))
        self.messages_by_seq[seq] = self.send_payload(
            channel, messages.encode_stored_message(event, envelope)
        )
        return self.messages_by_seq[seq]

    def send_crossing(self, t, direction="in", line="door", track=None):
        """By default each crossing has a track of its own."""
        self.line_totals.setdefault(line, {"in": 0, "out": 0})[direction] += 1
        track = len(self.messages_by_seq) if track is None else track
        return self.send_event(Crossing(t, line, direction, track, 0.5, 0.5))

    def send_track_start(self, t):
        return self.send_event(TrackStart(t, len(self.messages_by_seq), 0.5, 0.1))

    def send_counts(self, t, observed_s, interval_s=3600, revision=0, line="door"):
        start = int(self._read_clock(t))
        return self.send_event(LineCounts(t, line, start, interval_s, 0, 0, observed_s, revision))

    def send_clock_reading(self, t):
        """Synchronise the clock, and report that."""
        self.clock_error_s = 0
        return self.send_event(messages.ClockReading(t, self.boot_time_s))

    def step_clock(self, t, step_s):
        """Step the clock by `step_s` while it still claims to be synchronised, and report that."""
        self.boot_time_s += step_s
        return self.send_clock_reading(t)

    def send_hours(self, hours, line="door"):
        """Return one inward crossing and a fully observed interval count for each hour since the boot."""
        raw_messages = []
        for hour in hours:
            raw_messages.append(self.send_crossing(hour * HOUR_S + 600, line=line))
            raw_messages.append(self.send_counts(hour * HOUR_S, HOUR_S, line=line))
        return raw_messages

    def serve_resend(self, request):
        if request.epoch != self.epoch:
            return []
        messages_by_seq = list(self.messages_by_seq.items())
        return [
            raw for seq, raw in messages_by_seq if any(first <= seq <= last for first, last in request.ranges)
        ]

    def send_state(self, t=0, first_seq=1):
        fields = self._build_report_fields(t, first_seq) | {
            "lines": self.line_totals,
            "timezone": self.timezone,
        }
        return self.send_payload("state", msgspec.json.encode(fields))

    def send_health(self, t=0, **overrides):
        fields = self._build_report_fields(t, first_seq=1) | HEALTHY_FIELDS | overrides
        return self.send_payload("health", msgspec.json.encode(fields))

    def _read_clock(self, t):
        return t + self.boot_time_s + self.clock_error_s

    def _build_report_fields(self, t, first_seq):
        return {
            "epoch": self.epoch,
            "first_seq": first_seq,
            "last_seq": len(self.messages_by_seq),
            "v": 1,
            "boot": self.boot,
            "t": t,
            "ts": self._read_clock(t),
            "synced": not self.clock_error_s,
        }
