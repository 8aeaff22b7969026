"""The desired and reported state of each device that is managed remotely."""

from typing import NamedTuple

import msgspec

from transom.common.fleet.messages import DeviceReport, FleetDevice, SignedState
from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter


class UndeliveredState(NamedTuple):
    site: str
    device: str
    serial: int
    payload: str


def get_fleet_devices(database: Database, site_filter: SiteFilter) -> list[FleetDevice]:
    sql = f"""SELECT site, device, is_online, desired_serial, desired, report FROM fleet_devices
        WHERE {site_filter.format_condition()} ORDER BY site, device"""
    return database.fetch_rows(_build_device, sql, *site_filter.names)


def get_undelivered_states(database: Database, site_filter: SiteFilter) -> list[UndeliveredState]:
    sql = f"""SELECT site, device, desired_serial, desired FROM fleet_devices
        WHERE {site_filter.format_condition()} AND desired_serial > reported_serial"""
    return database.fetch_rows(UndeliveredState, sql, *site_filter.names)


def save_desired_state(database: Database, site: str, device: str, serial: int, signed: SignedState) -> None:
    _save_columns(database, site, device, desired_serial=serial, desired=msgspec.json.encode(signed).decode())


def save_report(database: Database, site: str, device: str, report: DeviceReport) -> None:
    text = msgspec.json.encode(report).decode()
    _save_columns(database, site, device, reported_serial=report.serial, report=text)


def save_agent_status(database: Database, site: str, device: str, *, is_online: bool) -> None:
    _save_columns(database, site, device, is_online=int(is_online))


def _save_columns(database: Database, site: str, device: str, **values: object) -> None:
    row = (site, device, *values.values())
    database.upsert_rows("fleet_devices", ("site", "device", *values), [row], key_columns=("site", "device"))


def _build_device(
    site: str, device: str, is_online: int, desired_serial: int, desired: str | None, report: str | None
) -> FleetDevice:
    return FleetDevice(
        site=site,
        device=device,
        is_online=bool(is_online),
        desired_serial=desired_serial,
        desired=msgspec.json.decode(desired, type=SignedState) if desired else None,
        report=msgspec.json.decode(report, type=DeviceReport) if report else None,
    )
