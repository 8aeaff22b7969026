"""Evaluates the alert rules. All state is in the database, so any number of processes can run it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from transom.server.aggregation.site_settings import Site, read_sites
from transom.server.alerts import rules
from transom.server.alerts.devices import DeviceCondition, get_device_conditions
from transom.server.alerts.findings import Findings
from transom.server.alerts.health_history import record_health
from transom.server.alerts.kinds import Kind
from transom.server.alerts.lifecycle import AlertLifecycle
from transom.server.alerts.outages import Outage, find_disconnected_sites, start_outages, update_outages
from transom.server.db.base import Database
from transom.server.db.queries import alerts as queries
from transom.server.db.queries.alerts import AlertRow, EngineState
from transom.server.db.queries.heartbeats import get_recent_heartbeats
from transom.server.db.queries.sites import get_devices
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import ALL_SITES
from transom.server.occupancy.reader import Occupancy, OccupancyReader

log = logging.getLogger(__name__)

MAX_EVALUATION_GAP_S = 60
"""After a longer gap, the server was down, and the stored condition of the devices is out of date."""
NO_COLLECTOR_MESSAGE = (
    "No collector is connected to the broker. Check the broker and the collector. "
    "The devices keep their counts and send them later."
)
NO_DEVICE_MESSAGE = (
    "No device is connected to the broker. Check the broker's port and certificate, "
    "and the devices' power and network."
)


class AlertEngine:
    def __init__(self, grace_s: float) -> None:
        self._grace_s = grace_s
        self._occupancy_reader = OccupancyReader()

    def evaluate_rules(self, database: Database, now_s: float) -> None:
        """Update the alerts and the health history in one transaction."""
        # This read can be slow, and SQLite's write lock would block the collector.
        occupancies = self._occupancy_reader.get_occupancy(database, ALL_SITES, now_s)
        with write_transaction(database):
            state = queries.lock_engine(database)
            sites = read_sites(database, ALL_SITES)
            if state.evaluated is not None and now_s - state.evaluated > MAX_EVALUATION_GAP_S:
                _handle_downtime(database, sites, state.evaluated, now_s)
            rows = queries.get_active_alerts(database)
            devices = get_device_conditions(database, now_s)
            findings = Findings()
            outages = _check_broker(findings, database, sites, devices, rows, now_s)
            _check_sites(findings, sites, occupancies, now_s)
            _check_devices(findings, database, devices, outages, now_s)
            lifecycle = AlertLifecycle(findings, self._grace_s, state.last_number, now_s)
            _save_transitions(database, lifecycle, rows)
            record_health(database, devices, outages, now_s)
            queries.save_engine_state(database, EngineState(now_s, lifecycle.last_number))


def _handle_downtime(database: Database, sites: Sequence[Site], start_s: float, now_s: float) -> None:
    """Treat the downtime as an outage, and restart the grace periods and recovery delays."""
    start_outages(database, [site.name for site in sites], start_s)
    for row in queries.get_active_alerts(database):
        started_s = now_s if row.raise_number is None else row.started
        queries.update_alert(database, replace(row, started=started_s, cleared=None))


def _check_broker(
    findings: Findings,
    database: Database,
    sites: Sequence[Site],
    devices: Sequence[DeviceCondition],
    rows: Sequence[AlertRow],
    now_s: float,
) -> dict[str, Outage]:
    """Add one fault for all sites in an outage. Return the current and the recent outages by site."""
    site_names = {site.name for site in sites}
    heartbeats = get_recent_heartbeats(database, site_names, now_s)
    findings.data_times_s.update(heartbeats.items())
    uncollected_sites = site_names - heartbeats.keys()
    reported_devices = {
        (row.site, row.device)
        for row in rows
        if row.rule == Kind.OFFLINE and row.raise_number is not None and row.resolved is None
    }
    affected_sites = uncollected_sites | find_disconnected_sites(devices, reported_devices)
    findings.subjects.add((None, None))
    if affected_sites:
        message = NO_COLLECTOR_MESSAGE if uncollected_sites else NO_DEVICE_MESSAGE
        findings.add_fault(Kind.BROKER_OUTAGE, None, None, message)
    if any(site.is_open(now_s) for site in sites if site.name in (affected_sites or site_names)):
        findings.open_sites.add(None)
    return update_outages(database, affected_sites, now_s)


def _check_sites(
    findings: Findings, sites: Sequence[Site], occupancies: Sequence[Occupancy], now_s: float
) -> None:
    findings.subjects.update((site.name, None) for site in sites)
    findings.open_sites.update(site.name for site in sites if site.is_open(now_s))
    for occupancy in occupancies:
        rules.check_site_capacity(findings, occupancy)


def _check_devices(
    findings: Findings,
    database: Database,
    devices: Sequence[DeviceCondition],
    outages: Mapping[str, Outage],
    now_s: float,
) -> None:
    findings.subjects.update((row.site, row.name) for row in get_devices(database) if not row.is_retired)
    rules.check_unseen_devices(findings, database, outages)
    online_devices = rules.check_connections(findings, devices, outages)
    for device in online_devices:
        rules.check_camera(findings, device)
    rules.check_missing_messages(findings, database, online_devices, outages)
    rules.check_location_capacities(findings, database, online_devices, now_s)


def _save_transitions(database: Database, lifecycle: AlertLifecycle, rows: list[AlertRow]) -> None:
    for row in rows:
        new_row = lifecycle.advance_alert(row)
        if new_row is None:
            queries.delete_alert(database, row.id)
        elif new_row != row:
            queries.update_alert(database, new_row)
            _log_transition(row, new_row)
    queries.insert_alerts(database, lifecycle.create_pending_alerts(rows))


def _log_transition(old: AlertRow, new: AlertRow) -> None:
    subject = "/".join(filter(None, (new.site, new.device))) or "all sites"
    if new.raise_number != old.raise_number:
        log.warning("alert %d raised: %s at %r: %r", new.id, new.kind, subject, new.message)
    if new.resolved != old.resolved:
        log.info("alert %d resolved: %s at %r", new.id, new.kind, subject)
