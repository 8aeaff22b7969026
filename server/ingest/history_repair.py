"""Completes the migration of a format 1 database with the steps that need the ingest code."""

import itertools
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from transom.common.protocol.messages import format_topic
from transom.server.db.base import Database, format_integers
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import SiteFilter
from transom.server.ingest.clock_correction import ClockCorrector
from transom.server.ingest.decoder import RawMessage, SequencedEvent, decode_message
from transom.server.ingest.epoch_totals import credit_foreign_totals
from transom.server.ingest.store import MessageStore

CONFLICTS_PER_QUERY = 5000


class _ConflictRow(NamedTuple):
    received_s: float
    epoch_id: int
    site: str
    device: str
    seq: int
    body: str


def repair_history(database: Database, site_filter: SiteFilter) -> Iterator[None]:
    """Check the stored clock events and count the stored conflicts. Yields after each transaction.

    Each step is idempotent and skips what is done, so an interrupted run continues at the next start.
    """
    yield from _check_stored_clocks(database, site_filter)
    yield from _count_stored_conflicts(database, site_filter)
    with write_transaction(database):
        credit_foreign_totals(database)


def _check_stored_clocks(database: Database, site_filter: SiteFilter) -> Iterator[None]:
    unchecked_devices = database.fetch_all(
        f"""SELECT DISTINCT site_id, device_id, site, device
        FROM fleet JOIN boots USING (device_id) LEFT JOIN boot_clocks USING (device_id, boot)
        WHERE offsets IS NULL AND {site_filter.format_condition()}""",
        *site_filter.names,
    )
    for site_id, device_id, site, device in unchecked_devices:
        with write_transaction(database):
            database.lock_sites([site_id])
            sql = (
                "SELECT boot, received, body FROM messages WHERE device_id = ? AND type = 'clock' ORDER BY t"
            )
            rows = database.fetch_all(sql, device_id)
            clocks = ClockCorrector(database, {(device_id, boot) for boot, _, _ in rows})
            for _, received_s, body in rows:
                content = decode_message(_build_raw_message(site, device, body)).content
                if isinstance(content, SequencedEvent):
                    clocks.add_event(device_id, content, received_s)
            clocks.save_changes()
        yield


def _count_stored_conflicts(database: Database, site_filter: SiteFilter) -> Iterator[None]:
    sql = f"""SELECT received, epoch_id, site, device, seq, body
        FROM rival_messages JOIN epochs ON epochs.id = epoch_id JOIN fleet USING (device_id)
        WHERE is_counted = 0 AND {site_filter.format_condition()}
        ORDER BY epoch_id, seq LIMIT {CONFLICTS_PER_QUERY}"""
    store = MessageStore(database)
    while conflicts := database.fetch_rows(_ConflictRow, sql, *site_filter.names):
        for (epoch_id, received_s), group in itertools.groupby(
            conflicts, attrgetter("epoch_id", "received_s")
        ):
            rows = list(group)
            store.store_batch(
                [_build_raw_message(row.site, row.device, row.body) for row in rows], received_s
            )
            seqs = format_integers(row.seq for row in rows)
            database.execute(
                f"UPDATE rival_messages SET is_counted = 1 WHERE epoch_id = ? AND seq IN {seqs}", epoch_id
            )
            yield


def _build_raw_message(site: str, device: str, body: str) -> RawMessage:
    return RawMessage(format_topic(site, device, "events"), body.encode())
