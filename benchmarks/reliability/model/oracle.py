"""Checks the collector's views, after recovery, against the record of the simulated people."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from transom.benchmarks.reliability.model.traffic import Person, find_person
from transom.benchmarks.reliability.model.virtual_modules import START_UTC_S
from transom.common.protocol.events import Crossing
from transom.server.db.base import Database

TIME_TOLERANCE_S = 0.25


class StoredCrossing(NamedTuple):
    person: Person
    device: str
    direction: str
    time_s: float
    """The collector's time for the crossing, as virtual time."""
    clock: str


def read_view_crossings(database: Database, people: list[Person]) -> list[StoredCrossing]:
    sql = """SELECT device, dir, crossings.time, crossings.clock, body
        FROM crossings JOIN events USING (site, device, epoch, seq)"""
    return [
        StoredCrossing(
            find_person(people, msgspec.json.decode(body, type=Crossing)),
            device,
            direction,
            utc_s - START_UTC_S,
            clock,
        )
        for device, direction, utc_s, clock, body in database.fetch_all(sql)
    ]


def find_violations(
    database: Database, people: list[Person], surviving_people: set[Person], *, are_clocks_honest: bool
) -> list[str]:
    """Return a description of each way in which the views are wrong.

    Args:
        surviving_people: Those whose crossing is on a device's disk, or has been in the current database.
        are_clocks_honest: False if a wrong clock has claimed to be synchronized. Times are then not checked.
    """
    crossings = read_view_crossings(database, people)
    violations = [
        *_check_exactly_once(people, surviving_people, crossings),
        *_check_aggregates(database, people, crossings),
        *_check_completeness(database),
        *_check_losses_are_visible(database, set(people) - {crossing.person for crossing in crossings}),
    ]
    if are_clocks_honest:
        violations += _check_times(crossings)
    return violations


def _check_exactly_once(
    people: list[Person], surviving_people: set[Person], crossings: list[StoredCrossing]
) -> Iterator[str]:
    row_counts = Counter(crossing.person for crossing in crossings)
    for person in people:
        if len(person.emissions) > 1 or (person.is_observed and not person.emissions):
            yield f"miscounted: the pipeline reported {len(person.emissions)} crossings of {person}"
        is_required = person in surviving_people or (person.emissions and not person.is_loss_allowed)
        if is_required and not row_counts[person]:
            yield f"lost: {person} is not in the views"
        if row_counts[person] > len(person.emissions):
            yield f"duplicated: {person} is in the views {row_counts[person]} times"
    for crossing in crossings:
        device_names = [emission.device_name for emission in crossing.person.emissions]
        if crossing.direction != crossing.person.direction or crossing.device not in device_names:
            yield f"misattributed: {crossing}, counted by {device_names}"


def _check_aggregates(
    database: Database, people: list[Person], crossings: list[StoredCrossing]
) -> Iterator[str]:
    """The rollups equal the stored crossings. `totals` may add lost crossings that a device has reported."""
    stored_counts = Counter((crossing.device, crossing.direction) for crossing in crossings)
    emitted_counts = Counter(
        (emission.device_name, person.direction) for person in people for emission in person.emissions
    )
    hourly_counts = _sum_by_device(database, "lines_by_hour")
    if hourly_counts != stored_counts:
        yield f"rollup: lines_by_hour has {hourly_counts}, and crossings has {stored_counts}"
    [(visit_count,)] = database.fetch_all("SELECT COALESCE(SUM(entered + exited), 0) FROM visits_by_day")
    if visit_count != len(crossings):
        yield f"rollup: visits_by_day has {visit_count} crossings, and crossings has {len(crossings)}"
    totals = _sum_by_device(database, "totals")
    if not stored_counts <= totals <= emitted_counts:
        yield f"totals: {totals} is not between the stored {stored_counts} and the emitted {emitted_counts}"


def _sum_by_device(database: Database, view: str) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for device, entered_count, exited_count in database.fetch_all(
        f"SELECT device, entered, exited FROM {view}"
    ):
        counts[device, "in"] += entered_count
        counts[device, "out"] += exited_count
    return counts


def _check_completeness(database: Database) -> Iterator[str]:
    """Each sequence number up to the highest that is known is stored, or declared as missing or dropped."""
    highest_seqs: Counter[tuple[str, str]] = Counter()
    row_counts: Counter[tuple[str, str]] = Counter()
    for device, epoch, seq in database.fetch_all("SELECT device, epoch, seq FROM events"):
        highest_seqs[device, epoch] = max(highest_seqs[device, epoch], seq)
        row_counts[device, epoch] += 1
    for device, *payloads in database.fetch_all("SELECT device, health, state FROM device_health"):
        for report in map(msgspec.json.decode, filter(None, payloads)):
            for span in [report, *report.get("earlier_epochs", [])]:
                highest_seqs[device, span["epoch"]] = max(
                    highest_seqs[device, span["epoch"]], span["last_seq"]
                )
    rows = database.fetch_all("SELECT device, epoch, missing + dropped FROM completeness")
    declared_counts = {(device, epoch): declared_count for device, epoch, declared_count in rows}
    for key, highest_seq in highest_seqs.items():
        absent_count = highest_seq - row_counts[key]
        if declared_counts.get(key, 0) < absent_count:
            yield f"undeclared: {key} lacks {absent_count} messages; declared: {declared_counts.get(key)}"
    [(conflict_count,)] = database.fetch_all("SELECT COUNT(*) FROM conflicts")
    if conflict_count:
        yield f"conflict: {conflict_count} sequence numbers name two different messages"
    [(rejected_count,)] = database.fetch_all("SELECT COUNT(*) FROM set_aside")
    if rejected_count:
        yield f"rejected: the collector has set aside {rejected_count} messages"


def _check_losses_are_visible(database: Database, absent_people: set[Person]) -> Iterator[str]:
    """A lost crossing's device has missing or dropped messages, or its time is not fully observed."""
    incomplete_devices = database.fetch_column("SELECT device FROM completeness WHERE missing + dropped > 0")
    emissions = [emission for person in absent_people for emission in person.emissions]
    for emission in emissions:
        if emission.device_name in incomplete_devices:
            continue
        sql = "SELECT body FROM events WHERE type = 'counts' AND device = ? AND boot = ?"
        for counts in map(
            msgspec.json.decode, database.fetch_column(sql, emission.device_name, emission.boot)
        ):
            is_fully_observed = counts["observed_s"] >= counts["interval_s"]
            if is_fully_observed and counts["t"] < emission.t < counts["t"] + counts["interval_s"]:
                yield f"undeclared: {emission} is lost, but its interval is reported as complete: {counts}"


def _check_times(crossings: list[StoredCrossing]) -> Iterator[str]:
    for crossing in crossings:
        error_s = crossing.time_s - crossing.person.crossing_time_s
        if crossing.clock != "unsure" and abs(error_s) > TIME_TOLERANCE_S:
            yield f"mistimed: {crossing} is off by {error_s:.3f} s"
