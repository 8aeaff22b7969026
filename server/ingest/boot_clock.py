"""Decides which of the clock offsets that one boot has used are wrong.

A clock offset is Unix time minus `t`, the monotonic time since the boot. The true offset is constant. A
message cannot arrive before it is created, so its arrival offset, the arrival time minus `t`, is an upper
bound of the true offset. The bound is tight for a message that was not delayed.
"""

import msgspec

TOLERANCE_S = 600
"""Offsets that differ by less are the same, so a smaller clock error is not corrected."""
STEADY_DURATION_S = 60
STEADY_TOLERANCE_S = 5
"""Health messages whose delay varies by less for `STEADY_DURATION_S` are live: a queue arrives in a burst."""
MIN_CORRECTION_CHANGE_S = 1
MAX_OFFSET_COUNT = 64


class ClockSample(msgspec.Struct, frozen=True, gc=False):
    """What one message says about its device's clock."""

    t: float
    offset_s: float
    arrival_offset_s: float
    is_synced: bool
    is_clock_event: bool = False
    is_live_health: bool = False


class Correction(msgspec.Struct, frozen=True):
    """The offset to use instead of a wrong one."""

    offset_s: float
    is_upper_bound: bool = False
    """It comes from arrival times whose delay is unknown, so it can be too late."""


class UsedOffset(msgspec.Struct):
    """The evidence about one offset. It is stored as JSON, so a new field needs a default."""

    offset_s: float
    first_t: float
    min_arrival_offset_s: float
    is_synced: bool = False
    clock_event_t: float | None = None
    """The `t` of the last `clock` event that announced this offset."""
    is_confirmed: bool = False
    """A message arrived at the time that it states. This is final, whatever the collector's clock does."""
    is_disproved: bool = False
    """Live health messages arrived at another time than they state."""
    steady_since_t: float | None = None
    steady_arrival_offset_s: float = 0.0
    correction: Correction | None = None

    @property
    def is_wrong(self) -> bool:
        is_in_future = self.offset_s > self.min_arrival_offset_s + TOLERANCE_S
        return not self.is_confirmed and (self.is_disproved or is_in_future)

    def add_sample(self, sample: ClockSample) -> None:
        self.first_t = min(self.first_t, sample.t)
        self.is_synced |= sample.is_synced
        if sample.is_clock_event:
            self.clock_event_t = max(sample.t, self.clock_event_t or sample.t)
        # A delay can cancel a known error, so one punctual message does not confirm a wrong offset.
        self.is_confirmed = not self.is_wrong and _is_close(self.offset_s, sample.arrival_offset_s)
        self.min_arrival_offset_s = min(self.min_arrival_offset_s, sample.arrival_offset_s)
        if sample.is_live_health and not self.is_confirmed:
            self._measure_steady_offset(sample)

    def _measure_steady_offset(self, sample: ClockSample) -> None:
        drift_s = abs(sample.arrival_offset_s - self.steady_arrival_offset_s)
        if self.steady_since_t is None or drift_s > STEADY_TOLERANCE_S:
            self.steady_since_t = sample.t
            self.steady_arrival_offset_s = sample.arrival_offset_s
        elif sample.t - self.steady_since_t >= STEADY_DURATION_S:
            self.is_confirmed = _is_close(self.offset_s, sample.arrival_offset_s)
            self.is_disproved = not self.is_confirmed


class BootClock(msgspec.Struct):
    offsets: list[UsedOffset] = []

    def add_sample(self, sample: ClockSample) -> None:
        used = self._find_offset(sample.offset_s)
        if used is None and len(self.offsets) < MAX_OFFSET_COUNT:
            used = UsedOffset(sample.offset_s, sample.t, sample.arrival_offset_s)
            self.offsets.append(used)
        if used is not None and not used.is_confirmed:
            used.add_sample(sample)

    def update_corrections(self) -> bool:
        """Evaluate the samples so far. Return whether any correction has changed."""
        has_changed = False
        for used in self.offsets:
            correction = self._compute_correction(used)
            if not _is_same_correction(correction, used.correction):
                used.correction = correction
                has_changed = True
        return has_changed

    @property
    def has_correction(self) -> bool:
        return any(used.correction for used in self.offsets)

    def get_correction(self, offset_s: float) -> Correction | None:
        """Return the correction of `offset_s`, or None if there is no evidence against it."""
        used = self._find_offset(offset_s)
        return used.correction if used else None

    def _find_offset(self, offset_s: float) -> UsedOffset | None:
        for used in self.offsets:
            if _is_close(used.offset_s, offset_s):
                return used
        return None

    def _compute_correction(self, used: UsedOffset) -> Correction | None:
        if self._is_supported_by_arrival(used) or (used.clock_event_t is None and not used.is_wrong):
            return None
        candidates = [
            other
            for other in reversed(self.offsets)
            if other is not used
            and not other.is_wrong
            and other.offset_s <= used.min_arrival_offset_s + TOLERANCE_S
        ]
        for other in candidates:
            if self._is_supported_by_arrival(other):
                return Correction(other.offset_s)
        if used.is_disproved:
            return Correction(used.min_arrival_offset_s)
        for other in candidates:
            if other.is_synced and (used.is_wrong or _encloses(other, used)):
                return Correction(other.offset_s)
        return Correction(used.min_arrival_offset_s, is_upper_bound=True) if used.is_wrong else None

    def _is_supported_by_arrival(self, used: UsedOffset) -> bool:
        """The arrival offset of a message does not depend on the clock that stamped it, so any can serve."""
        if used.is_confirmed or used.is_wrong:
            return used.is_confirmed
        best_arrival_offset_s = min(other.min_arrival_offset_s for other in self.offsets)
        return _is_close(used.offset_s, best_arrival_offset_s)


def _is_close(first_offset_s: float, second_offset_s: float) -> bool:
    return abs(first_offset_s - second_offset_s) <= TOLERANCE_S


def _is_same_correction(first: Correction | None, second: Correction | None) -> bool:
    if first is None or second is None:
        return first is second
    has_same_offset = abs(first.offset_s - second.offset_s) < MIN_CORRECTION_CHANGE_S
    return has_same_offset and first.is_upper_bound == second.is_upper_bound


def _encloses(outer: UsedOffset, inner: UsedOffset) -> bool:
    """Return whether the clock stepped from `outer` to `inner` and later back."""
    if outer.clock_event_t is None or inner.clock_event_t is None:
        return False
    return outer.first_t < inner.first_t and inner.clock_event_t < outer.clock_event_t
