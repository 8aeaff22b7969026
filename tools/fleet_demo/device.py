"""A simulated device, which builds the protocol's messages without a camera."""

import math
from collections import deque
from datetime import timedelta
from random import Random
from typing import Any, NamedTuple

import msgspec

from transom.common.protocol import messages
from transom.common.protocol.events import Crossing, Event
from transom.common.units import DAY_S, HOUR_S
from transom.tools.fleet_demo.chain import CLOSING_HOUR, OPENING_HOUR, Chain, Shop
from transom.tools.fleet_demo.door_events import (
    LINE_NAME,
    TimedEvent,
    generate_heat_maps,
    generate_line_events,
    generate_zone_events,
)
from transom.tools.fleet_demo.visits import generate_visits

EPOCH = "demo"
INTERVAL_S = 900


class DeviceMessage(NamedTuple):
    topic: str
    payload: bytes


class SimulatedDevice:
    """Its boot is at Unix time 0, so `t` equals `ts`. Events during an outage are lost."""

    def __init__(self, chain: Chain, shop: Shop, name: str, seed: int) -> None:
        self._chain = chain
        self._shop = shop
        self._name = name
        self._seed = seed
        self._rng = Random(f"{seed}/{shop.site}/{name}")
        self._next_day = chain.first_day
        self._pending_events: deque[TimedEvent] = deque()
        self._last_seq = 0
        self._totals = {"in": 0, "out": 0}

    def collect_events(self, until_s: float) -> list[DeviceMessage]:
        """Return the messages that became due between the previous call and `until_s`."""
        while self._chain.get_hour_start(self._next_day, 0) <= until_s:
            self._schedule_next_day()
        due_messages = []
        while self._pending_events and self._pending_events[0].publish_s <= until_s:
            publish_s, event = self._pending_events.popleft()
            if not self._is_down(publish_s):
                due_messages.append(self._encode_event(event))
        return due_messages

    def build_reports(self, now_s: float) -> list[DeviceMessage]:
        """Return `status`, `state` and `health`; during an outage, only the last will."""
        if self._is_down(now_s):
            return [self._create_message("status", b"offline")]
        report: dict[str, Any] = {
            "epoch": EPOCH,
            "first_seq": 1,
            "last_seq": self._last_seq,
            "v": messages.PROTOCOL_VERSION,
            "boot": EPOCH,
            "t": now_s,
            "ts": now_s,
            "synced": True,
        }
        state = messages.State(**report, lines={LINE_NAME: self._totals}, timezone=self._chain.zone.key)
        return [
            self._create_message("status", b"online"),
            self._create_message("state", msgspec.json.encode(state)),
            self._create_message("health", msgspec.json.encode(self._build_health(report, now_s))),
        ]

    def _is_down(self, time_s: float) -> bool:
        return self._chain.is_down(self._shop.site, self._name, time_s)

    def _schedule_next_day(self) -> None:
        day = self._next_day
        self._next_day += timedelta(days=1)
        shop_visits = generate_visits(self._chain, self._shop, day, self._seed)
        door_visits = [visit for visit in shop_visits if visit.device == self._name]
        opening_s = self._chain.get_hour_start(day, OPENING_HOUR)
        closing_s = self._chain.get_hour_start(day, CLOSING_HOUR)
        interval_starts = range(opening_s, closing_s, INTERVAL_S)
        events = list(generate_line_events(door_visits, interval_starts))
        if self._name == self._shop.devices[0]:
            events += generate_zone_events(shop_visits, interval_starts, self._rng)
            events += generate_heat_maps(shop_visits, range(opening_s, closing_s, HOUR_S))
        self._pending_events.extend(sorted(events, key=lambda timed_event: timed_event.publish_s))

    def _create_message(self, channel: messages.Channel, payload: bytes) -> DeviceMessage:
        return DeviceMessage(messages.format_topic(self._shop.site, self._name, channel), payload)

    def _encode_event(self, event: Event) -> DeviceMessage:
        self._last_seq += 1
        if isinstance(event, Crossing):
            self._totals[event.dir] += 1
        envelope = messages.Envelope(messages.PROTOCOL_VERSION, EPOCH, self._last_seq, EPOCH, event.t, True)
        channel = messages.get_channel(messages.get_event_type(event))
        return self._create_message(channel, messages.encode_stored_message(event, envelope))

    def _build_health(self, report: dict[str, Any], now_s: float) -> messages.Health:
        midnight_s = self._chain.get_hour_start(self._chain.first_day, 0)
        activity = math.sin(math.pi * (now_s - midnight_s) / DAY_S) ** 4
        return messages.Health(
            **report,
            machine=f"{self._shop.site}-{self._name}",
            uptime_s=now_s - midnight_s,
            problems={},
            camera="ok",
            fps=round(self._rng.uniform(14.9, 15), 1),
            latency_ms_p99=round(6 + 14 * activity + self._rng.uniform(0, 3), 1),
            dropped_frames=0,
            shed={},
            memory_mb=round(self._rng.uniform(93, 95), 1),
            temperature_c=round(46 + 11 * activity + self._rng.uniform(0, 1.5), 1),
            throttled=False,
            outbox="card",
            outbox_mb=4,
            backlog=0,
            dropped_events=0,
            connected=True,
            last_link_fault="",
            earlier_epochs=[],
        )
