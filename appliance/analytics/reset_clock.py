"""The clock that schedules the occupancy resets. It protects them from a wall clock that jumps."""

from typing import NamedTuple

from transom.common.units import HOUR_S, MINUTE_S

MAX_TRUSTED_STEP_S = 5 * MINUTE_S
"""A clock that was already synchronized and steps by more than this is wrong now, or was wrong before."""
STEP_CONFIRMATION_S = HOUR_S


class UtcMapping(NamedTuple):
    """Maps frame time to UTC: Unix time is `t + offset_s`."""

    offset_s: float
    is_synced: bool


class ResetClock:
    """Follows the wall clock, but accepts a large step of a synchronized clock only once it has lasted.

    Attributes:
        mapping: The mapping that resets follow.
    """

    def __init__(self, mapping: UtcMapping) -> None:
        self.mapping = mapping
        self._unconfirmed_mapping: UtcMapping | None = None
        self._step_t = 0.0

    def follow_wall_clock(self, t: float, mapping: UtcMapping) -> None:
        """Record that the wall clock has `mapping` from time `t` on."""
        if self.mapping.is_synced and abs(mapping.offset_s - self.mapping.offset_s) > MAX_TRUSTED_STEP_S:
            self._unconfirmed_mapping = mapping
            self._step_t = t
        else:
            # A synchronized mapping stays trusted: the offset has changed only a little since.
            self.mapping = UtcMapping(mapping.offset_s, mapping.is_synced or self.mapping.is_synced)
            self._unconfirmed_mapping = None

    def confirm_step(self, t: float) -> bool:
        """Accept a step that has lasted `STEP_CONFIRMATION_S`, and return whether there was one."""
        if self._unconfirmed_mapping is None or t - self._step_t < STEP_CONFIRMATION_S:
            return False
        self.mapping = self._unconfirmed_mapping
        self._unconfirmed_mapping = None
        return True
