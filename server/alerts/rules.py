"""The alert rules. Each adds its faults, and the conditions that it cannot judge, to the findings."""

from collections.abc import Mapping, Sequence

import msgspec

from transom.common.protocol import events
from transom.common.units import DAY_S
from transom.server.alerts.devices import SILENT, DeviceCondition
from transom.server.alerts.findings import Condition, Fault, Findings
from transom.server.alerts.kinds import Kind
from transom.server.alerts.outages import Outage
from transom.server.db.base import Database
from transom.server.db.queries.alerts import (
    get_capacity_events,
    get_missing_messages,
    get_unseen_devices,
    is_queue_zone,
)
from transom.server.fleet.device_list import SILENCE_TIMEOUT_S
from transom.server.occupancy.reader import Occupancy

CAMERA_START_TIMEOUT_S = 60
CAPACITY_EVENT_MAX_AGE_S = DAY_S
MAX_DETAIL_LENGTH = 300
ONLINE_DEVICE_KINDS = (Kind.BLIND, Kind.MOVED, Kind.MISSING_MESSAGES, Kind.OVER_CAPACITY)
OFFLINE_MESSAGES = {
    "offline": "The device lost its connection to the broker. Check its power and its network.",
    "stopped": "The device's service was stopped.",
    SILENT: f"The device has sent no health message in the last {SILENCE_TIMEOUT_S} s.",
}
BLIND_MESSAGES = {
    "starting": "The camera has not started. Check its cable.",
    "stalled": "The camera delivers no images. Check its cable.",
    "frozen": "The camera repeats one image.",
    "covered": "The image has no detail. Uncover or clean the lens.",
    "dark": "The image is too dark to count people. If the site is closed, set its opening hours.",
}
MOVED_MESSAGE = "The camera has moved. Move it back, or check the lines and run `transom accept-view`."


def check_connections(
    findings: Findings, devices: Sequence[DeviceCondition], outages: Mapping[str, Outage]
) -> list[DeviceCondition]:
    """Check which devices are offline. Return those whose data is current."""
    online_devices = []
    for device in devices:
        outage = outages.get(device.site)
        is_in_outage = outage is not None and outage.ended is None
        if device.is_online and not is_in_outage:
            online_devices.append(device)
            continue
        findings.mark_unknown(device.site, device.name, *ONLINE_DEVICE_KINDS)
        if outage:  # The device may not have reconnected yet.
            findings.mark_unknown(device.site, device.name, Kind.OFFLINE)
        else:
            findings.add_fault(Kind.OFFLINE, device.site, device.name, OFFLINE_MESSAGES[device.status])
    return online_devices


def check_unseen_devices(findings: Findings, database: Database, outages: Mapping[str, Outage]) -> None:
    for site, device in get_unseen_devices(database):
        findings.subjects.add((site, device))
        if site in outages:
            findings.mark_unknown(site, device, Kind.NEVER_SEEN)
        elif device is None:
            findings.add_fault(Kind.NEVER_SEEN, site, None, "No device of this site has ever connected.")
        else:
            message = "The device is listed in the site's doors, but has never connected."
            findings.add_fault(Kind.NEVER_SEEN, site, device, message)
            findings.mark_unknown(site, None, Kind.NEVER_SEEN)


def check_camera(findings: Findings, device: DeviceCondition) -> None:
    health = device.health
    if health.camera is None or (health.camera == "starting" and health.uptime_s < CAMERA_START_TIMEOUT_S):
        findings.mark_unknown(device.site, device.name, Kind.BLIND, Kind.MOVED, Kind.OVER_CAPACITY)
        return
    if health.camera in BLIND_MESSAGES:
        findings.add_fault(Kind.BLIND, device.site, device.name, BLIND_MESSAGES[health.camera])
        findings.mark_unknown(device.site, device.name, Kind.MOVED, Kind.OVER_CAPACITY)
    elif health.camera == "knocked" or "camera_knocked" in health.problems:
        findings.add_fault(Kind.MOVED, device.site, device.name, MOVED_MESSAGE)


def check_missing_messages(
    findings: Findings, database: Database, devices: Sequence[DeviceCondition], outages: Mapping[str, Outage]
) -> None:
    """Each epoch has its own alert, so that messages that are lost for good do not mask a new gap."""
    device_names = set()
    for device in devices:
        if device.site in outages:  # The gaps of a recent outage are still being resent.
            findings.mark_unknown(device.site, device.name, Kind.MISSING_MESSAGES)
        else:
            device_names.add((device.site, device.name))
    for row in get_missing_messages(database):
        if (row.site, row.device) in device_names:
            condition = Condition(Kind.MISSING_MESSAGES.value, row.site, row.device, row.epoch)
            message = f"The device has not resent {row.missing:,} of its messages, so counts may be too low."
            findings.faults[condition] = Fault(Kind.MISSING_MESSAGES, message, row.missing)


def check_location_capacities(
    findings: Findings, database: Database, devices: Sequence[DeviceCondition], now_s: float
) -> None:
    """Follow the `over_capacity` events of the devices' zones, queues and areas."""
    devices_by_id = {
        device.id: device
        for device in devices
        if device.occupied_locations
        and not findings.is_unknown(Condition(Kind.OVER_CAPACITY.value, device.site, device.name))
    }
    rows = get_capacity_events(database, devices_by_id, now_s - CAPACITY_EVENT_MAX_AGE_S)
    last_rows = {(row.device_id, row.location): row for row in rows}
    for row in last_rows.values():
        device = devices_by_id[row.device_id]
        event = msgspec.json.decode(row.body, type=events.Alert)
        if event.active and row.location in device.occupied_locations:
            kind = Kind.LONG_QUEUE if is_queue_zone(database, device.id, row.location) else Kind.OVER_CAPACITY
            condition = Condition(Kind.OVER_CAPACITY.value, device.site, device.name, row.location)
            findings.faults[condition] = Fault(kind, f"{event.detail[:MAX_DETAIL_LENGTH]}.")


def check_site_capacity(findings: Findings, occupancy: Occupancy) -> None:
    """A stale figure is not judged: with a dead exit door, it would only rise."""
    if occupancy.capacity is None or occupancy.inside is None:
        return
    if occupancy.is_stale:
        findings.mark_unknown(occupancy.site, None, Kind.OVER_CAPACITY)
    elif occupancy.inside > occupancy.capacity:
        message = f"{occupancy.inside:,} people are inside; the capacity is {occupancy.capacity:,}."
        findings.add_fault(Kind.OVER_CAPACITY, occupancy.site, None, message)
