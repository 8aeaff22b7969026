"""Assigns each message its best known UTC time, and corrects stored messages when that changes.

A message from an unsynchronised clock uses the first synchronised reading of its boot. `BootClock` then
checks the resulting offset against the arrival times.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Collection

import msgspec

from transom.common.protocol.events import TIME_DECIMALS
from transom.common.protocol.messages import ClockReading, Envelope, Health
from transom.server.aggregation.site_hours import get_affected_hours, mark_hours_stale
from transom.server.db.base import Database, format_integers
from transom.server.db.clock_status import CORRECTED, SYNCED, UNSURE
from transom.server.db.queries.sites import get_devices_by_id
from transom.server.ingest.boot_clock import BootClock, ClockSample
from transom.server.ingest.decoder import SequencedEvent
from transom.server.ingest.identifiers import ScopedName, fetch_by_scoped_name

log = logging.getLogger(__name__)

KEY_COLUMNS = ("device_id", "boot")
SAME_TIME_TOLERANCE_S = 0.002

_clock_decoder = msgspec.json.Decoder(BootClock)


class TimeEstimate(msgspec.Struct, frozen=True, gc=False):
    time: float
    clock: str
    """One of the constants in `clock_status`."""


class ClockCorrector:
    """Serves one transaction: add its messages, call `save_changes`, then call `estimate_time`.

    Args:
        boots: The (device ID, boot) of every message that will be added.
    """

    def __init__(self, database: Database, boots: Collection[ScopedName]) -> None:
        self._database = database
        self._clocks = {boot: BootClock() for boot in boots}
        self._stored_json: dict[ScopedName, str] = {}
        for boot, (text,) in fetch_by_scoped_name(
            database, "boot_clocks", KEY_COLUMNS, "offsets", boots
        ).items():
            self._clocks[boot] = _clock_decoder.decode(text)
            self._stored_json[boot] = text
        rows = fetch_by_scoped_name(database, "boots", KEY_COLUMNS, "t, offset_s", boots)
        self._first_readings = {boot: ClockReading(t, offset_s) for boot, (t, offset_s) in rows.items()}
        self._boots_with_new_reading: set[ScopedName] = set()
        self._corrected_boots: set[ScopedName] = set()

    def add_event(self, device_id: int, content: SequencedEvent, received_s: float) -> None:
        envelope = content.envelope
        event = content.event
        boot = (device_id, envelope.boot)
        is_clock_event = isinstance(event, ClockReading)
        sample = ClockSample(
            event.t, envelope.ts - event.t, received_s - event.t, envelope.synced, is_clock_event
        )
        self._clocks[boot].add_sample(sample)
        if isinstance(event, ClockReading) and envelope.synced:
            first_reading = self._first_readings.get(boot)
            if first_reading is None or event.t < first_reading.t:
                self._first_readings[boot] = event
                self._boots_with_new_reading.add(boot)

    def add_health(self, device_id: int, health: Health, received_s: float, *, is_retained: bool) -> None:
        sample = ClockSample(
            health.t,
            health.ts - health.t,
            received_s - health.t,
            health.synced,
            is_live_health=not is_retained,
        )
        self._clocks[device_id, health.boot].add_sample(sample)

    def save_changes(self) -> None:
        """Store the new evidence, and correct the stored messages that it affects."""
        clock_rows = []
        for boot, clock in self._clocks.items():
            has_new_correction = clock.update_corrections()
            if clock.has_correction:
                self._corrected_boots.add(boot)
            if has_new_correction:
                self._log_correction(boot)
            if has_new_correction or boot in self._boots_with_new_reading:
                self._correct_stored_messages(boot, include_synced=has_new_correction)
            text = msgspec.json.encode(clock).decode()
            if text != self._stored_json.get(boot):
                clock_rows.append((*boot, text))
        self._database.upsert_rows("boot_clocks", (*KEY_COLUMNS, "offsets"), clock_rows, KEY_COLUMNS)
        readings = {boot: self._first_readings[boot] for boot in self._boots_with_new_reading}
        reading_rows = [(*boot, reading.t, reading.offset_s) for boot, reading in readings.items()]
        self._database.upsert_rows("boots", (*KEY_COLUMNS, "t", "offset_s"), reading_rows, KEY_COLUMNS)

    def estimate_time(self, device_id: int, t: float, stamp: Envelope | Health) -> TimeEstimate:
        """Return the UTC time of a message with the monotonic time `t` and the clock fields of `stamp`."""
        boot = (device_id, stamp.boot)
        if stamp.synced and boot not in self._corrected_boots:
            return TimeEstimate(stamp.ts, SYNCED)
        first_reading = None if stamp.synced else self._first_readings.get(boot)
        offset_s = first_reading.offset_s if first_reading else stamp.ts - t
        correction = self._clocks[boot].get_correction(offset_s)
        if correction:
            return TimeEstimate(t + correction.offset_s, UNSURE if correction.is_upper_bound else CORRECTED)
        if first_reading:
            return TimeEstimate(t + offset_s, CORRECTED)
        return TimeEstimate(stamp.ts, SYNCED if stamp.synced else UNSURE)

    def _correct_stored_messages(self, boot: ScopedName, *, include_synced: bool) -> None:
        device_id, _ = boot
        sql = f"""SELECT epoch_id, seq, type, t, time, span_s, clock, body FROM messages
            WHERE device_id = ? AND boot = ? {"" if include_synced else f"AND clock <> '{SYNCED}'"}"""
        seqs_by_update: dict[tuple[float, str, int], list[int]] = defaultdict(list)
        stale_hours: set[int] = set()
        for epoch_id, seq, event_type, t, time, interval_s, clock, body in self._database.stream_rows(
            sql, *boot
        ):
            estimate = self.estimate_time(device_id, t, msgspec.json.decode(body, type=Envelope))
            if estimate.clock != clock or not math.isclose(
                estimate.time, time, rel_tol=0, abs_tol=SAME_TIME_TOLERANCE_S
            ):
                seqs_by_update[round(estimate.time - t, TIME_DECIMALS), estimate.clock, epoch_id].append(seq)
                stale_hours.update(get_affected_hours(event_type, time, interval_s))
                stale_hours.update(get_affected_hours(event_type, estimate.time, interval_s))
        for parameters, seqs in seqs_by_update.items():
            sql = f"""UPDATE messages SET time = t + ?, clock = ?
                WHERE epoch_id = ? AND seq IN {format_integers(seqs)}"""
            self._database.execute(sql, *parameters)
        mark_hours_stale(self._database, ((device_id, hour) for hour in stale_hours))

    def _log_correction(self, boot: ScopedName) -> None:
        device_id, _ = boot
        offsets = self._clocks[boot].offsets
        errors_s = [
            used.offset_s - used.correction.offset_s for used in offsets if used.is_synced and used.correction
        ]
        if errors_s:
            [device] = get_devices_by_id(self._database, [device_id])
            log.warning(
                "the clock of device %r at site %r claimed to be synchronised, but was off by %+.0f s; its "
                "messages are stored with corrected times. Check its time server and the collector's clock",
                device.name,
                device.site,
                errors_s[-1],
            )
