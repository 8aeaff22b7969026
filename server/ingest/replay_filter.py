"""Keeps the messages of `transom replay --publish` out of the counts of a real device."""

import logging

from transom.common.protocol.messages import REPLAY_EPOCH_PREFIX, Health, format_topic, get_channel
from transom.server.aggregation.site_hours import get_affected_hours, mark_hours_stale
from transom.server.db.base import Database, format_integers
from transom.server.ingest.dead_letters import RejectedMessage
from transom.server.ingest.decoder import Message, RawMessage

log = logging.getLogger(__name__)

REASON = "a replay was published under the name of a real device; give the replay another device.id"


def reject_replays(
    database: Database, device_id: int, messages: list[Message]
) -> tuple[list[Message], list[RejectedMessage]]:
    """Split one device's `messages` into accepted and rejected ones."""
    epochs = {message.epoch for message in messages if message.epoch}
    replay_epochs = {epoch for epoch in epochs if epoch.startswith(REPLAY_EPOCH_PREFIX)}
    if not replay_epochs or not _is_real_device(database, device_id, messages):
        return messages, []
    accepted = [message for message in messages if message.epoch not in replay_epochs]
    rejected = [
        RejectedMessage(message.raw, REASON) for message in messages if message.epoch in replay_epochs
    ]
    return accepted, rejected


def withdraw_replays(
    database: Database, messages_by_device: dict[int, list[Message]]
) -> list[RejectedMessage]:
    """Delete the stored replays of each name that this batch shows to be a real device, and return them."""
    device_ids = [
        device_id for device_id, messages in messages_by_device.items() if _has_service_message(messages)
    ]
    if not device_ids:
        return []
    sql = f"""SELECT id, device_id, site, device, name FROM epochs JOIN fleet USING (device_id)
        WHERE device_id IN {format_integers(device_ids)} AND name LIKE ?"""
    rejected = []
    for epoch_id, device_id, site, device, epoch in database.fetch_all(sql, f"{REPLAY_EPOCH_PREFIX}%"):
        # The table of dead letters keeps the newest rows, so the crossings come last.
        messages_sql = (
            "SELECT type, time, span_s, body FROM messages WHERE epoch_id = ? ORDER BY type = 'crossing', seq"
        )
        stale_hours: set[int] = set()
        for event_type, time, interval_s, body in database.fetch_all(messages_sql, epoch_id):
            topic = format_topic(site, device, get_channel(event_type))
            rejected.append(RejectedMessage(RawMessage(topic, body.encode()), REASON))
            stale_hours.update(get_affected_hours(event_type, time, interval_s))
        mark_hours_stale(database, ((device_id, hour) for hour in stale_hours))
        _delete_epoch(database, device_id, epoch_id, epoch)
        log.warning(
            "device %r at site %r is a real device, so the replay %r no longer counts", device, site, epoch
        )
    return rejected


def _delete_epoch(database: Database, device_id: int, epoch_id: int, epoch: str) -> None:
    for table in ("messages", "gaps", "epoch_totals", "rival_messages"):
        database.execute(f"DELETE FROM {table} WHERE epoch_id = ?", epoch_id)
    database.execute("DELETE FROM epochs WHERE id = ?", epoch_id)
    sql = (
        "UPDATE latest SET timezone = NULL, timezone_epoch = NULL WHERE device_id = ? AND timezone_epoch = ?"
    )
    database.execute(sql, device_id, epoch)


def _has_service_message(messages: list[Message]) -> bool:
    return any(isinstance(message.content, Health | str) for message in messages)


def _is_real_device(database: Database, device_id: int, messages: list[Message]) -> bool:
    """Only a service sends `health` or `status`. The epochs of a replay of release 0.1.0 have no prefix."""
    if _has_service_message(messages):
        return True
    sql = "SELECT 1 FROM latest WHERE device_id = ? AND (health IS NOT NULL OR status IS NOT NULL)"
    return bool(database.fetch_column(sql, device_id))
