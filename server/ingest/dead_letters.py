"""Counts rejected messages, and stores the latest ones in the table `set_aside` for diagnosis."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from transom.server.db.base import Database
from transom.server.ingest.decoder import MAX_NAME_LENGTH, RawMessage, parse_topic

log = logging.getLogger(__name__)

MAX_STORED_MESSAGES = 10_000
MAX_STORED_PAYLOAD_BYTES = 4096
ON_CONFLICT_ADD = "(site, device) DO UPDATE SET messages = set_aside_counts.messages + excluded.messages"


class RejectedMessage(NamedTuple):
    raw_message: RawMessage
    reason: str


class _DeadLetterRow(NamedTuple):
    site: str
    device: str
    channel: str
    received: float
    reason: str
    size: int
    payload: str


def store_dead_letters(
    database: Database, rejected_messages: Sequence[RejectedMessage], now_s: float
) -> None:
    if not rejected_messages:
        return
    rows = [_build_row(rejected, now_s) for rejected in rejected_messages]
    counts = Counter((row.site, row.device) for row in rows)
    count_rows = sorted((site, device, count) for (site, device), count in counts.items())
    database.insert_rows("set_aside_counts", ("site", "device", "messages"), count_rows, ON_CONFLICT_ADD)
    database.insert_rows("set_aside", _DeadLetterRow._fields, rows)
    database.execute(
        "DELETE FROM set_aside WHERE id <= (SELECT MAX(id) FROM set_aside) - ?", MAX_STORED_MESSAGES
    )
    last_row = rows[-1]
    log.warning(
        "rejected %d messages; the last was on channel %r of device %r at site %r: %r",
        len(rows),
        last_row.channel,
        last_row.device,
        last_row.site,
        last_row.reason,
    )


def _build_row(rejected: RejectedMessage, now_s: float) -> _DeadLetterRow:
    topic = parse_topic(rejected.raw_message.topic)
    payload = rejected.raw_message.payload
    payload_text = payload[:MAX_STORED_PAYLOAD_BYTES].decode(errors="backslashreplace")
    return _DeadLetterRow(
        site=topic.site[:MAX_NAME_LENGTH],
        device=topic.device[:MAX_NAME_LENGTH],
        channel=topic.channel[:MAX_NAME_LENGTH],
        received=now_s,
        reason=rejected.reason[:MAX_NAME_LENGTH],
        size=len(payload),
        payload=payload_text.replace("\0", r"\x00"),
    )
