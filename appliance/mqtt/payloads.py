"""The `state` payload, and the parts of `health` that describe the outbox."""

import math
from collections.abc import Iterable, Mapping

import msgspec

from transom.appliance.analytics.status import AnalyticsStatus
from transom.appliance.settings.schema import Settings
from transom.appliance.storage.epoch_state import ClockState, EpochState
from transom.appliance.storage.outbox import Outbox
from transom.common.protocol.events import TIME_DECIMALS
from transom.common.protocol.messages import (
    PROTOCOL_VERSION,
    EarlierEpoch,
    LineTotals,
    OtherEpoch,
    Report,
    State,
)

MAX_REPORTED_EPOCHS = 8
"""Per list and `health` message. Every reboot adds an epoch, so the reports rotate through them."""


def build_report(epoch_state: EpochState, clock_state: ClockState, t: float) -> Report:
    """Return the fields that `state` and `health` have in common."""
    t = round(t, TIME_DECIMALS)
    return Report(
        epoch=epoch_state.epoch,
        first_seq=epoch_state.first_seq,
        last_seq=epoch_state.last_seq,
        v=PROTOCOL_VERSION,
        boot=clock_state.boot,
        t=t,
        ts=clock_state.to_utc(t),
        synced=clock_state.synced,
    )


def build_state(outbox: Outbox, clock_state: ClockState, t: float, settings: Settings) -> State:
    """Return the committed totals of each configured line, and of each removed line that has crossings."""
    current_epoch = outbox.current_epoch
    earlier_totals = [state.line_totals for state in _select_earlier(outbox.epochs, current_epoch)]
    line_totals = {name: {"in": 0, "out": 0} for name in settings.lines} | current_epoch.line_totals
    return State(
        **msgspec.structs.asdict(build_report(current_epoch, clock_state, t)),
        lines=line_totals,
        timezone=settings.device.timezone,
        lifetime_lines=_sum_totals([line_totals, *earlier_totals], _map_former_names(settings)),
    )


def merge_state_payload(state: State, analytics_status: AnalyticsStatus) -> dict[str, object]:
    """Return the flat JSON object that is published on the `state` channel."""
    return {**msgspec.to_builtins(state), **msgspec.to_builtins(analytics_status)}


def list_earlier_epochs(
    epochs: Iterable[EpochState], current_epoch: EpochState, report_index: int = 0
) -> list[EarlierEpoch]:
    """Return page `report_index` of the ended epochs that have messages under the current device name."""
    states = [state for state in _select_earlier(epochs, current_epoch) if not state.is_empty]
    return [
        EarlierEpoch(state.epoch, state.first_seq, state.last_seq, state.line_totals)
        for state in _select_page(states, report_index)
    ]


def list_other_epochs(
    epochs: Iterable[EpochState], current_epoch: EpochState, report_index: int = 0
) -> list[OtherEpoch]:
    """Return page `report_index` of the epochs that have another device name."""
    states = [
        state for state in epochs if state.identity.name != current_epoch.identity.name and state.last_seq
    ]
    return [
        OtherEpoch(
            epoch=state.epoch,
            first_seq=state.first_seq,
            last_seq=state.last_seq,
            site=state.identity.site,
            device=state.identity.device,
            lines=state.line_totals,
        )
        for state in _select_page(states, report_index)
    ]


def _select_earlier(epochs: Iterable[EpochState], current_epoch: EpochState) -> list[EpochState]:
    name = current_epoch.identity.name
    return [state for state in epochs if state.identity.name == name and state.epoch != current_epoch.epoch]


def _select_page(states: list[EpochState], page_index: int) -> list[EpochState]:
    """Return up to `MAX_REPORTED_EPOCHS` of `states`. Page 0 has the newest, and the pages repeat."""
    page_count = max(math.ceil(len(states) / MAX_REPORTED_EPOCHS), 1)
    end_index = len(states) - page_index % page_count * MAX_REPORTED_EPOCHS
    return states[max(end_index - MAX_REPORTED_EPOCHS, 0) : end_index]


def _map_former_names(settings: Settings) -> dict[str, str]:
    """Return the current name of each renamed line. A name that is in use again keeps its own totals."""
    return {
        former_name: name
        for name, line in settings.lines.items()
        for former_name in line.former_names
        if former_name not in settings.lines
    }


def _sum_totals(all_totals: Iterable[LineTotals], current_names: Mapping[str, str]) -> LineTotals:
    sums: LineTotals = {}
    for totals in all_totals:
        for line_name, counts in totals.items():
            line_sums = sums.setdefault(current_names.get(line_name, line_name), {"in": 0, "out": 0})
            for direction, count in counts.items():
                line_sums[direction] += count
    return sums
