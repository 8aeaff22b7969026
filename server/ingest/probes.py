"""Requests for messages that are not in a known gap.

A probe finds an epoch that only another device has mentioned, evicted messages that a clone still holds, or
sequence numbers that a restored device of release 0.1.0 has used twice.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from transom.common.backoff import ExponentialBackoff
from transom.common.units import DAY_S
from transom.server.db.base import Database, format_placeholders
from transom.server.db.site_filter import SiteFilter

PROBE_EXPIRY_S = 7 * DAY_S
MIN_COPY_PROBE_INTERVAL_S = 60.0


class EpochName(NamedTuple):
    site: str
    device: str
    epoch: str


class Probe(NamedTuple):
    """A request for `first_seq` to `last_seq`, which is repeated until `seq` arrives."""

    site: str
    device: str
    epoch: str
    seq: int
    first_seq: int
    last_seq: int

    @property
    def epoch_name(self) -> EpochName:
        return EpochName(self.site, self.device, self.epoch)


class CopyProbeLimiter:
    """Doubles the interval between probes of one copy of an epoch.

    Dropped track detail is not stored when it arrives, so the epoch can stay incomplete after a full reply.
    """

    def __init__(self) -> None:
        self._schedules: dict[tuple[EpochName, int], tuple[float, ExponentialBackoff]] = {}

    def consume_if_due(self, name: EpochName, last_seq: int, now_s: float) -> bool:
        """Return whether to probe the copy that ends at `last_seq`. If so, schedule the next probe."""
        initial_schedule = (now_s, ExponentialBackoff(MIN_COPY_PROBE_INTERVAL_S, PROBE_EXPIRY_S))
        due_s, backoff = self._schedules.get((name, last_seq), initial_schedule)
        if now_s < due_s:
            return False
        self._schedules[name, last_seq] = (now_s + backoff.next_delay_s(), backoff)
        return True


def get_probes(database: Database, site_filter: SiteFilter) -> list[Probe]:
    sql = f"SELECT {', '.join(Probe._fields)} FROM probes WHERE {site_filter.format_condition()}"
    return database.fetch_rows(Probe, sql, *site_filter.names)


def insert_probes(database: Database, probes: Iterable[Probe], now_s: float) -> None:
    database.insert_rows("probes", (*Probe._fields, "created"), [(*probe, now_s) for probe in sorted(probes)])


def delete_finished_probes(
    database: Database, received_seqs: dict[EpochName, Collection[int]], now_s: float
) -> None:
    """Delete the probes of these epochs' sites that have been answered or have expired."""
    sites = tuple({name.site for name in received_seqs})
    probes = get_probes(database, SiteFilter(sites)) if sites else []
    for probe in probes:
        if probe.seq in received_seqs.get(probe.epoch_name, ()):
            sql = "DELETE FROM probes WHERE site = ? AND device = ? AND epoch = ? AND seq = ?"
            database.execute(sql, *probe.epoch_name, probe.seq)
    if probes:
        sql = f"DELETE FROM probes WHERE site IN {format_placeholders(sites)} AND created < ?"
        database.execute(sql, *sites, now_s - PROBE_EXPIRY_S)
