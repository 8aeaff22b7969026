"""Decides what each device is sent for `apply`, `update` and `rollback`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from transom.common.config.tree import Tree
from transom.common.errors import TransomError
from transom.common.fleet.managed_settings import compute_settings_digest, keep_image_ban
from transom.common.fleet.messages import FLEET_PROTOCOL_VERSION, DesiredState, Release, Target
from transom.tools.fleet.device_view import DeviceView
from transom.tools.fleet.fleet_file import RolloutSettings

MAX_CHANGE_NAME_LENGTH = 200


class DeviceChange(NamedTuple):
    view: DeviceView
    target: Target
    """Only the parts that change."""

    @property
    def overwrites_drift(self) -> bool:
        view = self.view
        if view.report is None or not view.has_drift or self.target.settings is None:
            return False
        is_approved = view.desired and view.desired.overwritten_digest == view.report.settings_digest
        return self.target.settings != view.report.settings and not (is_approved and view.record.is_pending)


class Plan(NamedTuple):
    name: str
    changes: list[DeviceChange]


def plan_settings(views: Sequence[DeviceView], all_settings: Iterable[Tree]) -> Plan:
    """Plan the fleet file's settings. `all_settings` names the plan, also when it is resumed."""
    changes = [
        DeviceChange(view, Target(settings=view.file_settings))
        for view in views
        # A drifted device whose settings have been adopted is sent them, which ends the drift.
        if view.file_settings != view.settings or (view.has_drift and view.pending_target.settings is None)
    ]
    return Plan(f"settings {compute_settings_digest({'devices': list(all_settings)})}", changes)


def plan_update(views: Sequence[DeviceView], release: Release) -> Plan:
    changes = [
        DeviceChange(view, Target(release=release)) for view in views if view.version != release.version
    ]
    return Plan(f"release {release.version}", changes)


def plan_rollback(views: Sequence[DeviceView]) -> Plan:
    """Plan the return from the latest change that any of `views` was sent."""
    states = [view.desired for view in views if view.desired]
    if not states:
        raise TransomError("no change has been sent to these devices, so there is none to roll back")
    name = max(states, key=lambda state: state.serial).change
    changes = []
    for view in views:
        if view.desired and view.desired.change == name:
            target = _select_changed_parts(view, view.desired.previous)
            if target != Target():
                changes.append(DeviceChange(view, target))
    return Plan(f"rollback of {name}"[:MAX_CHANGE_NAME_LENGTH], changes)


def build_desired_state(
    change: DeviceChange, name: str, rollout: RolloutSettings, time_ms: int
) -> DesiredState:
    """The server holds one state for each device, so the new one includes what is still pending."""
    view = change.view
    pending = view.pending_target
    previous = Target()
    target = pending
    overwritten_digest = view.desired.overwritten_digest if view.desired and pending.settings else None
    if change.target.settings is not None:
        is_from_report = view.report is not None if pending.settings is None else pending.is_from_report
        previous = Target(view.settings, is_from_report=is_from_report)
        target = msgspec.structs.replace(change.target, release=pending.release)
    if change.target.release is not None:
        previous = msgspec.structs.replace(previous, release=_get_release(view))
        target = msgspec.structs.replace(target, release=change.target.release)
    if change.overwrites_drift and view.report:
        overwritten_digest = view.report.settings_digest
    return DesiredState(
        v=FLEET_PROTOCOL_VERSION,
        site=view.entry.site,
        device=view.entry.device,
        serial=max(time_ms, view.desired.serial + 1 if view.desired else 0),
        change=name,
        target=target,
        previous=previous,
        trial_s=rollout.trial_s,
        timeout_s=rollout.timeout_s,
        overwritten_digest=overwritten_digest,
        included_serials=view.pending_serials,
    )


def _get_release(view: DeviceView) -> Release | None:
    return view.pending_target.release or (Release(view.version) if view.version else None)


def _select_changed_parts(view: DeviceView, target: Target) -> Target:
    settings = None if target.settings is None else keep_image_ban(view.settings or {}, target.settings)
    has_new_release = target.release is not None and target.release.version != view.version
    release = target.release if has_new_release else None
    if settings in (None, view.settings):
        return Target(release=release)
    return Target(settings, release, target.is_from_report)
