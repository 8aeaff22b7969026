"""The actions of `transom fleet` that use the server. Each prints its result and returns the exit status."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

from transom.common.errors import SettingsError, TransomError
from transom.common.fleet.messages import MAX_RELEASE_BYTES, Release
from transom.common.fleet.release_bundle import read_bundle_version
from transom.common.units import MIB
from transom.tools.fleet.adoption import adopt_settings, write_replacement_bundle
from transom.tools.fleet.device_view import fetch_device_views
from transom.tools.fleet.fleet_file import load_fleet_file
from transom.tools.fleet.formatting import describe_status, format_plan, format_status_table
from transom.tools.fleet.planning import Plan, plan_rollback, plan_settings, plan_update
from transom.tools.fleet.rollout import Rollout
from transom.tools.fleet.server_client import ServerClient
from transom.tools.fleet.sites_file import list_door_warnings

EXIT_NOT_IN_SYNC = 3

log = logging.getLogger(__name__)


class FleetOperations:
    """Acts on the devices that `selectors` name, as the server knows them now."""

    def __init__(self, fleet_path: Path, selectors: Sequence[str]) -> None:
        self._fleet = load_fleet_file(fleet_path)
        self._client = ServerClient(self._fleet)
        self._views = fetch_device_views(self._fleet, self._client, selectors)
        for warning in list_door_warnings(self._fleet):
            log.warning("%s", warning)

    def print_status(self, *, as_json: bool) -> int:
        statuses = [describe_status(view) for view in self._views]
        print(json.dumps(statuses, indent=1) if as_json else format_status_table(statuses))
        return 0 if all(status["state"] == "in_sync" for status in statuses) else EXIT_NOT_IN_SYNC

    def print_plan(self) -> int:
        print(format_plan(self._plan_settings()))
        return 0

    def apply_settings(self, *, overwrite_drift: bool) -> int:
        return self._roll_out(self._plan_settings(), overwrite_drift=overwrite_drift)

    def update_release(self, bundle_path: Path) -> int:
        version = read_bundle_version(bundle_path)
        if bundle_path.stat().st_size > MAX_RELEASE_BYTES:
            raise TransomError(f"{bundle_path} is larger than {MAX_RELEASE_BYTES // MIB} MiB")
        if all(view.version == version for view in self._views):
            print(f"Every device has version {version}. A new build needs a new version number.")
            return 0
        release = Release(version, self._client.upload_release(bundle_path))
        return self._roll_out(plan_update(self._views, release), overwrite_drift=False)

    def roll_back(self, *, overwrite_drift: bool, is_dry_run: bool) -> int:
        plan = plan_rollback(self._views)
        if is_dry_run:
            print(format_plan(plan))
            return 0
        exit_status = self._roll_out(plan, overwrite_drift=overwrite_drift)
        if any(change.target.settings for change in plan.changes):
            print(f"{self._fleet.path} is unchanged; edit it before the next `transom fleet apply`.")
        return exit_status

    def adopt_drift(self) -> int:
        print(adopt_settings(self._fleet, self._views))
        return 0

    def replace_device(self, name: str) -> int:
        if [view.entry.name.casefold() for view in self._views] != [name.casefold()]:
            raise SettingsError(f"`{name}` is a site or a group; name one device as SITE/DEVICE")
        print(write_replacement_bundle(self._fleet, self._views[0]))
        return 0

    def _plan_settings(self) -> Plan:
        return plan_settings(self._views, [entry.settings for entry in self._fleet.devices])

    def _roll_out(self, plan: Plan, *, overwrite_drift: bool) -> int:
        print(format_plan(plan), flush=True)
        skipped = [] if overwrite_drift else [change for change in plan.changes if change.overwrites_drift]
        changes = [change for change in plan.changes if overwrite_drift or not change.overwrites_drift]
        if changes:
            print(Rollout(self._fleet, self._client, plan._replace(changes=changes)).run())
        if skipped:
            names = ", ".join(change.view.entry.name for change in skipped)
            print(
                f"Skipped for drift: {names}. Keep it with `transom fleet adopt`, or use --overwrite-drift."
            )
        return EXIT_NOT_IN_SYNC if skipped else 0
