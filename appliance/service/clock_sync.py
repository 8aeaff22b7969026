"""Tracks the system clock, which may be wrong after a boot and may step."""

from msgspec.structs import replace

from transom.appliance.service.boot_aliases import UnsyncedBootAliases
from transom.appliance.service.checkpoint import Checkpoint
from transom.appliance.service.platform import Platform, WallClockSource
from transom.appliance.storage.epoch_state import ClockState
from transom.common.protocol.events import TIME_DECIMALS
from transom.hal.identity import generate_random_id

MIN_STEP_S = 0.05
"""A smaller change of the offset is noise from reading two clocks."""


def restore_clock_state(
    platform: Platform, checkpoint: Checkpoint, aliases: UnsyncedBootAliases, *, is_epoch_resumed: bool
) -> ClockState:
    """Return the clock state at start-up, and add the checkpoint's `boot` to `aliases` if it belongs there.

    An interval is identified by `boot` and `t`. Unless the epoch is resumed, a run that `checkpoint` does not
    know of may already have reported the current interval, so `boot` gets a new value.
    """
    previous = checkpoint.clock_state
    if previous and (checkpoint.system_boot_id or previous.boot) == platform.boot_id:
        if not previous.synced:
            aliases.add_boot_id(previous.boot)
        if is_epoch_resumed:
            return read_clock_state(platform.wall_clock, previous.boot, previous)
    return read_clock_state(platform.wall_clock, generate_random_id(), None)


def read_clock_state(wall_clock: WallClockSource, boot_id: str, previous: ClockState | None) -> ClockState:
    """Return the current state, which equals `previous` unless the clock has stepped or been synchronized.

    Without a step, a synchronized clock stays synchronized.
    """
    # The clock may step between any two readings, so the flag is read before and after the offset.
    was_synchronized = wall_clock.is_synchronized()
    offset_s = round(wall_clock.read_offset_s(), TIME_DECIMALS)
    is_synchronized = was_synchronized and wall_clock.is_synchronized()
    if previous and previous.boot == boot_id and abs(offset_s - previous.offset_s) < MIN_STEP_S:
        return replace(previous, synced=previous.synced or is_synchronized)
    return ClockState(boot_id, offset_s, is_synchronized)
