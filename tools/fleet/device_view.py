"""What the operator knows about each device: its entry in the fleet file, and the server's record."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from transom.common.config.tree import Tree
from transom.common.fleet.managed_settings import keep_image_ban, select_managed_settings
from transom.common.fleet.messages import DesiredState, DeviceReport, FleetDevice, Target
from transom.common.fleet.signing import RejectedStateError, verify_state
from transom.tools.fleet.credentials import CredentialStore
from transom.tools.fleet.device_bundle import read_bundle_settings
from transom.tools.fleet.fleet_file import DeviceEntry, FleetFile
from transom.tools.fleet.server_client import ServerClient

log = logging.getLogger(__name__)


class DeviceView(NamedTuple):
    entry: DeviceEntry
    record: FleetDevice
    desired: DesiredState | None
    """The last state that was sent, if this fleet's key signed it."""
    bundle_settings: Tree | None
    """Set only for a device that has never reported."""

    @property
    def report(self) -> DeviceReport | None:
        return self.record.report

    @property
    def has_drift(self) -> bool:
        return self.report is not None and self.report.has_drift

    @property
    def pending_target(self) -> Target:
        """What the device has been sent and has not finished."""
        return self.desired.target if self.desired and self.pending_serials else Target()

    @property
    def pending_serials(self) -> tuple[int, ...]:
        """The serials of the states that make up `pending_target`, oldest first."""
        if self.desired is None or not self.record.is_pending:
            return ()
        if self.report and self.desired.includes_superseded_state(self.report.serial):
            return ()
        return (*self.desired.included_serials, self.desired.serial)

    @property
    def settings(self) -> Tree | None:
        """The settings that the device has, or will have after its pending state. None if unknown."""
        present = self.report.settings if self.report else self.bundle_settings
        pending = self.pending_target.settings
        return present if pending is None else keep_image_ban(present or {}, pending)

    @property
    def version(self) -> str | None:
        """The version that the device has, or will have after its pending state. None if unknown."""
        if self.pending_target.release:
            return self.pending_target.release.version
        return self.report.version if self.report else None

    @property
    def file_settings(self) -> Tree:
        """The managed settings in the fleet file, with the device's image ban, which cannot be lifted."""
        return keep_image_ban(self.settings or {}, select_managed_settings(self.entry.settings))


def fetch_device_views(fleet: FleetFile, client: ServerClient, selectors: Sequence[str]) -> list[DeviceView]:
    entries = fleet.select_devices(selectors)
    public_key = CredentialStore(fleet.path).read_public_key()
    records = client.get_devices()
    views = []
    for entry in entries:
        record = records.get(entry.name) or FleetDevice(entry.site, entry.device, False, 0, None, None)
        bundle_settings = None if record.report else read_bundle_settings(fleet.path, entry)
        views.append(DeviceView(entry, record, _verify_desired(entry, record, public_key), bundle_settings))
    return views


def _verify_desired(entry: DeviceEntry, record: FleetDevice, public_key: str) -> DesiredState | None:
    """Parts of the stored state are signed again, so the server's word for it is not enough."""
    if record.desired is None:
        return None
    try:
        return verify_state(record.desired, public_key, entry.site, entry.device)
    except RejectedStateError as error:
        log.warning("%s: the server's desired state is ignored: %s", entry.name, error)
        return None
